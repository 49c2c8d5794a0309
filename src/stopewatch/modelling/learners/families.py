"""The kinds of model, with the ranges that a search covers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name

from stopewatch.modelling.learners.extras import require_extra
from stopewatch.modelling.learners.trainer import Trainer
from stopewatch.modelling.tuning.spaces import Params, Range, Space


@dataclass(frozen=True)
class Family:
    label: str
    # `module:class` in this package, so that a library is imported only when it is to train.
    trainer: str
    space: Space
    # The parameter that counts trees or epochs. A candidate's value is a ceiling: early stopping
    # picks the count.
    rounds: str | None = "n_estimators"
    # Checks without progress before training stops.
    patience: int = 1
    # Moves a candidate to the nearest that the trainer can fit exactly.
    settle: Callable[[Params], Params] = field(default=dict, repr=False)
    extra: str | None = None

    def rounds_in(self, params: Params) -> int:
        return int(params[self.rounds]) if self.rounds else 1

    def trainer_class(self) -> type[Trainer]:
        if self.extra:
            require_extra(self.extra)
        trainer: type[Trainer] = resolve_name(f"stopewatch.modelling.learners.{self.trainer}")
        return trainer


def _split_limit_as_leaf_size(params: Params) -> Params:
    """LightGBM has no `min_samples_split`, but never splits a node smaller than two leaves."""
    leaf = max(params["min_samples_leaf"], (params["min_samples_split"] + 1) // 2)
    return params | {"min_samples_leaf": leaf, "min_samples_split": 2 * leaf}


_TREES = Range(50, 500, 100)
_RATE = Range(0.01, 0.3, 0.1, step=0.01)
_NODES = {
    "min_samples_split": Range(2, 20, 2, log=True),
    "min_samples_leaf": Range(1, 10, 1, log=True),
}

FAMILIES = {
    "dt": Family(
        "Decision tree",
        "scikit:DecisionTree",
        {"max_depth": Range(2, 30, 30, log=True), **_NODES},
        rounds=None,
    ),
    "rf": Family(
        "Random forest",
        "scikit:RandomForest",
        {"max_depth": Range(5, 30, 30), **_NODES, "n_estimators": _TREES},
        patience=2,
    ),
    "gb": Family(
        "Gradient boosting",
        "lightgbm:GradientBoosting",
        {"learning_rate": _RATE, "max_depth": Range(3, 10, 3), **_NODES, "n_estimators": _TREES},
        settle=_split_limit_as_leaf_size,
    ),
    "lightgbm": Family(
        "LightGBM",
        "lightgbm:LightGbm",
        {
            "learning_rate": _RATE,
            # LightGBM's own default of 20 cannot split a small site's results at all.
            "min_child_samples": Range(1, 50, 3, log=True),
            "num_leaves": Range(10, 128, 31, log=True),
            "max_depth": Range(5, 30, 6, log=True),
            "n_estimators": _TREES,
        },
    ),
    "xgboost": Family(
        "XGBoost",
        "xgboost:XgBoost",
        {
            "learning_rate": Range(0.01, 1.0, 0.3, step=0.03),
            "reg_lambda": Range(0.0, 10.0, 1.0, step=0.5),
            "n_estimators": _TREES,
        },
    ),
    "cnn": Family(
        "1-D CNN",
        "cnn:Cnn",
        {
            "learning_rate": Range(0.0001, 0.01, 0.001, log=True),
            "dropout_rate": Range(0.1, 0.5, 0.2),
            "filters1": Range(16, 128, 32, log=True),
            "filters2": Range(16, 128, 32, log=True),
            "kernel_size": Range(2, 5, 3),
            "dense_units": Range(32, 128, 64, log=True),
            "epochs": Range(20, 300, 200),
        },
        rounds="epochs",
        patience=2,
        extra="cnn",
    ),
}
