"""Why one prediction is what it is: its SHAP values, and the tested mixes nearest to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.space import MixSpace
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.vocabulary import title_of
from stopewatch.modelling.explain import explain
from stopewatch.modelling.model import StrengthModel

NEAREST_MIXES = 5


@dataclass(frozen=True)
class Breakdown:
    """`base_mpa` and the `shap_mpa` of the `effects` add up to `predicted_mpa`."""

    predicted_mpa: float
    lower_mpa: float
    upper_mpa: float
    in_range: bool
    target_mpa: float | None
    p_target: float | None
    base_mpa: float
    # `input`, `value` and `shap_mpa`, the largest effect first.
    effects: pd.DataFrame
    nearest: pd.DataFrame
    caveats: tuple[str, ...]


def break_down(
    model: StrengthModel, row: pd.DataFrame, target_mpa: float | None = None
) -> Breakdown:
    """Explain a one-row frame, unless it lies too far from what was tested."""
    checks.check_age(row.reindex(columns=["age_days"]).iloc[0, 0], model.held_out)
    checks.check_near(row.filter(model.inputs), model.held_out)
    p_target = None
    if target_mpa is not None:
        checks.check_target(target_mpa)
        p_target = float(model.p_at_least(row, target_mpa)[0])
    predicted = model.predict(row).to_dict("records")[0]
    explained = explain(model, row)
    effects = pd.DataFrame(
        {"value": explained.inputs.iloc[0], "shap_mpa": explained.shap_mpa.iloc[0]}
    ).sort_values("shap_mpa", key=np.abs, ascending=False)

    caveats = []
    if not predicted["in_range"]:
        outside = model.out_of_range(row).iloc[0]
        what = ", ".join(map(title_of, outside.index[outside])) or "This combination of inputs"
        caveats.append(f"{what}: outside what was tested. Do not rely on this prediction.")
    caveats += [
        f"{title_of(a)} and {title_of(b)} moved together in the tests, so the data cannot say "
        "which of them deserves the credit."
        for a, b, _ in explained.together[:3]
    ]
    return Breakdown(
        **predicted,
        target_mpa=target_mpa,
        p_target=p_target,
        base_mpa=explained.base_mpa,
        effects=effects.rename_axis("input").reset_index(),
        nearest=nearest_tested(model, row),
        caveats=tuple(caveats),
    )


def nearest_tested(model: StrengthModel, row: pd.DataFrame) -> pd.DataFrame:
    """Return the nearest mixes, each with its mean strength at the nearest age that it was broken.

    `sample_key` names the last of a mix's `tests`.
    """
    [tests] = model.nearest(row, 3 * NEAREST_MIXES)
    inputs = [name for name in model.inputs if name != "age_days"]
    mix = tests.groupby(inputs, dropna=False, sort=False).ngroup() if inputs else tests["z"] * 0
    apart = np.abs(np.log((tests["age_days"] + 0.1) / row["age_days"].iloc[0]))
    tests = tests[apart == apart.groupby(mix).transform("min")]
    by_mix = tests.groupby(mix, sort=False)
    table = by_mix[["sample_key", *inputs, "age_days"]].last()
    table = table.assign(ucs_mpa=by_mix["ucs_mpa"].mean(), tests=by_mix.size())
    # A result at the age in question says more than a slightly nearer mix that has none.
    other_age = ~takes(row["age_days"].iloc[0], table["age_days"])
    return table.iloc[other_age.argsort(kind="stable")[:NEAREST_MIXES]].reset_index(drop=True)


def completed(space: MixSpace, given: checks.Given, age_days: float) -> pd.DataFrame:
    """Return the whole row of inputs for a typed mix."""
    recipes = space.recipes(pd.DataFrame([given]))
    if recipes.empty:
        needed = ", ".join(space.controls)
        raise StopewatchError(f"The mix is not complete. Give {needed}.")
    mix = space.mixes(recipes.to_numpy()).iloc[0]
    for name in given.keys() & set(PROPORTIONS) & set(mix.index):
        if not np.isclose(mix[name], float(given[name]), rtol=checks.ROUNDING):
            raise StopewatchError(
                f"{title_of(name)} {given[name]:g} contradicts the rest of the mix, which gives "
                f"{mix[name]:.4g}. Leave it out, or correct it."
            )
    return space.rows(recipes.to_numpy(), age_days)
