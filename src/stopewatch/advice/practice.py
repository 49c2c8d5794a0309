"""What the plant usually does, from its latest samples: its materials, recipes and solids."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stopewatch.advice.ages import oldest_first
from stopewatch.advice.checks import ROUNDING, Given
from stopewatch.domain.mix import proportions

BINDER_TYPE, BINDER_SUPPLIER = "binder_type", "binder_supplier"
# Materials are the plant's once most of this many latest cast days used them. Where there are no
# dates, it is most of this many latest samples.
SETTLING_DAYS, SETTLING_SAMPLES = 7, 60
# Today's materials are the median over this many of those days or samples.
CURRENT = 5
# Other materials differ from the usual by this many robust standard deviations in some property.
OTHER_SDS = 3.5
RECIPE_SAMPLES = 60
# Targets within this share of each other are poured with one recipe.
SAME_TARGET = 0.05
# Strength grows about as this power of age, which lets targets at different ages be compared.
AGE_POWER = 0.3


@dataclass(frozen=True)
class Practice:
    """`samples` has a row for each sample. `materials` names the inputs that are not the mix."""

    samples: pd.DataFrame
    materials: Sequence[str]

    @cached_property
    def placed(self) -> pd.DataFrame:
        """The samples of the plant's own fill, oldest first: no trials, marked or not."""
        return self._candidates[~self._is_other.any(axis=1)]

    @cached_property
    def is_plant(self) -> bool:
        """Whether this is a record of production. An undated list of mixes is a lab campaign."""
        return bool(self.placed[["cast_date", "pour_id", "stope"]].notna().any().any())

    @cached_property
    def current_materials(self) -> Given:
        """Each property as it is now, or else as it was last recorded."""
        placed = self.placed[list(self.materials)]
        latest = placed[
            self._batch.isin(self._batch[placed.index].unique()[-CURRENT:])[placed.index]
        ]
        last = {name: placed[name].dropna().iloc[-1] for name in placed if placed[name].count()}
        return last | _typical(latest, self._batch)

    @cached_property
    def newly_different(self) -> Given:
        """The properties in which the newest sample departs from the plant's usual materials."""
        if self._candidates.empty:
            return {}
        newest, is_other = self._candidates.iloc[-1], self._is_other.iloc[-1]
        return {name: newest[name] for name in is_other.index[is_other]}

    def poured_for(self, target_mpa: float, age_days: float) -> pd.DataFrame:
        """Return the latest samples of the recipe whose target is nearest to this one."""
        placed = self.placed if self.is_plant else self.placed.head(0)
        age_ratio = age_days / placed["target_age_days"].astype(float).fillna(age_days)
        target = placed["target_mpa"].astype(float)
        scaled = np.log(target.where(target > 0) * age_ratio**AGE_POWER / target_mpa)
        if scaled.count():
            placed = placed[(scaled - scaled[scaled.abs().idxmin()]).abs() <= SAME_TARGET]
        return placed.tail(RECIPE_SAMPLES)

    def most_poured(self, age_days: float) -> pd.DataFrame:
        """Return the latest samples of the recipe that has been poured most of late."""
        targets = self.placed["target_mpa"].tail(2 * RECIPE_SAMPLES)
        targets = targets[targets > 0]
        return self.poured_for(targets.mode().iloc[0] if len(targets) else 1, age_days)

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        wanted = ["origin", "cast_date", "pour_id", "stope", "target_mpa", "target_age_days"]
        columns = list(dict.fromkeys([*self.samples, *wanted, *self.materials]))
        samples = oldest_first(self.samples.reindex(columns=columns)).reset_index(drop=True)
        samples = samples[samples["origin"].isna() | samples["origin"].eq("plant")]
        # Where fill usually names its pour or stope, a sample that names neither went into none.
        is_poured = samples[["pour_id", "stope"]].notna().any(axis=1)
        return samples[is_poured] if is_poured.mean() > 0.5 else samples

    @cached_property
    def _batch(self) -> pd.Series:
        """Number the cast days, so that a day of twenty trial mixes counts as one day."""
        cast = self._candidates["cast_date"]
        if not cast.count():
            return self._candidates.index.to_series()
        return pd.Series(pd.factorize(cast, use_na_sentinel=False)[0], cast.index)

    @cached_property
    def _is_other(self) -> pd.DataFrame:
        """Say of each property of the latest samples whether it is unlike the usual."""
        # A plant may use two binders side by side, so a binder is never a stray.
        names = [name for name in self.materials if name not in (BINDER_TYPE, BINDER_SUPPLIER)]
        cells, batch = self._candidates[names], self._batch
        count = SETTLING_DAYS if self._candidates["cast_date"].count() else SETTLING_SAMPLES
        is_recent = batch.isin(batch.unique()[-count:])
        flags = {}
        for name, usual in _typical(cells[is_recent], batch).items():
            column = cells[name]
            if isinstance(usual, str):
                differs = column.notna() & (column != usual)
            else:
                sd = 1.4826 * (column - column.median()).abs().median()
                differs = (column - usual).abs() > OTHER_SDS * max(sd, ROUNDING * abs(usual))
            flags[name] = differs & is_recent
        return pd.DataFrame(flags, index=cells.index, dtype=bool)


def usual_solids_pct(samples: pd.DataFrame) -> float | None:
    """Return the median solids, rounded up to a tenth so that the recipe itself lies within it."""
    median = proportions(samples)["solids_pct"].median()
    return None if pd.isna(median) else math.ceil(10 * median - 1e-6) / 10


def commonest(cells: pd.Series) -> str:
    """Return the most frequent label; of several, the latest."""
    return str(cells[::-1].value_counts(sort=False).idxmax())


def _typical(cells: pd.DataFrame, batch: pd.Series) -> dict[str, float | str]:
    """Return each recorded column's median or commonest label, with one vote for each batch."""
    typical: dict[str, float | str] = {}
    for name in cells:
        if (column := cells[name].dropna()).empty:
            continue
        by_batch = column.groupby(batch)
        if pd.api.types.is_numeric_dtype(column):
            typical[name] = float(by_batch.median().median())
        else:
            typical[name] = commonest(by_batch.last())
    return typical
