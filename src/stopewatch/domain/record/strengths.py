"""How the strengths of one test's specimens make one figure."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal

Combine = Literal["mean", "jgj70"]
JGJ70_LIMIT = 0.15


def combined_mpa(strengths_mpa: Sequence[float], combine: Combine = "mean") -> float | None:
    """Return the test's strength, or None where JGJ/T 70 makes the test void."""
    if combine == "mean" or len(strengths_mpa) < 3:
        return fmean(strengths_mpa)
    middle = median(strengths_mpa)
    limit = JGJ70_LIMIT * middle + 1e-9
    wild = (middle - min(strengths_mpa) > limit) + (max(strengths_mpa) - middle > limit)
    return (fmean(strengths_mpa), middle, None)[wild]
