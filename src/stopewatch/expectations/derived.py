"""Columns that turn a check across cells into a range on one."""

from datetime import date

import numpy as np
import pandas as pd

from stopewatch.domain.mix import proportions_from_amounts
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import OXIDE_LABELS
from stopewatch.expectations import strength, timing

# An analysis is a full one if it gives these and at least two more.
_MAJOR_OXIDES = ["sio2_pct", "cao_pct", "al2o3_pct", "fe2o3_pct"]


def for_values(
    values: pd.DataFrame, history: pd.DataFrame, settings: Settings, today: date | None
) -> pd.DataFrame:
    values = values.reset_index(drop=True)
    return values.assign(
        **timing.columns(values, history, settings, today),
        **_mix(values, settings),
        **_composition(values),
        **strength.columns(values, history, settings),
    )


def for_analyses(analyses: pd.DataFrame) -> pd.DataFrame:
    return analyses.assign(**_composition(analyses))


def _mix(values: pd.DataFrame, settings: Settings) -> dict[str, pd.Series]:
    weighed = proportions_from_amounts(values)
    given = values.reindex(columns=["solids_pct", "binder_pct", "binder_tailings_ratio"])
    ratio = given["binder_tailings_ratio"]
    blank = values.reindex(columns=list(settings.inputs)).isna()
    mix = [name for name in settings.inputs if settings.field(name).role == "mix"]
    return {
        "no_mix": (blank[mix].all(axis=1) & bool(mix)).astype(float),
        "solids_from_masses_pct": weighed["solids_pct"].round(1),
        "solids_error_pct": (given["solids_pct"] - weighed["solids_pct"]).abs(),
        "binder_from_masses_pct": weighed["binder_pct"].round(1),
        "binder_pct_error_pct": (given["binder_pct"] - weighed["binder_pct"]).abs(),
        "binder_tailings_ratio_error_pct": (
            100 * ratio / (1 + ratio) - weighed["binder_pct"]
        ).abs(),
        **{
            f"blank_input_{position}": blank[name].astype(float)
            for position, name in enumerate(settings.inputs)
            if 0 < blank[name].mean() <= 0.5
        },
    }


def _composition(rows: pd.DataFrame) -> dict[str, pd.Series]:
    oxides = rows.reindex(columns=list(OXIDE_LABELS)).astype(float)
    # The alkalis may be given apart, together, or both ways.
    apart = oxides.pop("k2o_pct").add(oxides.pop("na2o_pct"), fill_value=0)
    oxides["alkali_pct"] = np.fmax(oxides["alkali_pct"], apart)
    total = oxides.sum(axis=1, min_count=2).round(2)
    full = oxides[_MAJOR_OXIDES].notna().all(axis=1) & (oxides.count(axis=1) >= 6)
    sizes = rows.reindex(columns=["d10_um", "d50_um", "d90_um"]).astype(float)
    return {
        "oxides_total_pct": total,
        "full_analysis_total_pct": total.where(full),
        "grading_step_um": (sizes - sizes.ffill(axis=1).shift(axis=1)).min(axis=1),
    }
