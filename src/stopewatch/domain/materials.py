"""What a mix is made of, from its amounts and the dated analyses of its materials."""

import numpy as np
import pandas as pd

from stopewatch.domain.mix import amounts, proportions_from_amounts
from stopewatch.domain.vocabulary import BINDERS, FILLERS, OXIDE_LABELS

GRADINGS = ("d10_um", "d50_um", "d90_um", "cu", "cc")
ANALYSED = (*OXIDE_LABELS, *GRADINGS)


def blend(frame: pd.DataFrame, analyses: pd.DataFrame) -> pd.DataFrame:
    """Fill in the oxides, gradings and concentration that the rows do not record.

    Oxides are dry-mass blends. A grading does not blend, so it is that of the main filler. Each
    figure comes from the last analysis that gave it on or before the cast date; a row with no cast
    date takes the latest, and one cast before the first dated analysis gets none.
    """
    mass = amounts(frame)
    dry = mass[[name for name in mass if name in (*BINDERS, *FILLERS)]].fillna(0)
    derived = {"solids_pct": proportions_from_amounts(frame)["solids_pct"]}
    cast = pd.to_datetime(frame.reindex(columns=["cast_date"])["cast_date"])
    fillers = [name for name in dry if name in FILLERS]
    for name in (name for name in ANALYSED if name in analyses):
        if name in GRADINGS:
            main = dry[fillers].idxmax(axis=1) if fillers else pd.Series("tailings", frame.index)
            weights = pd.get_dummies(main, dtype=float)
        elif fillers:
            weights = dry
        else:
            # With no filler among the amounts, a blend would describe the binder alone.
            continue
        # A material in use with no analysis leaves the blend unknown, not diluted.
        total = sum(
            (weight * _in_force(analyses, material, name, cast)).where(weight > 0, 0)
            for material, weight in weights.items()
        )
        derived[name] = total / weights.sum(axis=1).replace(0, np.nan)
    if "k2o_pct" in derived and "na2o_pct" in derived:
        together = derived["k2o_pct"] + derived["na2o_pct"]
        derived["alkali_pct"] = derived.get("alkali_pct", together).fillna(together)
    recorded = frame.reindex(columns=list(derived)).astype(float)
    return frame.assign(
        **{
            n: recorded[n].where(recorded[n].notna(), d)
            for n, d in derived.items()
            if d.notna().any()
        }
    )


def _in_force(analyses: pd.DataFrame, material: str, name: str, cast: pd.Series) -> pd.Series:
    rows = analyses[(analyses["material"] == material) & analyses[name].notna()]
    since = pd.to_datetime(rows["analysed_on"]).astype("datetime64[s]").fillna(pd.Timestamp("1900"))
    order = np.argsort(since.to_numpy(), kind="stable")
    when = cast.astype("datetime64[s]").fillna(pd.Timestamp("2200")).to_numpy()
    figures = np.concatenate([[np.nan], rows[name].to_numpy(dtype=float)[order]])
    return pd.Series(figures[since.to_numpy()[order].searchsorted(when, "right")], cast.index)
