"""Fitting the strength curve: a pilot finds any wild tests, then each member is fitted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.age_curves import AgeCurves
from stopewatch.modelling.curve.ensemble import (
    MOST_SIZE,
    OFFSET_SHARE,
    Curve,
    CurvePrediction,
    Member,
    Scale,
)
from stopewatch.modelling.curve.features import Features, tested_days
from stopewatch.modelling.curve.gaussian_process import (
    Observed,
    Posterior,
    choose_anchors,
    expected_scatter,
    most_probable,
)
from stopewatch.modelling.curve.kernel import Points
from stopewatch.modelling.curve.outliers import pulls
from stopewatch.modelling.curve.priors import Shape, kernel_for
from stopewatch.modelling.holdout import cross_fitted, stack
from stopewatch.modelling.inputs import Inputs

# (shape, power of strength): its share before any evidence. The physical law is linear in logs,
# but where strength levels off with the dose a square root does better.
MEMBERS: dict[tuple[Shape, float], float] = {("smooth", 0.0): 0.75, ("rough", 0.5): 0.25}
SHARE_SD = 0.1
LEAST_SHARE = 0.02
# On so few samples the parameters can be bent to fit noise, so each fold chooses its own.
NESTED_SAMPLES = 50
# On fewer still, leaving out a whole fold costs so much that the score would be far too gloomy.
HALF_FOLD_SAMPLES = 25
# With one sample to a mix, its luck passes for a feature of the curve. So even at a tested mix,
# the curve is never taken to be much surer than it usually is of a held-out one.
LEAST_VARIANCE_SHARE = 0.8
# How many tests choose the parameters and anchor the curve: at first, and at most. All tests
# inform it, but time grows with the cube of this number.
PILOT_ROWS = 300
MOST_ROWS = 1000
# A plant's dated record is mostly scatter about a few mixes. Once the variance of the curve is
# below this share of the scatter's, one member on PILOT_ROWS does as well as all on MOST_ROWS.
SETTLED = 0.6
# The pilot's offset is large, so that the scatter of the weakest fill does not hide a wild test.
# On a plant's long record it is the usual one, since there the pilot may be the curve.
PILOT_OFFSET_SHARE = 0.4
# A test that was pulled in by more than this, in log strength, is listed as discounted.
DISCOUNTED_LOG = 0.15


class _Fit(NamedTuple):
    member: Member
    posterior: Posterior
    mpa: Floats


@dataclass(frozen=True)
class _Tests:
    """Where the tests are. Their strengths vary from fit to fit."""

    features: Features
    points: Points
    sample: Ints
    blanks: np.ndarray

    def observed(self, response: Floats) -> Observed:
        """Size up each test by a fit too stiff to follow that test's own luck."""
        points, count = self.points, len(self.features.names)
        x = np.hstack([points.mixes[points.mix_of, :count], points.ages[points.age_of]])
        fitted = x @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ response)
        squares, blank_sd = (response - fitted) ** 2, np.zeros(len(response))
        for blank in self.blanks.T:
            # Taken at face value, a test with no dose would bend the curve at the median dose.
            excess = squares[blank].mean() - squares[~blank].mean()
            blank_sd = np.maximum(blank_sd, blank * np.sqrt(max(excess, 0)))
        return Observed(points, self.sample, response, fitted.clip(-MOST_SIZE, MOST_SIZE), blank_sd)

    def fit(
        self, shape: Shape, scale: Scale, mpa: Floats, rows: int, theta: Floats | None = None
    ) -> _Fit:
        """Condition one process on those strengths. Without `theta`, choose its parameters too."""
        kernel, seen = kernel_for(self.features, shape), self.observed(scale.forward(mpa))
        if theta is None:
            some = seen.take(_some_samples(self.sample, rows))
            theta = most_probable(kernel, some, expected_scatter(scale.power))
        # Conditioning costs tests × anchors², and is redone whenever the model is loaded.
        rank = np.clip(np.sqrt(MOST_ROWS**3 / len(mpa)), PILOT_ROWS, rows)
        anchors = choose_anchors(kernel, theta, seen, int(rank))
        posterior = Posterior(kernel, theta, seen, anchors)
        return _Fit(Member(scale, kernel, theta, anchors, posterior.weights()), posterior, mpa)


