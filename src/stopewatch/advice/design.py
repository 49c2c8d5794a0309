"""The cheapest tested kind of mix that reaches a target with a stated confidence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.costs import basis, costs
from stopewatch.advice.region import MixRegion
from stopewatch.advice.search import AssuredStrength, pareto_front, search
from stopewatch.advice.space import PlantState
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.settings.design import Design, Limit
from stopewatch.domain.vocabulary import title_of
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import StrengthModel

RECENT_SAMPLES = 20


@dataclass(frozen=True)
class Brief:
    """What the engineer asks for. `given` fixes part of the mix, or names other materials."""

    age_days: float
    target_mpa: float
    confidence: float = 0.9
    given: checks.Given = field(default_factory=dict)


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
    reason: str
    basis: str
    # The inputs that were held, not chosen.
    held: tuple[str, ...]
    # For each `assured_mpa` the cheapest mix found: its controls, `binder_kg`, `cost`, `co2_kg`.
    curve: pd.DataFrame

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
    """Answers one brief."""

    plant: PlantState
    brief: Brief

    def __post_init__(self) -> None:
        checks.check_target(self.brief.target_mpa)
        checks.check_confidence(self.brief.confidence)
        checks.check_age(self.brief.age_days, self.model.held_out)

    @property
    def model(self) -> StrengthModel:
        return self.plant.model

    @property
    def settings(self) -> Design:
        return self.plant.settings

    @cached_property
    def strength(self) -> AssuredStrength:
        tested, given = self.model.held_out, self.brief.given
        space = self.plant.space(given)
        checks.check_near(pd.DataFrame([{**space.held, **given}]), tested)
        limits = dict(self.settings.limits)
        for name in given.keys() & {*space.controls, *PROPORTIONS}:
            limits[name] = _fixed(name, float(given[name]), limits.get(name, Limit()))
        region = MixRegion.of(space, tested, self.brief.age_days, limits)
        return AssuredStrength(self.model, region, self.brief.age_days, self.brief.confidence)

    @cached_property
    def searched(self) -> tuple[Floats, pd.DataFrame]:
        return search(self.strength, self.brief.target_mpa, self.objective)

    def objective(self, points: Floats) -> Floats:
        return np.asarray(self._costs(points)["objective"])

    def design(self) -> Designed:
        points, tried = self.searched
        space, brief = self.strength.region.space, self.brief
        best = tried.loc[pareto_front(tried)]
        passing = best.index[best["assured_mpa"] >= brief.target_mpa]
        mix = self._describe(points[passing[0]]) if len(passing) else None
        strongest = self._describe(points[best.index[-1]]) if len(best) and not mix else None
        on_curve = points[best.index]
        curve = pd.DataFrame(on_curve, columns=list(space.controls))
        if len(best):
            curve = curve.join(self._costs(on_curve).drop(columns="objective"))
        curve["assured_mpa"] = best["assured_mpa"].to_numpy()
        reason = self._reason(
            mix, strongest, is_leanest=mix is not None and passing.equals(best.index)
        )
        return Designed(
            brief, mix, strongest, self._in_use(), reason, basis(curve), tuple(space.held), curve
        )

    def _costs(self, points: Floats) -> pd.DataFrame:
        return costs(self.strength.region.space.mixes(points), self.settings)

    def _describe(self, point: Floats) -> Mix:
        points, target_mpa = point[None, :], self.brief.target_mpa
        row = self.strength.region.space.rows(points, self.brief.age_days)
        quantile_mpa = self.strength.quantile_mpa(points)[0]
        assured_mpa = self.strength.assured_mpa(points)[0]
        # The chance is marked down with the strength, where the neighbours are weaker.
        needed_mpa = target_mpa * quantile_mpa / assured_mpa if assured_mpa > 0 else target_mpa
        return Mix(
            inputs=row.dropna(axis=1).to_dict("records")[0],
            assured_mpa=float(assured_mpa),
            p_target=float(np.asarray(self.model.p_at_least(row, needed_mpa))[0]),
            **self.model.predict(row).to_dict("records")[0],
            **self._costs(points).drop(columns="objective").to_dict("records")[0],
        )

    def _in_use(self) -> Mix | None:
        region = self.strength.region
        if self.settings.mix_in_use:
            recipes = region.space.recipes(pd.DataFrame([self.settings.mix_in_use]))
            if recipes.empty:
                raise StopewatchError(
                    f"In site.toml, design.mix_in_use must give {', '.join(region.space.controls)}."
                )
        else:
            recipes = region.space.recipes(_poured_for(self.plant, self.brief.target_mpa))
        if recipes.empty or checks.far_outside(recipes, self.model.held_out).all().any():
            return None
        points = recipes.to_numpy()
        apart = np.abs((points[:, None] - points) / region.widths).sum(axis=(1, 2))
        return self._describe(points[apart.argmin()])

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
        what = "cheapest mix" if mix.cost > 0 else "mix with least binder"
        sentences = [f"This is the {what} in the tested region that reaches {asked}."]
        if is_leanest:
            sentences.append("Nothing leaner has been tested, so trials may find a saving.")
        if not mix.in_range:
            sentences.append(
                "Today's materials or this age lie just outside what was tested: confirm the mix "
                "with a trial."
            )
        return " ".join(sentences)


def _fixed(name: str, value: float, limit: Limit) -> Limit:
    if (limit.low is not None and value < limit.low) or (
        limit.high is not None and value > limit.high
    ):
        raise StopewatchError(
            f"{title_of(name)} {value:g} is outside the plant's limits. Give another value, or "
            "change design.limits in site.toml."
        )
    return Limit(low=value, high=value)


def _poured_for(plant: PlantState, target_mpa: float) -> pd.DataFrame:
    """Return the latest samples poured for the nearest target: a plant runs several recipes."""
    recent = plant.recent
    if not plant.is_dated:
        # An undated campaign is a list of trials; none of them is in use.
        return recent.head(0)
    miss = (recent.reindex(columns=["target_mpa"])["target_mpa"] - target_mpa).abs()
    return (recent[miss == miss.min()] if miss.notna().any() else recent).tail(RECENT_SAMPLES)
