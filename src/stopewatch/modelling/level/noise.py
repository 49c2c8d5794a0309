"""How a plant's errors hang together while nothing is wrong, learned from its own results."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.level.changes import Change, change_covariance
from stopewatch.modelling.level.points import Fill, Points

# The cost of a covariance matrix grows with the cube of this.
WINDOW_POINTS = 600
_WEEK_DAYS = 7.0
_YEAR_DAYS = 365.25
# Some labs use the name of a pour or a lot again, for fill that has nothing to do with it.
_POUR_DAYS = 30.0
_LOT_DAYS = 365.0
# The curve need not be centred on any one period, nor on any one age.
BASELINE_SD = 0.3
_AGE_SD = 0.04
# Before any results, each size is taken to be within a factor of about five of its default.
_PRIOR_LOG_SD = 0.8
_MOST_STEPS = 8


@dataclass(frozen=True)
class Noise:
    """Standard deviations of log strength, by what shares each."""

    test: float = 0.04
    sample: float = 0.05
    pour: float = 0.08
    # This, and `wander_by_age`, differ from one age to another.
    pour_by_age: float = 0.02
    lot: float = 0.03
    week: float = 0.02
    wander: float = 0.06
    wander_by_age: float = 0.015
    season: float = 0.025
    # How long `wander` takes to forget itself. With `week` beside it, any memory is near enough.
    memory_days: float = 60.0

    @property
    def variances(self) -> Floats:
        return np.array([size**2 for size in vars(self).values()][:-1])

    @property
    def within_pour(self) -> float:
        """The variance of one test about the level of its pour."""
        return self.test**2 + self.sample**2

    @property
    def of_level(self) -> float:
        """The variance of the level of one pour, with the baseline's."""
        return float(self.variances[2:].sum()) + BASELINE_SD**2 + _AGE_SD**2

    def between(self, a: Fill, b: Fill) -> Floats:
        """Return the covariance of the levels of two sets of fill."""
        baseline, *parts = self._level_parts(a, b)
        return sum((v * part for v, part in zip(self.variances[2:], parts, strict=True)), baseline)

    def among(self, points: Points, changes: tuple[Change, ...] = ()) -> Floats:
        """Return the covariance of the points' errors."""
        test, sample = _own_parts(points)
        own = self.test**2 * test + self.sample**2 * sample + np.diag(points.extra_variance)
        shared = self.between(points, points) + change_covariance(changes, points, points)
        return np.asarray(own + shared)

    def learned(self, windows: Sequence[tuple[Points, Floats]]) -> Self:
        """Return the most probable sizes, starting from these.

        Each window comes with the covariance of whatever else moves its errors. The steps are
        Newton's, on log variances, with the average information for the curvature (AI-REML).
        """
        prior, precision = np.log(Noise().variances), (2 * _PRIOR_LOG_SD) ** -2
        prepared = []
        for points, known in windows:
            baseline, *shared = self._level_parts(points, points)
            fixed = known + baseline + np.diag(points.extra_variance)
            prepared.append((points.error, fixed, np.array([*_own_parts(points), *shared])))
        # Samples of one batch tell a sample's scatter from a pour's. Their breaks at different
        # ages say much the same, so each batch counts once.
        squares = freedom = 0.0
        for points, _ in windows:
            once = 1 / np.bincount(points.batch)[points.batch]
            wild = points.extra_variance * points.n_tests * (points.n_tests - 1)
            squares += (
                once * np.maximum(points.within_squares - wild, points.within_squares / 10)
            ).sum()
            freedom += (once * (points.n_tests - 1)).sum()
        log_variance = np.log(self.variances)
        for _ in range(_MOST_STEPS):
            variance = np.exp(log_variance)
            slope, curvature = precision * (prior - log_variance), precision * np.eye(len(prior))
            share = variance[:2] / variance[:2].sum()
            slope[:2] += share * (squares / variance[:2].sum() - freedom) / 2
            curvature[:2, :2] += np.outer(share, share) * freedom / 2
            for error, fixed, parts in prepared:
                inverse = inverted(fixed + np.tensordot(variance, parts, 1))
                weights = inverse @ error
                pulls = variance[:, None] * (parts @ weights)
                slope += (pulls @ weights - variance * np.tensordot(parts, inverse)) / 2
                curvature += pulls @ inverse @ pulls.T / 2
            step = np.linalg.solve(curvature, slope)
            log_variance += step / max(np.abs(step).max() / 1.5, 1)
            if slope @ step < 0.1:
                break
        return type(self)(*np.append(np.exp(log_variance / 2), self.memory_days).tolist())

    def _level_parts(self, a: Fill, b: Fill) -> list[Floats]:
        """Return the baseline's covariance, then a correlation for each size from `pour` on."""
        # Several points share each day, so each pair of days is worked out once.
        (a_days, i), (b_days, j) = (np.unique(x.time, return_inverse=True) for x in (a, b))
        apart = np.abs(a_days[:, None] - b_days)

        def by_point(table: Floats) -> Floats:
            return table.take(j, axis=1).take(i, axis=0)

        like_age = np.exp(-np.abs(a.log_age[:, None] - b.log_age))
        pour = (a.pour[:, None] == b.pour) * by_point(np.exp(-apart / _POUR_DAYS))
        wander = by_point(np.exp(-apart / self.memory_days))
        return [
            BASELINE_SD**2 + _AGE_SD**2 * like_age,
            pour,
            pour * like_age,
            (a.lot[:, None] == b.lot) * by_point(np.exp(-apart / _LOT_DAYS)),
            by_point(np.exp(-apart / _WEEK_DAYS)),
            wander,
            wander * like_age,
            by_point(np.cos(2 * np.pi * apart / _YEAR_DAYS)),
        ]


def _own_parts(points: Points) -> tuple[Floats, Floats]:
    """Return what the scatter of tests, and of samples, adds to the covariance of their means."""
    count = points.n_tests
    same_samples = points.batch[:, None] == points.batch
    return np.diag(1 / count), same_samples / np.maximum.outer(count, count)


def latest_windows(count: int) -> list[slice]:
    """Divide that many points into windows of equal size, the latest first."""
    edges = np.linspace(count, 0, -(-count // WINDOW_POINTS) + 1).astype(int)
    return [slice(start, end) for end, start in pairwise(edges)]


def lower_root(covariance: Floats) -> Floats:
    return np.asarray(cholesky(covariance, lower=True, check_finite=False))


def inverted(covariance: Floats) -> Floats:
    half = lapack.dpotri(lower_root(covariance), lower=True, overwrite_c=True)[0]
    return np.asarray(half + np.tril(half, -1).T)
