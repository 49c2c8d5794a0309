"""What the plant can vary, and how every other input follows from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from stopewatch.advice.ages import oldest_first
from stopewatch.advice.checks import Given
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
        mixes = pd.DataFrame(points, columns=list(self.controls))
        return mixes.assign(**proportions(mixes).dropna(axis=1, how="all"))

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
    def recent(self) -> pd.DataFrame:
        return oldest_first(self.latest)

    @property
    def is_dated(self) -> bool:
        return "cast_date" in self.latest and bool(self.latest["cast_date"].notna().any())

    @cached_property
    def last_known(self) -> Given:
        """The last value recorded for each input, however long ago."""
        tested = oldest_first(self.model.held_out)
        known: dict[str, float | str] = {}
        for samples in (tested, self.recent):
            last = samples.filter(self.model.inputs).ffill().tail(1).dropna(axis=1)
            known |= next(iter(last.to_dict("records")), {})
        return known

    def space(self, given: Given) -> MixSpace:
        """Hold what is not mix at its last value, unless it is given."""
        if "age_days" in given:
            raise StopewatchError("Give the age as the age, not among the other inputs.")
        inputs = tuple(name for name in self.model.inputs if name != "age_days")
        tested = oldest_first(self.model.held_out).tail(MOST_ROWS)[list(inputs)]
        controls = _controls(tested, self.settings.also_vary)
        others = [name for name in inputs if name not in (*controls, *PROPORTIONS)]
        free = [name for name in others if name not in given]
        recipes = _recipes(tested, controls)
        analysed = self.blend(recipes.tail(1)).dropna(axis=1).columns
        contents = _contents_pct(tested[[n for n in free if n in OXIDE_LABELS]], recipes)
        latest = {n: v for n, v in self.last_known.items() if n not in (*analysed, *contents)}
        held = {name: value for name, value in {**latest, **given}.items() if name in others}
        return MixSpace(inputs, controls, held, contents, self.blend)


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
