"""Ages as labs keep them: a break that falls on a weekend is made a day or two off."""

import numpy as np
import pandas as pd

from stopewatch.domain.record.breaks import break_for
from stopewatch.modelling.model import StrengthModel

# An age is not one that the lab aims for if a break at a commoner age takes it, and that age is
# within a weekend of it or this many times as common.
WEEKEND_DAYS, COMMONER = 2, 3
FEWEST_TESTS = 5
MOST_AGES = 6
# A test is moved to its usual age by at most this factor.
MOST_MOVE = 1.4


def usual_ages(tests: pd.DataFrame) -> list[float]:
    """Return the ages that the lab aims for and has tested more than a few times, in order."""
    counts = tests["age_days"][tests["age_days"] > 0].value_counts().sort_index()
    usual: dict[float, int] = {}
    for age, count in counts.sort_values(ascending=False, kind="stable").items():
        aim = break_for(age, usual)
        if aim and (abs(aim - age) <= WEEKEND_DAYS or counts[aim] >= COMMONER * count):
            usual[aim] += count
        else:
            usual[float(age)] = count
    enough = min(FEWEST_TESTS, max(usual.values(), default=0) / 2)
    return sorted([age for age, count in usual.items() if count >= enough][:MOST_AGES])


def on_usual_ages(tests: pd.DataFrame, usual: list[float], model: StrengthModel) -> pd.DataFrame:
    """Move each test that is nearly at a usual age to that age, along the model's curve."""
    age = tests["age_days"]
    nearest = age.map({days: break_for(days, usual) or days for days in age.dropna().unique()})
    moved, off = tests.assign(age_days=nearest), (nearest - age).abs() > 0
    if off.any():
        gain = (model.mean_mpa(moved[off]) + 1e-9) / (model.mean_mpa(tests[off]) + 1e-9)
        strengths = moved.filter(["ucs_mpa", "predicted_mpa", "lower_mpa", "upper_mpa"]).columns
        moved.loc[off, strengths] *= np.clip(gain, 1 / MOST_MOVE, MOST_MOVE)[:, None]
    return moved


def oldest_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Order by cast date where there is one. Undated rows come first, as they stood."""
    if "cast_date" not in rows:
        return rows
    return rows.sort_values("cast_date", kind="stable", na_position="first")
