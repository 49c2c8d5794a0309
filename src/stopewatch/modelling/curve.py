"""The strength-curve model: Gaussian processes on several powers of strength, averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stopewatch.modelling.features import Features
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.inputs import Inputs, ages_days
from stopewatch.modelling.kernel import Kernel, Points
from stopewatch.modelling.level import Level, period_starts
from stopewatch.modelling.process import (
    Observed,
    Posterior,
    choose_anchors,
    most_probable,
    scatter_parts,
)

POWERS = (0.0, 0.5)
# Added before taking a power, as a share of the mean strength, so that zero is a strength too.
OFFSET_SHARE = 0.03
BLOCK_ROWS = 300
MOST_BLOCKS = 3
CHUNK_ROWS = 2000


@dataclass(frozen=True)
class Scale:
    """A Box-Cox transform of strength, standardised on the training tests."""

    power: float
    offset_mpa: float
    ceiling_mpa: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def learn(cls, power: float, ucs_mpa: Floats) -> Self:
        offset_mpa, ceiling_mpa = OFFSET_SHARE * ucs_mpa.mean(), 10 * ucs_mpa.max()
        unscaled = cls(power, offset_mpa, ceiling_mpa)
        values, least = unscaled.forward(ucs_mpa), 0.02 * ucs_mpa.mean() ** power
        return cls(power, offset_mpa, ceiling_mpa, values.mean(), max(values.std(), least))

    def forward(self, mpa: Floats) -> Floats:
        shifted = np.maximum(mpa, 0) + self.offset_mpa
        values = shifted**self.power / self.power if self.power else np.log(shifted)
        return (values - self.centre) / self.spread

    def back(self, values: Floats) -> Floats:
        lowest, highest = self.forward(np.array([0, self.ceiling_mpa]))
        values = np.clip(values, lowest, highest) * self.spread + self.centre
        shifted = (values * self.power) ** (1 / self.power) if self.power else np.exp(values)
        return np.maximum(shifted - self.offset_mpa, 0)

    def mpa_per_unit(self, mpa: Floats) -> Floats:
        return self.spread * (mpa + self.offset_mpa) ** (1 - self.power)


@dataclass(frozen=True)
class Member:
    """One process. Its mean needs only the anchor rows and their weights."""

    scale: Scale
    theta: Floats
    anchors: Ints
    weights: Floats

    def scatter(self, size: Floats) -> Floats:
        """Return the variance of one test of a new sample about the mean."""
        return scatter_parts(self.theta, np.zeros(1), size, size).sum(axis=0)

    def mean_mpa(self, value: Floats) -> Floats:
        # Scatter that is even on this scale is skewed in MPa, which lifts the mean.
        sd = np.sqrt(self.scatter(size_of(value)))
        return (self.scale.back(value - sd) + self.scale.back(value + sd)) / 2


def size_of(value: Floats) -> Floats:
    return np.clip(value, -2.5, 2.5)


class Forecast(NamedTuple):
    """The mean, and the deviation of one test from it on the curve's `scale`."""

    mean_mpa: Floats
    spread: Floats


