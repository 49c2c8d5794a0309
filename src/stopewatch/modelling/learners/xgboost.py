"""XGBoost."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.forest import Forest, Tree
from stopewatch.modelling.learners.trainer import BINS, Trainer
from stopewatch.modelling.tuning.spaces import Params

_FIXED = {
    "tree_method": "hist",
    "max_bin": BINS,
    "nthread": 1,
    "verbosity": 0,
    # The target arrives centred, so the trees alone make the prediction.
    "base_score": 0.0,
    # It also has unit variance. A split that gains less is finer than any press measures, and
    # such splits take up two fifths of the time.
    "gamma": 1e-4,
}


class XgBoost(Trainer):
    @cached_property
    def matrices(self) -> list[xgboost.DMatrix]:
        return [
            xgboost.DMatrix(self.x, self.y, nthread=1),
            xgboost.DMatrix(self.held_out, nthread=1),
        ]

    def start(self, params: Params) -> None:
        chosen = {name: params[name] for name in ("learning_rate", "reg_lambda")}
        # The booster remembers its predictions for these, and applies only the new trees.
        self.booster = xgboost.Booster(_FIXED | chosen, self.matrices)

    def grow(self, rounds: int) -> Floats:
        training, held_out = self.matrices
        for round_ in range(self.booster.num_boosted_rounds(), rounds):
            self.booster.update(training, round_)
        return np.asarray(self.booster.predict(held_out, validate_features=False))

    def gains(self) -> Floats:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(self.x.shape[1])])

    def export(self) -> Forest:
        model = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        return Forest.of([_tree(nodes) for nodes in model["trees"]])


def _tree(nodes: dict[str, Any]) -> Tree:
    # A leaf keeps its value here. A split sends x < condition left: x <= the number just below.
    condition = np.array(nodes["split_conditions"], dtype=np.float32)
    return Tree(
        np.array(nodes["left_children"]),
        np.array(nodes["right_children"]),
        np.array(nodes["split_indices"]),
        np.nextafter(condition.astype(float), -np.inf),
        np.array(nodes["default_left"], dtype=bool),
        condition,
    )
