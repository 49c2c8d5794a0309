"""The cheapest tested kind of mix that reaches a target with a stated confidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.costs import basis, costs
from stopewatch.advice.limits import Bound, as_limits, sides_of, stated_bounds
from stopewatch.advice.practice import BINDER_TYPE, usual_solids_pct
from stopewatch.advice.region import MixRegion
from stopewatch.advice.search import AssuredStrength, pareto_front, search
from stopewatch.advice.space import MixSpace, PlantState
from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.settings.design import Limit
from stopewatch.domain.vocabulary import title_of
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import StrengthModel

SOLIDS = "solids_pct"
DOSES = ("binder_pct", "binder_tailings_ratio")
# Of mixes that cost the same, the one nearest the usual solids wins: each point of solids away
# from them adds this share to the cost that is minimised.
TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Brief:
    """What the engineer asks for. `given` fixes part of the mix, or names other materials.

    A bound in `limits` replaces the same bound in the site's settings.
    """

    age_days: float
    target_mpa: float
    confidence: float = 0.9
    given: checks.Given = field(default_factory=dict)
    limits: Mapping[str, Limit] = field(default_factory=dict)


@dataclass(frozen=True)
class Mix:
    """One mix and what it is expected to do. Masses and costs are per the design's `basis`."""

    inputs: dict[str, float | str]
    predicted_mpa: float
    lower_mpa: float
    upper_mpa: float
    # What a test reaches with the brief's confidence.
    assured_mpa: float
    p_target: float
    in_range: bool
    binder_kg: float
    cost: float
    co2_kg: float

    @property
    def row(self) -> pd.DataFrame:
        return pd.DataFrame([self.inputs])


@dataclass(frozen=True)
class Designed:
    brief: Brief
    # None where no supported mix reaches the target; `strongest` then comes closest.
    mix: Mix | None
    strongest: Mix | None
    in_use: Mix | None
    # The target that the mix in use is poured for, where the samples record one.
    in_use_target_mpa: float | None
    reason: str
    # Why the mix should not be poured without a second look.
    cautions: tuple[str, ...]
    # Whether nothing passed at the solids that the plant usually pumps.
    needs_thicker: bool
    bounds: tuple[Bound, ...]
    basis: str
    # The inputs that were held constant, not chosen.
    held: tuple[str, ...]
    # For each `assured_mpa` the cheapest mix found: its controls, `binder_kg`, `cost`, `co2_kg`.
    curve: pd.DataFrame
    # Where the site has tested several types of binder: each one's mix, or why it has none.
    by_binder_type: Mapping[str, Mix | str] = field(default_factory=dict)

    @property
    def shortfall_mpa(self) -> float | None:
        return self.brief.target_mpa - self.strongest.assured_mpa if self.strongest else None

    @property
    def saving(self) -> dict[str, float] | None:
        """How much less than the mix in use it takes; negative where it takes more."""
        if not (self.mix and self.in_use):
            return None
        names = ("binder_kg", "cost", "co2_kg")
        return {name: getattr(self.in_use, name) - getattr(self.mix, name) for name in names}


