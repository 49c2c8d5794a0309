"""Each sample's strength as a distribution at every age: between the tested ages and beyond."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stopewatch.advice.forecast.selection import KEY
from stopewatch.domain.record.breaks import takes
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL

Z_LEVEL = float(ndtri((1 + LEVEL) / 2))
# A distribution is held as its quantiles at these standard normal scores, 0 and ±Z_LEVEL included.
Z = Z_LEVEL * np.arange(-20, 21) / 8
MEDIAN = len(Z) // 2
# Forecasts go as far as this multiple of the last tested age.
FURTHEST = 4
# Beyond that age, fill gains a share of what it would if strength went on rising in a straight
# line against log age. Across real sites that share is lognormal, with this median and log SD.
GAIN_SHARE, GAIN_SHARE_SD = 0.85, 0.55
# One sample also departs from its site by this SD of log strength for each e-fold of age.
DRIFT_SD = 0.09
# Midway between two tested ages, the SD of log strength for each e-fold that they lie apart.
BETWEEN_SD = 0.04
# Just under the first tested age, strength grows as this power of age, with this SD.
YOUNG_POWER, YOUNG_POWER_SD = 0.7, 0.3
LEAST_MPA = 1e-9


@dataclass(frozen=True)
class Trajectories:
    """A test of each sample at each tested age. A sample that cannot be forecast is all NaN."""

    keys: pd.Index
    ages_days: Floats
    # By sample and tested age; the quantiles also by Z.
    mean_mpa: Floats
    quantiles_mpa: Floats
    # By sample: strength gained for each e-fold of age up to the last, as a share of that there.
    slope: Floats

    @property
    def furthest_days(self) -> float:
        """With only one tested age, nothing is known of how this fill gains strength."""
        return float(self.ages_days[-1] * (FURTHEST if len(self.ages_days) > 1 else 1))

    def covers(self, age_days: Floats) -> np.ndarray:
        first, last = self.ages_days[0], self.ages_days[-1]
        within = (age_days >= first) & (age_days <= self.furthest_days)
        return np.asarray(within | takes(first, age_days) | takes(last, age_days))

    def at(self, age_days: Floats, target_mpa: Floats) -> pd.DataFrame:
        """Forecast each sample at its own age: the mean, the interval and `p_target`."""
        ages = age_days[:, None]
        mpa = self._quantiles(ages, Z)[:, 0]
        skew = self._between(self.mean_mpa, ages) / np.maximum(
            self._between(self.quantiles_mpa[:, :, MEDIAN], ages), LEAST_MPA
        )
        mean_mpa = np.where(mpa[:, MEDIAN] > LEAST_MPA, mpa[:, MEDIAN] * skew[:, 0], 0)
        mean_mpa[np.isnan(mpa[:, MEDIAN])] = np.nan
        lower, upper = (mpa[:, np.abs(Z - z).argmin()] for z in (-Z_LEVEL, Z_LEVEL))
        z = np.array(
            [np.interp(target, row, Z) for target, row in zip(target_mpa, mpa, strict=True)]
        )
        columns = {
            "predicted_mpa": mean_mpa,
            "lower_mpa": np.minimum(lower, mean_mpa),
            "upper_mpa": np.maximum(upper, mean_mpa),
            "p_target": np.where(np.isnan(mean_mpa), np.nan, ndtr(-z)),
        }
        return pd.DataFrame(columns, self.keys)

    def likely_age_days(
        self, target_mpa: Floats, confidence: float, after_days: Floats, until_days: Floats
    ) -> Floats:
        """Return the first day past `after_days` on which the chance reaches the confidence.

        It must also stay there until `until_days`: early strength that may be lost is no promise.
        """
        days = np.arange(np.ceil(self.ages_days[0]), np.floor(self.furthest_days) + 1)
        ages = np.tile(days, (len(self.keys), 1))
        assured_mpa = self._quantiles(ages, np.array([-ndtri(confidence)]))[:, :, 0]
        holds = (assured_mpa >= target_mpa[:, None]) & ~(days <= after_days[:, None])
        stays = np.logical_and.accumulate((holds | (days > until_days[:, None]))[:, ::-1], axis=1)
        likely = holds & stays[:, ::-1]
        return (
            np.where(likely.any(axis=1), days[likely.argmax(axis=1)], np.nan)
            if len(days)
            else after_days * np.nan
        )

    def capped_by(self, breaks: pd.DataFrame) -> Self:
        """Lower each sample to any break that it had beyond the last tested age."""
        late = breaks[breaks["age_days"] > self.ages_days[-1]].sort_values("age_days")
        late = late.groupby(KEY)[["age_days", "ucs_mpa"]].last().reindex(self.keys).astype(float)
        ages = np.minimum(late[["age_days"]].to_numpy(), self.furthest_days)
        expected_mpa = self._quantiles(ages, np.zeros(1))[:, 0, 0]
        share = np.fmin(late["ucs_mpa"].to_numpy() / np.maximum(expected_mpa, LEAST_MPA), 1)
        return replace(
            self,
            mean_mpa=self.mean_mpa * share[:, None],
            quantiles_mpa=self.quantiles_mpa * share[:, None, None],
        )

    def weakest_by(self, owner: pd.Index) -> Self:
        """Merge the rows that have one owner, keeping the lower of every figure."""
        number, keys = pd.factorize(owner)

        def least(figures: Floats) -> Floats:
            merged = np.full((len(keys), *figures.shape[1:]), np.nan)
            np.fmin.at(merged, number, figures)
            # The first row is the sample as accepted. If it has no forecast, a held row gives none.
            first = figures[np.unique(number, return_index=True)[1]]
            return np.where(np.isnan(first), np.nan, merged)

        figures = {
            name: least(getattr(self, name)) for name in ("mean_mpa", "quantiles_mpa", "slope")
        }
        return replace(self, keys=keys, **figures)

    def _between(self, figures: Floats, ages: Floats) -> Floats:
        """Interpolate figures by sample and tested age, in a straight line against log age."""
        place = self._place(ages)
        before = np.floor(place).astype(int)
        after, rows = np.ceil(place).astype(int), np.arange(len(ages))[:, None]
        share = (place - before).reshape(*ages.shape, *[1] * (figures.ndim - 2))
        return np.asarray((1 - share) * figures[rows, before] + share * figures[rows, after])

    def _place(self, ages: Floats) -> Floats:
        ages = np.fmax(ages, self.ages_days[0])
        places = np.arange(len(self.ages_days))
        return np.asarray(np.interp(np.log(ages), np.log(self.ages_days), places))

    def _quantiles(self, ages: Floats, z: Floats) -> Floats:
        """Return strengths by sample, by each of its `ages`, and by standard normal score."""
        weights = np.array([np.interp(z, Z, column) for column in np.eye(len(Z))])
        median = np.maximum(self._between(self.quantiles_mpa[:, :, [MEDIAN]], ages), LEAST_MPA)
        mpa = self._between(self.quantiles_mpa @ weights, ages)
        known = np.log(np.maximum(mpa, LEAST_MPA) / median)

        log_age, tested = np.log(np.fmax(ages, 0.01))[:, :, None], np.log(self.ages_days)
        younger, older = np.maximum(tested[0] - log_age, 0), np.maximum(log_age - tested[-1], 0)
        place = self._place(ages)[:, :, None]
        gap = np.diff(tested, append=tested[-1])[place.astype(int)]
        between = BETWEEN_SD * gap * 2 * np.sqrt(place % 1 * (1 - place % 1))
        gain = GAIN_SHARE * np.log1p(self.slope[:, None, None] * older)
        # Errors from independent causes add in squares, on each side of the median by itself.
        variance = z**2 * (between**2 + (YOUNG_POWER_SD * younger) ** 2 + DRIFT_SD**2 * older)
        variance += known**2 + (gain * np.expm1(GAIN_SHARE_SD * np.minimum(z, Z_LEVEL * 1.5))) ** 2
        mpa = median * np.exp(gain - YOUNG_POWER * younger + np.sign(z) * np.sqrt(variance))
        return np.where(self.covers(ages)[:, :, None], np.where(mpa < 1e-6, 0, mpa), np.nan)
