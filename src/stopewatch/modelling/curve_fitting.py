"""Fitting the strength curve: a pilot finds the level, then each member is fitted and weighed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve import Curve, Forecast, Member, Scale
from stopewatch.modelling.features import Features
from stopewatch.modelling.holdout import cross_fitted, stack, time_rank
from stopewatch.modelling.inputs import Inputs, ages_days
from stopewatch.modelling.kernel import Kind
from stopewatch.modelling.level import Level, period_starts
from stopewatch.modelling.priors import kernel_for
from stopewatch.modelling.process import Observed, Posterior, choose_anchors, most_probable

# (shape, power of strength): its share before any evidence. The physical law is linear in logs.
MEMBERS: dict[tuple[Kind, float], float] = {
    ("smooth", 0.0): 0.5,
    ("rough", 0.0): 0.5,
    ("smooth", 0.5): 0.0,
    ("rough", 0.5): 0.0,
}
SHARE_SD = 0.3
LEAST_SHARE = 0.02
# How many tests choose the parameters and anchor the curve: at first, and at most. All tests
# inform it, but time grows with the cube of this number.
PILOT_ROWS = 300
MOST_ROWS = 1000
# A plant's dated record is mostly scatter about a few mixes. Once the variance of the curve is
# below this share of the scatter's, one member on PILOT_ROWS does as well as all on MOST_ROWS.
SETTLED = 0.6


class _Fit(NamedTuple):
    member: Member
    size: Floats
    held_out_mpa: Floats
    held_out_variance: Floats


def fit_curve(
    inputs: Inputs,
    table: pd.DataFrame,
    ucs_mpa: Floats,
    sample: Ints,
    fold_of: Ints,
    cast_day: Floats,
    declared_days: Sequence[float],
) -> tuple[Curve, Level, Forecast]:
    """Return the curve at the latest level, the level, and the curve's out-of-fold forecast."""
    numbers = inputs.numbers(table)
    features = Features.learn(numbers, list(inputs.categories))
    points = features.points(numbers)

    def fit(
        shape: Kind, power: float, mpa: Floats, expected_mpa: Floats | None, rows: int
    ) -> tuple[Member, Posterior]:
        scale, kernel = Scale.learn(power, mpa), kernel_for(features, shape)
        size = np.zeros(len(mpa)) if expected_mpa is None else scale.size(expected_mpa)
        seen = Observed(points, sample, scale.forward(mpa), size)
        theta = most_probable(kernel, seen.take(_some_samples(sample, rows)), power)
        # Conditioning costs tests × anchors², and is redone whenever the model is loaded.
        rank = np.clip(np.sqrt(MOST_ROWS**3 / len(mpa)), PILOT_ROWS, rows)
        anchors = choose_anchors(kernel, theta, seen, int(rank))
        posterior = Posterior(kernel, theta, seen, anchors)
        return Member(scale, kernel, theta, anchors, posterior.weights()), posterior

    pilot, posterior = fit("smooth", 0, ucs_mpa, None, PILOT_ROWS)
    log, level = pilot.scale, Level.flat()
    starts = period_starts(cast_day[np.unique(sample, return_index=True)[1]], declared_days)
    if len(starts):
        log_mpa, age_days = log.forward(ucs_mpa) * log.spread, ages_days(table)
        level = Level.learn(
            starts, declared_days, cast_day, age_days, log_mpa,
            lambda columns: posterior.solve(columns) / log.spread**2,
        )  # fmt: skip
        ucs_mpa = ucs_mpa / level.factor(cast_day, age_days)
    expected_mpa = log.back(posterior.basis @ posterior.coefficients(log.forward(ucs_mpa)))
    settled = (
        len(sample) > PILOT_ROWS
        and time_rank(sample, cast_day) is not None
        and posterior.held_out(fold_of)[1].mean() < SETTLED * pilot.scatter(expected_mpa).mean()
    )

    designs = list(MEMBERS)[: 1 if settled else None]
    fits = []
    for shape, power in designs:
        member, posterior = fit(
            shape, power, ucs_mpa, expected_mpa, PILOT_ROWS if settled else MOST_ROWS
        )
        mean, variance = posterior.held_out(fold_of)
        fits.append(_Fit(member, posterior.seen.size, member.mean_mpa(mean), variance))

    prior = np.array([MEMBERS[design] for design in designs])
    weigh = partial(stack, prior=prior / prior.sum(), prior_sd=SHARE_SD)
    each_mpa = np.array([fit.held_out_mpa for fit in fits])
    shares = weigh(each_mpa, ucs_mpa, sample)
    kept = np.argsort(-shares, kind="stable")[: np.sum(shares >= LEAST_SHARE)]
    members, first = [fits[i].member for i in kept], fits[kept[0]]
    shares = shares[kept] / shares[kept].sum()
    curve = Curve(inputs, features, members, shares, table, sample, first.size)
    spread = curve.pooled(each_mpa[kept], first.held_out_variance).spread
    return curve, level, Forecast(cross_fitted(weigh, each_mpa, ucs_mpa, sample, fold_of), spread)


def _some_samples(sample: Ints, rows: int) -> Ints:
    """Return at most that many rows, as whole samples where they fit."""
    turn = np.random.default_rng(0).permutation(sample.max() + 1)[sample]
    return np.sort(np.argsort(turn, kind="stable")[:rows])
