"""SHAP values, in MPa, of the model that serves, whatever its recipe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.inputs import some_rows
from stopewatch.modelling.learners.fitted import Learner
from stopewatch.modelling.learners.forest import Forest
from stopewatch.modelling.model import StrengthModel

if TYPE_CHECKING:
    import shap

Predict = Callable[[pd.DataFrame], Floats]

BACKGROUND_ROWS = 16
# Up to this many inputs, every order is walked. Beyond, as many as the budget of predictions buys.
EXACT_INPUTS = 4
BUDGET = 20_000
MOST_ORDERS = 16
CHUNK_ROWS = 300
TOGETHER = 0.7
# The most that `shap` uses as a background before it draws its own sample.
TREE_BACKGROUND_ROWS = 100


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

    def to_shap(self) -> "shap.Explanation":
        """Return the same values for the `shap` library's plots.

        Those colour by number, so a category or a date is blank in `data`; `display_data` has it.
        """
        import shap

        numbers = self.inputs.select_dtypes("number").reindex(columns=self.inputs.columns)
        return shap.Explanation(
            self.shap_mpa.to_numpy(),
            base_values=np.full(len(self.inputs), self.base_mpa),
            data=numbers.to_numpy(dtype=float),
            display_data=self.inputs.to_numpy(dtype=object),
            feature_names=list(self.inputs),
        )


def explain(model: StrengthModel, frame: pd.DataFrame) -> Explanation:
    """Explain the rows' predictions. A row cast at an earlier level gains a `cast_date` part."""
    table = model.curve.inputs.read(frame).set_axis(frame.index)
    latest = explain_function(model.mean_mpa, table, model.curve.table)
    predicted_mpa = model.mean_mpa(frame)
    if np.allclose(latest.predicted_mpa, predicted_mpa, rtol=1e-9):
        return latest
    return replace(
        latest,
        shap_mpa=latest.shap_mpa.assign(cast_date=predicted_mpa - latest.predicted_mpa),
        inputs=table.assign(cast_date=frame["cast_date"].to_numpy()),
        predicted_mpa=predicted_mpa,
    )


def explain_function(predict: Predict, table: pd.DataFrame, training: pd.DataFrame) -> Explanation:
    """Share each prediction's distance from the base among the inputs (interventional SHAP)."""
    reference = background(predict, training[list(table)])
    both = pd.concat([table, reference], ignore_index=True)
    varying = [name for name in both if both[name].nunique(dropna=False) > 1]
    shap_mpa = pd.DataFrame(0.0, index=table.index, columns=table.columns)
    if varying and len(table):
        rows = np.arange(len(table))
        parts = np.array_split(rows, len(rows) // CHUNK_ROWS + 1)
        ranks = _orders(len(varying), len(rows))
        shap_mpa[varying] = np.vstack([_shapley(predict, both, varying, p, ranks) for p in parts])
    base_mpa = float(predict(reference).mean())
    return Explanation(base_mpa, shap_mpa, table, predict(table), _together(training))


def explain_learner(learner: Learner, table: pd.DataFrame, training: pd.DataFrame) -> Explanation:
    """Explain trees exactly, by `shap`'s TreeExplainer, and a network by permutation."""
    if not isinstance(learner.fitted, Forest):
        return explain_function(learner.predict, table, training)
    import shap

    scaling, table = learner.scaling, table[list(learner.inputs)]
    reference = some_rows(training[list(table)], TREE_BACKGROUND_ROWS)
    rows, others = (scaling.inputs(part.to_numpy(dtype=float)) for part in (table, reference))
    explainer = shap.TreeExplainer(
        _for_tree_explainer(learner.fitted), others, feature_perturbation="interventional"
    )
    parts_mpa = scaling.scale_mpa * explainer.shap_values(rows)
    shap_mpa = pd.DataFrame(parts_mpa, index=table.index, columns=table.columns)
    base_mpa = float(learner.predict(reference).mean())
    return Explanation(base_mpa, shap_mpa, table, learner.predict(table), _together(training))


def _for_tree_explainer(forest: Forest) -> dict[str, object]:
    """Describe the trees in the form that TreeExplainer takes for a model of one's own."""
    # It compares in single precision, where a threshold rounded up would take in the next value.
    near = forest.threshold.astype(np.float32)
    thresholds = np.where(near > forest.threshold, np.nextafter(near, np.float32(-np.inf)), near)
    is_leaf = forest.children[:, 0] == np.arange(len(forest.value))
    trees = []
    for root, end in pairwise([*forest.roots, len(forest.value)]):
        nodes = slice(root, end)
        left, right = np.where(is_leaf[nodes, None], -1, forest.children[nodes] - root).T
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": np.where(forest.missing_left[nodes], left, right),
                "features": np.where(is_leaf[nodes], -1, forest.feature[nodes]),
                "thresholds": thresholds[nodes].astype(float),
                "values": forest.value[nodes, None],
                "node_sample_weight": np.zeros(end - root),
            }
        )
    return {"trees": trees}


