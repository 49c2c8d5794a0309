"""From one age to another: the lab's rules and the model, weighed by the site's own samples.

A Bayesian regression on the square root of strength. It starts from the fixed ratio, and may bend
that into a line or a curve, or move to the model's forecast, as far as held-out samples bear out.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import Calibration

# Prior deviations, as shares of the mean strength, over which the regression is averaged: of one
# test, of the line's departure from the ratio, and of a bend in that line.
SCATTERS = np.geomspace(0.015, 0.4, 20)
TILTS = np.geomspace(0.015, 0.3, 4)
BENDS = np.geomspace(0.004, 0.08, 4)
BEND_CENTRES = np.linspace(-3, 4.5, 6)
# Prior mean and deviation of the model's weight, of how that changes where the model is less
# sure, and of the two terms for a second early break.
OTHER_MEANS = np.array([0.85, -0.1, 0, 0])
OTHER_SDS = np.array([0.45, 0.1, 0.25, 0.15])
# Before any evidence, this much of an early surprise lasts; the belief counts for so many samples.
CARRY_OVER, CARRY_OVER_SAMPLES = 0.5, 10
# Scatter on the root scale grows as this power of strength: 0.5 is a fixed percentage.
SPREAD_POWERS = np.linspace(-0.25, 0.75, 9)
FAR_WIDENING = 2


@dataclass(frozen=True)
class Root:
    """The scale on which errors are about even. The offset lets zero be a strength too."""

    offset_mpa: float

    def of(self, mpa: Floats | pd.Series) -> Floats:
        return np.asarray(np.sqrt(np.asarray(mpa, dtype=float) + self.offset_mpa))

    def mpa(self, root: Floats) -> Floats:
        return np.asarray(np.maximum(np.maximum(root, 0) ** 2 - self.offset_mpa, 0))


@dataclass(frozen=True)
class Belief:
    """What each sample's coming test may give, on the root scale."""

    centre: Floats
    spread: Floats
    errors: Calibration


def from_pairs(pairs: pd.DataFrame, waiting: pd.DataFrame, root: Root, *, is_far: bool) -> Belief:
    """Forecast the `waiting` samples from the `pairs`, which also have a measured `late_mpa`.

    Both have `early_mpa`, and the model's `early_model_mpa`, `late_model_mpa` and `early_spread`.
    They may have a second break: `second_mpa` and `second_model_mpa`. The model has no say on
    mixes that are far from any it knows, and the rules may not hold for them either.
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
    return Belief(centre[len(pairs) :], widening * spread[len(pairs) :], errors)


def _terms(both: pd.DataFrame, late: Floats, by_ratio: Floats, gain: float, root: Root) -> Floats:
    """Return a column for each way of departing from the fixed ratio."""
    known = slice(len(late))
    surprise = root.of(both["early_mpa"]) - root.of(both["early_model_mpa"])
    by_model = root.of(both["late_model_mpa"])
    size = surprise[known] @ surprise[known] + 1e-12
    belief = CARRY_OVER_SAMPLES * size / len(late)
    lasting = surprise[known] @ (late - by_model[known]) + CARRY_OVER * np.sqrt(gain) * belief
    to_model = by_model + max(lasting / (size + belief), 0) * surprise - by_ratio

    spread = both["early_spread"].to_numpy()
    doubt = np.clip(2 * np.log(spread / np.median(spread[known])), -1.5, 1.5)
    level = (by_ratio - by_ratio[known].mean()) / max(by_ratio[known].std(), 0.1 * late.mean())
    bends = np.exp(-(((level[:, None] - BEND_CENTRES) / 1.5) ** 2))
    second = np.zeros((len(both), 2))
    if "second_mpa" in both:
        measured = root.of(both["second_mpa"])
        scale = late.mean() / measured[known].mean()
        second[:, 0] = scale * (measured - root.of(both["second_model_mpa"]))
        second[:, 1] = scale * measured - by_ratio
    return np.column_stack([np.ones(len(both)), level, bends, to_model, to_model * doubt, second])


def _regress(terms: Floats, response: Floats, unit: float) -> tuple[Floats, Floats, Floats]:
    """Return each row's mean and variance, and the known rows' standardised held-out errors."""
    x = terms[: len(response)]
    scatter, tilt, bend = unit * np.array(list(product(SCATTERS, TILTS, BENDS))).T
    sds = np.column_stack(
        [tilt, tilt, *[bend] * len(BEND_CENTRES), np.tile(OTHER_SDS, (len(tilt), 1))]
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
    unsure = np.einsum("hri,ri->hr", terms @ covariance[keep], terms)
    mean = share @ means
    variance = share @ (noise + unsure + (means - mean) ** 2)
    known = slice(len(response))
    errors = (response - means[:, known]) / np.sqrt(
        np.maximum(noise - unsure[:, known], noise / 50)
    )
    return mean, variance, share @ errors


def _spread_power(errors: Floats, level: Floats) -> float:
    scaled = errors / level ** SPREAD_POWERS[:, None]
    # Sizes, not squares, so that one wild test does not decide it.
    size = np.log(np.abs(scaled).mean(axis=1) + 1e-12) + SPREAD_POWERS * np.log(level).mean()
    return float(
        softmax(-len(errors) * size - ((SPREAD_POWERS - 0.25) / 0.3) ** 2 / 2) @ SPREAD_POWERS
    )
