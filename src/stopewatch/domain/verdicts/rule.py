"""What a sample's breaks in use say about its target. Held rows and the clock play no part here."""

from dataclasses import dataclass

from stopewatch.domain.record.entities import Break, Sample
from stopewatch.domain.record.strengths import Combine
from stopewatch.domain.settings import Settings

# The mean of 0.76 and 0.78 must reach 0.77, whatever binary fractions make of it.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Target:
    mpa: float
    age_days: float

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Target | None":
        """The sample's own, else the site's. A target of 0 is a blank cell: anything would pass."""
        mpa = sample.target_mpa or settings.site.target_mpa
        age_days = sample.target_age_days or settings.site.target_age_days
        return cls(mpa, age_days) if mpa and mpa > 0 else None

    def __str__(self) -> str:
        return f"{self.mpa:g} MPa at {self.age_days:g} days"


@dataclass(frozen=True, slots=True)
class BreakTest:
    """A break that was made, as one figure."""

    made: Break
    # 0 if any specimen was too soft to test: its neighbours do not make up for it.
    ucs_mpa: float
    # Its specimens lie too far apart for JGJ/T 70. It can then fail, but not pass.
    is_void: bool

    @classmethod
    def of(cls, made: Break, combine: Combine) -> "BreakTest | None":
        if made.too_soft:
            return cls(made, 0.0, False)
        if (ucs_mpa := made.strength_mpa(combine)) is not None:
            return cls(made, ucs_mpa, False)
        mean_mpa = made.strength_mpa("mean")
        return None if mean_mpa is None else cls(made, mean_mpa, True)

    @property
    def age_days(self) -> float:
        return self.made.age_days or self.made.planned_age_days


@dataclass(frozen=True, slots=True)
class Measured:
    """Where neither `has_passed` nor `failing` is set, the breaks leave the matter open."""

    tests: tuple[BreakTest, ...]
    # The test at the target age.
    on_time: BreakTest | None = None
    failing: tuple[BreakTest, ...] = ()
    has_passed: bool = False
    # The test from which every later one reaches the target.
    reached: BreakTest | None = None

    @property
    def deciding(self) -> BreakTest | None:
        if self.failing:
            return self.failing[0]
        return (self.on_time or self.reached) if self.has_passed else None


def reaches(ucs_mpa: float, required_mpa: float) -> bool:
    return ucs_mpa >= required_mpa * (1 - _ROUNDING)


def required_mpa(target: Target, before_mpa: list[float], settings: Settings) -> float:
    """Return the least that a test may be, after these tests of the same stope and target."""
    rule = settings.compliance
    others = before_mpa[max(len(before_mpa) - rule.mean_of_tests + 1, 0) :]
    to_make_the_mean = target.mpa * (len(others) + 1) - sum(others)
    return max(to_make_the_mean, target.mpa * rule.floor_pct / 100)


def tests_of(sample: Sample, combine: Combine) -> tuple[BreakTest, ...]:
    return tuple(test for each in sample.breaks if (test := BreakTest.of(each, combine)))


def judged_from_days(sample: Sample, target: Target) -> float:
    """Return the planned age from which a weak break fails the sample."""
    at_age = sample.break_at(target.age_days)
    return at_age.planned_age_days if at_age else target.age_days


def measure(sample: Sample, target: Target, required_mpa: float, combine: Combine) -> Measured:
    at_age, from_days = sample.break_at(target.age_days), judged_from_days(sample, target)
    tests = tests_of(sample, combine)
    on_time = reached = None
    failing, has_passed = [], False
    for test in tests:
        is_early = test.made.planned_age_days < from_days
        # A site's floor is an allowance for the test at the target age, and not for a younger one.
        if not reaches(test.ucs_mpa, max(required_mpa, target.mpa) if is_early else required_mpa):
            reached, has_passed = None, False
            failing += [] if is_early else [test]
        elif test.is_void:
            continue
        else:
            reached = reached or test
            has_passed |= is_early or test.made is at_age
        if test.made is at_age:
            on_time = test
    return Measured(tests, on_time, tuple(failing), has_passed and not failing, reached)