def fit_curve(
    inputs: Inputs,
    table: pd.DataFrame,
    ucs_mpa: Floats,
    sample: Ints,
    fold_of: Ints,
    is_dated: bool,
) -> tuple[Curve, CurvePrediction]:
    """Return the curve and its out-of-fold forecast. `ucs_mpa` has the plant's level taken out."""
    numbers = inputs.numbers(table)
    features = Features.learn(numbers, list(inputs.categories))
    blanks = table[inputs.gappy].isna().to_numpy()
    tests = _Tests(features, features.points(numbers), sample, blanks)
    long_record = is_dated and len(sample) > PILOT_ROWS
    offset_share = OFFSET_SHARE if long_record else PILOT_OFFSET_SHARE
    pilot, mpa, discounted = _pulled_in(tests, ucs_mpa, offset_share)

    designs = list(MEMBERS)
    if long_record and _is_settled(pilot, fold_of):
        if not np.array_equal(mpa, pilot.mpa):
            pilot = tests.fit("smooth", pilot.member.scale, mpa, PILOT_ROWS, pilot.member.theta)
        designs, fits = designs[:1], [pilot]
    else:
        fits = [tests.fit(shape, Scale.learn(p, mpa), mpa, MOST_ROWS) for shape, p in designs]
    few = sample.max() < NESTED_SAMPLES and len(sample) <= MOST_ROWS / 2
    held_out = [_nested(fit, fold_of) if few else fit.posterior.held_out(fold_of) for fit in fits]
    each_mpa = np.array([f.member.mean_mpa(h[0]) for f, h in zip(fits, held_out, strict=True)])

    prior = np.array([MEMBERS[design] for design in designs])
    weigh = partial(stack, prior=prior / prior.sum(), prior_sd=SHARE_SD)
    shares = weigh(each_mpa, mpa, sample)
    kept = np.argsort(-shares, kind="stable")[: np.sum(shares >= LEAST_SHARE)]
    seen, variance = fits[kept[0]].posterior.seen, held_out[kept[0]][1]
    curve = Curve(
        inputs, features, [fits[i].member for i in kept], shares[kept] / shares[kept].sum(),
        table, sample, seen.size, seen.blank_sd,
        least_variance=LEAST_VARIANCE_SHARE * float(np.median(variance)),
        age_curves=AgeCurves.learn(features, tests.points, tested_days(numbers), mpa),
        fitted_on_mpa=mpa,
        discounted=discounted,
    )  # fmt: skip
    spread = curve.pooled(each_mpa[kept], variance + seen.blank_sd**2).spread
    return curve, CurvePrediction(cross_fitted(weigh, each_mpa, mpa, sample, fold_of), spread)


def _pulled_in(
    tests: _Tests, ucs_mpa: Floats, offset_share: float
) -> tuple[_Fit, Floats, np.ndarray]:
    """Return a pilot fit, the strengths with wild ones pulled in, and which those are."""
    # A wild test would bend the scale and the parameters to hide itself, so neither sees it.
    usual_mpa = np.minimum(ucs_mpa, 3 * np.quantile(ucs_mpa[ucs_mpa > 0], 0.9))
    scale = replace(Scale.learn(0, usual_mpa, offset_share), ceiling_mpa=10 * ucs_mpa.max())
    points, response, mpa = tests.points, scale.forward(ucs_mpa), ucs_mpa
    material_of = np.unique(tests.features.materials(points), axis=0, return_inverse=True)[1]
    group = material_of[points.mix_of] * len(points.ages) + points.age_of
    prior = np.concatenate([kernel_for(tests.features, "smooth").prior_mean, expected_scatter(0)])
    for theta in (prior, None):
        pilot = tests.fit("smooth", scale, mpa, PILOT_ROWS, theta)
        pull = pulls(pilot.posterior, response, scale.spread, group)
        mpa = np.where(pull == 0, ucs_mpa, scale.back(response - pull))
    return pilot, mpa, np.abs(pull) * scale.spread > DISCOUNTED_LOG


def _is_settled(pilot: _Fit, fold_of: Ints) -> bool:
    mean, variance = pilot.posterior.held_out(fold_of)
    scatter = pilot.member.scatter(pilot.member.mean_mpa(mean))
    return bool(variance.mean() < SETTLED * scatter.mean())


def _nested(fit: _Fit, fold_of: Ints) -> tuple[Floats, Floats]:
    """Return each test's mean and variance, with the parameters too chosen without its fold."""
    kernel, seen = fit.member.kernel, fit.posterior.seen
    mean, variance = np.empty((2, len(fold_of)))
    if seen.sample.max() < HALF_FOLD_SAMPLES:
        turn = pd.Series(seen.sample).groupby(fold_of).rank("dense").to_numpy(dtype=int)
        fold_of = 2 * fold_of + turn % 2
    for fold in np.unique(fold_of):
        known, out = seen.take(np.flatnonzero(fold_of != fold)), np.flatnonzero(fold_of == fold)
        theta = most_probable(kernel, known, expected_scatter(fit.member.scale.power))
        posterior = Posterior(kernel, theta, known, choose_anchors(kernel, theta, known, MOST_ROWS))
        points = seen.points.take(out)
        by_age = kernel.times(theta, points, posterior.anchors, posterior.weights())
        mean[out], variance[out] = by_age[points.mix_of, points.age_of], posterior.variance(points)
    return mean, variance


def _some_samples(sample: Ints, rows: int) -> Ints:
    """Return at most that many rows, as whole samples where they fit."""
    turn = np.random.default_rng(0).permutation(sample.max() + 1)[sample]
    return np.sort(np.argsort(turn, kind="stable")[:rows])
