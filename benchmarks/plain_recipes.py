"""The baseline for speed: the papers' two recipes, written with mealpy and `cross_val_score`.

Each function tunes on `x` and `ucs_mpa` with `cores` processes, and returns a fitted estimator
that takes a frame with the same columns.
"""

import time

import joblib
from mealpy import GWO, WOA, FloatVar
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBRegressor

GB_RANGES = {
    "max_depth": (3, 10),
    "n_estimators": (50, 500),
    "min_samples_split": (2, 20),
    "min_samples_leaf": (1, 10),
    "learning_rate": (0.01, 0.3),
}
XGBOOST_RANGES = {
    "n_estimators": (50, 500),
    "learning_rate": (0.01, 1.0),
    "reg_lambda": (0.0, 10.0),
}
SCORING = {"cv": KFold(5, shuffle=True, random_state=0), "scoring": "neg_mean_squared_error"}


def rfe_gwo_gb(x, ucs_mpa, cores=1):
    model = GradientBoostingRegressor(random_state=0)
    inputs = x.columns[RFECV(model, n_jobs=cores, **SCORING).fit(x, ucs_mpa).support_]
    return _tuned(GWO.OriginalGWO, model, GB_RANGES, x[inputs], ucs_mpa, cores)


def woa_xgboost(x, ucs_mpa, cores=1):
    return _tuned(WOA.OriginalWOA, XGBRegressor(n_jobs=1), XGBOOST_RANGES, x, ucs_mpa, cores)


RECIPES = {"rfe-gwo-gb": rfe_gwo_gb, "woa-xgboost": woa_xgboost}


def seconds_for_both(x, ucs_mpa):
    """Return the wall-clock time of both recipes, on the cores that Stopewatch would use."""
    start = time.perf_counter()
    for recipe in RECIPES.values():
        recipe(x, ucs_mpa, joblib.cpu_count())
    return time.perf_counter() - start


def _tuned(swarm, model, ranges, x, ucs_mpa, cores):
    matrix, losses = x.to_numpy(), {}

    def params_at(position):
        return {
            name: round(value) if isinstance(low, int) else value
            for (name, (low, _)), value in zip(ranges.items(), position.tolist(), strict=True)
        }

    def loss(position):
        params = params_at(position)
        if (key := tuple(params.values())) not in losses:
            candidate = clone(model).set_params(**params)
            scores = cross_val_score(candidate, matrix, ucs_mpa, n_jobs=cores, **SCORING)
            losses[key] = -scores.mean()
        return losses[key]

    lows, highs = zip(*ranges.values(), strict=True)
    problem = {"obj_func": loss, "bounds": FloatVar(lows, highs), "minmax": "min", "log_to": None}
    best = swarm(epoch=10, pop_size=10).solve(problem, seed=0).solution
    inputs = FunctionTransformer(lambda frame: frame[x.columns].to_numpy())
    return make_pipeline(inputs, model.set_params(**params_at(best))).fit(x, ucs_mpa)
