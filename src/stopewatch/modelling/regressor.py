"""The nightly tournament as a scikit-learn regressor."""

import re
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.ages import complete_times
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.settings.training import Training
from stopewatch.domain.vocabulary import FIELDS, RESERVED
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL
from stopewatch.modelling.explain import Explanation, explain
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.inputs import AGE, ages_days, as_dates
from stopewatch.modelling.tournament import hold_tournament

_DEFAULT = Training()
AGE_HEADER = re.compile(rf"(?i)({'|'.join(FIELDS[AGE].aliases)})\W*(d|days?)?\W*")


class StrengthRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts strength in MPa, with the recipe that does best on held-out samples.

    Every column that has no other role is an input. The parameters are those of `[training]`.
    After `fit`: `recipe_`, `rmse_mpa_`, `r2_` (held-out scores), `candidates_` and `model_`.
    """

    def __init__(
        self,
        recipes: tuple[str, ...] = _DEFAULT.recipes,
        *,
        population: int = _DEFAULT.population,
        iterations: int = _DEFAULT.iterations,
        folds: int = _DEFAULT.folds,
        seed: int = _DEFAULT.seed,
    ) -> None:
        self.recipes = recipes
        self.population = population
        self.iterations = iterations
        self.folds = folds
        self.seed = seed

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit on one row per specimen or per test. Rows with no strength are left out."""
        check_consistent_length(X, y)
        frame = _frame(X)
        inputs = [name for name in frame if _is_input(frame[name])]
        # Which of several nearly equal mixes names their sample must not depend on row order.
        values = frame.assign(ucs_mpa=column_or_1d(y, dtype=float))
        values = values.sort_values([*inputs, "ucs_mpa"], ignore_index=True)
        values["sample_key"] = sample_keys(values, inputs)
        tests = combine_specimens(values.assign(age_days=ages_days(values)), inputs)
        tournament = hold_tournament(tests, inputs, Training(**self.get_params()))
        verdict = judge(tournament, None)
        if verdict.model is None:
            warnings.warn(verdict.reason, stacklevel=2)
        self.model_ = model = verdict.challenger
        self.recipe_, self.rmse_mpa_, self.r2_ = model.recipe, model.rmse_mpa, model.r2
        self.candidates_ = {entry.recipe: entry.rmse_mpa for entry in tournament.candidates}
        self.feature_names_in_ = np.array(_named(X).columns, dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    def predict(self, X: Any) -> Floats:
        frame = self._rows(X)
        return self.model_.mean_mpa(frame)

    def predict_interval(self, X: Any, level: float = LEVEL) -> tuple[Floats, Floats]:
        """Return the bounds that hold one future test of a new sample with that probability."""
        frame = self._rows(X)
        predicted = self.model_.predict(frame, level)
        return predicted["lower_mpa"].to_numpy(), predicted["upper_mpa"].to_numpy()

    def in_range(self, X: Any) -> np.ndarray:
        """Return whether each row is like the tested ones."""
        frame = self._rows(X)
        return self.model_.in_range(frame)

    def explain(self, X: Any) -> Explanation:
        frame = self._rows(X)
        return explain(self.model_, frame)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.positive_only = True
        return tags

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            return _frame(X)
        unnamed = _named(X)
        if unnamed.shape[1] != self.n_features_in_:
            raise StopewatchError(
                f"These rows have {unnamed.shape[1]} columns; the model was fitted on "
                f"{self.n_features_in_}. Give the same columns, in the same order."
            )
        return _frame(unnamed.set_axis(self.feature_names_in_, axis=1))


def _named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).rename(columns=str).infer_objects()


def _frame(X: Any) -> pd.DataFrame:
    """Name the columns, and complete the age and the cast date from the other two."""
    frame = _named(X)
    # Unrecognised, the age would pass for part of the mix, and one sample for several.
    ages = [name for name in frame if AGE_HEADER.fullmatch(name.replace("_", " ").strip())]
    if AGE not in frame and len(ages) == 1:
        frame = frame.rename(columns={ages[0]: AGE})
    dates = [name for name in ("cast_date", "test_date") if name in frame]
    frame = frame.assign(**{name: as_dates(frame[name]) for name in dates})
    return complete_times(frame) if len(dates) + (AGE in frame) > 1 else frame


def _is_input(column: pd.Series) -> bool:
    if column.name in FIELDS:
        return FIELDS[column.name].is_input
    return column.name not in RESERVED and column.dtype.kind not in "mM"
