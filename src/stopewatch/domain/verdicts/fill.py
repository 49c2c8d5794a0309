"""The verdict on a body of fill, such as a stope or a pour, from those on its samples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict

_Key = TypeVar("_Key", bound=Hashable)


class FillVerdict(StrEnum):
    FAILED = "failed"
    INCOMPLETE = "incomplete"
    PASSED = "passed"


@dataclass(frozen=True)
class JudgedFill:
    # Of every origin, in the order of casting.
    samples: list[JudgedSample]
    # Samples that are recorded elsewhere, nowhere or no longer, but may be of this fill.
    strays: tuple[JudgedSample, ...] = ()

    @cached_property
    def counted(self) -> list[JudgedSample]:
        """The plant's own samples."""
        return [each for each in self.samples if each.sample.is_plant]

    @property
    def beside(self) -> list[JudgedSample]:
        """Trials, cores and another lab's checks."""
        return [each for each in self.samples if not each.sample.is_plant]

    @cached_property
    def verdict(self) -> FillVerdict:
        if any(each.has_failed for each in self.counted):
            return FillVerdict.FAILED
        # Fill of which nothing was tested has not passed.
        if self.counted and all(each.is_settled for each in (*self.counted, *self.strays)):
            return FillVerdict.PASSED
        return FillVerdict.INCOMPLETE

    @cached_property
    def counts(self) -> dict[str, int]:
        found = Counter(each.verdict for each in self.counted)
        return {verdict.value: found[verdict] for verdict in SampleVerdict}

    @property
    def accepted(self) -> list[JudgedSample]:
        return [each for each in (*self.counted, *self.strays) if each.acceptance]

    @property
    def without_target(self) -> list[JudgedSample]:
        return [each for each in self.counted if each.target is None]

    @property
    def failing_beside(self) -> list[JudgedSample]:
        return [each for each in self.beside if each.verdict is SampleVerdict.FAIL]

    @cached_property
    def of_age(self) -> list[JudgedSample]:
        return [each for each in self.counted if each.is_of_age]

    @property
    def n_passing(self) -> int:
        return sum(each.verdict is SampleVerdict.PASS for each in self.of_age)

    @property
    def pass_rate(self) -> float | None:
        """The share that pass, of the samples that have reached their target age.

        A younger sample can pass but not fail, so counting it would flatter the plant. So would
        leaving out the missed and the unclear.
        """
        return self.n_passing / len(self.of_age) if self.of_age else None

    @cached_property
    def cast_dates(self) -> list[date]:
        return [each.sample.cast_date for each in self.counted if each.sample.cast_date]

    @property
    def last_cast(self) -> date | None:
        return max(self.cast_dates, default=None)

    @property
    def last_due_on(self) -> date | None:
        """The day by which all of it has reached its target age."""
        return max((each.due_on for each in self.counted if each.due_on), default=None)

    @property
    def is_curing(self) -> bool:
        return any(each.target and not each.is_of_age for each in self.counted)

    def by(self, key: Callable[[JudgedSample], _Key]) -> dict[_Key, "JudgedFill"]:
        return {name: JudgedFill(part) for name, part in grouped(self.samples, key).items()}


def grouped(
    samples: Iterable[JudgedSample], key: Callable[[JudgedSample], _Key]
) -> dict[_Key, list[JudgedSample]]:
    groups = defaultdict(list)
    for each in samples:
        groups[key(each)].append(each)
    return dict(groups)


def stopes(
    samples: list[JudgedSample], struck_out: Iterable[JudgedSample] = ()
) -> dict[str, JudgedFill]:
    """Return each stope that a sample names.

    A sample is a stray of a stope if a held row would move it there, if it names no stope but
    shares a pour with that stope's samples, or if QA has struck it out of that stope: rejecting a
    sample's results leaves its fill in the ground, untested.
    """
    named = grouped(samples, lambda each: each.sample.stope)
    stopes_of_pour = defaultdict(set)
    for each in samples:
        if each.sample.stope and each.sample.pour_id:
            stopes_of_pour[each.sample.pour_id].add(each.sample.stope)
    plant = (each for each in struck_out if each.sample.is_plant)
    strays = defaultdict(list, grouped(plant, lambda each: each.sample.stope))
    for each in samples:
        sample = each.sample
        claimed = {specimen.stated.get("stope") for specimen in sample.held}
        if sample.stope is None and sample.pour_id:
            claimed |= stopes_of_pour[sample.pour_id]
        for name in claimed - {sample.stope} if sample.is_plant else ():
            strays[name].append(each)
    return {name: JudgedFill(own, tuple(strays[name])) for name, own in named.items() if name}