def background(predict: Predict, training: pd.DataFrame) -> pd.DataFrame:
    """Return the training rows that stand for the site: evenly spaced from weak to strong."""
    training = some_rows(training, 1000)
    order = np.argsort(predict(training).round(9), kind="stable")
    places = (np.arange(BACKGROUND_ROWS) + 0.5) * len(order) / BACKGROUND_ROWS
    return training.iloc[order[places.astype(int)]]


def _orders(size: int, count: int) -> Ints:
    """Return, for each reference row and order, the turn at which each input is taken."""
    if size <= EXACT_INPUTS:
        return np.array([list(permutations(range(size)))] * BACKGROUND_ROWS)
    affordable = np.clip(BUDGET // (count * BACKGROUND_ROWS * size), 1, MOST_ORDERS)
    ranks = np.random.default_rng(0).random((BACKGROUND_ROWS // 2, affordable, size)).argsort()
    # An order and its reverse cancel most of each other's error.
    return np.stack([ranks, size - 1 - ranks], axis=1).reshape(BACKGROUND_ROWS, affordable, size)


def _shapley(
    predict: Predict, both: pd.DataFrame, varying: list[str], rows: Ints, ranks: Ints
) -> Floats:
    """Walk from each reference row to each row, an input at a time, and average the steps.

    The steps of one walk add up to its whole rise, so the values add up however few are taken.
    """
    taken = ranks[:, :, None, :] < np.arange(len(varying) + 1)[:, None]
    start = np.arange(len(both) - BACKGROUND_ROWS, len(both))[:, None, None, None]
    # For each row, reference row, order, step and input: the row of `both` that the value is from.
    source = np.where(taken, rows[:, None, None, None, None], start)
    steps = np.diff(_predicted(predict, both, varying, source), axis=3)
    return np.asarray(np.take_along_axis(steps, ranks[None], axis=3).mean(axis=(1, 2)))


def _predicted(predict: Predict, both: pd.DataFrame, varying: list[str], source: Ints) -> Floats:
    """Predict each mixture of rows, and those that are alike only once."""
    flat = source.reshape(-1, len(varying))
    codes = pd.DataFrame(
        {name: pd.factorize(both[name])[0][flat[:, i]] for i, name in enumerate(varying)}
    )
    alike = codes.groupby(varying).ngroup().to_numpy()
    chosen = flat[np.unique(alike, return_index=True)[1]]
    mixed = (
        both.iloc[chosen[:, 0]]
        .reset_index(drop=True)
        .assign(**{name: both[name].array[chosen[:, i]] for i, name in enumerate(varying)})
    )
    return np.asarray(predict(mixed)[alike]).reshape(source.shape[:-1])


def _together(table: pd.DataFrame) -> list[tuple[str, str, float]]:
    rho = table.select_dtypes("number").corr("spearman")
    pairs = [(a, b, float(rho.loc[a, b])) for a, b in combinations(rho.columns, 2)]
    return sorted((pair for pair in pairs if abs(pair[2]) >= TOGETHER), key=lambda p: -abs(p[2]))
