"""The model that serves: any recipe's mean, with the curve's level, spread and tested range."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling import archive
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL, Calibration
from stopewatch.modelling.curve.ensemble import Curve, CurvePrediction, Member, Scale
from stopewatch.modelling.curve.features import Features
from stopewatch.modelling.curve.kernel import Factor, Kernel, Term
from stopewatch.modelling.curve.level import Level
from stopewatch.modelling.inputs import Inputs, ages_days, cast_days
from stopewatch.modelling.learners.fitted import Learner, load_learner
from stopewatch.modelling.tested_range import TestedRange

CURVE = "curve"
CHECK_ROWS = 40
# Where an input never varied, its effect is unknown: a deviation, as a share of strength.
UNVARIED_SD = 0.3


class OutdatedModel(StopewatchError):
    """A whole stored model that today's code would not run as it ran when it was stored.

    Every format keeps the fields read here, so that any model can be refitted and compared.
    """

    def __init__(self, content: bytes) -> None:
        super().__init__("This model was stored by other code, and must be fitted again.")
        stored = archive.unpack(content)
        self.recipe: str = stored["model"]["recipe"]
        self.parts: list[str] = list(stored["model"]["weights"])
        self.predicted_mpa: Floats = stored["check_mpa"][0]
        self.rows = _check_rows(stored["model"]["curve"]["table"], len(self.predicted_mpa))


@dataclass(frozen=True, eq=False)
class StrengthModel:
    """Predicts one future test of a new sample. `rmse_mpa` and `r2` are held-out scores.

    `weights` says how much of the mean comes from the curve and from each of `learners`.
    A row with no cast date, or one after training, is predicted at the plant's latest level.
    """

    recipe: str
    rmse_mpa: float
    r2: float
    curve: Curve
    level: Level
    weights: dict[str, float]
    learners: dict[str, bytes]
    calibration: Calibration
    most_gap: float
    # Row for row with `curve.table`: identity, ucs_mpa, held-out predicted_mpa and spread.
    tests: pd.DataFrame
    loss_fraction: float = 0.0

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.curve.inputs.names)

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """The training tests, each predicted without its own sample."""
        forecast = CurvePrediction(
            self.tests["predicted_mpa"].to_numpy(), self.tests["spread"].to_numpy()
        )
        return pd.concat([self.tests.drop(columns="spread"), self.curve.table], axis=1).assign(
            **self._interval(forecast, LEVEL), z=self._z(forecast, self.tests["ucs_mpa"])
        )

    def lowered(self, loss_fraction: float) -> Self:
        """Return this model with every strength it predicts lower by that share."""
        if not 0 <= loss_fraction < 1:
            raise StopewatchError(f"A loss must be from 0 to under 1, not {loss_fraction}.")
        return replace(self, loss_fraction=loss_fraction)

    def mean_mpa(self, frame: pd.DataFrame) -> Floats:
        table = self.curve.inputs.read(frame)
        numbers = self.curve.inputs.numbers(table)
        curve_mpa = self.curve.mean_mpa(numbers) if CURVE in self.weights else np.zeros(len(table))
        return self._blended(numbers, curve_mpa, frame) * self._kept

    def predict(self, frame: pd.DataFrame, level: float = LEVEL) -> pd.DataFrame:
        _probabilities(level, "An interval's level")
        forecast = self._forecast(frame)
        columns = {"predicted_mpa": forecast.mean_mpa, **self._interval(forecast, level)}
        predicted = pd.DataFrame(columns, index=frame.index) * self._kept
        return predicted.assign(in_range=self.in_range(frame))

    def quantile_mpa(self, frame: pd.DataFrame, p: ArrayLike) -> Floats:
        """Return the strength that a test falls below with probability `p`: one, or one a row."""
        return (
            self._quantile(self._forecast(frame), _probabilities(p, "A probability")) * self._kept
        )

    def z_scores(self, frame: pd.DataFrame, ucs_mpa: ArrayLike) -> Floats:
        """Return errors that are standard normal while the model holds."""
        return self._z(self._forecast(frame), np.asarray(ucs_mpa, dtype=float) / self._kept)

    def p_at_least(self, frame: pd.DataFrame, target_mpa: ArrayLike) -> Floats:
        return np.where(np.less_equal(target_mpa, 0), 1, ndtr(-self.z_scores(frame, target_mpa)))

    def out_of_range(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return, for each row and input, whether training saw no such value."""
        return self._tested_range.outside(self.curve.inputs.read(frame)).set_axis(frame.index)

    def in_range(self, frame: pd.DataFrame) -> np.ndarray:
        """Return whether each input, and the mix as a whole, is like what was tested."""
        table = self.curve.inputs.read(frame)
        inside = ~self._tested_range.outside(table).to_numpy().any(axis=1)
        return np.asarray(inside & self._tested_range.combined(self.curve.inputs.numbers(table)))

    def nearest(self, frame: pd.DataFrame, count: int = 3) -> list[pd.DataFrame]:
        """Return for each row the rows of `held_out` for its nearest tested mixes."""
        return [
            self.held_out.iloc[r] for r in self._tested_range.nearest(self._numbers(frame), count)
        ]

    def correlation(self, frame: pd.DataFrame, other: pd.DataFrame | None = None) -> Floats:
        """Return the correlation of the errors of tests of different new samples.

        A row's correlation with itself is the share of its variance that trials can remove.
        """
        other = frame if other is None else other
        covariance = self.curve.covariance(self._numbers(frame), self._numbers(other))
        return covariance / np.outer(self._forecast(frame).spread, self._forecast(other).spread)

    def sample_correlation(self, frame: pd.DataFrame) -> Floats:
        """Return the correlation of the errors of tests of one new sample."""
        numbers, spread = self._numbers(frame), self._forecast(frame).spread
        shared = self.curve.covariance(numbers, numbers) + self.curve.sample_covariance(numbers)
        correlation = shared / np.outer(spread, spread)
        np.fill_diagonal(correlation, 1)
        return correlation

    def to_bytes(self) -> bytes:
        return archive.pack({"model": self, "check_mpa": self._check_mpa(CHECK_ROWS)})

    @staticmethod
    def from_bytes(content: bytes) -> "StrengthModel":
        try:
            if archive.format_of(content) == archive.FORMAT:
                stored = archive.unpack(content, _RECORDS)
                model: StrengthModel = stored["model"]
                then = stored["check_mpa"]
                # The zip's checksums show damage, so a difference here comes of changed code.
                if np.allclose(model._check_mpa(then.shape[1]), then, rtol=1e-5, atol=1e-8):
                    return model
            outdated = OutdatedModel(content)
        except (
            zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError,
            AttributeError, LookupError, TypeError, ValueError,
        ) as error:  # fmt: skip
            raise StopewatchError(f"The stored model is damaged ({error}).") from None
        raise outdated

    def _check_mpa(self, count: int) -> Floats:
        forecast = self._forecast(_check_rows(self.curve.table, count))
        return np.array([forecast.mean_mpa, *self._interval(forecast, LEVEL).values()])

    @property
    def _kept(self) -> float:
        return 1 - self.loss_fraction

    @cached_property
    def _tested_range(self) -> TestedRange:
        return TestedRange(self.curve, self.most_gap)

    @cached_property
    def _learners(self) -> dict[str, Learner]:
        return {name: load_learner(content) for name, content in self.learners.items()}

    def _numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.curve.inputs.numbers(self.curve.inputs.read(frame))

    def _blended(self, numbers: pd.DataFrame, curve_mpa: Floats, frame: pd.DataFrame) -> Floats:
        total = self.weights.get(CURVE, 0) * curve_mpa
        for name, learner in self._learners.items():
            total += self.weights[name] * np.maximum(learner.predict(numbers), 0)
        return total * self.level.factor(cast_days(frame), ages_days(numbers))

    def _forecast(self, frame: pd.DataFrame) -> CurvePrediction:
        table = self.curve.inputs.read(frame)
        numbers = self.curve.inputs.numbers(table)
        curve_mpa, spread = self.curve.forecast(numbers)
        share = np.full(len(table), self.level.latest_sd**2)
        if constant := self.curve.inputs.constant:
            share += UNVARIED_SD**2 * self._tested_range.outside(table[constant]).to_numpy().sum(
                axis=1
            )
        variance = spread**2 + share * (curve_mpa / self.curve.scale.mpa_per_unit(curve_mpa)) ** 2
        for name in table.columns[table.isna().any()]:
            variance += table[name].isna().to_numpy() * self.curve.blank_variance(name)
        return CurvePrediction(self._blended(numbers, curve_mpa, frame), np.sqrt(variance))

    def _quantile(self, forecast: CurvePrediction, p: float | Floats) -> Floats:
        scale = self.curve.scale
        deviation = forecast.spread * self.calibration.quantile(p)
        return scale.back(scale.forward(forecast.mean_mpa) + deviation)

    def _interval(self, forecast: CurvePrediction, level: float) -> dict[str, Floats]:
        return {
            "lower_mpa": np.minimum(self._quantile(forecast, (1 - level) / 2), forecast.mean_mpa),
            "upper_mpa": np.maximum(self._quantile(forecast, (1 + level) / 2), forecast.mean_mpa),
        }

    def _z(self, forecast: CurvePrediction, ucs_mpa: ArrayLike) -> Floats:
        return self.calibration.z(self.curve.errors(forecast, np.asarray(ucs_mpa, dtype=float)))


_RECORDS = (
    StrengthModel, Calibration, Curve, Factor, Features, Inputs, Kernel, Level, Member, Scale, Term,
)  # fmt: skip


def _check_rows(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table.iloc[np.linspace(0, len(table) - 1, count).astype(int)]


def _probabilities(p: ArrayLike, what: str) -> Floats:
    values = np.asarray(p, dtype=float)
    if not ((values > 0) & (values < 1)).all():
        raise StopewatchError(f"{what} must lie between 0 and 1, such as 0.9.")
    return values
