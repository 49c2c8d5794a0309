"""Each paper's own set-up: its recipes, ranges, budgets and split."""

from dataclasses import dataclass, replace

from stopewatch.modelling.learners.families import FAMILIES, Family
from stopewatch.modelling.tuning.recipes import Recipe
from stopewatch.modelling.tuning.searches import CappedParticles, Search
from stopewatch.modelling.tuning.spaces import Range


@dataclass(frozen=True)
class Arm:
    """One line of the comparison."""

    recipe: Recipe
    family: Family
    population: int
    iterations: int
    # Where the paper runs its search otherwise than the nightly run does.
    variant: type[Search] | None = None


@dataclass(frozen=True)
class Preset:
    """The paper claims that its `own_recipe` has less error than each of its `rivals`."""

    arms: tuple[Arm, ...]
    test_share: float
    own_recipe: str | None = None
    rivals: tuple[str, ...] = ()


_TRAINERS = {
    # scikit-learn's trees honour any pair of node limits, so no candidate has to be moved.
    "gb": "scikit:ScikitBoosting",
    "rf": "scikit:SamplingForest",
}


def _family(model: str, **space: Range) -> Family:
    trainer = _TRAINERS.get(model, FAMILIES[model].trainer)
    return replace(FAMILIES[model], space=space, trainer=trainer, settle=dict)


def _woa_xgboost() -> Preset:
    # The paper names these three but gives no ranges.
    space = {name: replace(values, step=None) for name, values in FAMILIES["xgboost"].space.items()}
    xgboost = _family("xgboost", **space)
    sweep = [Arm(Recipe("xgboost", "woa"), xgboost, whales, 100) for whales in range(25, 201, 25)]
    rivals = [
        Arm(Recipe("xgboost", "pso"), xgboost, 50, 100, CappedParticles),
        Arm(Recipe("xgboost"), xgboost, 1, 0),
        Arm(Recipe("dt"), FAMILIES["dt"], 1, 0),
    ]
    return Preset((*sweep, *rivals), 0.2, "woa-xgboost", tuple(arm.recipe.name for arm in rivals))


def _rfe_gwo_gb() -> Preset:
    """The paper's Table 3, which has one set of ranges for grids and a wider one after RFE."""
    rate, depth, leaf = Range(0.01, 0.3, 0.1), Range(5, 30, 6), Range(1, 10, 1)
    nodes = {"min_samples_split": Range(2, 20, 2), "min_samples_leaf": leaf}
    few, many = Range(50, 500, 100), Range(100, 1000, 100)
    forest = {"max_depth": Range(5, 30, 30), **nodes}
    plain = {
        "rf": _family("rf", **forest, n_estimators=few),
        "gb": _family(
            "gb", learning_rate=rate, max_depth=Range(3, 10, 3), **nodes, n_estimators=few
        ),
        "lightgbm": _family(
            "lightgbm",
            learning_rate=rate,
            min_child_samples=Range(1, 50, 20),
            num_leaves=Range(10, 128, 31),
            max_depth=depth,
            n_estimators=Range(50, 1000, 100),
        ),
        "cnn": FAMILIES["cnn"],
    }
    wide = {
        "rf": _family("rf", **forest, n_estimators=many),
        "gb": _family("gb", learning_rate=rate, max_depth=depth, **nodes, n_estimators=many),
        # The paper also lists `min_samples_split` here, which LightGBM ignores.
        "lightgbm": _family(
            "lightgbm",
            learning_rate=rate,
            min_child_samples=leaf,
            num_leaves=Range(31, 31, 31),
            max_depth=depth,
            n_estimators=many,
        ),
        "cnn": _family(
            "cnn",
            learning_rate=Range(0.0001, 0.1, 0.001, log=True),
            batch_size=Range(16, 256, 32),
            dropout_rate=Range(0.2, 0.2, 0.2),
            filters1=Range(16, 256, 32),
            filters2=Range(16, 256, 32),
            kernel_size=Range(3, 7, 3),
            dense_units=Range(64, 512, 64),
            epochs=Range(20, 100, 100),
        ),
    }
    untuned = [Arm(Recipe(model), family, 1, 0) for model, family in plain.items()]
    grids = [Arm(Recipe(model, "grid"), family, 10, 10) for model, family in plain.items()]
    searched = [
        Arm(Recipe(model, search, rfe=True), family, 10, 10)
        for model, family in wide.items()
        for search in ("bayes", "gwo", "woa", "pso")
    ]
    other_searches = ("rfe-bayes-gb", "rfe-woa-gb", "rfe-pso-gb", "grid-gb", "gb")
    other_models = ("rfe-gwo-rf", "rfe-gwo-lightgbm", "rfe-gwo-cnn")
    return Preset((*untuned, *grids, *searched), 0.3, "rfe-gwo-gb", other_searches + other_models)


PRESETS = {"woa-xgboost": _woa_xgboost(), "rfe-gwo-gb": _rfe_gwo_gb()}
