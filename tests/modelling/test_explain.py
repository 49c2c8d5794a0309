import numpy as np
import pandas as pd
import pytest
from support.curve import INPUTS, campaign_model, champion_of, measured, mix, scattered
from support.trees import problem, tune

from stopewatch.modelling.explain import background, explain, explain_function, explain_learner
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.tuning.tuner import fit
from stopewatch.simulation.plant import Loss, simulate


def assert_adds_up(model, rows):
    found = explain(model, rows)
    total_mpa = found.base_mpa + found.shap_mpa.sum(axis=1)
    assert total_mpa.to_numpy() == pytest.approx(model.predict(rows)["predicted_mpa"], abs=1e-9)
    return found


@pytest.mark.parametrize("recipe", ["curve", "gb", "blend"])
def test_the_parts_add_up_to_what_is_served(recipe):
    rows = pd.concat([scattered(3), mix(binder_pct=np.nan)])
    assert list(assert_adds_up(campaign_model(recipe), rows).shap_mpa) == list(INPUTS)


def test_they_add_up_with_many_inputs_and_at_an_earlier_level():
    plant = simulate(0, steady=True, days=90, losses=[Loss(0.2, 60)])
    model = champion_of(
        plant.tests(), plant.inputs, level_changes=[Change(plant.date_of(60).toordinal())]
    )
    found = assert_adds_up(model, plant.tests().head(4))
    assert (found.shap_mpa["cast_date"] > 0).all()


@pytest.mark.parametrize(("size", "tolerance"), [(4, 1e-9), (7, 0.05)])
def test_the_values_are_those_of_the_shap_library(size, tolerance):
    import shap

    def predict(rows):
        x = np.asarray(rows)
        return np.exp(x[:, 0] + x[:, 1] * x[:, 2]) + x[:, 3:].sum(axis=1) * x[:, 0]

    table = pd.DataFrame(np.random.default_rng(0).random((50, size))).add_prefix("x")
    reference = shap.KernelExplainer(predict, background(predict, table).to_numpy())
    expected = reference.shap_values(table.head(5).to_numpy(), l1_reg=False, silent=True)
    found = explain_function(predict, table.head(5), table)
    assert found.shap_mpa.to_numpy() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("recipe", ["dt", "rf", "gb", "lightgbm", "xgboost"])
def test_the_tree_explainer_gives_the_exact_values_of_our_own_trees(recipe):
    x, y, fold_of = problem()
    x = x.iloc[:, :4].copy()
    x.iloc[::7, 0] = np.nan
    learner = fit(tune(recipe, x, y, fold_of), x, y)
    others = background(learner.predict, x)
    found = explain_learner(learner, x, others)
    exact = explain_function(learner.predict, x, others)
    assert found.base_mpa == pytest.approx(exact.base_mpa)
    assert found.shap_mpa.to_numpy() == pytest.approx(exact.shap_mpa.to_numpy(), abs=1e-5)


def test_an_explanation_can_be_handed_to_the_shap_library():
    model, rows = campaign_model(), scattered(3)
    found = explain(model, rows).to_shap()
    assert found.feature_names == list(INPUTS)
    assert found.base_values + found.values.sum(axis=1) == pytest.approx(model.mean_mpa(rows))
    assert found[:, "binder_pct"].data == pytest.approx(rows["binder_pct"])


def test_inputs_that_moved_together_are_named():
    model = champion_of(measured(np.linspace((5, 74), (16, 68), 12)))
    assert explain(model, mix()).together == [("binder_pct", "solids_pct", pytest.approx(-1))]
    assert explain(campaign_model(), mix()).together == []
