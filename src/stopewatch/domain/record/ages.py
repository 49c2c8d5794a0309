"""A specimen's cast date, test date and age, any two of which give the third."""

import pandas as pd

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
