"""How strong a recipe's tests were at their target age, and how much they varied."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev

from stopewatch.domain.verdicts.rule import BreakTest
from stopewatch.domain.verdicts.samples import JudgedSample


@dataclass(frozen=True)
class StrengthScatter:
    n_tests: int
    mean_mpa: float | None
    # Coefficients of variation: from one test to the next, and among the specimens of one test.
    cv_between: float | None
    cv_within: float | None

    @classmethod
    def of(cls, samples: Iterable[JudgedSample]) -> "StrengthScatter":
        """A test that was too soft counts as 0 MPa, since leaving it out would raise the mean."""
        tests = [each.measured.on_time for each in samples if each.measured.on_time]
        strengths = [test.ucs_mpa for test in tests]
        mean_mpa = fmean(strengths) if tests else None
        between = stdev(strengths) / mean_mpa if mean_mpa and len(tests) > 1 else None
        return cls(len(tests), mean_mpa, between, _pooled_cv(tests))


def _pooled_cv(tests: Iterable[BreakTest]) -> float | None:
    squares, degrees_of_freedom = 0.0, 0
    for test in tests:
        by_shape = defaultdict(list)
        for specimen in test.made.in_use:
            if specimen.ucs_mpa:
                by_shape[specimen.shape].append(specimen.ucs_mpa)
        for strengths in by_shape.values():
            mean_mpa = fmean(strengths)
            squares += sum((mpa / mean_mpa - 1) ** 2 for mpa in strengths)
            degrees_of_freedom += len(strengths) - 1
    return sqrt(squares / degrees_of_freedom) if degrees_of_freedom else None
