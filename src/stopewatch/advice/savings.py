"""Binder that a change of strength calls for, and that a design would have saved."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.costs import costs
from stopewatch.advice.design import DOSES, Brief, Designer
from stopewatch.advice.practice import BINDER_TYPE
from stopewatch.advice.space import MixSpace, PlantState
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.vocabulary import AMOUNTS, BINDERS, FILLERS
from stopewatch.modelling.arrays import Floats

# The multiples of a recipe's binder at which the model is asked for its strength.
DOSE_FACTORS = np.geomspace(0.5, 2, 57)
FEWEST_DOSES = 5


@dataclass(frozen=True)
class DoseChange:
    """A recipe before and after its binder is changed: one row each, with `costs` columns."""

    before: pd.DataFrame
    # None where the dose that is needed lies beyond those tested.
    after: pd.DataFrame | None


def dose_for_level(plant: PlantState, change: float, age_days: float) -> DoseChange | None:
    """Find the dose that keeps the main recipe's strength when the level moves by that share.

    None if the site has no recipe in use, or has never varied its dose.
    """
    poured = plant.practice.most_poured(age_days)
    space, recipe = plant.space({}, poured), plant.recipe(poured)
    if recipe.empty or change <= -1:
        return None
    points = _with_binder_times(recipe, DOSE_FACTORS)
    dose = space.mixes(points).filter(DOSES)
    is_near = ~checks.far_outside(dose, plant.tested_mixes).any(axis=1).to_numpy()
    if dose.columns.empty or is_near.sum() < FEWEST_DOSES:
        return None
    log_factor = np.log(DOSE_FACTORS[is_near])
    mpa = plant.model.mean_mpa(space.rows(points[is_near], age_days))
    # A parabola smooths out the steps of a tree model.
    curve = np.polynomial.Polynomial.fit(log_factor, np.log(np.maximum(mpa, 1e-3)), 2)
    gain = np.maximum.accumulate(curve(log_factor) - curve(0))
    needed = np.interp(-np.log1p(change), gain, log_factor, left=np.nan, right=np.nan)
    before = _costed(plant, space, recipe.to_numpy())
    if np.isnan(needed):
        return DoseChange(before, None)
    return DoseChange(before, _costed(plant, space, _with_binder_times(recipe, np.exp([needed]))))


def hindsight(plant: PlantState, samples: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Return each sample's `binder_kg` and `cost`, and those of a design for its target.

    The design is for the materials, solids and plant level of the samples' own time. Where there
    is none, `designed_binder_kg` and `designed_cost` are blank.
    """
    table = costs(samples, plant.settings)[["binder_kg", "cost"]]
    table = table.assign(designed_binder_kg=np.nan, designed_cost=np.nan)
    recipe = ["target_mpa", "target_age_days", BINDER_TYPE]
    targeted = samples.reindex(
        columns=list(dict.fromkeys([*samples, *recipe, *plant.model.inputs]))
    )
    targeted = targeted[targeted["target_mpa"] > 0]
    for (target_mpa, age_days, _), group in targeted.groupby(recipe, dropna=False):
        rows = group.assign(age_days=age_days)
        now_mpa = plant.model.mean_mpa(rows[list(plant.model.inputs)])
        then_mpa = plant.model.mean_mpa(rows.filter([*plant.model.inputs, "cast_date"]))
        materials = group[list(plant.materials)].select_dtypes("number").median().dropna()
        brief = Brief(
            age_days, target_mpa * now_mpa.sum() / then_mpa.sum(), confidence, materials.to_dict()
        )
        try:
            mix = Designer(replace(plant, latest=group), brief).design().mix
        except StopewatchError:
            continue
        if mix:
            table.loc[group.index, ["designed_binder_kg", "designed_cost"]] = (
                mix.binder_kg,
                mix.cost,
            )
    return table


def _costed(plant: PlantState, space: MixSpace, points: Floats) -> pd.DataFrame:
    mixes = space.priceable(points)
    return mixes.join(costs(mixes, plant.settings))


def _with_binder_times(recipe: pd.DataFrame, factors: Floats) -> Floats:
    """Scale a recipe's binder. It takes the place of as much filler, so the solids stay."""
    mixes = recipe.loc[recipe.index.repeat(len(factors))].reset_index(drop=True)
    binders, fillers = (
        [name for name in mixes if AMOUNTS.get(name) in kind] for kind in (BINDERS, FILLERS)
    )
    added = mixes[binders].sum(axis=1) * (factors - 1)
    mixes[fillers] = mixes[fillers].mul(1 - added / mixes[fillers].sum(axis=1), axis=0)
    scaled = [*binders, *mixes.columns.intersection(DOSES)]
    mixes[scaled] = mixes[scaled].mul(factors, axis=0)
    if "water_binder_ratio" in mixes:
        mixes["water_binder_ratio"] /= factors
    return np.asarray(mixes)
