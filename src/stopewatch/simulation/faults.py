"""What can go wrong in a simulated plant. A fault draws no random numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from stopewatch.simulation.laws import Floats


@dataclass(frozen=True)
class Loss:
    """Samples cast from `from_day` are weaker by `fraction`; a negative one is a gain.

    A step comes with a new binder lot unless `new_lot` is off. One that ends takes its lot along.
    """

    fraction: float
    from_day: int
    ramp_days: int = 0
    until_day: int | None = None
    new_lot: bool = True

    def on(self, day: Floats) -> Floats:
        reached = np.clip((day - self.from_day) / self.ramp_days, 0, 1) if self.ramp_days else 1
        ended = day >= (np.inf if self.until_day is None else self.until_day)
        return np.where((day >= self.from_day) & ~ended, self.fraction * reached, 0.0)


@dataclass(frozen=True)
class Shift:
    """From `from_day` an input moves: an oxide by standard deviations, others in their own unit."""

    column: str
    by: float
    from_day: int


def deliveries(usual_days: Iterable[int], losses: Sequence[Loss], longest_days: float) -> list[int]:
    """Return the days on which a binder lot comes in. A lasting loss has one for `longest_days`."""
    days = set(usual_days)
    for loss in losses:
        if loss.new_lot and not loss.ramp_days:
            end = loss.until_day or loss.from_day + longest_days
            days = {day for day in days if not loss.from_day < day < end}
            days |= {loss.from_day, loss.until_day or 0}
    return sorted(days)
