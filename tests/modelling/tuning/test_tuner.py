import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.trees import problem, rmse, tune

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.learners import extras
from stopewatch.modelling.learners.families import FAMILIES
from stopewatch.modelling.learners.fitted import load_learner
from stopewatch.modelling.tuning import tuner
from stopewatch.modelling.tuning.recipes import Recipe, parse
from stopewatch.modelling.tuning.searches import SEARCHES
from stopewatch.modelling.tuning.tuner import Failed, Tuned, TuningRound, fit

NIGHT = ["rfe-gwo-gb", "woa-xgboost", "rfe-woa-lightgbm"]


def test_every_recipe_is_found_by_its_name():
    for model in FAMILIES:
        for search in SEARCHES:
            for rfe in (False, True):
                assert parse(Recipe(model, search, rfe).name) == Recipe(model, search, rfe)


@pytest.mark.parametrize("name", ["", "svm", "gwo", "gwo-rfe-gb", "-gb", "rfe-gwo-woa-gb", "GB"])
def test_an_unknown_recipe_gets_the_choices(name):
    with pytest.raises(StopewatchError, match=r"gwo, woa, pso.*xgboost, cnn"):
        parse(name)


@pytest.mark.parametrize("name", [*NIGHT, "pso-rf", "bayes-dt", "rfe-cnn"])
def test_a_tuned_recipe_predicts_new_mixes_from_inside_its_ranges(name):
    x, y, fold_of = problem(mixes=32, folds=3)
    tuned = tune(name, x, y, fold_of)
    space = tuned.family.space
    assert all(space[key].low <= value <= space[key].high for key, value in tuned.params.items())
    new_x, new_y, _ = problem(seed=1)
    learner = load_learner(fit(tuned, x, y).to_bytes())
    assert rmse(learner.predict(new_x), new_y) < 0.6 * new_y.std()


@pytest.mark.parametrize("name", ["gwo-gb", "woa-xgboost", "grid-lightgbm"])
def test_a_held_out_prediction_comes_from_the_other_folds_alone(name):
    x, y, fold_of = problem()
    tuned = tune(name, x, y, fold_of + 10)
    refitted = fit(tuned, x[fold_of != 2], y[fold_of != 2]).predict(x[fold_of == 2])
    assert tuned.held_out_mpa[fold_of == 2] == pytest.approx(refitted, abs=1e-5)
    assert tuned.trials_mpa.shape[1] == len(y)
    assert len(tuned.convergence) == 2


def test_the_number_of_cores_changes_nothing(monkeypatch):
    x, y, fold_of = problem()
    monkeypatch.setattr(tuner, "_CELLS_PER_THREAD", 1)

    def night(cores):
        monkeypatch.setattr("joblib.cpu_count", lambda: cores)
        tuning = TuningRound(x, y, fold_of, population=4, iterations=2, seed=3)
        results = [tuning.select_and_tune(name) for name in NIGHT]
        return [(tuned.trials_mpa.tobytes(), fit(tuned, x, y).to_bytes()) for tuned in results]

    assert night(1) == night(3)


def test_the_unit_of_strength_changes_nothing():
    x, y, fold_of = problem()
    strong, weak = (tune("xgboost", x, y * scale, fold_of) for scale in (1, 2**-10))
    assert weak.held_out_mpa * 2**10 == pytest.approx(strong.held_out_mpa)


@pytest.mark.parametrize("model", ["gb", "lightgbm", "xgboost", "rf"])
def test_rfe_drops_noise_and_keeps_what_matters(model):
    x, y, fold_of = problem(mixes=60)
    noise = pd.DataFrame(np.random.default_rng(1).random((len(x), 4))).add_prefix("noise [%] ")
    tuned = tune(f"rfe-{model}", x.join(noise), y, fold_of)
    assert set(x) <= set(tuned.inputs)
    assert len(tuned.inputs) <= 4
    assert [len(stage.inputs) for stage in tuned.elimination] == [7, 6, 5, 4, 3, 2, 1]


def test_rfe_ranks_a_networks_inputs_by_shuffling_them():
    x, y, fold_of = problem(folds=2)
    x = x.assign(age_days=28.0, noise=np.random.default_rng(1).random(len(x)))
    stages = tune("rfe-cnn", x, y, fold_of).elimination
    assert stages[1].inputs == ("binder_pct", "solids_pct")


def test_rfe_keeps_an_age_that_varies_even_if_it_seems_useless():
    x, _, fold_of = problem()
    tuned = tune("rfe-gb", x, x["binder_pct"] / 10 + x["solids_pct"] / 50, fold_of)
    assert "age_days" in tuned.inputs
    assert tuned.elimination[-1].inputs == ("age_days",)


