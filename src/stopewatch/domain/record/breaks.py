"""The one rule for which planned break a result belongs to."""

from collections.abc import Iterable
from typing import Any

# A break that falls on a weekend or a holiday is made a little early, or up to half its age late.
_EARLIEST_SHARE = 0.8
_WEEKEND_DAYS = 2
_EARLIEST_SHARE_OF_A_YOUNG_BREAK = 0.65
_LATEST_SHARE = 1.5


def takes(planned_age_days: Any, age_days: Any) -> Any:
    """Return whether a specimen of that true age can be of that break. Either may be an array."""
    early_by_a_weekend = (age_days >= planned_age_days - _WEEKEND_DAYS) & (
        age_days >= _EARLIEST_SHARE_OF_A_YOUNG_BREAK * planned_age_days
    )
    is_old_enough = (age_days >= _EARLIEST_SHARE * planned_age_days) | early_by_a_weekend
    return is_old_enough & (age_days <= _LATEST_SHARE * planned_age_days)


def break_for(age_days: float, planned_ages_days: Iterable[float]) -> float | None:
    """Return the nearest planned age that takes this true age; of two as near, the earlier."""
    possible = [planned for planned in planned_ages_days if takes(planned, age_days)]
    return min(possible, key=lambda planned: (abs(planned - age_days), planned), default=None)
