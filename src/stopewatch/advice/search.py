"""The search of a tested region for the cheapest mix that is strong enough."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stopewatch.advice.ages import usual_ages
from stopewatch.advice.region import MixRegion, blends
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import StrengthModel

FIRST_ROUND = 240
ROUNDS = 5
PER_ROUND = 90
PARENTS = 4
# Pairs of neighbours that a mix's strength is averaged over, and how far off they lie at least
# and at most, where each control's tested range is 1.
NEIGHBOUR_PAIRS = 4
NEIGHBOURHOOD = (0.04, 0.25)
# A mix that is too weak is ranked as if its cost were times (target / strength) to this power.
# Strength grows faster than the cube root of cost, so falling short never looks cheaper.
SHORTFALL_PENALTY = 3


@dataclass(frozen=True)
class AssuredStrength:
    """The strength that a mix's next test reaches with some confidence."""

    model: StrengthModel
    region: MixRegion
    age_days: float
    confidence: float

    def quantile_mpa(self, points: Floats) -> Floats:
        rows = self.region.space.rows(points, self.age_days)
        return np.asarray(self.model.quantile_mpa(rows, 1 - self.confidence), dtype=float)

    def assured_mpa(self, points: Floats) -> Floats:
        """Return each mix's lower quantile, capped at the mean of its neighbours'.

        A search homes in on a model's errors, such as the near side of a tree's step between two
        tested doses. The farther a mix is from a tested one, the wider the average.
        """
        radius = np.clip(2 * self.region.distance(points), *NEIGHBOURHOOD)
        around = np.maximum(points + radius[:, None] * self._offsets[:, None, :], 0)
        mpa = self.quantile_mpa(np.vstack([points, *around])).reshape(-1, len(points))
        rows = self.region.space.rows(points, self.age_days)
        mean_mpa = sum(
            weight * self.model.mean_mpa(rows.assign(age_days=age_days))
            for age_days, weight in self._tested_ages.items()
        )
        shown_mpa = mean_mpa * self.held_out_share
        return np.asarray(np.minimum(np.minimum(mpa[0], mpa[1:].mean(axis=0)), shown_mpa))

    @cached_property
    def _tested_ages(self) -> dict[float, float]:
        """Weights that interpolate between two tested ages; a tree model would jump instead."""
        ages = pd.Series(usual_ages(self.model.held_out))
        before, after = ages[ages < self.age_days], ages[ages > self.age_days]
        if before.empty or after.empty or (ages == self.age_days).any():
            return {self.age_days: 1}
        share = np.log(self.age_days / before.max()) / np.log(after.min() / before.max())
        return {before.max(): 1 - share, after.min(): share}

    @cached_property
    def held_out_share(self) -> float:
        """The share of its prediction that a typical held-out test reached with that confidence.

        With one sample of each mix, a model can mistake a sample's luck for the shape of the
        curve, and so be too sure near a tested mix. Held-out errors cannot.
        """
        tests = self.model.held_out
        tests = tests[(tests["ucs_mpa"] > 0) & (tests["predicted_mpa"] > 0)]
        # By the median, since a mix held out of a corner was harder to predict than any inside.
        sd = np.median(np.abs(np.log(tests["ucs_mpa"] / tests["predicted_mpa"]))) / ndtri(0.75)
        return float(np.exp(-sd * ndtri(self.confidence)))

    @cached_property
    def _offsets(self) -> Floats:
        """Opposite pairs of steps along the region, so that a slope averages to nothing."""
        scaled = self.region.tested / self.region.widths
        _, spread, axes = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)
        # Evenly spaced along each axis, in another order for each.
        lengths = np.linspace(-1, 1, 2 * NEIGHBOUR_PAIRS + 1)[NEIGHBOUR_PAIRS + 1 :] - 0.125
        signs = (-1) ** np.arange(NEIGHBOUR_PAIRS)
        along = np.column_stack([np.roll(lengths * signs**i, i) for i in range(len(axes))])
        steps = along * (spread / max(spread[0], 1e-12)) @ axes * self.region.widths
        return np.vstack([steps, -steps])


