"""The tested region: blends of tested mixes that stay near one, within the plant's limits.

A blend of two mixes is itself a mix. Its amounts per cubic metre still fill a cubic metre, and it
cannot pair a dose with a water content that nobody has tried together, as a bounding box would.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree, distance_matrix

from stopewatch.advice.checks import check_age
from stopewatch.advice.practice import BINDER_TYPE
from stopewatch.advice.space import MixSpace
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.design import Limit
from stopewatch.modelling.arrays import Floats

FEWEST_MIXES = 4
# Materials are alike while their properties differ by this share, as a root mean square.
ALIKE = 0.2
# A trace oxide can double and mean nothing, so differences count against at least this much.
TRACE = 5.0
# Mixes broken within this factor of the age say most about it.
AGE_FACTOR = 2
# The least and most distance allowed from a tested mix, where each control's tested range is 1.
RADIUS = (0.2, 0.45)
MOST_FOR_SPACING = 400
CROSSINGS = 200
DIRECTIONS = 120
FIGURES = 4
# A mix that is rounded for batching still meets a value that it was fixed at.
FIXED_TOLERANCE = 1e-3


@dataclass(frozen=True)
class MixRegion:
    space: MixSpace
    # The controls of each distinct tested mix, and the number of samples of it.
    tested: Floats
    n_samples: Floats
    limits: Mapping[str, Limit]

    @classmethod
    def of(
        cls, space: MixSpace, tests: pd.DataFrame, age_days: float, limits: Mapping[str, Limit]
    ) -> "MixRegion":
        recipes = space.recipes(tests)
        if recipes.empty:
            raise StopewatchError(
                "No tested sample records its mix, so there is nothing to design. Record the "
                "binder dose and the solids, and retrain."
            )
        tests = tests.loc[recipes.index]
        if BINDER_TYPE in space.held:
            # Another binder's doses say nothing of how far this one has been tested.
            tests = tests[tests[BINDER_TYPE] == space.held[BINDER_TYPE]]
            recipes = recipes.loc[tests.index]
            if tests.empty:
                raise StopewatchError(f"No tested sample of {space.held[BINDER_TYPE]} has a mix.")
        tests = tests[_alike(tests, recipes, space.held)]
        check_age(age_days, tests)
        near = tests[tests["age_days"].between(age_days / AGE_FACTOR, age_days * AGE_FACTOR)]
        if len(recipes.loc[near.index].drop_duplicates()) >= FEWEST_MIXES:
            tests = near
        samples = recipes.loc[tests.drop_duplicates("sample_key").index]
        tested, counts = np.unique(samples.to_numpy(), axis=0, return_counts=True)
        known = space.mixes(tested[:1]).columns
        if unknown := [name for name in limits if name not in known]:
            raise StopewatchError(
                f"There is a limit on {unknown[0]}, which design does not vary. "
                f"Limits can be set on {', '.join(known)}."
            )
        return cls(space, tested, counts.astype(float), limits)

    @cached_property
    def widths(self) -> Floats:
        """The tested range of each control, which is the unit of distance; 1 if it never varied."""
        widths = np.ptp(self.tested, axis=0)
        return np.where(widths > 0, widths, 1.0)

    @cached_property
    def radius(self) -> float:
        """How far a mix may lie from a tested one: wide enough to span the gaps between them."""
        # Rounding to a grid thins the mixes for speed, without losing the outermost ones.
        cell = 0.02
        while len(few := np.unique(np.round(self.tested / self.widths / cell), axis=0)) > (
            MOST_FOR_SPACING
        ):
            cell *= 1.5
        widest_gap = cell * minimum_spanning_tree(distance_matrix(few, few)).max()
        return float(np.clip(0.75 * widest_gap, *RADIUS))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.tested / self.widths)

    def distance(self, points: Floats) -> Floats:
        """Return how far each point is from the nearest tested mix."""
        return np.asarray(self._tree.query(points / self.widths)[0])

    def outermost(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Return the points that lie farthest in some direction: vertices of their convex hull."""
        directions = rng.normal(size=(points.shape[1], DIRECTIONS))
        return np.asarray(points[np.unique((points / self.widths @ directions).argmax(axis=0))])

    def corners(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Return the points within the limits, and where lines between points cross a limit."""
        for name, limit in self.limits.items():
            for bound, side in ((limit.low, 1), (limit.high, -1)):
                if bound is not None and len(points):
                    points = self._cut(points, name, bound, side, rng)
        return points

    def allowed(self, points: Floats, figures: int = FIGURES) -> Floats:
        """Round the points as a plant would batch them, and keep those within the limits."""
        largest = np.abs(self.tested).max(axis=0)
        decimals = figures - 1 - np.floor(np.log10(np.where(largest > 0, largest, 1))).astype(int)
        columns = [
            # A value that is fixed, or that never varied, is not for rounding.
            column.round(places + (6 if np.ptp(column) < 1e-9 else 0))
            for column, places in zip(points.T, decimals, strict=True)
        ]
        points = np.unique(np.column_stack(columns), axis=0)
        mixes = self.space.mixes(points)
        keep = np.ones(len(points), bool)
        for name, limit in self.limits.items():
            low = -np.inf if limit.low is None else limit.low
            high = np.inf if limit.high is None else limit.high
            slack = FIXED_TOLERANCE * abs(low) if low == high else 1e-9
            keep &= mixes[name].between(low - slack, high + slack).to_numpy()
        return np.asarray(points[keep])

    def supported(self, blends: Floats) -> Floats:
        """Of blends of tested mixes, return those that are allowed and near a tested one."""
        points = np.clip(self.allowed(blends), self.tested.min(axis=0), self.tested.max(axis=0))
        return np.asarray(points[self.distance(points) <= self.radius])

    def _cut(
        self, points: Floats, name: str, bound: float, side: int, rng: np.random.Generator
    ) -> Floats:
        def inside_by(points: Floats) -> Floats:
            by = side * (self.space.mixes(points)[name].to_numpy() - bound)
            return np.where(np.abs(by) <= 1e-6 * abs(bound), 0, by)

        by = inside_by(points)
        inside, outside = points[by > 0], points[by < 0]
        if not (len(inside) and len(outside)):
            return np.asarray(points[by >= 0])
        # Lines between the outermost mixes cross the limit at the edges of the region, where the
        # answer usually lies. Random lines cross it near the middle.
        edges = [self.outermost(some, rng) for some in (inside, outside)]
        pairs = rng.permutation(list(np.ndindex(len(edges[0]), len(edges[1]))))[: 2 * CROSSINGS]
        start, crossing = (
            np.vstack([edge[picks], rng.choice(some, CROSSINGS)])
            for edge, picks, some in zip(edges, pairs.T, (inside, outside), strict=True)
        )
        start_by = inside_by(start)
        # One step is exact for a control; a derived proportion is not quite linear.
        for _ in range(1 if name in self.space.controls else 6):
            share = start_by / (start_by - inside_by(crossing))
            crossing = start + share[:, None] * (crossing - start)
        return np.vstack([points[by >= 0], crossing])


def blends(starts: Floats, ends: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """For each share, go that part of the way from a random start to a random end."""
    start, end = rng.choice(starts, len(shares)), rng.choice(ends, len(shares))
    return np.asarray(start + shares[:, None] * (end - start))


def _alike(
    tests: pd.DataFrame, recipes: pd.DataFrame, held: Mapping[str, float | str]
) -> pd.Series:
    """Pick the tests made with materials like today's: other tailings need other solids."""
    gaps = pd.DataFrame({"": 0.0}, index=tests.index)
    for name, value in held.items():
        if isinstance(value, str):
            gaps[name] = (tests[name] != value).astype(float).where(tests[name].notna())
        else:
            size = np.maximum(tests[name].abs(), max(abs(value), TRACE))
            gaps[name] = (tests[name] - value) / size
    gap = np.sqrt((gaps.iloc[:, 1:] ** 2).mean(axis=1)).fillna(0)
    nearest = gap.groupby([recipes[name] for name in recipes]).min().nsmallest(FEWEST_MIXES)
    return gap <= max(ALIKE, nearest.max())
