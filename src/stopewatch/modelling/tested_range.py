"""Where the training tests are: each input's range, and the combinations that were tried."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from stopewatch.domain.record.samples import RELATIVE_ROUNDING
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.ensemble import Curve
from stopewatch.modelling.inputs import AGE

RANGE_MARGIN = 0.02
# A 28-day break that falls on a weekend is made a day or two off.
AGE_MARGIN = 0.1
COMMON_BLANK_SHARE = 0.1
# How far beyond the loneliest, or the most extreme, tested mix a combination may lie.
COMBINATION_MARGIN = 1.5
# In standard deviations: a gap that is always bridged, and the least width in any direction.
LEAST_GAP = 1.0
LEAST_WIDTH = 0.15
# With this many, a plant is taken to analyse its tailings as a routine.
LEAST_ANALYSES = 4
MOST_GAPS = 300


@dataclass(frozen=True)
class TestedRange:
    curve: Curve
    most_gap: float

    @classmethod
    def learn(cls, curve: Curve, *, is_dated: bool) -> Self:
        draft = cls(curve, np.inf)
        analyses = curve.features.materials(curve.points)
        analysis_of = np.unique(analyses, axis=0, return_inverse=True)[1]
        if is_dated and analysis_of.max() + 1 >= LEAST_ANALYSES:
            # Next week's samples will have a new analysis, so gaps within one are no guide.
            some = np.random.default_rng(0).permutation(len(analyses))[:MOST_GAPS]
            apart = cdist(draft._tested[some], draft._tested)
            gaps = np.where(analysis_of[some, None] == analysis_of, np.inf, apart).min(axis=1)
        else:
            gaps = draft._tree.query(draft._tested, k=2)[0][:, 1]
        usual = np.quantile(np.nan_to_num(gaps, posinf=0), 0.95)
        return cls(curve, max(LEAST_GAP, COMBINATION_MARGIN * float(usual)))

    def outside(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return, cell by cell, whether training saw nothing like that value."""
        flags = {}
        for name, column in table.items():
            known = self.curve.table[name]
            if name in self.curve.inputs.categories:
                inside = column.isin(known.dropna().unique())
            else:
                ends = np.array([known.min(), known.max(), self.curve.inputs.typical[name]])
                low, high = ends.min(), ends.max()
                if name == AGE:
                    inside = column.between(low * (1 - AGE_MARGIN), high * (1 + AGE_MARGIN))
                else:
                    margin = max(RANGE_MARGIN * (high - low), RELATIVE_ROUNDING * abs(high))
                    least = max(low - margin, 0) if low >= 0 else low - margin
                    inside = column.between(least, high + margin)
            flags[name] = ~inside & ~(column.isna() & (known.isna().mean() >= COMMON_BLANK_SHARE))
        return pd.DataFrame(flags, index=table.index)

    def combined(self, numbers: pd.DataFrame) -> np.ndarray:
        """Return whether each mix is near a tested one, and follows how they vary together."""
        mixes, mix_of = self._mixes(numbers)
        near = self._tree.query(mixes, eps=0.1)[0] <= self.most_gap
        typical = self._extremity(mixes) <= COMBINATION_MARGIN * self._extremity(self._tested).max()
        return np.asarray((near & typical)[mix_of])

    def nearest(self, numbers: pd.DataFrame, count: int) -> list[Ints]:
        """Return for each row the training rows of its `count` nearest mixes, nearest first."""
        mixes, mix_of = self._mixes(numbers)
        found = self._tree.query(mixes, k=np.arange(min(count, len(self._tested))) + 1)[1]
        tested = self.curve.points.mix_of
        return [np.concatenate([np.flatnonzero(tested == m) for m in found[i]]) for i in mix_of]

    def _mixes(self, numbers: pd.DataFrame) -> tuple[Floats, Ints]:
        points = self.curve.features.points(numbers)
        return self.curve.features.plain(points), points.mix_of

    def _extremity(self, mixes: Floats) -> Floats:
        """Return the Mahalanobis distance from the tested mixes."""
        centre = self._tested.mean(axis=0)
        tested, mixes = self._tested - centre, mixes - centre
        covariance = tested.T @ tested / len(tested) + LEAST_WIDTH**2 * np.eye(len(centre))
        return np.asarray((mixes * np.linalg.solve(covariance, mixes.T).T).sum(axis=1) ** 0.5)

    @cached_property
    def _tested(self) -> Floats:
        return self.curve.features.plain(self.curve.points)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._tested)
