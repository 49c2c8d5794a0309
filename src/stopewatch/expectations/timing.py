"""Columns that set a row's dates and age beside each other, today and the site's usual ages."""

from datetime import date

import pandas as pd

from stopewatch.domain.record.ages import TIMES, complete_times
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.settings import Settings

# A lab may lie a day ahead of the site's time zone, and may register a sample before casting it.
AHEAD_DAYS, PLANNED_AHEAD_DAYS = 1, 31
# Ages such as 30 and 70 days are too often real to be taken for slips for 3 and 7.
LEAST_TENFOLD_AGE_DAYS = 200
_ONE_SET = 3


def columns(
    values: pd.DataFrame, history: pd.DataFrame, settings: Settings, today: date | None
) -> dict[str, pd.Series]:
    times = complete_times(values.reindex(columns=list(TIMES)))
    cast, test, age = (times[name] for name in TIMES)
    broken = values["state"].isin(["measured", "too_soft"])
    between = (test - cast).dt.days
    cast_ahead, test_ahead = ((day - pd.Timestamp(today)).dt.days for day in (cast, test))
    cast_too_late = cast_ahead - broken.map({True: AHEAD_DAYS, False: PLANNED_AHEAD_DAYS})
    # Where a row gives only its planned age, its test date is the planned one, and the lab may
    # have broken it a little early.
    is_planned_date = values.reindex(columns=["worked_out"])["worked_out"] == "test_date"
    made_early = is_planned_date & takes(age, -cast_ahead)
    stated = values.reindex(columns=["planned_age_days"])["planned_age_days"].fillna(age)
    return {
        "test_date": test,
        "age_if_broken": age.where(broken, 0),
        "days_between_dates": between,
        "stated_age_days": stated,
        "age_error_days": (stated - between).abs().where((between >= 0) & ~takes(stated, between)),
        "days_cast_too_late": cast_too_late,
        "days_tested_too_late": (test_ahead - AHEAD_DAYS).where(
            broken & ~made_early & ~(cast_too_late > 0)
        ),
        "cast_date_year": cast.dt.year,
        "test_date_year": test.dt.year.where(test.dt.year != cast.dt.year),
        "age_tenth": age / 10,
        "tenfold_age": (broken & _is_tenfold(age, history, settings)).astype(float),
    }


def _is_tenfold(age: pd.Series, history: pd.DataFrame, settings: Settings) -> pd.Series:
    """Mark ages, such as 280, that are ten times one of the site's and that it does not use."""
    known = {*settings.site.break_ages_days, *history["age_days"]}
    counts = pd.concat([age, history["age_days"]]).value_counts()
    # On a small file, one set of specimens is no sign that the site uses an age.
    rare = age.map(counts) <= ((age / 10).map(counts).fillna(0) / 4).clip(lower=_ONE_SET)
    tenth_is_usual = (age / 10).isin([*settings.site.break_ages_days, *counts.index[:4]])
    return (age >= LEAST_TENFOLD_AGE_DAYS) & ~age.isin(known) & rare & tenth_is_usual
