"""The model that serves: any recipe's mean at the plant's level, with the curve's spread."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.modelling import archive
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL, Calibration
from stopewatch.modelling.curve.age_curves import AgeCurves
from stopewatch.modelling.curve.ensemble import Curve, CurvePrediction, Member, Scale
from stopewatch.modelling.curve.features import Features
from stopewatch.modelling.curve.kernel import Factor, Kernel, Term
from stopewatch.modelling.inputs import AGE, Inputs
from stopewatch.modelling.learners.fitted import Learner, load_learner
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.level.estimate import PlantLevel
from stopewatch.modelling.level.noise import Noise
from stopewatch.modelling.level.points import fill_of, log_error
from stopewatch.modelling.level.training import Behaviour
from stopewatch.modelling.tested_range import TestedRange

CURVE = "curve"
CHECK_ROWS = 40
# Where an input never varied, its effect is unknown: a deviation, as a share of strength.
UNVARIED_SD = 0.3
# How far off any curve may be, in log strength, for a dose or an age beyond those it has seen.
UNTRIED_SD = 0.15
# A curve trained on n pours is itself off by about this many of their variances, over n.
FITTED_CONSTANTS = 8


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
    A row with a cast date is predicted at the level of its own pour, lot and date, and one without
    at the level to expect now. That level is the training tests' until `following` brings others.
    """

    recipe: str
    rmse_mpa: float
    r2: float
    curve: Curve
    behaviour: Behaviour
    weights: dict[str, float]
    learners: dict[str, bytes]
    calibration: Calibration
    most_gap: float
    # Row for row with `curve.table`: identity, ucs_mpa, curve_mpa, and the held-out predicted_mpa
    # and spread.
    tests: pd.DataFrame
    followed: PlantLevel | None = None
    ignores_level: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.curve.inputs.names)

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """The training tests, each predicted without its own sample, nor its pour's level."""
        forecast = CurvePrediction(
            self.tests["predicted_mpa"].to_numpy(), self.tests["spread"].to_numpy()
        )
        return pd.concat(
            [self.tests.drop(columns=["spread", "curve_mpa"]), self.curve.table], axis=1
        ).assign(**self._interval(forecast, LEVEL), z=self._z(forecast, self.tests["ucs_mpa"]))

    @property
    def noise(self) -> Noise:
        return self.behaviour.noise

    @property
    def changes(self) -> tuple[Change, ...]:
        """The changes of the process that were known in training."""
        return tuple(self.behaviour.changes)

    @cached_property
    def level(self) -> PlantLevel | None:
        """None for a site that has no level to follow, such as one without dates."""
        if self.ignores_level:
            return None
        tests = self.tests.assign(**self.curve.table.filter([AGE]))
        return self.followed or PlantLevel.of(tests, self.noise, self.changes)

    def of_sound_fill(self) -> Self:
        """Return this model at the plant's usual level, as a yardstick that no weak pour moves."""
        return replace(self, ignores_level=True)

    def following(self, tests: pd.DataFrame, changes: Sequence[Change] = ()) -> Self:
        """Return this model at the level that those tests show."""
        return self.at_level_of(tests.assign(**self.expected(tests)), tuple(changes))

    def at_level_of(
        self, tests: pd.DataFrame, changes: tuple[Change, ...], today: float = np.inf
    ) -> Self:
        """As `following`, for tests that already have the columns of `expected`."""
        return replace(self, followed=PlantLevel.of(tests, self.noise, changes, today))

    def expected(self, tests: pd.DataFrame) -> pd.DataFrame:
        """Return each test's `curve_mpa`, and `curve_sd`: how far off that may be, in logs."""
        curve_sd = np.zeros(len(tests))
        is_new = ~_sample_ages(tests).isin(_sample_ages(self.held_out))
        if is_new.any():
            new = tests[is_new]
            usual = self._usual_log_sd
            stated = np.clip(self._log_sd(*self._usual_forecast(new)), usual, 10 * usual)
            # An analysis of the tailings is often a little beyond its range so far, harmlessly.
            outside = self.out_of_range(new).drop(columns=list(ANALYSED), errors="ignore")
            curve_sd[is_new] = np.sqrt(
                stated**2
                - usual**2 * (1 - self._fitted_share)
                + UNTRIED_SD**2 * outside.any(axis=1).to_numpy()
            )
        return pd.DataFrame({"curve_mpa": self.curve_mpa(tests), "curve_sd": curve_sd}, tests.index)

    def curve_mpa(self, frame: pd.DataFrame) -> Floats:
        """Return the mean strength at the plant's usual level."""
        numbers = self._numbers(frame)
        curve_mpa = self.curve.mean_mpa(numbers) if CURVE in self.weights else np.zeros(len(frame))
        return self._blended(numbers, curve_mpa)

    def mean_mpa(self, frame: pd.DataFrame) -> Floats:
        factor = self.level.factor(self.level.at(frame)) if self.level else 1
        return self.curve_mpa(frame) * factor

    def predict(self, frame: pd.DataFrame, level: float = LEVEL) -> pd.DataFrame:
        _probabilities(level, "An interval's level")
        forecast = self._forecast(frame)
        columns = {"predicted_mpa": forecast.mean_mpa, **self._interval(forecast, level)}
        predicted = pd.DataFrame(columns, index=frame.index)
        return predicted.assign(in_range=self.in_range(frame))

    def quantile_mpa(self, frame: pd.DataFrame, p: ArrayLike) -> Floats:
        """Return the strength that a test falls below with probability `p`: one, or one a row."""
        return self._quantile(self._forecast(frame), _probabilities(p, "A probability"))

    def z_scores(self, frame: pd.DataFrame, ucs_mpa: ArrayLike) -> Floats:
        """Return errors that are standard normal while the model holds."""
        return self._z(self._forecast(frame), ucs_mpa)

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
        # Whatever is added to the curve's own spread, such as the level's, they share in full.
        own = self.curve.forecast(numbers).spread
        correlation = 1 - (np.outer(own, own) - shared) / np.outer(spread, spread)
        correlation = correlation.clip(0, 1)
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

    @cached_property
    def _usual_log_sd(self) -> float:
        """What a prediction's deviation is at most, unless the curve is unsure of that mix."""
        held_out = self._log_sd(self.tests["predicted_mpa"], self.tests["spread"])
        return float(np.quantile(held_out, 0.75))

    @cached_property
    def _fitted_share(self) -> float:
        return FITTED_CONSTANTS / max(len(np.unique(fill_of(self.tests).pour)), FITTED_CONSTANTS)

    @cached_property
    def _tested_range(self) -> TestedRange:
        return TestedRange(self.curve, self.most_gap)

    @cached_property
    def _learners(self) -> dict[str, Learner]:
        return {name: load_learner(content) for name, content in self.learners.items()}

    def _numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.curve.inputs.numbers(self.curve.inputs.read(frame))

    def _blended(self, numbers: pd.DataFrame, curve_mpa: Floats) -> Floats:
        total = self.weights.get(CURVE, 0) * curve_mpa
        for name, learner in self._learners.items():
            total += self.weights[name] * np.maximum(self.curve.by_age(numbers, learner.predict), 0)
        return total

    def _log_sd(self, mean_mpa: ArrayLike, spread: ArrayLike) -> Floats:
        """Return a spread on the curve's scale as a deviation of log strength."""
        forecast = CurvePrediction(np.maximum(mean_mpa, 1e-4), np.asarray(spread))
        upper_mpa, median_mpa = (self._quantile(forecast, p) for p in ((1 + LEVEL) / 2, 0.5))
        return np.asarray(np.maximum(log_error(upper_mpa, median_mpa) / _Z_LEVEL, 0.01))

    def _forecast(self, frame: pd.DataFrame) -> CurvePrediction:
        mean_mpa, spread = usual = self._usual_forecast(frame)
        if self.level is None:
            return usual
        # The curve's spread holds the usual uncertainty of a pour's level. Put this one's instead.
        level, variance = self.level.at(frame), self._log_sd(mean_mpa, spread) ** 2
        own = self.noise.within_pour
        ratio = (own + level.variance) / (own + self.behaviour.held_out_variance)
        # The level was taken out with all the tests in view, which flatters their held-out errors.
        ratio *= 1 + self._fitted_share
        widening = np.sqrt(1 + (ratio - 1) * np.minimum(self._usual_log_sd**2 / variance, 1))
        return CurvePrediction(mean_mpa * self.level.factor(level), spread * widening)

    def _usual_forecast(self, frame: pd.DataFrame) -> CurvePrediction:
        table = self.curve.inputs.read(frame)
        numbers = self.curve.inputs.numbers(table)
        curve_mpa, spread = self.curve.forecast(numbers)
        share = np.full(len(table), self.behaviour.removed_variance)
        if constant := self.curve.inputs.constant:
            share += UNVARIED_SD**2 * self._tested_range.outside(table[constant]).to_numpy().sum(
                axis=1
            )
        variance = widened(self.curve, CurvePrediction(curve_mpa, spread), share).spread ** 2
        for name in table.columns[table.isna().any()]:
            variance += table[name].isna().to_numpy() * self.curve.blank_variance(name)
        return CurvePrediction(self._blended(numbers, curve_mpa), np.sqrt(variance))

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
    StrengthModel, Calibration, Curve, Factor, Features, Inputs, Kernel, Member, Scale, Term,
    AgeCurves, Behaviour, Change, Noise,
)  # fmt: skip
_Z_LEVEL = float(ndtri((1 + LEVEL) / 2))


def widened(curve: Curve, forecast: CurvePrediction, log_variance: ArrayLike) -> CurvePrediction:
    """Add a variance of log strength to a forecast's spread."""
    per_log = forecast.mean_mpa / curve.scale.mpa_per_unit(forecast.mean_mpa)
    added = np.multiply(log_variance, per_log**2)
    return CurvePrediction(forecast.mean_mpa, np.sqrt(forecast.spread**2 + added))


def _sample_ages(tests: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(tests.reindex(columns=["sample_key", AGE]).fillna({AGE: 0}))


def _check_rows(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table.iloc[np.linspace(0, len(table) - 1, count).astype(int)]


def _probabilities(p: ArrayLike, what: str) -> Floats:
    values = np.asarray(p, dtype=float)
    if not ((values > 0) & (values < 1)).all():
        raise StopewatchError(f"{what} must lie between 0 and 1, such as 0.9.")
    return values
