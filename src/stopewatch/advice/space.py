"""What the plant can vary, and how every other input follows from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from stopewatch.advice.ages import oldest_first
from stopewatch.advice.checks import Given
from stopewatch.advice.practice import BINDER_SUPPLIER, BINDER_TYPE, Practice, commonest
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import PROPORTIONS, amounts, proportions
from stopewatch.domain.settings.design import Design
from stopewatch.domain.vocabulary import AMOUNTS, BINDERS, FILLERS, OXIDE_LABELS
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import StrengthModel

# Fills in the oxides and gradings that the materials' analyses give.
Blend = Callable[[pd.DataFrame], pd.DataFrame]

# An oxide that the dry shares explain this well was recorded as a blend of the materials.
BLENDED_R2 = 0.98
SPARE_ROWS = 3
# Enough of the latest tests to see how a site records its mixes.
MOST_ROWS = 2000
# The binder in use is the commonest among this many latest samples.
BINDER_SAMPLES = 9


@dataclass(frozen=True)
class MixSpace:
    """Turns points, whose coordinates are the controls, into whole rows of inputs."""

    inputs: tuple[str, ...]
    controls: tuple[str, ...]
    # Inputs that stay as they are: tailings properties and curing conditions.
    held: dict[str, float | str]
    # Each material's content of the oxides that were recorded already blended.
    contents_pct: pd.DataFrame
    blend: Blend

    def recipes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the controls of the rows that record a whole mix."""
        return _recipes(frame, self.controls)

    def mixes(self, points: Floats) -> pd.DataFrame:
        """Return the controls with the proportions that they give."""
        return _with_proportions(pd.DataFrame(points, columns=list(self.controls)))

    def priceable(self, points: Floats) -> pd.DataFrame:
        """Return `mixes` with the type of binder, which may have a price of its own."""
        return self.mixes(points).assign(**{BINDER_TYPE: self.held.get(BINDER_TYPE)})

    def rows(self, points: Floats, age_days: float) -> pd.DataFrame:
        rows = self.blend(self.mixes(points).assign(**self.held))
        if not self.contents_pct.empty:
            rows = rows.combine_first(_dry_shares(rows) @ self.contents_pct)
        return rows.reindex(columns=list(self.inputs)).assign(age_days=float(age_days))


@dataclass(frozen=True)
class PlantState:
    """What advice on mixes starts from. `latest` has a row for each of the latest samples."""

    model: StrengthModel
    latest: pd.DataFrame
    settings: Design = field(default_factory=Design)
    blend: Blend = field(default=lambda frame: frame)

    @cached_property
    def controls(self) -> tuple[str, ...]:
        """The inputs that a design chooses."""
        return _controls(self._tested, self.settings.also_vary)

    @cached_property
    def materials(self) -> tuple[str, ...]:
        """The inputs that are not the mix: tailings properties, the binder's type and curing."""
        return tuple(name for name in self._tested if name not in (*self.controls, *PROPORTIONS))

    @cached_property
    def tested_mixes(self) -> pd.DataFrame:
        """The controls of the latest tests, with the proportions that they give."""
        return _with_proportions(_recipes(self._tested, self.controls))

    @cached_property
    def tested_binder_types(self) -> list[str]:
        return sorted(self._tested.reindex(columns=[BINDER_TYPE])[BINDER_TYPE].dropna().unique())

    @cached_property
    def practice(self) -> Practice:
        return Practice(self.latest, self.materials)

    @property
    def is_dated(self) -> bool:
        return "cast_date" in self.latest and bool(self.latest["cast_date"].notna().any())

    def space(self, given: Given, poured: pd.DataFrame | None = None) -> MixSpace:
        """Hold what is not mix at today's value, unless given. The binder is that of `poured`."""
        if "age_days" in given:
            raise StopewatchError("Give the age as the age, not among the other inputs.")
        tested, recipes = self._tested, _recipes(self._tested, self.controls)
        oxides = [name for name in self.materials if name in OXIDE_LABELS and name not in given]
        contents = _contents_pct(tested[oxides], recipes)
        follows_mix = (*self.blend(recipes.tail(1)).dropna(axis=1), *contents)
        today = {name: value for name, value in self._today.items() if name not in follows_mix}
        stated = today | self._binder(given, poured) | dict(given)
        held = {name: stated[name] for name in self.materials if name in stated}
        return MixSpace(tuple(tested), self.controls, held, contents, self.blend)

    def recipe(self, poured: pd.DataFrame) -> pd.DataFrame:
        """Return one row of controls: the site's stated mix, or the typical one of the samples."""
        if self.settings.mix_in_use:
            stated = _recipes(pd.DataFrame([self.settings.mix_in_use]), self.controls)
            if stated.empty:
                raise StopewatchError(
                    f"In site.toml, design.mix_in_use must give {', '.join(self.controls)}."
                )
            return stated
        recipes = _recipes(poured, self.controls)
        if recipes.empty:
            return recipes
        # Averaging the samples nearest the median removes batching error without mixing two
        # recipes, and amounts per cubic metre still fill a cubic metre.
        scaled = (recipes / np.ptp(self.tested_mixes[list(recipes)], axis=0)).dropna(axis=1)
        points = scaled.replace(np.inf, 0).to_numpy()
        apart = np.abs(points[:, None] - points).sum(axis=2)
        from_medoid = apart[apart.sum(axis=1).argmin()]
        typical = recipes[from_medoid <= np.median(from_medoid)].mean()
        return typical.map(lambda value: float(f"{value:.4g}")).to_frame().T

    @cached_property
    def _tested(self) -> pd.DataFrame:
        inputs = [name for name in self.model.inputs if name != "age_days"]
        return oldest_first(self.model.held_out).tail(MOST_ROWS)[inputs]

    @cached_property
    def _today(self) -> dict[str, float | str]:
        # A property that none of the latest samples records keeps its last value, however old.
        long_ago = Practice(self.model.held_out.drop_duplicates("sample_key"), self.materials)
        return {**long_ago.current_materials, **self.practice.current_materials}

    def _binder(self, given: Given, poured: pd.DataFrame | None) -> dict[str, float | str]:
        """Return the type and supplier of the given binder, or else of the one in `poured`."""
        samples = poured
        if BINDER_TYPE in given and BINDER_TYPE in self._tested:
            samples = self._tested[self._tested[BINDER_TYPE] == given[BINDER_TYPE]]
        if samples is None:
            return {}
        named = samples.filter([BINDER_TYPE, BINDER_SUPPLIER]).tail(BINDER_SAMPLES)
        return {name: commonest(named[name]) for name in named if named[name].count()}


