"""A dated site's level: how far above or below its usual strength the plant was running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stopewatch.modelling.arrays import Floats

# The level is flat over periods this long, counted back from the newest sample. A shorter one
# would absorb a slow loss before the control chart could see it.
PERIOD_DAYS = 120
PERIOD_SAMPLES = 20
# Deviations of log strength: the steps tried between periods, and a step that QA has declared.
WANDER_SDS = np.array([0.002, 0.01, 0.02, 0.04, 0.08, 0.16])
DECLARED_SD = 0.5
# A change may hit early strength harder than late. The tilt is per unit of log age.
DECLARED_TILT_SD = 0.06


@dataclass(frozen=True)
class Level:
    """Log strength relative to the latest level, in the periods that `starts` divide."""

    starts: Floats
    offset: Floats
    tilt: Floats
    latest_sd: float

    @classmethod
    def flat(cls) -> Self:
        return cls(np.zeros(0), np.zeros(1), np.zeros(1), 0.0)

    @classmethod
    def learn(
        cls,
        starts: Floats,
        declared: Sequence[float],
        cast_day: Floats,
        age_days: Floats,
        log_mpa: Floats,
        solve: Callable[[Floats], Floats],
    ) -> Self:
        """Fit a step at each start by generalised least squares; `solve` inverts the scatter."""
        before = -(cast_day[:, None] < starts).astype(float)
        columns = np.hstack([before, before * _log_age(age_days)[:, None]])
        solved = solve(columns)
        information, pull = columns.T @ solved, solved.T @ log_mpa
        is_declared = np.isin(starts, declared)
        fits = []
        for wander_sd in WANDER_SDS:
            sd = np.concatenate(
                [
                    np.where(is_declared, DECLARED_SD, wander_sd),
                    np.where(is_declared, DECLARED_TILT_SD, wander_sd / 4),
                ]
            )
            precision = information + np.diag(sd**-2)
            steps = np.linalg.solve(precision, pull)
            evidence = pull @ steps - np.linalg.slogdet(precision)[1] - 2 * np.log(sd).sum()
            last = len(starts) - 1
            # Tomorrow's sample is about half a period beyond the middle of the latest one.
            variance = np.linalg.inv(precision)[last, last] + wander_sd**2 / 2
            fits.append((evidence, steps, variance))
        _, steps, variance = max(fits, key=lambda fit: fit[0])
        offset, tilt = (np.append(-half[::-1].cumsum()[::-1], 0) for half in np.split(steps, 2))
        return cls(starts, offset, tilt, float(np.sqrt(variance)))

    def factor(self, cast_day: Floats, age_days: Floats) -> Floats:
        """Return 1 for the latest period, for any later day and for no day."""
        period = np.searchsorted(self.starts, cast_day, side="right")
        return np.exp(self.offset[period] + self.tilt[period] * _log_age(age_days))


def period_starts(sample_days: Floats, declared: Sequence[float]) -> Floats:
    """Return the days on which the level may step: QA's dates, and between them regular ones."""
    days = np.sort(sample_days[~np.isnan(sample_days)])
    starts: list[float] = []
    for change in [*sorted(set(declared), reverse=True), -np.inf]:
        days, since = days[days < change], days[days >= change]
        if len(since) and len(days):
            starts.append(change)
        while len(since) >= 2 * PERIOD_SAMPLES:
            start = min(since[-1] - PERIOD_DAYS, since[-PERIOD_SAMPLES])
            since = since[since < start]
            if len(since) >= PERIOD_SAMPLES:
                starts.append(start)
    return np.sort(starts)


def _log_age(age_days: Floats) -> Floats:
    return np.asarray(np.log(np.nan_to_num(age_days, nan=14).clip(1, 365) / 14))
