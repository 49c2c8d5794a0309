"""Fitting the strength curve: each member is fitted, then all are weighed."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.ensemble import MOST_SIZE, Curve, CurvePrediction, Member, Scale
from stopewatch.modelling.curve.features import Features
from stopewatch.modelling.curve.gaussian_process import (
    Observed,
    Posterior,
    choose_anchors,
    expected_scatter,
    most_probable,
)
from stopewatch.modelling.curve.kernel import Kernel, Points
from stopewatch.modelling.curve.priors import Shape, kernel_for
from stopewatch.modelling.holdout import cross_fitted, stack
from stopewatch.modelling.inputs import Inputs

# (shape, power of strength): its share before any evidence. The physical law is linear in logs.
MEMBERS: dict[tuple[Shape, float], float] = {
    ("smooth", 0.0): 0.25,
    ("rough", 0.0): 0.45,
    ("smooth", 0.5): 0.0,
    ("law", 0.0): 0.0,
    ("flat", 0.0): 0.3,
}
SHARE_SD = 0.2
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


class _Fit(NamedTuple):
    member: Member
    seen: Observed
    held_out_mpa: Floats
    held_out_variance: Floats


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
    points = features.points(numbers)
    blanks = table[inputs.gappy].isna().to_numpy()
    few = sample.max() < NESTED_SAMPLES and len(sample) <= MOST_ROWS / 2

    def fit(shape: Shape, power: float, mpa: Floats, rows: int) -> _Fit:
        scale, kernel = Scale.learn(power, mpa), kernel_for(features, shape)
        seen = _observed(features, points, sample, scale.forward(mpa), blanks)
        scatter = expected_scatter(power, Scale.learn(0, mpa).spread)
        theta = most_probable(kernel, seen.take(_some_samples(sample, rows)), scatter)
        # Conditioning costs tests × anchors², and is redone whenever the model is loaded.
        rank = np.clip(np.sqrt(MOST_ROWS**3 / len(mpa)), PILOT_ROWS, rows)
        anchors = choose_anchors(kernel, theta, seen, int(rank))
        posterior = Posterior(kernel, theta, seen, anchors)
        member = Member(scale, kernel, theta, anchors, posterior.weights())
        if few:
            mean, variance = _nested(kernel, seen, scatter, fold_of)
        else:
            mean, variance = posterior.held_out(fold_of)
        return _Fit(member, seen, member.mean_mpa(mean), variance)

    # Given many samples, the other members flatten by themselves where the mix does not matter.
    designs = [design for design in MEMBERS if few or design[0] != "flat"]
    fits = []
    if is_dated and len(sample) > PILOT_ROWS:
        pilot = fit(*designs[0], ucs_mpa, PILOT_ROWS)
        scatter = pilot.member.scatter(pilot.held_out_mpa)
        if pilot.held_out_variance.mean() < SETTLED * scatter.mean():
            designs, fits = designs[:1], [pilot]
    fits = fits or [fit(shape, power, ucs_mpa, MOST_ROWS) for shape, power in designs]

    prior = np.array([MEMBERS[design] for design in designs])
    weigh = partial(stack, prior=prior / prior.sum(), prior_sd=SHARE_SD)
    each_mpa = np.array([fit.held_out_mpa for fit in fits])
    shares = weigh(each_mpa, ucs_mpa, sample)
    kept = np.argsort(-shares, kind="stable")[: np.sum(shares >= LEAST_SHARE)]
    members, first = [fits[i].member for i in kept], fits[kept[0]]
    shares = shares[kept] / shares[kept].sum()
    least = LEAST_VARIANCE_SHARE * float(np.median(first.held_out_variance))
    size, blank_sd = first.seen.size, first.seen.blank_sd
    curve = Curve(inputs, features, members, shares, table, sample, size, blank_sd, least)
    spread = curve.pooled(each_mpa[kept], first.held_out_variance + blank_sd**2).spread
    return curve, CurvePrediction(cross_fitted(weigh, each_mpa, ucs_mpa, sample, fold_of), spread)


def _nested(
    kernel: Kernel, seen: Observed, scatter: Floats, fold_of: Ints
) -> tuple[Floats, Floats]:
    """Return each test's mean and variance, with the parameters too chosen without its fold."""
    mean, variance = np.empty((2, len(fold_of)))
    if seen.sample.max() < HALF_FOLD_SAMPLES:
        turn = pd.Series(seen.sample).groupby(fold_of).rank("dense").to_numpy(dtype=int)
        fold_of = 2 * fold_of + turn % 2
    for fold in np.unique(fold_of):
        known, out = seen.take(np.flatnonzero(fold_of != fold)), np.flatnonzero(fold_of == fold)
        theta = most_probable(kernel, known, scatter)
        posterior = Posterior(kernel, theta, known, choose_anchors(kernel, theta, known, MOST_ROWS))
        points = seen.points.take(out)
        mean[out] = kernel.times(theta, points, posterior.anchors, posterior.weights())
        variance[out] = posterior.variance(points)
    return mean, variance


def _observed(
    features: Features, points: Points, sample: Ints, response: Floats, blanks: np.ndarray
) -> Observed:
    """Size up each test by a fit too stiff to follow that test's own luck."""
    x = np.hstack([points.mixes[points.mix_of, : len(features.names)], points.ages[points.age_of]])
    fitted = x @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ response)
    squares, blank_sd = (response - fitted) ** 2, np.zeros(len(response))
    for blank in blanks.T:
        # Taken at face value, a test with no dose would bend the curve at the median dose.
        excess = squares[blank].mean() - squares[~blank].mean()
        blank_sd = np.maximum(blank_sd, blank * np.sqrt(max(excess, 0)))
    return Observed(points, sample, response, fitted.clip(-MOST_SIZE, MOST_SIZE), blank_sd)


def _some_samples(sample: Ints, rows: int) -> Ints:
    """Return at most that many rows, as whole samples where they fit."""
    turn = np.random.default_rng(0).permutation(sample.max() + 1)[sample]
    return np.sort(np.argsort(turn, kind="stable")[:rows])
