"""A specimen's cast date, test date and age, any two of which give the third."""

import pandas as pd

from stopewatch.domain.record.breaks import takes

DATE_TYPE = "datetime64[us]"
TIMES = ("cast_date", "test_date", "age_days")
# A longer age is a slip, and would carry a date out of the calendar.
_LONGEST_AGE_DAYS = 36_500


def complete_times(frame: pd.DataFrame) -> pd.DataFrame:
    """Fill each blank cast date, test date or age from the other two."""
    if "cast_date" not in frame and "test_date" not in frame:
        return frame
    given = frame.reindex(columns=list(TIMES))
    cast, test = (pd.to_datetime(given[name]).astype(DATE_TYPE) for name in TIMES[:2])
    age = given["age_days"].astype(float).fillna((test - cast).dt.days)
    span = pd.to_timedelta(age.where(age.abs() < _LONGEST_AGE_DAYS).round(), unit="D")
    return frame.assign(
        cast_date=cast.fillna(test - span).astype(DATE_TYPE),
        test_date=test.fillna(cast + span).astype(DATE_TYPE),
        age_days=age,
    )


def true_ages(frame: pd.DataFrame) -> pd.DataFrame:
    """Complete rows as a lab reported them: the dates give the age, and a stated age the break.

    Adds `worked_out`, which names the date that the lab did not give, if any.
    """
    given = frame.reindex(columns=[*TIMES, "planned_age_days", "worked_out"])
    planned, stated = (given[name].astype(float) for name in ("planned_age_days", "age_days"))
    between = complete_times(given.assign(age_days=None))["age_days"]
    # Two dates cannot tell twelve hours from none, and QA must see a test before its cast as typed.
    overrules = (between >= 0) & ~((stated - between).abs() < 1)
    # An age that its dates cannot bear is kept as the plan, against which the row is then held.
    planned = planned.fillna(stated.where(overrules & ~takes(stated, between)))
    lacking = pd.Series("cast_date", frame.index).where(given["cast_date"].isna())
    frame = frame.assign(
        age_days=between.where(overrules, stated).fillna(planned),
        worked_out=given["worked_out"]
        .astype("str")
        .fillna(lacking.mask(given["test_date"].isna(), "test_date")),
    )
    return complete_times(
        frame.assign(planned_age_days=planned) if planned.notna().any() else frame
    )


def is_dated(rows: pd.DataFrame) -> pd.Series:
    """Return where the lab gave the test date itself."""
    return rows["test_date"].notna() & (rows["worked_out"] != "test_date")
