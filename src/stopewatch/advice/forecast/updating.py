"""A sample's coming tests at the tested ages, given the breaks that it has had."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stopewatch.advice.ages import oldest_first, on_usual_ages, usual_ages
from stopewatch.advice.forecast.growth import Predictive, RootScale, from_pairs
from stopewatch.advice.forecast.selection import KEY
from stopewatch.advice.forecast.trajectory import Z_LEVEL, Trajectories, Z
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import Calibration
from stopewatch.modelling.model import StrengthModel

TEST = [KEY, "age_days"]
PREDICTED = ["predicted_mpa", "lower_mpa", "upper_mpa"]
FEWEST_PAIRS, MOST_PAIRS = 5, 500
MOST_UNTRAINED = 400
CHUNK = 200
ANOTHER_POUR = "\tanother pour"
OFFSET_SHARE = 0.03
# A break is an outlier when it is below its prediction by this many half-widths of the interval.
OUTLIER_WIDTHS = 1.5
# Assumed where too few samples were broken at both ages to measure the errors: heavy-tailed.
UNCHECKED = Calibration(shift=0.0, scale=1.0, degrees=6.0)
UNCHECKED_REPEAT_SD = 0.12
# The late rate of gain is measured from the tested age nearest to this share of the last one.
SLOPE_FROM = 0.25


@dataclass(frozen=True)
class Updater:
    """`untrained` holds the site's tests that the model has not been trained on.

    An unbroken sample is predicted at the level of its own pour. A broken one has helped to set
    that level, so its break is compared with another pour of its day and lot, and counts once.
    """

    model: StrengthModel
    untrained: pd.DataFrame

    def follow(self, samples: pd.DataFrame, breaks: pd.DataFrame) -> Trajectories:
        """Forecast every tested age. Both frames have the inputs and `is_far`."""
        ages, keys = self._usual, samples.index
        # By sample and age: the mean, and after it the quantiles at Z.
        mpa = np.full((len(keys), len(ages), 1 + len(Z)), np.nan)
        own = on_usual_ages(self._judged(breaks), ages, self.model) if len(breaks) else breaks
        unbroken = samples[~keys.isin(own[KEY]) & ~samples["is_far"]]
        for column, age_days in enumerate(ages):
            parts = []
            measured = own[own["age_days"] == age_days].groupby(KEY)["ucs_mpa"].min()
            if len(measured):
                spread = np.exp(self._repeat_sd * np.append(0, Z))
                parts.append(pd.DataFrame(np.outer(measured, spread), measured.index))
            if len(waiting := own[~own[KEY].isin(measured.index)]):
                parts += self._from_breaks(waiting, age_days)
            if len(rows := unbroken.assign(age_days=age_days)):
                quantiles = self.model.quantile_mpa(rows, ndtr(Z)[:, None])
                parts.append(
                    pd.DataFrame(np.vstack([self.model.mean_mpa(rows), quantiles]).T, rows.index)
                )
            for part in parts:
                mpa[keys.get_indexer(part.index), column] = part.to_numpy()
        return Trajectories(keys, np.array(ages), mpa[:, :, 0], mpa[:, :, 1:], self._slope(samples))

    def _from_breaks(self, own: pd.DataFrame, age_days: float) -> list[pd.DataFrame]:
        """Forecast one age from each sample's two breaks that are nearest to it."""
        root = self._root
        own = own.assign(apart=np.abs(np.log((own["age_days"] + 0.1) / age_days)))
        own = own.sort_values(["apart", "age_days", "ucs_mpa"], kind="stable").drop_duplicates(TEST)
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
            pairs = _pairs(self._seen, age_days, *ages)
            if len(pairs) >= FEWEST_PAIRS:
                predictive = from_pairs(pairs, group.filter(list(pairs)), root, is_far=is_far)
            elif is_far:
                continue
            else:
                predictive = self._by_model(first.loc[group.index], group, age_days)
            parts.append(self._in_mpa(predictive, fall[group.index]))
        return parts

    def _slope(self, samples: pd.DataFrame) -> Floats:
        last = self._usual[-1]
        if not (earlier := self._usual[:-1]):
            return np.zeros(len(samples))
        start = min(earlier, key=lambda age: abs(np.log(age / last / SLOPE_FROM)))
        before, after = (self.model.mean_mpa(samples.assign(age_days=a)) for a in (start, last))
        return np.asarray(
            np.clip(1 - before / np.maximum(after, 1e-9), 0, 1) / np.log(last / start)
        )

    @cached_property
    def _repeat_sd(self) -> float:
        """The SD of log strength between one test of a sample and its next, growth aside."""
        tests = self._seen[(self._seen["ucs_mpa"] > 0) & (self._seen["predicted_mpa"] > 0)]
        tests = tests.sort_values("age_days", kind="stable")
        steps = (
            np.log(tests["ucs_mpa"] / tests["predicted_mpa"]).groupby(tests[KEY]).diff().dropna()
        )
        if len(steps) < FEWEST_PAIRS:
            return UNCHECKED_REPEAT_SD
        return float(steps.abs().quantile(0.8) / ndtri(0.9))

    @cached_property
    def _usual(self) -> list[float]:
        return usual_ages(self.model.held_out)

    @cached_property
    def _root(self) -> RootScale:
        tests = self.model.held_out
        by_age = tests.groupby("age_days")["ucs_mpa"].mean()
        return RootScale(OFFSET_SHARE * (by_age.median() + tests["ucs_mpa"].mean()) / 2)

    def _spread(self, predicted: pd.DataFrame) -> Floats:
        width = self._root.of(predicted["upper_mpa"]) - self._root.of(predicted["lower_mpa"])
        return np.maximum(width, 1e-9) / (2 * Z_LEVEL)

    @cached_property
    def _seen(self) -> pd.DataFrame:
        tests = oldest_first(self.model.held_out)
        return on_usual_ages(tests.assign(spread=self._spread(tests)), self._usual, self.model)

    def _judged(self, breaks: pd.DataFrame) -> pd.DataFrame:
        """Add what is expected of each break, and the share of that which marks an outlier."""
        trained = self.model.held_out.drop_duplicates(TEST)[TEST + PREDICTED]
        breaks = breaks.merge(trained, how="left", on=TEST)
        if (is_new := breaks["predicted_mpa"].isna()).any():
            breaks.loc[is_new, PREDICTED] = self.model.predict(breaks[is_new])[PREDICTED]
        expected_mpa = self._expected_mpa(breaks)
        share = (breaks["lower_mpa"] / breaks["predicted_mpa"]).fillna(0) ** OUTLIER_WIDTHS
        # Judged against the prediction made without it, which a weak break cannot have pulled down.
        outlier_below = share * breaks["predicted_mpa"] / np.maximum(expected_mpa, 1e-9)
        return breaks.assign(
            spread=self._spread(breaks),
            predicted_mpa=expected_mpa,
            outlier_below=outlier_below.clip(upper=1).mask(breaks["is_far"], 0),
        )

    @cached_property
    def _weights(self) -> Floats:
        """The weight of each untrained test as evidence on the curve."""
        new, sample = self.untrained, pd.factorize(self.untrained[KEY])[0]
        together = np.where(
            sample[:, None] == sample,
            self.model.sample_correlation(new),
            self.model.correlation(new),
        )
        z = self.model.z_scores(new, new["ucs_mpa"].to_numpy())
        return np.asarray(np.linalg.solve(together + 0.01 * np.eye(len(new)), z))

    def _expected_mpa(self, rows: pd.DataFrame) -> Floats:
        """Predict the mixes given the breaks since training too, as a retrained model would."""
        # The held-out predictions, from which the carry-over is learned, left their pours out too.
        rows = rows.assign(pour_id=ANOTHER_POUR)
        mean_mpa = self.model.mean_mpa(rows)
        if self.untrained.empty:
            return mean_mpa
        z = np.clip(self.model.correlation(rows, self.untrained) @ self._weights, -5, 5)
        moved, middle = self._root.of(self.model.quantile_mpa(rows, ndtr([z, 0 * z])))
        return self._root.mpa(self._root.of(mean_mpa) + moved - middle)

    def _by_model(self, early: pd.DataFrame, waiting: pd.DataFrame, age_days: float) -> Predictive:
        """With too few samples broken at both ages, trust the model on how two ages go together."""
        late, shared, carry_over = early.assign(age_days=age_days), [], []
        for start in range(0, len(early), CHUNK):
            rows = pd.concat([early.iloc[start : start + CHUNK], late.iloc[start : start + CHUNK]])
            whole, curve = self.model.sample_correlation(rows), self.model.correlation(rows)
            count = len(rows) // 2
            shared.append(np.diag(whole, count))
            # `_expected_mpa` has already moved the curve for this break. Only the part of the
            # residual that belongs to the sample itself is left to carry over.
            own = whole - curve
            carry_over.append(np.diag(own, count) / np.maximum(np.diag(own)[:count], 1e-3))
        spread = self._spread(self.model.predict(late))
        root = self._root.of
        residual = (root(waiting["early_mpa"]) - root(waiting["early_model_mpa"])) * spread
        centre = root(waiting["late_model_mpa"]) + np.concatenate(carry_over) * (
            residual / self._spread(self.model.predict(early))
        )
        left = np.maximum(1 - np.concatenate(shared) ** 2, 0.1)
        return Predictive(centre, spread * np.sqrt(left), UNCHECKED)

    def _in_mpa(self, predictive: Predictive, fall: pd.Series) -> pd.DataFrame:
        centre = predictive.centre * fall.to_numpy()
        # An outlier may also be a slow set or a damaged specimen.
        spread = np.hypot(predictive.spread, (predictive.centre - centre) / 3)
        quantiles = centre + spread * predictive.errors.quantile(ndtr(Z)[:, None])
        mean = np.hypot(np.maximum(centre, 0), predictive.spread)
        return pd.DataFrame(self._root.mpa(np.vstack([mean, quantiles]).T), fall.index)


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
