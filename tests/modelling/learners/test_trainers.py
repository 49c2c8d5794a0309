"""Each library as Stopewatch drives it, against that library's own estimator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from support.trees import problem, rmse
from xgboost import XGBRegressor

from stopewatch.modelling.learners.families import FAMILIES
from stopewatch.modelling.learners.trainer import BINS
from stopewatch.modelling.tuning.early_stopping import Fold
from stopewatch.modelling.tuning.spaces import decode, defaults

X, Y, FOLD_OF = problem(mixes=80)
TRAIN, NEW = X.to_numpy()[FOLD_OF > 0], X.to_numpy()[FOLD_OF == 0]
Y_TRAIN, Y_NEW = Y[FOLD_OF > 0], Y[FOLD_OF == 0]


def fitted(family, params, rows):
    return Fold(family, TRAIN, Y_TRAIN, rows, seed=0).fit(params)


@pytest.mark.parametrize("seed", range(6))
def test_gradient_boosting_on_lightgbm_is_scikit_learns_algorithm(seed):
    family = FAMILIES["gb"]
    drawn = decode(family.space, np.random.default_rng(seed).random(5))
    params = family.settle(drawn) | {"n_estimators": 60}
    assert all(family.space[name].low <= params[name] <= family.space[name].high for name in params)
    assert params["min_samples_split"] >= drawn["min_samples_split"]
    theirs = GradientBoostingRegressor(random_state=0, **params).fit(TRAIN, Y_TRAIN)
    assert fitted(family, params, TRAIN) == pytest.approx(theirs.predict(TRAIN), abs=1e-4)
    # Between two training values, each is free to put its threshold elsewhere.
    ours_mpa, theirs_mpa = fitted(family, params, NEW), theirs.predict(NEW)
    assert np.corrcoef(ours_mpa, theirs_mpa)[0, 1] > 0.99


def test_boosting_scikit_learns_trees_honours_both_node_limits():
    family = replace(FAMILIES["gb"], trainer="scikit:ScikitBoosting")
    params = defaults(family.space) | {"max_depth": 6, "min_samples_split": 20, "n_estimators": 40}
    theirs = GradientBoostingRegressor(**params).fit(TRAIN, Y_TRAIN)
    assert fitted(family, params, TRAIN) == pytest.approx(theirs.predict(TRAIN), abs=1e-6)


def test_the_decision_tree_is_scikit_learns():
    params = {"max_depth": 4, "min_samples_split": 12, "min_samples_leaf": 4}
    theirs = DecisionTreeRegressor(**params).fit(TRAIN, Y_TRAIN)
    assert fitted(FAMILIES["dt"], params, TRAIN) == pytest.approx(theirs.predict(TRAIN))


def test_the_forest_differs_from_scikit_learns_no_more_than_one_seed_from_another():
    params = defaults(FAMILIES["rf"].space) | {"min_samples_leaf": 3}
    first, second = (
        RandomForestRegressor(random_state=seed, **params).fit(TRAIN, Y_TRAIN).predict(NEW)
        for seed in (1, 2)
    )
    assert rmse(fitted(FAMILIES["rf"], params, NEW), first) < 1.5 * rmse(second, first)


def test_lightgbm_is_its_own_estimator():
    params = defaults(FAMILIES["lightgbm"].space)
    theirs = LGBMRegressor(min_data_in_bin=1, max_bin=BINS, n_jobs=1, verbose=-1, **params).fit(
        TRAIN, Y_TRAIN
    )
    expected = theirs.booster_.predict(TRAIN)
    assert fitted(FAMILIES["lightgbm"], params, TRAIN) == pytest.approx(expected, abs=1e-3)


def test_xgboost_is_its_own_estimator_but_for_negligible_splits():
    params = defaults(FAMILIES["xgboost"].space)
    plain = XGBRegressor(n_jobs=1, **params)
    alike = clone(plain).set_params(max_bin=BINS, gamma=1e-4 * Y_TRAIN.var()).fit(TRAIN, Y_TRAIN)
    ours_mpa = fitted(FAMILIES["xgboost"], params, NEW)
    assert ours_mpa == pytest.approx(alike.predict(NEW), abs=1e-3)
    assert rmse(ours_mpa, Y_NEW) < 1.05 * rmse(plain.fit(TRAIN, Y_TRAIN).predict(NEW), Y_NEW)


@pytest.mark.parametrize("model", FAMILIES)
def test_the_stored_model_predicts_as_the_library_did_gaps_included(model):
    family, random = FAMILIES[model], np.random.default_rng(0)
    train, new = TRAIN.copy(), np.vstack([NEW, TRAIN])
    train[random.random(len(train)) < 0.2, 0] = np.nan
    new[random.random(new.shape) < 0.2] = np.nan
    fold = Fold(family, train, Y_TRAIN, new, seed=0)
    native = fold.fit(defaults(family.space) | {"epochs": 5, "n_estimators": 30})
    frame = pd.DataFrame(new, columns=X.columns)
    assert fold.learner(tuple(X)).predict(frame) == pytest.approx(native, abs=1e-5)


@pytest.mark.parametrize("model", [name for name in FAMILIES if FAMILIES[name].rounds])
def test_growing_in_steps_gives_the_same_model_as_growing_at_once(model):
    family = FAMILIES[model]
    params = defaults(family.space) | {family.rounds: 12}
    fold = Fold(family, TRAIN, Y_TRAIN, NEW, seed=0)
    at_once = fold.fit(params)
    fold.trainer.start(params)
    assert fold.grow(5) != pytest.approx(at_once)
    assert fold.grow(12) == pytest.approx(at_once, abs=1e-6)


def test_the_networks_padding_takes_no_part_in_training():
    sizes = {"filters1": 20, "filters2": 17, "kernel_size": 2, "dense_units": 40, "epochs": 30}
    fold = Fold(FAMILIES["cnn"], TRAIN, Y_TRAIN, NEW, seed=0)
    predicted = fold.fit(defaults(FAMILIES["cnn"].space) | sizes | {"learning_rate": 0.005})
    network = fold.trainer.export()
    assert (network.conv1.shape, network.conv2.shape) == ((2, 1, 20), (2, 20, 17))
    assert network.dense.shape == (3, 17, 40)
    for name, padded in fold.trainer.weights.items():
        assert np.count_nonzero(padded) == np.count_nonzero(getattr(network, name))
    assert rmse(predicted, Y_NEW) < 0.25 * Y_NEW.std()