def test_an_input_that_never_varies_is_left_out():
    x, y, fold_of = problem()
    tuned = tune("gb", x.assign(age_days=28.0, blank=np.nan), y, fold_of)
    assert tuned.inputs == ("binder_pct", "solids_pct")


def test_one_odd_fold_does_not_make_rfe_drop_the_binder():
    x, y, fold_of = problem()
    # One sample's binder was typed ten times too high, so every model that uses it misses there.
    weakest = x["binder_pct"] == x["binder_pct"].min()
    x = x.assign(binder_pct=x["binder_pct"].mask(weakest, 10 * x["binder_pct"]))
    y = np.where(x["binder_pct"] == x["binder_pct"][~weakest].max(), 4 * y, y)
    tuned = tune("rfe-gb", x, y, fold_of)
    assert "binder_pct" not in min(tuned.elimination, key=lambda stage: stage.rmse_mpa).inputs
    assert "binder_pct" in tuned.inputs


def test_on_a_large_site_the_finalists_are_scored_on_every_row(monkeypatch):
    monkeypatch.setattr(tuner, "MANY_ROWS", 40)
    x, y, fold_of = problem(mixes=40)
    tuned = tune("gwo-gb", x, y, fold_of)
    refitted = fit(tuned, x[fold_of != 0], y[fold_of != 0]).predict(x[fold_of == 0])
    assert tuned.held_out_mpa[fold_of == 0] == pytest.approx(refitted)


@pytest.mark.parametrize("name", [*NIGHT, "rfe-rf"])
def test_equal_strengths_give_that_strength(name):
    x, y, fold_of = problem(mixes=4)
    y = np.full_like(y, 1.5)
    assert fit(tune(name, x, y, fold_of), x, y).predict(x) == pytest.approx(y)


def test_a_recipe_that_cannot_run_says_why_and_the_rest_go_on(monkeypatch):
    monkeypatch.setitem(extras.MODULES, "cnn", ("a_module_that_is_not_installed",))
    tuning = TuningRound(*problem(), population=3, iterations=1, seed=0)
    failed, tuned = map(tuning.select_and_tune, ["cnn", "gb"])
    assert isinstance(failed, Failed)
    assert "pip install 'stopewatch[cnn]'" in failed.reason
    assert isinstance(tuned, Tuned)


def test_inputs_are_found_by_name_and_an_unexpected_gap_counts_as_typical():
    x, y, fold_of = problem()
    learner = fit(tune("lightgbm", x, y, fold_of), x, y)
    assert np.array_equal(learner.predict(x.iloc[:, ::-1].assign(other=1)), learner.predict(x))
    typical = learner.predict(x.assign(solids_pct=x["solids_pct"].median()))
    assert np.array_equal(learner.predict(x.assign(solids_pct=np.nan)), typical)
    assert learner.predict(x.iloc[:0]).shape == (0,)


def test_a_stored_model_is_served_without_the_library_that_trained_it(tmp_path):
    x, y, fold_of = problem(folds=2)
    expected = []
    for model in FAMILIES:
        learner = fit(tune(model, x, y, fold_of), x, y)
        (tmp_path / model).write_bytes(learner.to_bytes())
        expected.append(float(learner.predict(x[:1])[0]))
    script = f"""
import sys, pathlib, pandas
sys.modules.update(dict.fromkeys(["jax", "lightgbm", "sklearn", "xgboost"]))
from stopewatch.modelling.learners.fitted import load_learner
row = pandas.DataFrame({x[:1].to_dict("list")})
for model in {list(FAMILIES)}:
    print(load_learner(pathlib.Path(model).read_bytes()).predict(row)[0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert list(map(float, printed.split())) == pytest.approx(expected, rel=1e-12)


def test_a_damaged_model_is_refused_or_predicts_as_before():
    x, y, fold_of = problem()
    learner = fit(tune("dt", x, y, fold_of), x, y)
    content, refused = learner.to_bytes(), 0
    for place in range(0, len(content), 13):
        flipped = content[:place] + bytes([content[place] ^ 0x5A]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            try:
                assert np.array_equal(load_learner(damaged).predict(x), learner.predict(x))
            except StopewatchError:
                refused += 1
    assert refused > len(content) / 13


def test_loading_a_model_unpickles_nothing(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    archive = io.BytesIO()
    np.savez(archive, kind=np.array([Marker()]))
    for content in (archive.getvalue(), pickle.dumps(Marker())):
        with pytest.raises(StopewatchError, match="damaged"):
            load_learner(content)
    assert not (tmp_path / "ran").exists()
