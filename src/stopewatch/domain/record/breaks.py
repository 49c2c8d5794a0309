"""The one rule for which planned break a result belongs to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# A break that falls on a weekend or a holiday is made a little early, or up to half its age late.
_EARLIEST_SHARE = 0.8
_WEEKEND_DAYS = 2
_EARLIEST_SHARE_OF_A_YOUNG_BREAK = 0.65
_LATEST_SHARE = 1.5
# Within this share of their age, two planned ages name one break, and two true ages one sitting.
_SAME_SHARE = 0.15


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


class Report(NamedTuple):
    """What a row says of its break."""

    planned_age_days: float | None
    age_days: float | None
    # Whether its test date was given. Without one, an age may be only the break's name.
    is_dated: bool
    is_broken: bool


@dataclass
class Plan:
    """One sample's breaks, beside those that are usual at its site."""

    usual_ages_days: Collection[float]
    # The results of each planned age.
    _results: dict[float, set[Report]] = field(default_factory=dict)
    _planned_for: dict[float, float] = field(default_factory=dict)

    def note(self, report: Report, *, is_live: bool) -> None:
        """Add a version that is on record."""
        planned, age = report.planned_age_days, report.age_days
        if planned is None or age is None:
            return
        if takes(planned, age):
            self._planned_for[age] = planned
        if is_live:
            self._add(planned, report)

    def place(self, reports: Collection[Report]) -> dict[Report, float | None]:
        """Return the planned age of each. The result nearest to a break has it first."""
        stated = {report: age for report in reports if (age := _stated(report)) is not None}
        # A header of 30 days may name the break that was registered for 28.
        unclaimed = self._results.keys() - stated.values()
        found: dict[Report, float | None] = dict.fromkeys(reports)
        for report, age in stated.items():
            near = [] if age in self._results else [b for b in unclaimed if _is_close(age, b)]
            found[report] = self._add(min(near, default=age), report)

        def lateness(report: Report) -> tuple[float, float]:
            age = report.age_days or 0
            return abs(age - (self._nearest(age) or 0)), age

        for report in sorted((r for r in reports if r not in stated), key=lateness):
            if (true_age := report.age_days) is not None:
                planned = self._planned_for.get(true_age, self._nearest(true_age))
                if planned is None or not self._has_room(planned, report, true_age):
                    planned = true_age
                found[report] = self._add(planned, report)
        return found

    def _nearest(self, age_days: float) -> float | None:
        return break_for(age_days, [*self._results, *self._usual_besides()])

    def _usual_besides(self) -> list[float]:
        """A sample planned for 30 days has no break at the site's 28 as well."""
        return [
            usual
            for usual in self.usual_ages_days
            if not any(_is_close(usual, planned) for planned in self._results)
        ]

    def _has_room(self, planned: float, report: Report, age_days: float) -> bool:
        """A break made on day 28 does not also take a further one on day 35."""
        if age_days == planned or self._planned_for.get(age_days) == planned:
            return True
        return all(
            _is_close(age_days, made.age_days or 0)
            or (report.is_dated and not made.is_dated and made.age_days == planned)
            for made in self._results.get(planned, ())
        )

    def _add(self, planned: float, report: Report) -> float:
        results = self._results.setdefault(planned, set())
        if report.is_broken:
            results.add(report)
        return planned


def _stated(report: Report) -> float | None:
    """The age of a break that is still to come, and has no date, is its plan."""
    if report.planned_age_days is None and not (report.is_broken or report.is_dated):
        return report.age_days
    return report.planned_age_days


def _is_close(age_days: float, other_days: float) -> bool:
    return abs(age_days - other_days) <= _SAME_SHARE * max(age_days, other_days)
