"""Each sample's verdict."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from stopewatch.domain.record.entities import Break, Sample, Specimen
from stopewatch.domain.record.states import BreakState
from stopewatch.domain.settings import Settings
from stopewatch.domain.verdicts.rule import (
    BreakTest,
    Measured,
    Target,
    judged_from_days,
    measure,
    reaches,
    required_mpa,
    tests_of,
)
from stopewatch.domain.verdicts.what_if import after_answers, awaiting_qa, day_of, rejected


class SampleVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    PENDING = "pending"
    MISSED = "missed"
    UNCLEAR = "unclear"


@dataclass(frozen=True, slots=True)
class Statement:
    """What someone put on record about a sample's shortfall."""

    who: str
    reason: str
    made_at: datetime


# By sample key and shortfall, so that a statement lapses when the shortfall changes.
Statements = Mapping[tuple[str, str], Statement]


@dataclass(frozen=True, slots=True)
class JudgedSample:
    """A sample with no target has no verdict."""

    sample: Sample
    measured: Measured
    target: Target | None = None
    verdict: SampleVerdict | None = None
    # The least that its test may be: the target, unless the site has a rule of its own.
    required_mpa: float = 0
    # Its break at the target age has been made, or should have been.
    is_of_age: bool = False
    # Some answer that QA has yet to give would fail it, or fail it by more.
    may_fail_on_review: bool = False
    # Exactly how it failed or was missed; otherwise blank.
    shortfall: str = ""
    acceptance: Statement | None = None

    @property
    def key(self) -> str:
        return self.sample.key

    @property
    def name(self) -> str:
        return self.sample.sample_id or self.sample.key

    @property
    def deciding(self) -> BreakTest | None:
        """The test on which it passed or failed."""
        return None if self.verdict is SampleVerdict.UNCLEAR else self.measured.deciding

    def test_of(self, made: Break) -> BreakTest | None:
        return next((test for test in self.measured.tests if test.made is made), None)

    def timing(self, each: Break) -> str:
        """Return `earlier`, `on time` or `later`. With no target, every break is `earlier`."""
        if self.target is None or each.planned_age_days < judged_from_days(
            self.sample, self.target
        ):
            return "earlier"
        return "on time" if each is self.sample.break_at(self.target.age_days) else "later"

    @property
    def failing_specimens(self) -> list[Specimen]:
        return [specimen for test in self.measured.failing for specimen in test.made.in_use]

    @property
    def has_weak_rejects(self) -> bool:
        """QA has rejected a result that would have counted against it."""
        judged = (each for each in self.sample.breaks if self.timing(each) != "earlier")
        return any(
            not reaches(specimen.ucs_mpa or 0, self.required_mpa)
            for each in judged
            for specimen in rejected(each)
        )

    @property
    def awaiting_qa(self) -> list[Specimen]:
        return awaiting_qa(self.sample)

    @property
    def due_on(self) -> date | None:
        """The day on which it reaches its target age."""
        return day_of(self.sample, self.target.age_days) if self.target else None

    @property
    def has_failed(self) -> bool:
        """It fails, and no engineer has accepted that."""
        return self.verdict is SampleVerdict.FAIL and self.acceptance is None

    @property
    def is_settled(self) -> bool:
        """Nothing about it stands in the way of its stope's passing."""
        is_accepted = self.acceptance is not None and not self.may_fail_on_review
        return self.verdict is SampleVerdict.PASS or is_accepted


def judge(
    samples: Iterable[Sample], settings: Settings, today: date, acceptances: Statements
) -> list[JudgedSample]:
    """Return the verdicts in the order of casting. A moving mean needs a stope's every sample."""
    combine = settings.validation.combine
    # The tests so far of each stope and target: as they stand, and at worst once QA has answered.
    series: dict[object, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    judged = []
    for sample in sorted(samples, key=_order_of_casting):
        target = Target.of(sample, settings)
        if target is None:
            judged.append(JudgedSample(sample, Measured(tests_of(sample, combine))))
            continue
        so_far, at_worst = series[sample.origin, sample.stope, target]
        required = required_mpa(target, so_far, settings)
        measured = measure(sample, target, required, combine)
        cases = [(each, so_far) for each in after_answers(sample, target)]
        if at_worst != so_far:
            cases += [(each, at_worst) for each in (sample, *after_answers(sample, target))]
        possible = [
            measure(each, own, required_mpa(own, before, settings), combine)
            for each, before in cases
            if (own := Target.of(each, settings))
        ]
        judged.append(_judged(sample, target, required, measured, possible, today, acceptances))

        if settings.compliance.mean_of_tests > 1:
            tests = [each.on_time.ucs_mpa for each in (measured, *possible) if each.on_time]
            so_far += tests[:1] if measured.on_time else []
            at_worst += sorted(tests)[:1]
            del so_far[: -settings.compliance.mean_of_tests]
            del at_worst[: -settings.compliance.mean_of_tests]
    return judged


def _order_of_casting(sample: Sample) -> tuple[date, int]:
    """Samples of one day, or of none, go in the order in which they were recorded."""
    lineages = (specimen.lineage_id for each in sample.breaks for specimen in each.specimens)
    return sample.cast_date or date.min, min(lineages, default=0)


def _judged(
    sample: Sample,
    target: Target,
    required: float,
    measured: Measured,
    possible: list[Measured],
    today: date,
    acceptances: Statements,
) -> JudgedSample:
    is_to_come = _is_to_come(sample, target, today)
    failures = _failures(measured)
    if failures:
        # A held row is no result yet, so it cannot lift a failure that is on record.
        verdict = SampleVerdict.FAIL
    elif any(each.failing or each.has_passed != measured.has_passed for each in possible):
        verdict = SampleVerdict.UNCLEAR
    elif measured.has_passed:
        verdict = SampleVerdict.PASS
    else:
        verdict = SampleVerdict.PENDING if is_to_come else SampleVerdict.MISSED

    shortfall = ""
    if verdict in (SampleVerdict.FAIL, SampleVerdict.MISSED):
        found = ", ".join(f"{mpa:.6g} MPa at {age:g} days" for age, mpa in failures.items())
        shortfall = f"{found or 'no test'}, against {target}, in {sample.stope or 'no stope'}"
    may_fail = any(
        mpa < failures.get(age, mpa + 1)
        for each in possible
        for age, mpa in _failures(each).items()
    )
    return JudgedSample(
        sample,
        measured,
        target,
        verdict,
        required,
        bool(failures) or not is_to_come,
        may_fail,
        shortfall,
        acceptances.get((sample.key, shortfall)),
    )


def _failures(measured: Measured) -> dict[float, float]:
    return {test.made.planned_age_days: test.ucs_mpa for test in measured.failing}


def _is_to_come(sample: Sample, target: Target, today: date) -> bool:
    if at_age := sample.break_at(target.age_days):
        return at_age.state is BreakState.DUE and not at_age.is_overdue(today)
    # Many workbooks list no break until it is made.
    due_on = day_of(sample, target.age_days)
    return due_on is not None and due_on >= today
