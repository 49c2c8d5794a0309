"""The strength-curve model: a weighted average of Gaussian processes on powers of strength."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.age_curves import AgeCurves
from stopewatch.modelling.curve.features import Features
from stopewatch.modelling.curve.gaussian_process import Observed, Posterior, scatter_parts
from stopewatch.modelling.curve.kernel import Kernel, KernelPoints
from stopewatch.modelling.inputs import AGE, Inputs, some_rows

# Added before taking a power, as a share of the mean strength, so that zero is a strength too.
OFFSET_SHARE = 0.1
# In standard deviations of strength: scatter stops changing beyond this.
MOST_SIZE = 2.5
MOST_RATIO = 1.5
CHUNK_ROWS = 1000


@dataclass(frozen=True)
class Scale:
    """A Box-Cox transform of strength, standardised on the training tests."""

    power: float
    offset_mpa: float
    ceiling_mpa: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def learn(cls, power: float, ucs_mpa: Floats, offset_share: float = OFFSET_SHARE) -> Self:
        offset_mpa, ceiling_mpa = offset_share * ucs_mpa.mean(), 10 * ucs_mpa.max()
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

    def size(self, mpa: Floats) -> Floats:
        """Return how strong that is for this site, which sets how much it scatters."""
        return np.clip(self.forward(mpa), -MOST_SIZE, MOST_SIZE)


@dataclass(frozen=True)
class Member:
    """One process. Its mean needs only the anchor rows and their weights."""

    scale: Scale
    kernel: Kernel
    theta: Floats
    anchors: Ints
    weights: Floats

    def scatter(self, mpa: Floats) -> Floats:
        """Return the variance, on `scale`, of one test of a new sample of that strength."""
        size = self.scale.size(mpa)
        return np.asarray(scatter_parts(self.theta, np.zeros(1), size, size).sum(axis=0))

    def mean_mpa(self, value: Floats) -> Floats:
        # Scatter that is even on this scale is skewed in MPa, which lifts the mean.
        sd = np.sqrt(self.scatter(self.scale.back(value)))
        return (self.scale.back(value - sd) + self.scale.back(value + sd)) / 2


class CurvePrediction(NamedTuple):
    """The mean, and the deviation of one test from it on the curve's `scale`."""

    mean_mpa: Floats
    spread: Floats


@dataclass(frozen=True)
class Curve:
    """The members share the training rows. The first, which counts most, gives the spread."""

    inputs: Inputs
    features: Features
    members: list[Member]
    shares: Floats
    table: pd.DataFrame
    sample: Ints
    size: Floats
    blank_sd: Floats
    least_variance: float
    age_curves: AgeCurves
    # The strengths that it learned from, in which wild tests are pulled in.
    fitted_on_mpa: Floats
    discounted: np.ndarray

    @property
    def scale(self) -> Scale:
        return self.members[0].scale

    @cached_property
    def points(self) -> KernelPoints:
        return self.features.points(self.inputs.numbers(self.table))

    def mean_mpa(self, numbers: pd.DataFrame) -> Floats:
        return np.concatenate([self._mean(self._each_mpa(p)) for p in self._chunks(numbers)])

    def forecast(self, numbers: pd.DataFrame) -> CurvePrediction:
        parts = [
            self.pooled(self._each_mpa(points), self._posterior.variance(points))
            for points in self._chunks(numbers)
        ]
        return CurvePrediction(*map(np.concatenate, zip(*parts, strict=True)))

    def pooled(self, each_mpa: Floats, variance: Floats) -> CurvePrediction:
        """Combine the members' means with the first one's variance of the true curve."""
        mean_mpa, variance = self._mean(each_mpa), np.maximum(variance, self.least_variance)
        apart = self.shares @ (self.scale.forward(each_mpa) - self.scale.forward(mean_mpa)) ** 2
        return CurvePrediction(
            mean_mpa, np.sqrt(variance + self.members[0].scatter(mean_mpa) + apart)
        )

    def errors(self, forecast: CurvePrediction, ucs_mpa: Floats) -> Floats:
        """Return how far the strengths are from any forecast, in units of its spread."""
        forward = self.scale.forward
        return (forward(ucs_mpa) - forward(forecast.mean_mpa)) / forecast.spread

    def by_age(self, numbers: pd.DataFrame, predict: Callable[[pd.DataFrame], Floats]) -> Floats:
        """Return another recipe's predictions, held to the same rule about falling with age."""
        if AGE not in numbers:
            return predict(numbers)
        tested = self.table[AGE]
        days = self.age_curves.days.clip(tested.min(), tested.max())
        days, day_of = np.unique(days, return_inverse=True)
        at_days = np.column_stack([predict(numbers.assign(**{AGE: day})) for day in days])
        points = self.features.points(numbers)
        each = points._replace(mixes=points.mixes[points.mix_of], mix_of=np.arange(len(numbers)))
        return self.age_curves.at(self.features, each, at_days[:, day_of])

    def blank_variance(self, name: str) -> float:
        """Return the variance, on `scale`, that comes of not knowing that input."""
        if name not in self._blank_variances:
            known = some_rows(self.table[self.table[name].notna()], 200)
            given, blank = (
                self.scale.forward(self.mean_mpa(self.inputs.numbers(table)))
                for table in (known, known.assign(**{name: np.nan}))
            )
            self._blank_variances[name] = float(np.mean((given - blank) ** 2))
        return self._blank_variances[name]

    @cached_property
    def _blank_variances(self) -> dict[str, float]:
        return {}

    def covariance(self, a: pd.DataFrame, b: pd.DataFrame) -> Floats:
        """Return the covariance, on `scale`, of the true curve at two sets of rows."""
        return self._posterior.covariance(self.features.points(a), self.features.points(b))

    def sample_covariance(self, numbers: pd.DataFrame) -> Floats:
        """Return what different tests of one sample share beyond that."""
        points, size = self.features.points(numbers), self.scale.size(self.mean_mpa(numbers))
        age = points.ages[points.age_of, 0]
        parts = scatter_parts(self.members[0].theta, age[:, None] - age, size[:, None], size)
        return np.asarray(parts[0] + parts[1])

    def _mean(self, each_mpa: Floats) -> Floats:
        # Far from the tests a law can run away. Above every result, the lower member limits it.
        most_mpa = np.maximum(self.fitted_on_mpa.max(), MOST_RATIO * each_mpa.min(axis=0))
        return np.asarray(self.shares @ np.minimum(each_mpa, most_mpa))

    def _chunks(self, numbers: pd.DataFrame) -> list[KernelPoints]:
        points, rows = self.features.points(numbers), np.arange(len(numbers))
        return [points.take(part) for part in np.array_split(rows, len(rows) // CHUNK_ROWS + 1)]

    def _each_mpa(self, points: KernelPoints) -> Floats:
        grid = points._replace(ages=self.features.ages(self.age_curves.days))
        by_age = [
            m.kernel.times(m.theta, grid, self.points.take(m.anchors), m.weights)
            for m in self.members
        ]
        values = self.age_curves.at(self.features, points, np.array(by_age))
        return np.array([m.mean_mpa(value) for m, value in zip(self.members, values, strict=True)])

    @cached_property
    def _posterior(self) -> Posterior:
        # Rebuilt on first use, since storing it would add megabytes to every night's model.
        first = self.members[0]
        seen = Observed(
            self.points, self.sample, np.zeros(len(self.size)), self.size, self.blank_sd
        )
        return Posterior(first.kernel, first.theta, seen, first.anchors)
