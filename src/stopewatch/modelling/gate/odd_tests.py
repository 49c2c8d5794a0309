"""The tests that QA should look at: those a model discounts, and those that stopped a model."""

from typing import Any

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.inputs import AGE, ages_days
from stopewatch.modelling.model import StrengthModel

MOST_NAMED = 3


def discounted(model: StrengthModel) -> list[dict[str, Any]]:
    tests = model.held_out[model.curve.discounted]
    return listed(tests, tests["predicted_mpa"].to_numpy())


def listed(tests: pd.DataFrame, expected_mpa: Floats) -> list[dict[str, Any]]:
    """Return the tests as plain values, those furthest from what was expected first."""
    ucs_mpa, age_days = tests["ucs_mpa"].to_numpy(dtype=float), ages_days(tests)
    names = tests.get("sample_id", tests["sample_key"]).fillna(tests["sample_key"]).astype(str)
    floor_mpa = 0.1 * expected_mpa + 1e-6
    rows = []
    for i in np.argsort(-np.abs(np.log((ucs_mpa + floor_mpa) / (expected_mpa + floor_mpa)))):
        age = None if np.isnan(age_days[i]) else float(age_days[i])
        when = "" if age is None else f" at {age:g} days"
        rows.append(
            {
                "sample_key": str(tests["sample_key"].iloc[i]),
                "sample": names.iloc[i],
                AGE: age,
                "ucs_mpa": float(ucs_mpa[i]),
                "expected_mpa": float(expected_mpa[i]),
                "text": f"{names.iloc[i]}{when}, {ucs_mpa[i]:,.4g} MPa where "
                f"{expected_mpa[i]:.3g} was expected",
            }
        )
    return rows


def named(rows: list[dict[str, Any]]) -> str:
    more = [f"and {len(rows) - MOST_NAMED:,} more"] * (len(rows) > MOST_NAMED)
    return "; ".join([row["text"] for row in rows[:MOST_NAMED]] + more)
