"""Mix proportions, derived in one place for training, prediction, validation and design."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stopewatch.domain.vocabulary import AMOUNT_UNITS, BINDERS, FILLERS, MATERIALS

PROPORTIONS = ("binder_pct", "binder_tailings_ratio", "solids_pct", "water_binder_ratio")


def amounts(frame: pd.DataFrame) -> pd.DataFrame:
    """Return one column per recorded material, all on one basis (the one with most materials)."""
    return pd.DataFrame(_masses(frame), index=frame.index)


def proportions_from_amounts(frame: pd.DataFrame) -> pd.DataFrame:
    """Return PROPORTIONS as the amounts alone give them; NaN where they do not."""
    return _table(frame, _weighed(frame))


@np.errstate(divide="ignore", invalid="ignore")
def proportions(frame: pd.DataFrame) -> pd.DataFrame:
    """Return PROPORTIONS: as recorded, else from the amounts, else from each other."""
    binder_pct, ratio, solids_pct, water_binder = (
        _first(_column(frame, name), weighed)
        for name, weighed in zip(PROPORTIONS, _weighed(frame), strict=True)
    )
    binder_pct = _first(binder_pct, 100 * ratio / (1 + ratio))
    ratio = _first(ratio, binder_pct / (100 - binder_pct))
    solids_pct = _first(solids_pct, 1e4 / (100 + water_binder * binder_pct))
    water_binder = _first(water_binder, 100 * (100 - solids_pct) / (solids_pct * binder_pct))
    return _table(frame, (binder_pct, ratio, solids_pct, water_binder))


# The rest works on arrays, because every prediction comes through here.


def _masses(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    recorded = set(frame.columns)
    suffix = max(AMOUNT_UNITS, key=lambda unit: sum(f"{m}_{unit}" in recorded for m in MATERIALS))
    return {m: _column(frame, f"{m}_{suffix}") for m in MATERIALS if f"{m}_{suffix}" in recorded}


@np.errstate(divide="ignore", invalid="ignore")
def _weighed(frame: pd.DataFrame) -> tuple[np.ndarray, ...]:
    mass = _masses(frame)

    def total(materials: Iterable[str]) -> np.ndarray:
        parts = np.array([np.full(len(frame), np.nan), *(mass[m] for m in materials if m in mass)])
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))

    binder, filler, water = total(BINDERS), total(FILLERS), total(["water"])
    dry = binder + filler
    return 100 * binder / dry, binder / filler, 100 * dry / (dry + water), water / binder


def _column(frame: pd.DataFrame, name: str) -> np.ndarray:
    if name not in frame:
        return np.full(len(frame), np.nan)
    return np.asarray(frame[name].to_numpy(dtype=float, na_value=np.nan))


def _first(known: np.ndarray, derived: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(known), known, derived)


def _table(frame: pd.DataFrame, columns: tuple[np.ndarray, ...]) -> pd.DataFrame:
    cells = np.column_stack(columns)
    return pd.DataFrame(np.where(np.isfinite(cells), cells, np.nan), frame.index, PROPORTIONS)
