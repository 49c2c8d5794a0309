"""The plant's breaks set against a champion: on their arrival, and as monitoring reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.settings import Settings
from stopewatch.modelling.level.points import is_plant
from stopewatch.modelling.model import StrengthModel

PREDICTED = ["predicted_mpa", "lower_mpa", "upper_mpa"]
BROKEN = ("measured", "too_soft")


@dataclass(frozen=True, eq=False)
class PlantRecord:
    """What the level and the chart are worked out from.

    `tests` are the plant's own, with the champion's `curve_mpa` and `curve_sd`. `declared` holds
    the times of the changes that QA has declared.
    """

    tests: pd.DataFrame
    champion: StrengthModel
    declared: tuple[float, ...]
    today: date
    settings: Settings


def broken_tests(values: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
    """Return one row per test in order of arrival, as the mean of every specimen.

    One that was too soft to test counts as the weakest that the lab has been able to measure.
    """
    weakest_mpa = values["ucs_mpa"].where(values["ucs_mpa"] > 0).min()
    strength_mpa = values["ucs_mpa"].mask(values["state"] == "too_soft", weakest_mpa)
    return combine_specimens(values.assign(ucs_mpa=strength_mpa), inputs)


def against_curve(tests: pd.DataFrame, champion: StrengthModel, today: date) -> pd.DataFrame:
    """Return the tests that say something of the plant, with what the champion's curve expects."""
    # A date still to come is a slip, and would put "the latest result" beyond every real one.
    is_future = (tests[["cast_date", "test_date"]] > pd.Timestamp(today)).any(axis=1)
    tests = tests[is_plant(tests) & ~is_future]
    tests = tests.assign(**champion.expected(tests))
    # It is no news that fill expected to be very weak was too soft to test.
    return tests[(tests["state"] != "too_soft") | (tests["curve_mpa"] >= 1.5 * tests["ucs_mpa"])]


def score(model: StrengthModel, tests: pd.DataFrame) -> pd.DataFrame:
    """Predict tests that have just come. One that the model was trained on is held out."""
    served = model.predict(tests).set_axis(tests.index)
    known = _held_out(model, tests)
    served[PREDICTED] = known.fillna(served[PREDICTED])
    return served.assign(on_arrival=known["predicted_mpa"].isna())


def is_history(tests: pd.DataFrame) -> pd.Series:
    """Return which tests came before the first champion.

    A corrected value is not scored on arrival either, and may be as late as any.
    """
    first_arrival = tests.loc[tests["on_arrival"], "value_id"].min()
    return ~tests["on_arrival"] & ~(tests["value_id"] > first_arrival)


def earliest_breaks(tests: pd.DataFrame) -> pd.DataFrame:
    """Return one test per sample, in order of casting."""
    return tests.sort_values(["plant_time", "age_days"]).drop_duplicates("sample_key")


def _held_out(model: StrengthModel, tests: pd.DataFrame) -> pd.DataFrame:
    """Return the held-out prediction of each test that the model was trained on; else NaN."""
    # The inputs must match too: a corrected dose makes it another test.
    asked = model.curve.inputs.read(tests).assign(sample_key=tests["sample_key"].to_numpy())
    same = list(asked)
    trained = model.held_out[[*same, *PREDICTED]].drop_duplicates(same)
    return asked.merge(trained, how="left", on=same)[PREDICTED].set_axis(tests.index)
