"""The level of any fill, with its uncertainty, given the breaks around it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.inputs import AGE, ages_days, cast_days
from stopewatch.modelling.level.changes import Change, change_covariance, change_variance
from stopewatch.modelling.level.noise import WINDOW_POINTS, Noise, inverted
from stopewatch.modelling.level.points import Fill, Points, fill_of, is_plant, log_ages, plant_times

# Results cast on fewer days are a lab's trial campaign, or too short a record to show a level.
FEWEST_DAYS = 10
# Windows overlap, so that fill has at least a quarter of a window of breaks on each side.
_STRIDE = WINDOW_POINTS // 2
# How many standard errors it takes for the results alone to show each kind of thing.
_STEP_Z, _STEP_WITH_LOT_Z, _WEAK_POUR_Z, _WILD_POINT_Z = 3.75, 3.3, 3.3, 3.5
_MOST_FOUND = 12
# The curve's error for an untried mix recurs in pour after pour, and must not pass for the level.
_CURVE_ERROR_WEIGHT = 4.0


class Estimate(NamedTuple):
    """Of the log of a pour's strength over the curve's."""

    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class _Window:
    points: Points
    noise: Noise
    changes: tuple[Change, ...]
    # Point for point, how much more than usual the level of its pour may differ from the rest.
    pour_variance: Floats

    @classmethod
    def of(cls, points: Points, noise: Noise, changes: tuple[Change, ...]) -> Self:
        same_pour = points.pour[:, None] == points.pour
        untried = _CURVE_ERROR_WEIGHT * (same_pour * points.curve_sd**2).max(axis=1)
        return cls(points, noise, changes, untried)._with_what_stands_out()

    @cached_property
    def inverse(self) -> Floats:
        pours = (self.points.pour[:, None] == self.points.pour) * self.pour_variance
        return inverted(self.noise.among(self.points, self.changes) + pours)

    @cached_property
    def weights(self) -> Floats:
        return self.inverse @ self.points.error

    def at(self, fill: Fill) -> Estimate:
        own = (fill.pour[:, None] == self.points.pour) * self.pour_variance
        shared = own + self.noise.between(fill, self.points)
        shared += change_covariance(self.changes, fill, self.points)
        prior = self.noise.of_level + own.max(axis=1) + change_variance(self.changes, fill)
        known = ((shared @ self.inverse) * shared).sum(axis=1)
        return Estimate(shared @ self.weights, (prior - known).clip(min=0))

    @cached_property
    def held_out(self) -> Estimate:
        """Each point's level as the other batches give it."""
        points, noise = self.points, self.noise
        covariance = inverted(self.inverse * (points.batch[:, None] == points.batch))
        own = noise.within_pour / points.n_tests + points.extra_variance
        return Estimate(points.error - covariance @ self.weights, covariance.diagonal() - own)

    def is_gain(self, change: Change) -> bool:
        reached = change.sd * change.reached(self.points.time)
        unknown = max(1 - reached @ self.inverse @ reached, 0)
        return bool(reached @ self.weights > 2 * np.sqrt(unknown))

    def _with_what_stands_out(self) -> Self:
        """Allow for steps, weak pours and wild points beyond the noise, the clearest first.

        A weak pour is believed, though it says little of its neighbours. A strong one is not.
        """
        points = self.points
        times, first = np.unique(points.time, return_index=True)
        later = points.time[:, None] >= times
        pours = points.pour[:, None] == np.unique(points.pour)
        has_new_lot = np.add.reduceat(points.is_new_lot, first) > 0
        step_z = np.where(has_new_lot, _STEP_WITH_LOT_Z, _STEP_Z)
        # Undated results have no order that a step could be found in.
        can_step = (first > 0) & (points.batch[first] < points.batch[-1]) & (times % 1 == 0)
        least_z = np.concatenate(
            [
                np.where(can_step, step_z, np.inf),
                np.full(pours.shape[1], _WEAK_POUR_Z),
                np.full(len(points), _WILD_POINT_Z),
            ]
        )
        kind = np.repeat(["step", "pour", "point"], [len(times), pours.shape[1], len(points)])
        shapes = np.hstack([later, pours, np.eye(len(points))])
        solved = np.hstack([self.inverse @ shapes[:, kind != "point"], self.inverse])
        score, information = points.error @ solved, (shapes * solved).sum(axis=0) + 1e-9

        found: dict[int, float] = {}
        for _ in range(_MOST_FOUND):
            z = np.where(kind == "pour", np.maximum(-score, 0), score) / np.sqrt(information)
            best = int(np.argmax(z**2 - least_z**2))
            if abs(z[best]) < least_z[best]:
                break
            found[best] = variance = (score[best] / information[best]) ** 2
            overlap, gain = shapes[:, best] @ solved, 1 / (1 / variance + information[best])
            score = score - gain * score[best] * overlap
            information = np.maximum(information - gain * overlap**2, 1e-9)
            solved = solved - gain * np.outer(solved[:, best], overlap)
            least_z[best] = np.inf
        if not found:
            return self

        def added(of_kind: str) -> Floats:
            chosen = [at for at in found if kind[at] == of_kind]
            return np.asarray(shapes[:, chosen] @ np.array([found[at] for at in chosen]))

        steps = [Change(times[at], np.sqrt(v)) for at, v in found.items() if kind[at] == "step"]
        return replace(
            self,
            points=replace(points, extra_variance=points.extra_variance + added("point")),
            changes=(*self.changes, *steps),
            pour_variance=self.pour_variance + added("pour"),
        )


