"""The record: a stope has pours, a pour samples, a sample breaks, and a break specimens."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from statistics import fmean
from typing import Any

from stopewatch.domain.record.breaks import break_for, takes
from stopewatch.domain.record.states import BROKEN, BreakState, Origin, Query, State, Status
from stopewatch.domain.record.strengths import Combine, combined_mpa


@dataclass(frozen=True, slots=True)
class Specimen:
    """One version of a specimen. A held correction shares the `lineage_id` of the one in use."""

    value_id: int
    lineage_id: int
    specimen_id: str | None
    state: State
    status: Status
    query: Query | None
    test_date: date | None
    age_days: float | None
    ucs_mpa: float | None
    shape: str | None
    file_id: int
    stored_at: datetime
    # What a held row says of its sample, which may be the very thing in question.
    stated: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_in_use(self) -> bool:
        return self.status is Status.ACCEPTED and self.state in BROKEN


@dataclass(frozen=True, slots=True)
class Break:
    """It is `made` once it has a result, even one that is held."""

    planned_age_days: float
    state: BreakState
    due_on: date | None
    specimens: tuple[Specimen, ...]

    def takes(self, age_days: float) -> bool:
        return bool(takes(self.planned_age_days, age_days))

    def is_overdue(self, today: date) -> bool:
        return self.state is BreakState.DUE and self.due_on is not None and self.due_on < today

    @property
    def in_use(self) -> list[Specimen]:
        """The accepted specimens that were measured, or too soft to test."""
        return [specimen for specimen in self.specimens if specimen.is_in_use]

    @property
    def held(self) -> list[Specimen]:
        return [specimen for specimen in self.specimens if specimen.status is Status.HELD]

    @property
    def too_soft(self) -> bool:
        return any(specimen.state is State.TOO_SOFT for specimen in self.in_use)

    @property
    def age_days(self) -> float | None:
        """The true age at which it was made."""
        ages = [s.age_days for s in self.in_use if s.age_days is not None]
        return fmean(ages) if ages else None

    @property
    def test_date(self) -> date | None:
        return max((s.test_date for s in self.in_use if s.test_date), default=None)

    def strength_mpa(self, combine: Combine = "mean") -> float | None:
        """Return its test. Cubes and cylinders make a test each, of which the weaker counts."""
        by_shape = defaultdict(list)
        for specimen in self.in_use:
            if specimen.ucs_mpa is not None:
                by_shape[specimen.shape].append(specimen.ucs_mpa)
        tests = (combined_mpa(strengths, combine) for strengths in by_shape.values())
        return min((test for test in tests if test is not None), default=None)

    def repeats(self, strengths_mpa: Iterable[float | None]) -> bool:
        """Return whether it already has all of these results; None stands for too soft."""
        had = Counter(specimen.ucs_mpa for specimen in self.specimens if specimen.state in BROKEN)
        return Counter(strengths_mpa) <= had


@dataclass(frozen=True, slots=True)
class Sample:
    """One batch, cast at one time. The target and its age are None where it has none of its own."""

    key: str
    sample_id: str | None
    origin: Origin
    cast_date: date | None
    stope: str | None
    pour_id: str | None
    pour_type: str | None
    binder_lot: str | None
    target_mpa: float | None
    target_age_days: float | None
    # Its mix, materials and other columns, by name.
    cells: Mapping[str, Any]
    # Youngest first.
    breaks: tuple[Break, ...]
    # Results that are in no break, having no age.
    unplaced: tuple[Specimen, ...] = ()

    @property
    def is_plant(self) -> bool:
        return self.origin is Origin.PLANT

    @property
    def held(self) -> list[Specimen]:
        ageless = [specimen for specimen in self.unplaced if specimen.status is Status.HELD]
        return [specimen for each in self.breaks for specimen in each.held] + ageless

    def break_at(self, age_days: float) -> Break | None:
        """Return "the 28-day break": the one planned for that age, or else the nearest to it."""
        near = [each for each in self.breaks if takes(age_days, each.planned_age_days)]
        return min(near, key=lambda each: abs(each.planned_age_days - age_days), default=None)

    def break_taking(self, age_days: float) -> Break | None:
        """Return the break to which a result of that true age belongs."""
        by_age = {each.planned_age_days: each for each in self.breaks}
        planned = break_for(age_days, by_age)
        return None if planned is None else by_age[planned]


@dataclass(frozen=True, slots=True)
class Pour:
    """Samples that record no pour make one for each pour type of their stope."""

    stope: str | None
    pour_id: str | None
    pour_type: str | None
    samples: tuple[Sample, ...]


@dataclass(frozen=True, slots=True)
class Stope:
    name: str
    pours: tuple[Pour, ...]

    @property
    def samples(self) -> list[Sample]:
        return [sample for pour in self.pours for sample in pour.samples]


def pours_of(samples: Iterable[Sample]) -> list[Pour]:
    grouped = defaultdict(list)
    for sample in samples:
        grouped[sample.stope, sample.pour_id, sample.pour_type].append(sample)
    return [Pour(*names, tuple(members)) for names, members in grouped.items()]


def stopes_of(samples: Iterable[Sample]) -> list[Stope]:
    """Group the samples that name a stope."""
    grouped = defaultdict(list)
    for pour in pours_of(samples):
        if pour.stope is not None:
            grouped[pour.stope].append(pour)
    return [Stope(name, tuple(pours)) for name, pours in grouped.items()]