def search(
    strength: AssuredStrength, target_mpa: float, objective: Callable[[Floats], Floats]
) -> tuple[Floats, pd.DataFrame]:
    """Return every point tried, with its `objective` and `assured_mpa`; none if none is allowed."""
    region, rng = strength.region, np.random.default_rng(0)
    corners = region.corners(region.tested, rng)
    points, tried = corners[:0], pd.DataFrame({"objective": [], "assured_mpa": []})
    if not len(corners):
        return points, tried
    # The answer usually lies on an edge of the region, between two of its outermost mixes.
    outermost = region.outermost(corners, rng)
    promising = _promising(np.vstack([outermost, rng.permutation(corners)]), strength, objective)

    def towards(starts: Floats, ends: Floats, count: int, most: float = 1) -> Floats:
        return blends(starts, ends, most * rng.uniform(size=count), rng)

    fresh = np.vstack(
        [
            promising,
            towards(promising, outermost, FIRST_ROUND // 2),
            towards(outermost, outermost, FIRST_ROUND // 2),
        ]
    )
    for round_ in range(ROUNDS + 2):
        fresh = region.supported(fresh)
        if len(fresh):
            scores = {"objective": objective(fresh), "assured_mpa": strength.assured_mpa(fresh)}
            points = np.vstack([points, fresh])
            tried = pd.concat([tried, pd.DataFrame(scores)], ignore_index=True)
        if tried.empty:
            break
        best, parents = points[pareto_front(tried)], points[_best(tried, target_mpa)]
        if round_ < ROUNDS:
            step, count = 0.5 * 0.6**round_, PER_ROUND // 4
            moves = [(outermost, step), (best, 2 * step), (parents, 1)]
            near = [towards(parents, ends, count, most) for ends, most in moves]
            fresh = np.vstack([*near, _crossings(points, tried, target_mpa, rng)])
        else:
            # Last, fill the gaps between the best mixes of every strength, for the cost curve.
            fresh = towards(best, best, PER_ROUND)
    return points, tried


def pareto_front(tried: pd.DataFrame) -> pd.Index:
    """Return the mixes that are stronger than every cheaper one, cheapest first."""
    mpa = tried.sort_values(["objective", "assured_mpa"], ascending=[True, False])["assured_mpa"]
    return mpa.index[mpa > mpa.cummax().shift(fill_value=-np.inf)]


def _promising(
    corners: Floats, strength: AssuredStrength, objective: Callable[[Floats], Floats]
) -> Floats:
    """Return, of the first corners, those that give most strength for their cost."""
    some = corners[: 2 * FIRST_ROUND]
    scores = pd.DataFrame(
        {"objective": objective(some), "assured_mpa": strength.quantile_mpa(some)}
    )
    return np.asarray(some[pareto_front(scores)])


def _crossings(
    points: Floats, tried: pd.DataFrame, target_mpa: float, rng: np.random.Generator
) -> Floats:
    """Return the cheapest blends of a weak and a strong mix that should just reach the target."""
    best = tried.loc[pareto_front(tried)].reset_index(names="row")
    passes = best["assured_mpa"] >= target_mpa
    pairs = best[~passes].merge(best[passes], how="cross", suffixes=("", "_strong"))
    rise_mpa = pairs["assured_mpa_strong"] - pairs["assured_mpa"]
    pairs["share"] = (target_mpa - pairs["assured_mpa"]) / rise_mpa
    cost = pairs["objective"] + pairs["share"] * (pairs["objective_strong"] - pairs["objective"])
    pairs = pairs.loc[cost.nsmallest(PER_ROUND // 4).index]
    # Strength is not quite linear along the way, so the shares are spread a little.
    share = np.minimum(pairs["share"].to_numpy() * rng.uniform(0.95, 1.2, len(pairs)), 1)
    weak, strong = points[pairs["row"].to_numpy()], points[pairs["row_strong"].to_numpy()]
    return np.asarray(weak + share[:, None] * (strong - weak))


def _best(tried: pd.DataFrame, target_mpa: float) -> pd.Index:
    """Return the cheapest mixes that pass and those that nearly do; if none does, the strongest."""
    passing = tried[tried["assured_mpa"] >= target_mpa]
    if passing.empty:
        return tried.nlargest(PARENTS, "assured_mpa").index
    short = np.maximum(target_mpa / np.maximum(tried["assured_mpa"], 1e-9), 1)
    penalised = tried["objective"] * short**SHORTFALL_PENALTY
    cheaper = tried[tried["objective"] < passing["objective"].min()]
    near = penalised[cheaper.index].nsmallest(PARENTS // 2).index
    return passing.nsmallest(PARENTS, "objective").index.union(near)
