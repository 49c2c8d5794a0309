"""Ages as labs keep them: a break that falls on a weekend is made a day or two off."""

import numpy as np
import pandas as pd

from stopewatch.modelling.model import StrengthModel

# A 28-day break is one made from day 27 to day 31.
EARLIEST, LATEST = 0.95, 1.12
# An age is not a usual one if another, within NEAR_FACTOR of it, is COMMONER times as frequent.
NEAR_FACTOR, COMMONER = 1.25, 3
MOST_AGES = 6


def broken_at(ages_days: pd.Series, age_days: float) -> pd.Series:
    return ages_days.between(EARLIEST * age_days, LATEST * age_days)


def usual_ages(tests: pd.DataFrame) -> list[float]:
    """Return the ages that the lab aims for, in order."""
    counts = tests["age_days"][tests["age_days"] > 0].value_counts().sort_index()
    usual: list[float] = []
    for age, count in counts.sort_values(ascending=False, kind="stable").items():
        near = [other for other in usual if 1 / NEAR_FACTOR <= age / other <= NEAR_FACTOR]
        if not any(counts[other] >= COMMONER * count for other in near):
            usual.append(float(age))
    return sorted(usual[:MOST_AGES])


def on_usual_ages(tests: pd.DataFrame, usual: list[float], model: StrengthModel) -> pd.DataFrame:
    """Move each test that is nearly at a usual age to that age, along the model's curve."""
    age = tests["age_days"].to_numpy(dtype=float)
    apart = np.abs(np.log(np.maximum(age, 1e-3)[:, None] / usual))
    nearest = np.asarray(usual)[apart.argmin(axis=1)]
    off = (apart.min(axis=1) <= np.log(NEAR_FACTOR)) & (nearest != age)
    moved = tests.assign(age_days=np.where(off, nearest, age))
    if off.any():
        gain = (model.mean_mpa(moved[off]) + 1e-9) / (model.mean_mpa(tests[off]) + 1e-9)
        strengths = moved.filter(["ucs_mpa", "predicted_mpa", "lower_mpa", "upper_mpa"]).columns
        moved.loc[off, strengths] *= np.clip(gain, 1 / NEAR_FACTOR, NEAR_FACTOR)[:, None]
    return moved


def oldest_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Order by cast date where there is one. Undated rows come first, as they stood."""
    if "cast_date" not in rows:
        return rows
    return rows.sort_values("cast_date", kind="stable", na_position="first")