@dataclass(frozen=True)
class Designer:
    """Answers one brief with one type of binder: that given, or else that of the mix in use.

    Thicker fill is stronger, so the cheapest mix is always the thickest allowed. Unless someone has
    said how thick the plant can pump, that is the solids that it usually pumps. Only where nothing
    passes at those does the design go thicker, and then by as little as it can.
    """

    plant: PlantState
    brief: Brief
    may_go_thicker: bool = False

    def __post_init__(self) -> None:
        checks.check_target(self.brief.target_mpa)
        checks.check_confidence(self.brief.confidence)
        checks.check_age(self.brief.age_days, self.model.held_out)

    @property
    def model(self) -> StrengthModel:
        return self.plant.model

    @cached_property
    def poured(self) -> pd.DataFrame:
        """The latest samples of the plant's recipe for this target."""
        return self.plant.practice.poured_for(self.brief.target_mpa, self.brief.age_days)

    @cached_property
    def space(self) -> MixSpace:
        return self.plant.space(self.brief.given, self.poured)

    @cached_property
    def usual_solids_pct(self) -> float | None:
        stated = usual_solids_pct(pd.DataFrame([self.plant.settings.mix_in_use]))
        return stated or usual_solids_pct(self.poured)

    @cached_property
    def bounds(self) -> tuple[Bound, ...]:
        stated = self._stated_bounds
        if self._is_solids_open and self.usual_solids_pct and not self.may_go_thicker:
            most = max(self.usual_solids_pct, sides_of(stated, SOLIDS).get("low", 0))
            return (*stated, Bound(SOLIDS, "high", most, "usual"))
        return stated

    @cached_property
    def strength(self) -> AssuredStrength:
        tested, given, space = self.model.held_out, self.brief.given, self.space
        checks.check_near(pd.DataFrame([{**space.held, **given}]), tested)
        of_mix = (*space.controls, *PROPORTIONS)
        limits = as_limits(self.bounds, {n: float(given[n]) for n in given if n in of_mix})
        region = MixRegion.of(space, tested, self.brief.age_days, limits)
        return AssuredStrength(self.model, region, self.brief.age_days, self.brief.confidence)

    @cached_property
    def searched(self) -> tuple[Floats, pd.DataFrame]:
        return search(self.strength, self.brief.target_mpa, self.objective)

    def objective(self, points: Floats) -> Floats:
        """Return what the search minimises: cost, marked up for unusual solids."""
        mixes = self.space.priceable(points)
        cost = costs(mixes, self.plant.settings)["objective"].to_numpy()
        is_dose_fixed = any(name in self.brief.given for name in DOSES)
        if SOLIDS not in mixes or not (self.usual_solids_pct or is_dose_fixed):
            return np.asarray(cost)
        above = mixes[SOLIDS].to_numpy() - (self.usual_solids_pct or 0)
        # A point of solids saves far less than half the binder, so this outweighs any saving.
        penalty = np.maximum(above, 0) if self.may_go_thicker else 0
        return np.asarray(cost * (1 + TIE_BREAK * np.abs(above) + penalty))

    def design(self) -> Designed:
        points, tried = self.searched
        best = tried.loc[pareto_front(tried)]
        passing = best.index[best["assured_mpa"] >= self.brief.target_mpa]
        if not len(passing) and any(bound.source == "usual" for bound in self.bounds):
            return replace(self, may_go_thicker=True).design()
        mix = self._describe(points[passing[0]], self.space) if len(passing) else None
        strongest = (
            None if mix or best.empty else self._describe(points[best.index[-1]], self.space)
        )
        curve = pd.DataFrame(points[best.index], columns=list(self.space.controls))
        if len(best):
            curve = curve.join(self._costs(points[best.index], self.space))
        curve["assured_mpa"] = best["assured_mpa"].to_numpy()
        targets = self.poured["target_mpa"].dropna()
        has_target = len(targets) and not self.plant.settings.mix_in_use
        return Designed(
            self.brief, mix, strongest, self._in_use(),
            float(targets.median()) if has_target else None,
            self._reason(mix, strongest, is_leanest=passing.equals(best.index)),
            self._cautions(mix) if mix else (), self.may_go_thicker,
            self.bounds, basis(curve), tuple(self.space.held), curve,
        )  # fmt: skip

    @property
    def _stated_bounds(self) -> tuple[Bound, ...]:
        return stated_bounds(self.plant.settings.limits, self.brief.limits)

    @property
    def _is_solids_open(self) -> bool:
        """Whether the design chooses the solids, with nothing said of how thick they may be."""
        is_stated = SOLIDS in self.brief.given or "high" in sides_of(self._stated_bounds, SOLIDS)
        return not is_stated and SOLIDS in self.plant.tested_mixes

    def _costs(self, points: Floats, space: MixSpace) -> pd.DataFrame:
        return costs(space.priceable(points), self.plant.settings).drop(columns="objective")

    def _describe(self, point: Floats, space: MixSpace) -> Mix:
        points, target_mpa = point[None, :], self.brief.target_mpa
        strength = replace(self.strength, region=replace(self.strength.region, space=space))
        row = space.rows(points, self.brief.age_days)
        quantile_mpa, assured_mpa = (
            strength.quantile_mpa(points)[0],
            strength.assured_mpa(points)[0],
        )
        # The chance is marked down with the strength, where the neighbours are weaker.
        needed_mpa = target_mpa * quantile_mpa / assured_mpa if assured_mpa > 0 else target_mpa
        return Mix(
            inputs=row.dropna(axis=1).to_dict("records")[0],
            assured_mpa=float(assured_mpa),
            p_target=float(np.asarray(self.model.p_at_least(row, needed_mpa))[0]),
            **self.model.predict(row).to_dict("records")[0],
            **self._costs(points, space).to_dict("records")[0],
        )

    def _in_use(self) -> Mix | None:
        """Describe the plant's recipe for this target, with its own binder and today's tailings."""
        given = {n: v for n, v in self.brief.given.items() if n != BINDER_TYPE}
        space = self.plant.space(given, self.poured)
        recipe = self.plant.recipe(self.poured)
        if recipe.empty or checks.far_outside(recipe, self.model.held_out).all().any():
            return None
        return self._describe(recipe.to_numpy()[0], space)

    def _reason(self, mix: Mix | None, strongest: Mix | None, *, is_leanest: bool) -> str:
        brief = self.brief
        asked = (
            f"{brief.target_mpa:g} MPa at {brief.age_days:g} days with "
            f"{100 * brief.confidence:g}% confidence"
        )
        if strongest:
            return (
                f"No supported mix reaches {asked}. The strongest reaches "
                f"{strongest.assured_mpa:.3g} MPa, which is "
                f"{brief.target_mpa - strongest.assured_mpa:.3g} MPa short. Test richer mixes, "
                "or allow more time."
            )
        if not mix:
            limited = ", ".join(map(title_of, self.strength.region.limits))
            return (
                f"No tested mix lies within the limits on {limited}. Widen them, or test mixes "
                "inside them."
            )
        if any(name in brief.given for name in DOSES):
            return f"With the binder dose fixed, this mix reaches {asked}."
        what = "cheapest mix" if mix.cost > 0 else "mix with least binder"
        start = "In the tested region"
        if self.may_go_thicker:
            what = "mix nearest the usual solids"
        elif any(bound.source == "usual" for bound in self.bounds):
            start = "At the solids that the plant usually pumps"
        leaner = (
            " Nothing leaner has been tested, so trials may find a saving." if is_leanest else ""
        )
        return f"{start}, this is the {what} that reaches {asked}.{leaner}"

    def _cautions(self, mix: Mix) -> tuple[str, ...]:
        cautions = []
        if self._is_solids_open and (self.may_go_thicker or not self.usual_solids_pct):
            solids_pct = self.space.mixes(self.space.recipes(mix.row).to_numpy())[SOLIDS].item()
            usual = "no limit or plant record says how thick the plant can pump"
            if self.usual_solids_pct:
                usual = f"the plant usually pumps {self.usual_solids_pct:g}%"
            cautions.append(
                f"It needs {solids_pct:.1f}% solids, and {usual}. Check that it can be placed."
            )
        if not mix.in_range:
            cautions.append(
                "Today's materials or this age lie just outside what was tested: confirm the mix "
                "with a trial."
            )
        different = self.plant.practice.newly_different
        if names := [title_of(name) for name in different if name not in self.brief.given]:
            cautions.append(
                f"The newest sample is unlike the usual in {', '.join(names)}. This design is for "
                "the usual materials: if they have changed, give the new figures."
            )
        return tuple(cautions)
