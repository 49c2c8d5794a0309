"""The level's part in training: taken out of the strengths before any recipe sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.inputs import cast_days
from stopewatch.modelling.level.changes import Change, change_covariance
from stopewatch.modelling.level.estimate import Level, has_level
from stopewatch.modelling.level.noise import Noise, latest_windows
from stopewatch.modelling.level.points import Points, is_plant
from stopewatch.modelling.level.regression import Regression, mix_terms

_NOISE_WINDOWS = 2
# The latest results may hold the start of a slow loss, which must not pass for the usual wander.
_SUSPECT_DAYS = 90
_SUSPECT_SD = 0.1


@dataclass(frozen=True)
class Behaviour:
    """What a model keeps of how its plant behaves. Variances are of log strength."""

    noise: Noise
    changes: list[Change]
    # The scatter between pours that was taken out of the strengths, and so is not in the curve's.
    removed_variance: float = 0.0
    # What not knowing its pour's level adds to the variance of a held-out test.
    held_out_variance: float = 0.0


@dataclass(frozen=True, eq=False)
class Levelled:
    """Each training test's level over the usual one.

    Recipes are fitted to strengths divided by `fitted`. Their held-out predictions are multiplied
    by `held_out`, which knows nothing of the test's own pour, so that scores stay honest.
    """

    fitted: Floats
    held_out: Floats
    behaviour: Behaviour

    @classmethod
    def of(cls, tests: pd.DataFrame, numbers: pd.DataFrame, changes: tuple[Change, ...]) -> Self:
        fitted, held_out = np.ones((2, len(tests)))
        counts = _dated_plant_tests(tests)
        if not has_level(tests[counts], changes):
            return cls(fitted, held_out, Behaviour(Noise(), list(changes)))
        fit = Regression.of(tests[counts], mix_terms(numbers[counts]))
        noise = fit.noise(changes)
        left = fit.points.error - fit.terms @ fit.solve(noise, changes)[0]
        level = Level(replace(fit.points, error=left), noise, changes)
        others = own = level.held_out().mean
        # With no pours on record these may be trial mixes, a day to each. What is odd about one
        # day may then be its mix, which is for the curve to learn.
        if "pour_id" in tests and tests.loc[counts, "pour_id"].notna().mean() > 0.5:
            own = level.at(fit.points).mean
        # What all the fill of one age shares belongs to the curve too.
        usual = pd.Series(own).groupby(fit.points.planned_age_days).transform("mean").to_numpy()
        fitted[counts], held_out[counts] = (np.exp(x - usual)[fit.point_of] for x in (own, others))
        return cls(fitted, held_out, Behaviour(noise, list(changes), float(np.var(own - others))))

    def about(self, tests: pd.DataFrame, held_out_mpa: Floats) -> Self:
        """Learn the noise again, about the curve's held-out predictions at the usual level."""
        counts, changes = _dated_plant_tests(tests), tuple(self.behaviour.changes)
        tests = tests.assign(curve_mpa=held_out_mpa)
        points = Points.of(tests[counts] if has_level(tests[counts], changes) else tests)[0].tamed()
        last = points.time[-1]
        windows = [points[rows] for rows in latest_windows(len(points))[:_NOISE_WINDOWS]]
        suspect = Change(last - _SUSPECT_DAYS, _SUSPECT_SD, ramp_until=last)
        allowed = (*changes, suspect, *_recoveries(points, self.behaviour.noise, changes))
        noise = self.behaviour.noise.learned(
            [(w, change_covariance(allowed, w, w)) for w in windows]
        )
        variance = float(np.median(Level(windows[0], noise, changes).held_out().variance))
        return replace(
            self, behaviour=replace(self.behaviour, noise=noise, held_out_variance=variance)
        )


def _recoveries(points: Points, noise: Noise, changes: tuple[Change, ...]) -> list[Change]:
    """Return the steps back up after known changes. As wander, they would deafen the chart."""
    if not changes:
        return []
    first = min(change.since for change in changes)
    calm = replace(noise, wander=min(noise.wander, Noise().wander))
    gains = Level(points, calm, changes).gains(first)
    return [gain for gain in gains if gain.since > first and gain not in changes]


def _dated_plant_tests(tests: pd.DataFrame) -> np.ndarray:
    return is_plant(tests) & ~np.isnan(cast_days(tests))