@dataclass(frozen=True)
class Curve:
    """The members share the training rows; the first one also gives the uncertainty."""

    inputs: Inputs
    features: Features
    kernel: Kernel
    members: list[Member]
    table: pd.DataFrame
    sample: Ints
    size: Floats
    doubt: Floats

    @property
    def scale(self) -> Scale:
        return self.members[0].scale

    def mean_mpa(self, numbers: pd.DataFrame) -> Floats:
        return np.concatenate([self._each_mpa(p).mean(axis=0) for p in self._chunks(numbers)])

    def forecast(self, numbers: pd.DataFrame) -> Forecast:
        parts = [
            _pooled(self.members[0], self._each_mpa(points), self._posterior.variance(points))
            for points in self._chunks(numbers)
        ]
        return Forecast(*map(np.concatenate, zip(*parts, strict=True)))

    def errors(self, forecast: Forecast, ucs_mpa: Floats) -> Floats:
        """Return how far the strengths are from any forecast, in units of its spread."""
        forward = self.scale.forward
        return (forward(ucs_mpa) - forward(forecast.mean_mpa)) / forecast.spread

    def blank_variance(self, name: str) -> float:
        """Return the variance, on `scale`, that comes of not knowing that input."""
        known = self.table[self.table[name].notna()]
        known = known.iloc[:: len(known) // 200 + 1]
        given, blank = (
            self.scale.forward(self.mean_mpa(self.inputs.numbers(table)))
            for table in (known, known.assign(**{name: np.nan}))
        )
        return float(np.mean((given - blank) ** 2))

    def covariance(self, a: pd.DataFrame, b: pd.DataFrame) -> Floats:
        """Return the covariance, on `scale`, of the true curve at two sets of rows."""
        return self._posterior.covariance(self.features.points(a), self.features.points(b))

    def sample_covariance(self, numbers: pd.DataFrame) -> Floats:
        """Return what tests of one sample share beyond that; the diagonal leaves out the test."""
        points = self.features.points(numbers)
        age = points.ages[points.age_of, 0]
        size = size_of(self.scale.forward(self.mean_mpa(numbers)))
        parts = scatter_parts(self.members[0].theta, age[:, None] - age, size[:, None], size)
        return np.asarray(parts[0] + parts[1])

    def _chunks(self, numbers: pd.DataFrame) -> list[Points]:
        points, rows = self.features.points(numbers), np.arange(len(numbers))
        return [points.take(part) for part in np.array_split(rows, len(rows) // CHUNK_ROWS + 1)]

    def _each_mpa(self, points: Points) -> Floats:
        return np.array(
            [
                m.mean_mpa(
                    self.kernel.times(m.theta, points, self.points.take(m.anchors), m.weights)
                )
                for m in self.members
            ]
        )

    @cached_property
    def points(self) -> Points:
        return self.features.points(self.inputs.numbers(self.table))

    @cached_property
    def _posterior(self) -> Posterior:
        # Rebuilt on first use, since storing it would add megabytes to every night's model.
        seen = Observed(self.points, self.sample, np.zeros(len(self.size)), self.size, self.doubt)
        return Posterior(self.kernel, self.members[0].theta, seen, self.members[0].anchors)


def _pooled(first: Member, each_mpa: Floats, variance: Floats) -> Forecast:
    mean_mpa = each_mpa.mean(axis=0)
    scatter = first.scatter(size_of(first.scale.forward(mean_mpa)))
    disagreement = first.scale.forward(each_mpa).var(axis=0)
    return Forecast(mean_mpa, np.sqrt(variance + scatter + disagreement))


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
    kernel, points = features.kernel(), features.points(numbers)
    blocks = _blocks(points, sample)
    age_days = ages_days(table)
    count = len(sample)

    def condition(seen: Observed, start: Floats | None) -> tuple[Posterior, Ints]:
        theta = most_probable(kernel, [seen.take(rows) for rows in blocks], start)
        anchors = choose_anchors(kernel, theta, seen)
        return Posterior(kernel, theta, seen, anchors), anchors

    log = Scale.learn(0, ucs_mpa)
    seen = Observed(points, sample, log.forward(ucs_mpa), np.zeros(count), np.ones(count))
    pilot, _ = condition(seen, None)
    level = Level.flat()
    starts = period_starts(cast_day[np.unique(sample, return_index=True)[1]], declared_days)
    if len(starts):
        level = Level.learn(
            starts, declared_days, cast_day, age_days, seen.response * log.spread,
            lambda columns: pilot.solve(columns) / log.spread**2,
        )  # fmt: skip
        ucs_mpa = ucs_mpa / level.factor(cast_day, age_days)
    expected_mpa = log.back(pilot.basis @ pilot.coefficients(log.forward(ucs_mpa)))

    members, held_out, observed = [], [], []
    for power in POWERS:
        scale = Scale.learn(power, ucs_mpa)
        seen = seen._replace(
            response=scale.forward(ucs_mpa), size=size_of(scale.forward(expected_mpa))
        )
        posterior, anchors = condition(seen, pilot.theta)
        members.append(Member(scale, posterior.theta, anchors, posterior.weights()))
        held_out.append(posterior.held_out(fold_of))
        observed.append(seen)
    each_mpa = np.array([m.mean_mpa(mean) for m, (mean, _) in zip(members, held_out, strict=True)])
    curve = Curve(inputs, features, kernel, members, table, sample, observed[0].size, seen.doubt)
    return curve, level, _pooled(members[0], each_mpa, held_out[0][1])


def _blocks(points: Points, sample: Ints) -> list[Ints]:
    """Return the rows on which parameters are chosen: whole samples, in blocks of like mixes."""
    share = BLOCK_ROWS * MOST_BLOCKS / len(sample)
    rows = np.flatnonzero(
        np.random.default_rng(0).permutation(sample.max() + 1)[sample] < share * (sample.max() + 1)
    )
    first_row = np.unique(sample, return_index=True)[1]
    mixes = points.mixes[points.mix_of[first_row[sample]]]

    def split(rows: Ints) -> list[Ints]:
        parts = -(-len(rows) // BLOCK_ROWS)
        if parts == 1:
            return [rows]
        centred = mixes[rows] - mixes[rows].mean(axis=0)
        along = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]).round(9)
        order = rows[np.argsort(along, kind="stable")]
        cut = len(rows) * (parts // 2) // parts
        return split(np.sort(order[:cut])) + split(np.sort(order[cut:]))

    return split(rows)
