"""Fitting the strength curve: a pilot finds any wild tests, then each member is fitted."""

from dataclasses import dataclass, replace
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
from stopewatch.modelling.curve.kernel import Kernel, KernelPoints
from stopewatch.modelling.curve.outliers import pulls
from stopewatch.modelling.curve.priors import Shape, kernel_for
from stopewatch.modelling.inputs import Inputs


class _Design(NamedTuple):
    """One member: its shape, the power of strength that it fits, and how it is tuned."""

    shape: Shape
    power: float = 0.0
    # Later steps fit the lengths to the tests at hand, and cost accuracy on new ones.
    steps: int = 10
    has_sample_scatter: bool = True

    def parameters(self, kernel: Kernel, seen: Observed) -> Floats:
        scatter = expected_scatter(self.power, shared=self.has_sample_scatter)
        return most_probable(kernel, seen, scatter, self.steps)


# The first member follows the physical law, which is linear in logs. The second hedges against it:
# on a small site by taking each mix's departure for real, and on a large one by abrupt changes.
LAWFUL = _Design("smooth")
FREE = _Design("free", power=0.5, steps=20, has_sample_scatter=False)
ROUGH = _Design("rough")
# Shares fitted to each site did worse on new mixes than these.
SHARES = np.array([0.7, 0.3])
SMALL_ROWS = 500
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
    design: _Design
    member: Member
    posterior: Posterior
    mpa: Floats


@dataclass(frozen=True)
class _Tests:
    """Where the tests are. Their strengths vary from fit to fit."""

    features: Features
    points: KernelPoints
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
        self, design: _Design, scale: Scale, mpa: Floats, rows: int, theta: Floats | None = None
    ) -> _Fit:
        """Condition one process on those strengths. Without `theta`, choose its parameters too."""
        kernel, seen = kernel_for(self.features, design.shape), self.observed(scale.forward(mpa))
        if theta is None:
            theta = design.parameters(kernel, seen.take(_some_samples(self.sample, rows)))
        # Conditioning costs tests × anchors², and is redone whenever the model is loaded.
        rank = np.clip(np.sqrt(MOST_ROWS**3 / len(mpa)), PILOT_ROWS, rows)
        anchors = choose_anchors(kernel, theta, seen, int(rank))
        posterior = Posterior(kernel, theta, seen, anchors)
        member = Member(scale, kernel, theta, anchors, posterior.weights())
        return _Fit(design, member, posterior, mpa)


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

    is_small = len(sample) <= SMALL_ROWS
    if long_record and _is_settled(pilot, fold_of):
        if not np.array_equal(mpa, pilot.mpa):
            pilot = tests.fit(LAWFUL, pilot.member.scale, mpa, PILOT_ROWS, pilot.member.theta)
        fits, shares = [pilot], np.ones(1)
    else:
        designs, shares = (LAWFUL, FREE if is_small else ROUGH), SHARES
        fits = [tests.fit(d, Scale.learn(d.power, mpa), mpa, MOST_ROWS) for d in designs]
    few = is_small and sample.max() < NESTED_SAMPLES
    held_out = [_nested(fit, fold_of) if few else fit.posterior.held_out(fold_of) for fit in fits]
    each_mpa = np.array([f.member.mean_mpa(h[0]) for f, h in zip(fits, held_out, strict=True)])
    seen, variance = fits[0].posterior.seen, held_out[0][1]
    curve = Curve(
        inputs, features, [fit.member for fit in fits], shares, table, sample,
        seen.size, seen.blank_sd,
        least_variance=LEAST_VARIANCE_SHARE * float(np.median(variance)),
        age_curves=AgeCurves.learn(features, tests.points, tested_days(numbers), mpa),
        fitted_on_mpa=mpa,
        discounted=discounted,
    )  # fmt: skip
    return curve, curve.pooled(each_mpa, variance + seen.blank_sd**2)


def _pulled_in(
    tests: _Tests, ucs_mpa: Floats, offset_share: float
) -> tuple[_Fit, Floats, np.ndarray]:
    """Return a pilot fit, the strengths with wild ones pulled in, and which those are."""
    # A wild test would bend the scale and the parameters to hide itself, so neither sees it.
    usual_mpa = np.minimum(ucs_mpa, 3 * np.quantile(ucs_mpa[ucs_mpa > 0], 0.9))
    scale = replace(Scale.learn(0, usual_mpa, offset_share), ceiling_mpa=10 * ucs_mpa.max())
    response, mpa = scale.forward(ucs_mpa), ucs_mpa
    kernel = kernel_for(tests.features, LAWFUL.shape)
    for theta in (np.concatenate([kernel.prior_mean, expected_scatter(0)]), None):
        pilot = tests.fit(LAWFUL, scale, mpa, PILOT_ROWS, theta)
        pull = pulls(pilot.posterior, response, scale.spread)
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
        theta = fit.design.parameters(kernel, known)
        posterior = Posterior(kernel, theta, known, choose_anchors(kernel, theta, known, MOST_ROWS))
        points = seen.points.take(out)
        by_age = kernel.times(theta, points, posterior.anchors, posterior.weights())
        mean[out], variance[out] = by_age[points.mix_of, points.age_of], posterior.variance(points)
    return mean, variance


def _some_samples(sample: Ints, rows: int) -> Ints:
    """Return at most that many rows, as whole samples where they fit."""
    turn = np.random.default_rng(0).permutation(sample.max() + 1)[sample]
    return np.sort(np.argsort(turn, kind="stable")[:rows])