@dataclass(frozen=True, eq=False)
class Level:
    """A Gaussian process over cast dates, lots and pours, worked out a window at a time."""

    points: Points
    noise: Noise
    changes: tuple[Change, ...]
    _windows: dict[int, _Window] = field(default_factory=dict)

    def at(self, fill: Fill) -> Estimate:
        mean, variance = np.empty((2, len(fill)))
        place = np.searchsorted(self.points.time, fill.time, side="right") - 1
        for rows, _, window in self._around(place):
            mean[rows], variance[rows] = window.at(fill[rows])
        return Estimate(mean, variance)

    def of_a_new_pour(self, time: Floats, log_age: Floats, *, any_lot: bool = True) -> Estimate:
        """With `any_lot` its lot is unknown too. Otherwise it is the one then in use.

        A lot that came in with a change shares the blame for it, so it is taken to be still in use.
        """
        points, unknown = self.points, np.zeros(len(time), dtype=np.uint64)
        lot = points.lot[np.maximum(np.searchsorted(points.time, time, side="right") - 1, 0)]
        came_with_change = points.is_new_lot & np.isin(points.time, [c.since for c in self.changes])
        is_known = np.isin(lot, points.lot[came_with_change if any_lot else points.is_new_lot])
        return self.at(Fill(time, log_age, unknown, np.where(is_known, lot, unknown)))

    def held_out(self) -> Estimate:
        """Return each point's level as the other batches give it."""
        mean, variance = np.empty((2, len(self.points)))
        for rows, start, window in self._around(np.arange(len(self.points))):
            mean[rows], variance[rows] = (side[rows - start] for side in window.held_out)
        return Estimate(mean, variance)

    def gains(self, since: float) -> tuple[Change, ...]:
        """Return the changes, given or found, that clearly raised the level of late."""
        places = np.flatnonzero(self.points.time >= since)
        found = {
            change.since: change
            for _, _, window in self._around(places)
            for change in window.changes
            if window.is_gain(change)
        }
        return tuple(found.values())

    def _around(self, place: Ints) -> Iterator[tuple[Ints, int, _Window]]:
        """Yield the rows of `place` that each window serves, with where that window starts."""
        count = len(self.points)
        back = np.maximum(count - 1 - place - _STRIDE // 2, 0) // _STRIDE
        starts = np.maximum(count - WINDOW_POINTS - _STRIDE * back, 0)
        for start in map(int, np.unique(starts)):
            if start not in self._windows:
                points = self.points[start : start + WINDOW_POINTS]
                self._windows[start] = _Window.of(points, self.noise, self.changes)
            yield np.flatnonzero(starts == start), start, self._windows[start]


@dataclass(frozen=True, eq=False)
class PlantLevel:
    """The level of the fill that is placed, and the level to expect of new fill.

    They differ only where QA has said that a loss is over, which cannot mend what is underground.
    """

    placed: Level
    new: Level
    # The last day of the record, and the last on which fill can have been placed.
    now: float
    today: float

    @classmethod
    def of(
        cls, tests: pd.DataFrame, noise: Noise, changes: tuple[Change, ...], today: float = np.inf
    ) -> Self | None:
        """`tests` need `curve_mpa`, and may mark some as `set_aside`. None: there is no level."""
        # Undated results are mostly trials, and count only once they have raised an alarm.
        counts = ~np.isnan(cast_days(tests)) | any(change.since % 1 for change in changes)
        tests = tests[is_plant(tests) & counts]
        if not has_level(tests, changes):
            return None
        placed = new = Level(Points.of(tests)[0], noise, changes)
        kept = tests[~tests["set_aside"]] if "set_aside" in tests else tests
        lasting = tuple(change for change in changes if change.for_new_fill)
        if len(kept) and (len(kept) < len(tests) or lasting != changes):
            new = Level(Points.of(kept)[0], noise, lasting)
        time = plant_times(tests)
        broken = np.nanmax([time, np.where(time % 1, np.nan, time + ages_days(tests))], axis=0)
        begun = [change.since for change in changes if change.since <= today < np.inf]
        return cls(
            placed, new, min(max([np.floor(broken.max()), time.max(), *begun]), today), today
        )

    def at(self, frame: pd.DataFrame) -> Estimate:
        """A row with a cast date is placed fill. One with none, or a future one, is new."""
        mean, variance = np.empty((2, len(frame)))
        time = plant_times(frame.filter(["cast_date"]))
        is_placed = (time > 0) & (time <= self.today)
        if is_placed.any():
            mean[is_placed], variance[is_placed] = self.placed.at(fill_of(frame[is_placed]))
        # Designs ask about thousands of mixes, at very few ages.
        asked = np.column_stack([np.where(time > 0, time, self.now), log_ages(frame)])
        distinct, which = np.unique(asked[~is_placed], axis=0, return_inverse=True)
        new = self.new.of_a_new_pour(*distinct.T)
        mean[~is_placed], variance[~is_placed] = new.mean[which], new.variance[which]
        return Estimate(mean, variance)

    def course(self, time: Floats, age_days: float) -> tuple[Floats, Floats, Floats]:
        """Return the plant's level at those cast times, and its 90% interval, in logs."""
        log_age = np.full(len(time), np.log(np.clip(age_days, 1, 365)))
        return self._of_plant(self.placed.of_a_new_pour(time, log_age, any_lot=False))

    def expected_now(self, age_days: float) -> tuple[Floats, Floats, Floats]:
        return self._of_plant(self.at(pd.DataFrame({AGE: [age_days]})))

    def _of_plant(self, estimate: Estimate) -> tuple[Floats, Floats, Floats]:
        """Leave out of the interval what each pour has of its own."""
        noise = self.placed.noise
        own = noise.pour**2 + noise.pour_by_age**2
        middle, half = np.log(self.factor(estimate)), 1.645 * np.sqrt(estimate.variance - own)
        return middle, middle - half, middle + half

    def factor(self, estimate: Estimate) -> Floats:
        """Return the mean of a test over the curve's. Scatter in logs lifts it above the median."""
        noise = self.placed.noise
        # Ignorance of a change must not lift it further.
        variance = np.minimum(estimate.variance, noise.variances[2:].sum())
        return np.asarray(np.exp(estimate.mean + (variance + noise.within_pour) / 2))


def has_level(tests: pd.DataFrame, changes: tuple[Change, ...]) -> bool:
    days = np.unique(cast_days(tests))
    return len(tests) > 0 and bool(changes or np.count_nonzero(~np.isnan(days)) >= FEWEST_DAYS)
