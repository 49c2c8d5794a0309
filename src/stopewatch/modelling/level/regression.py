"""Strength against mix and age by a stiff regression, fitted together with the level.

The strength curve is supple enough to mistake a bad week for an effect of that week's tailings.
This regression knows what pours, lots and weeks share, so it is what tells the two apart.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from stopewatch.domain.materials import ANALYSED
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.inputs import AGE
from stopewatch.modelling.level.changes import Change, change_covariance
from stopewatch.modelling.level.noise import BASELINE_SD, Noise, latest_windows, lower_root
from stopewatch.modelling.level.points import Points, log_ages

# First guesses, which the results revise, at how far log strength moves for one standard deviation
# of an input. A plant sets its mix to move strength; its tailings merely vary.
_MIX_SD, _TAILINGS_SD = 0.2, 0.05
# As a share of that: how much a slope bends or differs with age, and any other shape.
_BEND_SHARE = 0.15
_WAVES = 40
_AGE_SD = (1.0, 0.3, 0.1)
# A first guess counts for this many coefficients.
_GUESS_WEIGHT = 0.5
_USUAL_SCATTER = 0.1


def mix_terms(numbers: pd.DataFrame) -> list[Floats]:
    """Return groups of columns, scaled so that a coefficient is expected to be about 1 in size."""
    age = log_ages(numbers)[:, None]
    age = age - age.mean()
    groups = [_AGE_SD * age ** np.arange(1, 4)]
    given = numbers.drop(columns=AGE, errors="ignore")
    given = given.loc[:, given.std() > 1e-9 * given.abs().mean()]
    x = given.fillna(given.median()).to_numpy(dtype=float)
    x = np.where((x > 0).all(axis=0), np.log(np.maximum(x, 1e-300)), x)
    x = np.clip((x - x.mean(axis=0)) / x.std(axis=0), -5, 5)
    of_tailings, random = given.columns.isin(ANALYSED), np.random.default_rng(0)
    for sd, inputs in ((_MIX_SD, x[:, ~of_tailings]), (_TAILINGS_SD, x[:, of_tailings])):
        if count := inputs.shape[1]:
            # Random Fourier features, which together can take any smooth shape.
            phases = inputs @ random.normal(0, 1.5 / np.sqrt(count), (count, _WAVES))
            waves = np.cos(phases + random.uniform(0, 2 * np.pi, _WAVES)) * np.sqrt(2 / _WAVES)
            bends = (inputs**2 - 1, inputs * age, waves - waves.mean(axis=0))
            groups += [sd * inputs, *(_BEND_SHARE * sd * bend for bend in bends)]
    return groups


@dataclass(frozen=True, eq=False)
class Regression:
    """The points' `error` is their log strength over the site's usual one."""

    points: Points
    point_of: Ints
    # A row for each point. Each column's group shares one expected size; group 0 keeps its own.
    terms: Floats
    group: Ints

    @classmethod
    def of(cls, tests: pd.DataFrame, groups: list[Floats], apart: Ints | None = None) -> Self:
        """Each of the `groups` of columns goes row for row with `tests`."""
        terms = np.hstack(groups)
        points, point_of = Points.of(tests.assign(curve_mpa=_plain_fit(tests, terms)), apart)
        error = points.tamed().error + points.log_expected - points.log_expected.mean()
        share = csr_array((1 / points.n_tests[point_of], (point_of, np.arange(len(tests)))))
        group = np.repeat(np.arange(len(groups)), [columns.shape[1] for columns in groups])
        return cls(replace(points, error=error), point_of, share @ terms, group)

    def noise(self, changes: tuple[Change, ...], windows: int = 1) -> Noise:
        """Learn the noise from the latest windows, allowing for the terms."""
        prepared = []
        for rows in latest_windows(len(self.points))[:windows]:
            points, terms = self.points[rows], self.terms[rows]
            prepared.append((points, terms @ terms.T + change_covariance(changes, points, points)))
        return Noise().learned(prepared)

    def solve(
        self, noise: Noise, changes: tuple[Change, ...], *, one_baseline: bool = False
    ) -> tuple[Floats, Floats]:
        """Return the coefficients and their covariance, by generalised least squares.

        Each window of points has a baseline of its own unless `one_baseline` is set, which the
        terms must then hold.
        """
        information, pull = np.zeros((len(self.group),) * 2), np.zeros(len(self.group))
        for rows in latest_windows(len(self.points)):
            points = self.points[rows]
            root = lower_root(noise.among(points, changes) - one_baseline * BASELINE_SD**2)
            both = np.column_stack([points.error, self.terms[rows]])
            white = solve_triangular(root, both, lower=True, check_finite=False)
            information += white[:, 1:].T @ white[:, 1:]
            pull += white[:, 1:].T @ white[:, 0]
        # MacKay's updates, towards the size of each group that best explains the results.
        size = np.ones(len(self.group))
        for _ in range(10):
            covariance = np.linalg.inv(information + np.diag(1 / size))
            coefficients = covariance @ pull
            squares = np.bincount(self.group, coefficients**2) + _GUESS_WEIGHT
            settled = np.bincount(self.group, 1 - covariance.diagonal() / size) + _GUESS_WEIGHT
            size = np.where(self.group > 0, (squares / settled)[self.group], 1)
        return coefficients, covariance


def _plain_fit(tests: pd.DataFrame, terms: Floats) -> Floats:
    """Return strengths by a fit that ignores the level, against which wild tests stand out."""
    ucs_mpa = tests["ucs_mpa"].to_numpy(dtype=float)
    weakest_mpa = max(0.01 * np.quantile(ucs_mpa, 0.75), 1e-4)
    log_mpa = response = np.log(np.maximum(ucs_mpa, weakest_mpa))
    design = np.column_stack([np.full(len(terms), 10.0), terms])
    ridge = design.T @ design + _USUAL_SCATTER**2 * np.eye(design.shape[1])
    for _ in range(3):
        fitted = design @ np.linalg.solve(ridge, design.T @ response)
        limit = 5 * np.median(np.abs(log_mpa - fitted))
        response = log_mpa.clip(fitted - limit, fitted + limit)
    return np.asarray(np.exp(fitted))
