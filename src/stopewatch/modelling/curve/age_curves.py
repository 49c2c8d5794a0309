"""Strength between and beyond the tested ages: it falls only where results show that it does.

A process borrows from other materials, and can dip at an age that only they were broken at. So it
is read at each material's own ages, made to rise, and joined by the usual law of hardening.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.features import OLDEST_DAYS, Features
from stopewatch.modelling.curve.kernel import KernelPoints

# Where the curve is read outside the tested ages.
UNTESTED_DAYS = np.array([0, 1, 3, 7, 14, 28, 56, 90, 180, 365, 1000, OLDEST_DAYS])
# Ages within this ratio, such as breaks made a day or two off, are read at the commonest of them.
SAME_AGE = 1.15
# Scatter alone makes a few mixes fall. A fall is the material's once more than this share do.
FALLING_SHARE = 0.2
# A material that is too new to tell follows the others, if this many agree.
LEAST_MATERIALS = 3


@dataclass(frozen=True)
class AgeCurves:
    """For each of `materials`: which of `days` it was tested at, and after which it may fall."""

    days: Floats
    materials: Floats
    tested: np.ndarray
    may_fall: np.ndarray

    @classmethod
    def learn(
        cls, features: Features, points: KernelPoints, age_days: Floats, ucs_mpa: Floats
    ) -> Self:
        days = _ages_to_read(age_days)
        age = np.abs(np.log1p(age_days)[:, None] - np.log1p(days)).argmin(axis=1)
        materials, material_of = np.unique(features.materials(points), axis=0, return_inverse=True)
        tested = np.zeros((len(materials), len(days)), dtype=bool)
        tested[material_of[points.mix_of], age] = True

        # Each mix's strength at one of its ages, against that at its next.
        means = pd.Series(ucs_mpa).groupby([points.mix_of, age]).mean()
        mix, age = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
        first, steps = np.flatnonzero(mix[1:] == mix[:-1]), np.arange(len(days))
        spanned = (age[first, None] <= steps) & (steps < age[first + 1, None])
        fell = np.diff(means.to_numpy())[first, None] < 0
        pairs, falls = np.zeros((2, *tested.shape))
        np.add.at(pairs, material_of[mix[first]], spanned)
        np.add.at(falls, material_of[mix[first]], spanned & fell)
        may_fall = falls > FALLING_SHARE * pairs
        usual = may_fall.sum(axis=0) >= np.maximum(LEAST_MATERIALS, (pairs > 0).sum(axis=0) * 2 / 3)
        may_fall |= usual & (pairs == 0)
        # A material that is falling at its last test may go on falling.
        for row, own in zip(may_fall, tested, strict=True):
            last = np.flatnonzero(own)[-1]
            row[last:] |= last > 0 and row[last - 1]
        return cls(days, materials, tested, may_fall)

    def at(self, features: Features, points: KernelPoints, by_age: Floats) -> Floats:
        """Return each point's value, given `by_age[..., mix, day]`."""
        material_of = cdist(features.materials(points), self.materials).argmin(axis=1)
        # Log strength is near linear in the inverse root of age, which falls as age rises.
        hardened, hardened_by = -points.ages[points.age_of, 1], -features.ages(self.days)[:, 1]
        patterns, pattern_of = np.unique(
            np.hstack([self.tested, self.may_fall])[material_of], axis=0, return_inverse=True
        )
        values = np.empty((*by_age.shape[:-2], len(points.mix_of)))
        for number, pattern in enumerate(patterns):
            read, rising = _made_to_rise(by_age, *np.split(pattern, 2))
            rows = np.flatnonzero(pattern_of[points.mix_of] == number)
            place = np.interp(hardened[rows], hardened_by[read], np.arange(len(read)))
            before, mix = np.minimum(place.astype(int), len(read) - 2), points.mix_of[rows]
            low, high = rising[..., mix, before], rising[..., mix, before + 1]
            values[..., rows] = low + (place - before) * (high - low)
        return values


def _ages_to_read(age_days: Floats) -> Floats:
    ages, counts = np.unique(age_days, return_counts=True)
    untested = UNTESTED_DAYS[(ages[0] > UNTESTED_DAYS) | (ages[-1] < UNTESTED_DAYS)]
    kept: list[float] = []
    for age in [*ages[np.argsort(-counts, kind="stable")], *untested]:
        if all(abs(np.log1p(age) - np.log1p(other)) > np.log(SAME_AGE) for other in kept):
            kept.append(age)
    return np.sort(kept).astype(float)


def _made_to_rise(by_age: Floats, tested: np.ndarray, may_fall: np.ndarray) -> tuple[Ints, Floats]:
    """Return which ages count for one material, and the values there without unfounded falls."""
    own = np.flatnonzero(tested)
    read = np.concatenate([np.arange(own[0]), own, np.arange(own[-1] + 1, len(tested))])
    values, first, last = by_age[..., read], own[0], own[0] + len(own) - 1
    step = np.where(may_fall[read], -np.inf, 0)
    # Between tested ages, the two sides of a dip meet half way. Beyond them, the tested end holds.
    raised, lowered = values.copy(), values
    for k in range(first, last):
        raised[..., k + 1] = np.maximum(raised[..., k + 1], raised[..., k] + step[k])
    for k in reversed(range(first, last)):
        lowered[..., k] = np.minimum(lowered[..., k], lowered[..., k + 1] - step[k])
    values = (raised + lowered) / 2
    for k in range(last, len(read) - 1):
        values[..., k + 1] = np.maximum(values[..., k + 1], values[..., k] + step[k])
    for k in reversed(range(first)):
        values[..., k] = np.minimum(values[..., k], values[..., k + 1])
    return read, values
