"""SHAP values, in MPa, of the model that serves: whatever its recipe, and through derived inputs."""

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.model import StrengthModel

BACKGROUND_ROWS = 16
# Up to this many inputs, every order is walked. Beyond, as many as the budget of predictions buys.
EXACT_INPUTS = 4
BUDGET = 20_000
MOST_ORDERS = 16
TOGETHER = 0.7


@dataclass(frozen=True, eq=False)
class Explanation:
    """`base_mpa` plus a row of `shap_mpa` is that row's `predicted_mpa`.

    `together` lists the inputs that moved together in training, with their rank correlation.
    The data cannot say which of such a pair deserves the credit.
    """

    base_mpa: float
    shap_mpa: pd.DataFrame
    inputs: pd.DataFrame
    predicted_mpa: Floats
    together: list[tuple[str, str, float]]


def explain(model: StrengthModel, frame: pd.DataFrame) -> Explanation:
    """Share each prediction's distance from the base among the inputs (interventional SHAP)."""
    table = model.curve.inputs.read(frame)
    reference = background(model)
    base_mpa = float(model.mean_mpa(reference).mean())
    both = pd.concat([table, reference], ignore_index=True)
    varying = [name for name in both if both[name].nunique(dropna=False) > 1]
    shap_mpa = pd.DataFrame(0.0, index=table.index, columns=table.columns)
    latest_mpa, predicted_mpa = model.mean_mpa(table), model.mean_mpa(frame)
    if varying and len(table):
        shap_mpa[varying] = _shapley(model, both, varying, len(table))
    if not np.allclose(latest_mpa, predicted_mpa, rtol=1e-9):
        shap_mpa["cast_date"] = predicted_mpa - latest_mpa
        table["cast_date"] = frame["cast_date"].to_numpy()
    return Explanation(
        base_mpa,
        shap_mpa.set_axis(frame.index),
        table.set_axis(frame.index),
        predicted_mpa,
        _together(model.curve.table),
    )


def background(model: StrengthModel) -> pd.DataFrame:
    """Return the training rows that stand for the site: evenly spaced from weak to strong."""
    order = np.argsort(model.tests["predicted_mpa"].to_numpy(), kind="stable")
    places = (np.arange(BACKGROUND_ROWS) + 0.5) * len(order) / BACKGROUND_ROWS
    return model.curve.table.iloc[order[places.astype(int)]]


def _shapley(model: StrengthModel, both: pd.DataFrame, varying: list[str], count: int) -> Floats:
    """Walk from each reference row to each row, an input at a time, and average the steps.

    The steps of one walk add up to its whole rise, so the values add up however few are taken.
    """
    size = len(varying)
    affordable = BUDGET // (count * BACKGROUND_ROWS * (size + 1))
    if size <= EXACT_INPUTS:
        ranks = np.array([list(permutations(range(size)))] * BACKGROUND_ROWS)
    else:
        # An order and its reverse together are exact for inputs that interact only in pairs.
        shape = BACKGROUND_ROWS // 2, int(np.clip(affordable, 1, MOST_ORDERS)), size
        ranks = np.random.default_rng(0).random(shape).argsort(axis=2)
        ranks = np.stack([ranks, size - 1 - ranks], axis=1).reshape(-1, *shape[1:])
    taken = ranks[:, :, None, :] < np.arange(size + 1)[:, None]
    start = np.broadcast_to(count + np.arange(BACKGROUND_ROWS)[:, None, None, None], taken.shape)
    # For each row, reference row, order, step and input: the row of `both` that the value is from.
    source = np.where(taken, np.arange(count)[:, None, None, None, None], start)
    steps = np.diff(_predicted(model, both, varying, source), axis=3)
    return np.asarray(np.take_along_axis(steps, ranks[None], axis=3).mean(axis=(1, 2)))


def _predicted(
    model: StrengthModel, both: pd.DataFrame, varying: list[str], source: Ints
) -> Floats:
    """Predict each mixture of rows, and those that are alike only once."""
    flat = source.reshape(-1, len(varying))
    codes = pd.DataFrame(
        {name: pd.factorize(both[name])[0][flat[:, i]] for i, name in enumerate(varying)}
    )
    alike = codes.groupby(varying).ngroup().to_numpy()
    chosen = flat[np.unique(alike, return_index=True)[1]]
    mixed = both.iloc[chosen[:, 0]].assign(
        **{name: both[name].array[chosen[:, i]] for i, name in enumerate(varying)}
    )
    return model.mean_mpa(mixed)[alike].reshape(source.shape[:-1])


def _together(table: pd.DataFrame) -> list[tuple[str, str, float]]:
    rho = table.select_dtypes("number").corr("spearman")
    pairs = [(a, b, float(rho.loc[a, b])) for a, b in combinations(rho.columns, 2)]
    return sorted((pair for pair in pairs if abs(pair[2]) >= TOGETHER), key=lambda p: -abs(p[2]))
