"""Dates from which the level is free to move further than it wanders."""

from dataclasses import dataclass

import numpy as np

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.level.points import Fill

# Of a change whose size no result has shown yet, in log strength.
UNKNOWN_SD = 0.15
# A change may tell more, or less, as fill ages: its variance grows by this share per log day.
_AGE_SHARE = 0.06


@dataclass(frozen=True)
class Change:
    """A step at the time `since`, or a ramp from then to `ramp_until`. The results size it."""

    since: float
    sd: float = UNKNOWN_SD
    ramp_until: float | None = None
    # False once QA has said that it is over. It then still holds for the fill already placed.
    for_new_fill: bool = True

    def reached(self, time: Floats) -> Floats:
        """Return how much of the change applies to fill cast at those times, from 0 to 1."""
        if self.ramp_until is None or self.ramp_until <= self.since:
            return (time >= self.since).astype(float)
        return np.clip((time - self.since) / (self.ramp_until - self.since), 0, 1)


def change_covariance(changes: tuple[Change, ...], a: Fill, b: Fill) -> Floats:
    sizes = _sizes(changes, a) @ _sizes(changes, b).T
    return np.asarray(sizes * (1 + _AGE_SHARE * np.minimum.outer(a.log_age, b.log_age)))


def change_variance(changes: tuple[Change, ...], fill: Fill) -> Floats:
    return np.asarray((_sizes(changes, fill) ** 2).sum(axis=1) * (1 + _AGE_SHARE * fill.log_age))


def _sizes(changes: tuple[Change, ...], fill: Fill) -> Floats:
    columns = [change.sd * change.reached(fill.time) for change in changes]
    return np.reshape(columns, (len(changes), len(fill))).T
