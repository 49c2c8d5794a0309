"""LightGBM, as itself and as classic gradient boosting."""

from functools import cached_property

import lightgbm
import numpy as np

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.forest import Forest, Tree
from stopewatch.modelling.learners.trainer import BINS, Trainer
from stopewatch.modelling.tuning.spaces import Params

_FIXED = {
    "objective": "l2",
    "metric": "none",
    "num_threads": 1,
    "verbosity": -1,
    # Left alone, LightGBM times two layouts and takes the quicker, which changes the last digits.
    "force_row_wise": True,
    # The bins must suit every candidate's leaf size.
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
}
_MISSING_GOES_LEFT = 2


class LightGbm(Trainer):
    bins = BINS

    @cached_property
    def binned(self) -> lightgbm.Dataset:
        return lightgbm.Dataset(self.x, self.y, params=self._fixed).construct()

    @property
    def _fixed(self) -> dict[str, object]:
        return _FIXED | {"max_bin": self.bins}

    def start(self, params: Params) -> None:
        self._start(params, params["num_leaves"], params["min_child_samples"])

    def _start(self, params: Params, leaves: float, leaf_rows: float) -> None:
        chosen = {
            "learning_rate": params["learning_rate"],
            "max_depth": params["max_depth"],
            # Every leaf allowed costs time, even one that the tree cannot reach.
            "num_leaves": max(2, min(leaves, 2 ** params["max_depth"], len(self.y) // leaf_rows)),
            "min_data_in_leaf": leaf_rows,
        }
        self.booster = lightgbm.Booster(self._fixed | chosen, self.binned)
        self.predicted = np.zeros(len(self.held_out))

    def grow(self, rounds: int) -> Floats:
        before = self.booster.current_iteration()
        for _ in range(rounds - before):
            nothing_left_to_split = self.booster.update()
            if nothing_left_to_split:
                break
        if self.booster.current_iteration() > before:
            added = self.booster.predict(self.held_out, start_iteration=before, num_threads=1)
            self.predicted = self.predicted + added
        return self.predicted

    def gains(self) -> Floats:
        return np.asarray(self.booster.feature_importance("gain"))

    def export(self) -> Forest:
        trees = self.booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]
        return Forest.of([_tree(text) for text in trees])


class GradientBoosting(LightGbm):
    """Friedman's algorithm, as in scikit-learn: every node is split, down to `max_depth`."""

    # With a bin for each value of an input, the search for a split is exhaustive too.
    bins = 255

    def start(self, params: Params) -> None:
        self._start(params, len(self.y), params["min_samples_leaf"])


def _tree(text: str) -> Tree:
    """Read one tree of the text format, which lists splits and leaves apart; leaf i is ~i."""
    lines = dict(line.split("=") for line in text.splitlines() if "=" in line)
    leaves = np.array(lines["leaf_value"].split(), dtype=float)
    splits = len(leaves) - 1

    def column(key: str, kind: type) -> np.ndarray:
        return np.pad(np.array(lines[key].split(), dtype=kind), (0, len(leaves)))

    def child(key: str) -> np.ndarray:
        node = column(key, int)
        # No node has the root for a child, so 0 marks the padding that stands for the leaves.
        return np.select([node < 0, node == 0], [splits + ~node, -1], node)

    return Tree(
        child("left_child"),
        child("right_child"),
        column("split_feature", int),
        column("threshold", float),
        column("decision_type", int) & _MISSING_GOES_LEFT > 0,
        np.pad(leaves, (splits, 0)),
    )
