"""Strength at one age from a break at another, learned from samples broken at both.

Labs multiply the early strength by a fixed ratio. A Bayesian linear regression on the square root
of strength starts from that ratio, and adds a slope, a curvature and the strength model's own
forecast, each as far as the site's samples support it.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import Calibration

# The regression is averaged over a grid of standard deviations, given as shares of mean strength:
# of one test's noise, of the intercept and slope, and of the Gaussian bumps that give curvature.
NOISE_SDS = np.geomspace(0.015, 0.4, 20)
SLOPE_SDS = np.geomspace(0.015, 0.3, 4)
BUMP_SDS = np.geomspace(0.004, 0.08, 4)
BUMP_CENTRES = np.linspace(-3, 4.5, 6)
# Prior means and standard deviations of the last four coefficients: the strength model's weight,
# its change where that model's interval is wide, and two for a second early break.
OTHER_MEANS = np.array([0.85, -0.1, 0, 0])
OTHER_SDS = np.array([0.45, 0.1, 0.25, 0.15])
# The prior share of an early residual that remains at the later age, and its weight in samples.
CARRY_OVER, CARRY_OVER_SAMPLES = 0.5, 10
# Scatter on the root scale grows as this power of strength: 0.5 is a fixed percentage.
SPREAD_POWERS = np.linspace(-0.25, 0.75, 9)
FAR_WIDENING = 2


@dataclass(frozen=True)
class RootScale:
    """The scale on which errors are about even. The offset lets zero be a strength too."""

    offset_mpa: float

    def of(self, mpa: Floats | pd.Series) -> Floats:
        return np.asarray(np.sqrt(np.asarray(mpa, dtype=float) + self.offset_mpa))

    def mpa(self, root: Floats) -> Floats:
        return np.asarray(np.maximum(np.maximum(root, 0) ** 2 - self.offset_mpa, 0))


@dataclass(frozen=True)
class Predictive:
    """The predictive distribution of each sample's next test, on the root scale."""

    centre: Floats
    spread: Floats
    errors: Calibration


def from_pairs(
    pairs: pd.DataFrame, waiting: pd.DataFrame, root: RootScale, *, is_far: bool
) -> Predictive:
    """Forecast the `waiting` samples from the `pairs`, which also have a measured `late_mpa`.

    Both have `early_mpa`, and the model's `early_model_mpa`, `late_model_mpa` and `early_spread`.
    They may have a second break: `second_mpa` and `second_model_mpa`. For mixes far from any
    tested (`is_far`), the model's terms are dropped and the interval is widened.
    """
    known = slice(len(pairs))
    both = pd.concat([pairs, waiting], ignore_index=True)
    late = root.of(pairs["late_mpa"])
    gain = (pairs["late_mpa"].mean() + 1e-9) / (pairs["early_mpa"].mean() + root.offset_mpa / 100)
    by_ratio = root.of(gain * both["early_mpa"])
    terms = _terms(both, late, by_ratio, gain, root)
    if is_far:
        terms[:, -len(OTHER_MEANS) :] = 0
    prior = np.concatenate([np.zeros(terms.shape[1] - len(OTHER_MEANS)), OTHER_MEANS])
    start = by_ratio + terms @ prior
    shift, variance, held_out = _regress(terms, late - start[known], unit=late.mean() / 2)
    centre = start + shift

    level = np.maximum(centre / late.mean(), 0.2) ** 2
    spread = np.sqrt(variance) * level ** _spread_power(held_out, level[known])
    spread *= np.sqrt(np.mean(variance[known] / spread[known] ** 2))
    errors = Calibration.learn(held_out * np.sqrt(variance[known]) / spread[known], len(pairs))
    widening = FAR_WIDENING if is_far else 1
    return Predictive(centre[len(pairs) :], widening * spread[len(pairs) :], errors)


def _terms(
    both: pd.DataFrame, late: Floats, by_ratio: Floats, gain: float, root: RootScale
) -> Floats:
    """Return a column for each way of departing from the fixed ratio."""
    known = slice(len(late))
    residual = root.of(both["early_mpa"]) - root.of(both["early_model_mpa"])
    by_model = root.of(both["late_model_mpa"])
    size = residual[known] @ residual[known] + 1e-12
    prior_weight = CARRY_OVER_SAMPLES * size / len(late)
    product_sum = (
        residual[known] @ (late - by_model[known]) + CARRY_OVER * np.sqrt(gain) * prior_weight
    )
    to_model = by_model + max(product_sum / (size + prior_weight), 0) * residual - by_ratio

    spread = both["early_spread"].to_numpy()
    log_spread = np.clip(2 * np.log(spread / np.median(spread[known])), -1.5, 1.5)
    level = (by_ratio - by_ratio[known].mean()) / max(by_ratio[known].std(), 0.1 * late.mean())
    bumps = np.exp(-(((level[:, None] - BUMP_CENTRES) / 1.5) ** 2))
    second = np.zeros((len(both), 2))
    if "second_mpa" in both:
        measured = root.of(both["second_mpa"])
        scale = late.mean() / measured[known].mean()
        second[:, 0] = scale * (measured - root.of(both["second_model_mpa"]))
        second[:, 1] = scale * measured - by_ratio
    return np.column_stack(
        [np.ones(len(both)), level, bumps, to_model, to_model * log_spread, second]
    )


def _regress(terms: Floats, response: Floats, unit: float) -> tuple[Floats, Floats, Floats]:
    """Return each row's mean and variance, and the known rows' standardised held-out errors."""
    x = terms[: len(response)]
    scatter, slope, bump = unit * np.array(list(product(NOISE_SDS, SLOPE_SDS, BUMP_SDS))).T
    sds = np.column_stack(
        [slope, slope, *[bump] * len(BUMP_CENTRES), np.tile(OTHER_SDS, (len(slope), 1))]
    )
    noise = scatter[:, None] ** 2
    precision = x.T @ x / noise[:, :, None] + np.eye(x.shape[1]) / sds[:, :, None] ** 2
    covariance = np.linalg.inv(precision)
    pull = x.T @ response / noise
    weights = np.einsum("hij,hj->hi", covariance, pull)
    misfit = response @ response / scatter**2 - (weights * pull).sum(axis=1)
    volume = np.linalg.slogdet(precision)[1] / 2 + np.log(sds).sum(axis=1)
    share = softmax(-misfit / 2 - volume - len(response) * np.log(scatter))

    keep = share > 1e-3 * share.max()
    share, noise, means = share[keep] / share[keep].sum(), noise[keep], weights[keep] @ terms.T
    fit_variance = np.einsum("hri,ri->hr", terms @ covariance[keep], terms)
    mean = share @ means
    variance = share @ (noise + fit_variance + (means - mean) ** 2)
    known = slice(len(response))
    errors = (response - means[:, known]) / np.sqrt(
        np.maximum(noise - fit_variance[:, known], noise / 50)
    )
    return mean, variance, share @ errors


def _spread_power(errors: Floats, level: Floats) -> float:
    scaled = errors / level ** SPREAD_POWERS[:, None]
    # Absolute errors, not squares, so that one wild test does not decide it.
    size = np.log(np.abs(scaled).mean(axis=1) + 1e-12) + SPREAD_POWERS * np.log(level).mean()
    return float(
        softmax(-len(errors) * size - ((SPREAD_POWERS - 0.25) / 0.3) ** 2 / 2) @ SPREAD_POWERS
    )
