"""A sample's coming test, given the breaks that it has had."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stopewatch.advice.ages import oldest_first, on_usual_ages, usual_ages
from stopewatch.advice.growth import Predictive, RootScale, from_pairs
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL, Calibration
from stopewatch.modelling.model import StrengthModel

KEY = "sample_key"
TEST = [KEY, "age_days"]
PREDICTED = ["predicted_mpa", "lower_mpa", "upper_mpa"]
FEWEST_PAIRS, MOST_PAIRS = 5, 500
MOST_UNTRAINED = 400
CHUNK = 200
OFFSET_SHARE = 0.03
# A break is an outlier when it is below its prediction by this many half-widths of the interval.
OUTLIER_WIDTHS = 1.5
Z_LEVEL = float(ndtri((1 + LEVEL) / 2))
# Assumed where too few samples were broken at both ages to measure the errors: heavy-tailed.
UNCHECKED = Calibration(shift=0.0, scale=1.0, degrees=6.0)


@dataclass(frozen=True)
class Updater:
    """`breaks` holds the samples' tests, with their inputs and `is_far`. `serving` may be lowered.

    Under a loss of strength, breaks are first restored to the model's level and forecasts lowered
    again, so a break that already shows the loss does not count it twice.
    """

    serving: StrengthModel
    breaks: pd.DataFrame

    def at(self, age_days: float, target_mpa: pd.Series, confidence: float) -> pd.DataFrame:
        """Return for each sample in `target_mpa`: PREDICTED, `p_target` and `assured_mpa`."""
        model, root = self._model, self._root
        usual = [age_days, *(age for age in self._usual if abs(np.log(age / age_days)) > 0.05)]
        seen, own = (on_usual_ages(tests, usual, model) for tests in (self._seen, self._own))
        own = own[own[KEY].isin(target_mpa.index)]
        own = own.assign(apart=np.abs(np.log((own["age_days"] + 0.1) / age_days)))
        own = own.sort_values(["apart", "age_days"], kind="stable").drop_duplicates(TEST)
        first, second = (own.groupby(KEY).nth(i).set_index(KEY) for i in (0, 1))
        second = second.reindex(first.index)

        # Shrinking a break towards the usual is right for scatter, but not for a bad batch. So
        # forecast from the weakest ordinary break, and scale down by the rest in full.
        ordinary = np.maximum(first["ucs_mpa"], first["predicted_mpa"] * first["outlier_below"])
        fall = pd.Series(root.of(first["ucs_mpa"]) / root.of(ordinary), first.index)
        waiting = pd.DataFrame(
            {
                "early_mpa": ordinary,
                "early_model_mpa": first["predicted_mpa"],
                "early_spread": first["spread"],
                "late_model_mpa": self._expected_mpa(first.assign(age_days=age_days)),
                "second_mpa": second["ucs_mpa"] / fall**2,
                "second_model_mpa": second["predicted_mpa"],
            }
        )
        parts = []
        alike = [first["is_far"], first["age_days"], second["age_days"]]
        for (is_far, *ages), group in waiting.groupby(alike, dropna=False):
            pairs = _pairs(seen, age_days, *ages)
            if len(pairs) >= FEWEST_PAIRS:
                predictive = from_pairs(pairs, group.filter(list(pairs)), root, is_far=is_far)
            elif is_far:
                predictive = Predictive(np.full(len(group), np.nan), np.ones(len(group)), UNCHECKED)
            else:
                predictive = self._by_model(first.loc[group.index], group, age_days)
            parts.append(self._summary(predictive, fall[group.index], target_mpa, confidence))
        return pd.concat(parts)

    @cached_property
    def _model(self) -> StrengthModel:
        return self.serving.lowered(0)

    @cached_property
    def _retained(self) -> float:
        return 1 - self.serving.loss_fraction

    @cached_property
    def _usual(self) -> list[float]:
        return usual_ages(self._model.held_out)

    @cached_property
    def _root(self) -> RootScale:
        tests = self._model.held_out
        by_age = tests.groupby("age_days")["ucs_mpa"].mean()
        return RootScale(OFFSET_SHARE * (by_age.median() + tests["ucs_mpa"].mean()) / 2)

    def _spread(self, predicted: pd.DataFrame) -> Floats:
        width = self._root.of(predicted["upper_mpa"]) - self._root.of(predicted["lower_mpa"])
        return np.maximum(width, 1e-9) / (2 * Z_LEVEL)

    @cached_property
    def _seen(self) -> pd.DataFrame:
        tests = oldest_first(self._model.held_out)
        return tests.assign(spread=self._spread(tests))

    @cached_property
    def _restored(self) -> pd.DataFrame:
        """The breaks at the model's level, and what was predicted before each was known."""
        breaks = self.breaks.assign(ucs_mpa=self.breaks["ucs_mpa"] / self._retained)
        trained = self._model.held_out.drop_duplicates(TEST)[TEST + PREDICTED]
        breaks = breaks.merge(trained, how="left", on=TEST)
        breaks["is_new"] = new = breaks["predicted_mpa"].isna()
        if new.any():
            breaks.loc[new, PREDICTED] = self._model.predict(breaks[new])[PREDICTED]
        return breaks

    @cached_property
    def _own(self) -> pd.DataFrame:
        breaks = self._restored
        expected_mpa = self._expected_mpa(breaks)
        outlier_share = (breaks["lower_mpa"] / breaks["predicted_mpa"]).fillna(0) ** OUTLIER_WIDTHS
        # Judged against the prediction made without it, which a weak break cannot have pulled down.
        outlier_below = (
            outlier_share * breaks["predicted_mpa"] / np.maximum(expected_mpa, 1e-9)
        ).clip(upper=1)
        outlier_below = outlier_below.mask(breaks["is_far"], 0)
        return breaks.assign(
            spread=self._spread(breaks), predicted_mpa=expected_mpa, outlier_below=outlier_below
        )

    @cached_property
    def _untrained(self) -> tuple[pd.DataFrame, Floats]:
        """The breaks that the model has not seen, and the weight of each as evidence."""
        breaks = self._restored
        new = breaks[breaks["is_new"] & ~breaks["is_far"]].tail(MOST_UNTRAINED)
        if new.empty:
            return new, np.zeros(0)
        sample = pd.factorize(new[KEY])[0]
        together = np.where(
            sample[:, None] == sample,
            self._model.sample_correlation(new),
            self._model.correlation(new),
        )
        z = self._model.z_scores(new, new["ucs_mpa"].to_numpy())
        return new, np.linalg.solve(together + 0.01 * np.eye(len(new)), z)

    def _expected_mpa(self, rows: pd.DataFrame) -> Floats:
        """Predict the mixes given the breaks since training too, as a retrained model would."""
        mean_mpa, (new, weights) = self._model.mean_mpa(rows), self._untrained
        if new.empty:
            return mean_mpa
        z = np.clip(self._model.correlation(rows, new) @ weights, -5, 5)
        moved, middle = (self._root.of(self._model.quantile_mpa(rows, p)) for p in (ndtr(z), 0.5))
        return self._root.mpa(self._root.of(mean_mpa) + moved - middle)

    def _by_model(self, early: pd.DataFrame, waiting: pd.DataFrame, age_days: float) -> Predictive:
        """With too few samples broken at both ages, trust the model on how two ages go together."""
        late, shared, carry_over = early.assign(age_days=age_days), [], []
        for start in range(0, len(early), CHUNK):
            rows = pd.concat([early.iloc[start : start + CHUNK], late.iloc[start : start + CHUNK]])
            whole, curve = self._model.sample_correlation(rows), self._model.correlation(rows)
            count = len(rows) // 2
            shared.append(np.diag(whole, count))
            # `_expected_mpa` has already moved the curve for this break. Only the part of the
            # residual that belongs to the sample itself is left to carry over.
            own = whole - curve
            carry_over.append(np.diag(own, count) / np.maximum(np.diag(own)[:count], 1e-3))
        spread = self._spread(self._model.predict(late))
        root = self._root.of
        residual = (root(waiting["early_mpa"]) - root(waiting["early_model_mpa"])) * spread
        centre = root(waiting["late_model_mpa"]) + np.concatenate(carry_over) * (
            residual / self._spread(self._model.predict(early))
        )
        left = np.maximum(1 - np.concatenate(shared) ** 2, 0.1)
        return Predictive(centre, spread * np.sqrt(left), UNCHECKED)

    def _summary(
        self, predictive: Predictive, fall: pd.Series, target_mpa: pd.Series, confidence: float
    ) -> pd.DataFrame:
        root, retained, errors = self._root, self._retained, predictive.errors
        centre = predictive.centre * fall.to_numpy()
        # An outlier may also be a slow set or a damaged specimen.
        spread = np.hypot(predictive.spread, (predictive.centre - centre) / 3)

        def quantile_mpa(p: float) -> Floats:
            return retained * root.mpa(centre + spread * errors.quantile(p))

        mean_mpa = retained * root.mpa(np.hypot(np.maximum(centre, 0), predictive.spread))
        short = (root.of(target_mpa[fall.index] / retained) - centre) / spread
        summary = {
            "predicted_mpa": mean_mpa,
            "lower_mpa": np.minimum(quantile_mpa((1 - LEVEL) / 2), mean_mpa),
            "upper_mpa": np.maximum(quantile_mpa((1 + LEVEL) / 2), mean_mpa),
            "p_target": ndtr(-errors.z(short)),
            "assured_mpa": quantile_mpa(1 - confidence),
        }
        return pd.DataFrame(summary, index=fall.index)


def _pairs(
    seen: pd.DataFrame, late_days: float, early_days: float, second_days: float
) -> pd.DataFrame:
    """Return the latest held-out samples broken at these ages; at the second, if enough were."""

    def tests_at(age_days: float, name: str) -> pd.DataFrame:
        tests = seen[seen["age_days"] == age_days].drop_duplicates(KEY).set_index(KEY)
        names = {"ucs_mpa": "mpa", "predicted_mpa": "model_mpa", "spread": "spread"}
        return tests[list(names)].rename(columns=names).add_prefix(f"{name}_")

    late = tests_at(late_days, "late").drop(columns="late_spread")
    pairs = late.join(tests_at(early_days, "early"), how="inner")
    if early_days == late_days:
        return pairs.head(0)
    triples = pairs.join(tests_at(second_days, "second").drop(columns="second_spread"), how="inner")
    enough = len(triples) >= max(FEWEST_PAIRS, min(len(pairs) / 2, 50))
    return (triples if enough else pairs).tail(MOST_PAIRS)