def _with_proportions(recipes: pd.DataFrame) -> pd.DataFrame:
    return recipes.assign(**proportions(recipes).dropna(axis=1, how="all"))


def _controls(tested: pd.DataFrame, also_vary: Sequence[str]) -> tuple[str, ...]:
    numbers = tested.select_dtypes("number").dropna(axis=1, how="all")
    if unknown := [name for name in also_vary if name not in numbers]:
        raise StopewatchError(
            f"In site.toml, design.also_vary names {unknown[0]}, which is not a numeric input of "
            "the champion. Remove it, or declare the column and retrain."
        )
    controls = [name for name in numbers if name in AMOUNTS]
    for name in numbers.columns.intersection(PROPORTIONS).sort_values(key=_by_proportion):
        # A proportion that the controls so far already give is derived, never varied by itself.
        if proportions(numbers[controls])[name].count() < numbers[name].count() / 2:
            controls.append(name)
    return tuple(dict.fromkeys([*controls, *also_vary]))


def _by_proportion(names: pd.Index) -> pd.Index:
    return names.map(PROPORTIONS.index)


def _recipes(frame: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    recipes = frame.reindex(columns=list(controls)).astype(float)
    derived = proportions(frame)
    recipes = recipes.fillna(derived[derived.columns.intersection(controls)])
    # A blank slag is no slag, but a mix with no water or no binder at all was not recorded.
    whole = pd.Series(True, frame.index)
    for kind in (BINDERS, FILLERS, ("water",)):
        if names := [name for name in controls if AMOUNTS.get(name) in kind]:
            whole &= recipes[names].sum(axis=1) > 0
    return recipes[whole].fillna({name: 0 for name in controls if name in AMOUNTS}).dropna()


def _dry_shares(mixes: pd.DataFrame) -> pd.DataFrame:
    dry = amounts(mixes).filter([*BINDERS, *FILLERS])
    if dry.filter(FILLERS).columns.empty:
        share = proportions(mixes)["binder_pct"] / 100
        binders = dry.div(dry.sum(axis=1), axis=0).mul(share, axis=0)
        dry = (share.to_frame("binder") if dry.columns.empty else binders).assign(rest=1 - share)
    return dry.div(dry.sum(axis=1), axis=0)


def _contents_pct(oxides: pd.DataFrame, recipes: pd.DataFrame) -> pd.DataFrame:
    shares = _dry_shares(recipes)
    contents = {}
    for name in oxides:
        known = shares.assign(oxide=oxides[name]).dropna().drop_duplicates()
        x, y = known[shares.columns].to_numpy(), known["oxide"].to_numpy()
        if len(np.unique(y)) > shares.shape[1] and len(y) >= SPARE_ROWS + shares.shape[1]:
            content = np.linalg.lstsq(x, y)[0]
            if np.var(y - x @ content) <= (1 - BLENDED_R2) * np.var(y):
                contents[name] = content
    return pd.DataFrame(contents, index=shares.columns)
