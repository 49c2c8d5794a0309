"""Mix proportions, derived in one place for training, prediction, validation and design."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from stopewatch.domain.vocabulary import AMOUNT_UNITS, BINDERS, FILLERS, MATERIALS

PROPORTIONS = ("binder_pct", "binder_tailings_ratio", "solids_pct", "water_binder_ratio")


def amounts(frame: pd.DataFrame) -> pd.DataFrame:
    """Return one column per recorded material, all on one basis (the one with most materials)."""
    by_basis = [
        {
            f"{material}_{suffix}": material
            for material in MATERIALS
            if f"{material}_{suffix}" in frame
        }
        for suffix in AMOUNT_UNITS
    ]
    names = max(by_basis, key=len)
    return frame[list(names)].rename(columns=names).astype(float)


def proportions_from_amounts(frame: pd.DataFrame) -> pd.DataFrame:
    """Return PROPORTIONS as the amounts alone give them; NaN where they do not."""
    mass = amounts(frame)

    def total(materials: Iterable[str]) -> pd.Series:
        return mass.reindex(columns=list(materials)).sum(axis=1, min_count=1)

    binder, filler, water = total(BINDERS), total(FILLERS), total(["water"])
    dry = binder + filler
    return _finite(
        binder_pct=100 * binder / dry,
        binder_tailings_ratio=binder / filler,
        solids_pct=100 * dry / (dry + water),
        water_binder_ratio=water / binder,
    )


def proportions(frame: pd.DataFrame) -> pd.DataFrame:
    """Return PROPORTIONS: as recorded, else from the amounts, else from each other."""
    known = frame.reindex(columns=list(PROPORTIONS)).astype(float)
    known = known.fillna(proportions_from_amounts(frame))
    ratio = known["binder_tailings_ratio"]
    binder_pct = known["binder_pct"].fillna(100 * ratio / (1 + ratio))
    solids_pct = known["solids_pct"].fillna(1e4 / (100 + known["water_binder_ratio"] * binder_pct))
    return known.fillna(
        _finite(
            binder_pct=binder_pct,
            binder_tailings_ratio=binder_pct / (100 - binder_pct),
            solids_pct=solids_pct,
            water_binder_ratio=100 * (100 - solids_pct) / (solids_pct * binder_pct),
        )
    )


def _finite(**columns: pd.Series) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    return table.where(np.isfinite(table))
