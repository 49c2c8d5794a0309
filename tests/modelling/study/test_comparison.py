"""The study's logic, without a site or Prefect."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from support.trees import INPUTS, campaign

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.learners import extras
from stopewatch.modelling.study import comparison, findings, scores
from stopewatch.modelling.study.insight import helpful_ranges, partial_dependence
from stopewatch.modelling.study.jobs import Tuning, read_result, work
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, RANDOM_ROWS, Request, make_plan
from stopewatch.modelling.study.splits import Data, make_splits
from stopewatch.modelling.tuning.tuner import Failed

DATA = Data.of(campaign(), INPUTS)


def compared(data, request, fails=lambda job: False):
    def run_jobs(purpose, jobs):
        return [
            Failed("job", "It broke.") if fails(job) else read_result(work(job, data)[1])
            for job in jobs
        ]

    plan = make_plan(request)
    splits = make_splits(data, plan)
    selections = comparison.select_inputs(plan.arms, splits, run_jobs)
    return comparison.compare(plan, splits, selections, run_jobs)


def labels(**options):
    plan = make_plan(Request(**options))
    return [plan.label(arm) for arm in plan.arms]


def test_by_default_every_tree_model_meets_every_search_with_and_without_rfe(monkeypatch):
    assert len(labels(models=["all"])) == 6 * 7 * 2
    monkeypatch.setitem(extras.MODULES, "cnn", ("not_installed",))
    assert len(labels()) == 5 * 7 * 2
    with pytest.raises(StopewatchError, match=r"pip install 'stopewatch\[cnn\]'"):
        labels(models=["gb", "cnn"])


def test_the_first_papers_preset_sweeps_the_population():
    plan = make_plan(Request(preset="woa-xgboost"))
    sweep = [f"woa-xgboost ({whales})" for whales in (25, 50, 75, 100, 125, 150, 175, 200)]
    assert [plan.label(arm) for arm in plan.arms] == [*sweep, "pso-xgboost", "xgboost", "dt"]
    assert [(arm.population, arm.iterations) for arm in plan.arms[7:9]] == [(200, 100), (50, 100)]
    assert plan.test_share == 0.2
    assert labels(preset="woa-xgboost", searches=["woa"], population=4) == ["woa-xgboost"]


def test_the_second_papers_preset_runs_its_own_ranges():
    plan = make_plan(Request(preset="rfe-gwo-gb"))
    assert (len(plan.arms), plan.test_share) == (4 + 4 + 16, 0.3)
    assert {plan.preset.own_recipe, *plan.preset.rivals, "grid-cnn"} <= set(
        labels(preset="rfe-gwo-gb")
    )
    request = Request(["gb", "lightgbm"], ["gwo"], [RANDOM_ROWS], preset="rfe-gwo-gb", splits=1)
    result = compared(DATA, replace(request, population=1, iterations=0, folds=2))
    assert [entry.label for entry in result.entries] == ["rfe-gwo-gb", "rfe-gwo-lightgbm", "curve"]
    for entry in result.entries[:2]:
        assert entry.outcome.params["n_estimators"] >= 100
        assert entry.outcome.params["max_depth"] >= 5


@given(st.integers(0, 10**6), st.sampled_from([0.2, 0.25, 0.3, 0.5]))
def test_held_out_samples_stay_whole_in_every_split_and_tuning_fold(seed, share):
    sample = DATA.tests["sample_key"].to_numpy()
    for split in make_splits(DATA, make_plan(Request(["dt"], seed=seed, test_share=share))):
        assert sorted([*split.train, *split.test]) == list(range(60))
        assert len(split.test) == 60 * share
        if split.protocol == HELD_OUT_SAMPLES:
            assert not set(sample[split.train]) & set(sample[split.test])
            assert pd.Series(split.fold_of).groupby(sample[split.train]).nunique().max() == 1
        else:
            assert set(sample[split.train]) & set(sample[split.test])


def test_five_fifths_test_every_row_once_under_each_protocol():
    splits = make_splits(DATA, make_plan(Request(["dt"])))
    assert np.bincount(np.concatenate([split.test for split in splits])).tolist() == [2] * 60


@pytest.mark.parametrize("protocol", [RANDOM_ROWS, HELD_OUT_SAMPLES])
def test_nothing_is_chosen_on_the_test_rows(protocol):
    request = Request(["gb"], ["gwo"], [protocol], "on", population=3, iterations=1, splits=1)
    [split] = make_splits(DATA, make_plan(request))
    tests, x = DATA.tests.copy(), DATA.x.copy()
    tests.loc[split.test, "ucs_mpa"] *= 50
    tests.loc[split.test, "solids_pct"] = x.loc[split.test, "solids_pct"] = 55.0
    honest, spoiled = (compared(data, request) for data in (DATA, Data(tests, DATA.inputs, x)))
    assert len(honest.entries) == 2
    for one, other in zip(honest.entries, spoiled.entries, strict=True):
        first, second = one.outcome, other.outcome
        assert (first.params, first.inputs) == (second.params, second.inputs)
        assert first.tuning_rmse_mpa == second.tuning_rmse_mpa
        assert first.predicted_mpa[split.train] == pytest.approx(second.predicted_mpa[split.train])


def test_a_random_row_split_is_found_to_flatter_where_each_sample_has_its_own_luck():
    data = Data.of(campaign(mixes=30, sample_scatter=0.4), INPUTS)
    result = compared(data, Request(["gb"], ["none"], rfe="off", folds=2))
    finding, _ = findings.flattery(result.entries, data, 0.2)
    assert (finding.choice, finding.against, finding.pairs) == (RANDOM_ROWS, HELD_OUT_SAMPLES, 5)
    assert finding.ratio < 0.7


def test_the_protocols_are_also_compared_as_the_tables_give_them():
    result = compared(DATA, Request(["dt"], ["none"], rfe="off", folds=2, splits=2))
    _, as_tabled = findings.flattery(result.entries, DATA, 0.2)
    summary = scores.summarise(scores.by_split(result.entries, DATA.ucs_mpa))
    rmse_mpa = summary.query("recipe == 'dt'").set_index("protocol")["rmse_mpa"]
    assert as_tabled.ratio == pytest.approx(rmse_mpa[RANDOM_ROWS] / rmse_mpa[HELD_OUT_SAMPLES])


@pytest.mark.parametrize("splits", [1, 2])
def test_a_preset_tests_its_papers_claim_with_an_interval(splits):
    request = Request(preset="woa-xgboost", protocols=[RANDOM_ROWS], population=3, iterations=1)
    request = replace(request, splits=splits, folds=2)
    found = findings.claims(compared(DATA, request).entries, DATA, make_plan(request))
    assert [(claim.choice, claim.against) for claim in found] == [
        ("woa-xgboost", rival) for rival in ("pso-xgboost", "xgboost", "dt")
    ]
    assert found[-1].lower < found[-1].ratio < found[-1].upper


def test_a_preset_explains_its_papers_recipe_unless_another_is_named():
    assert make_plan(Request(preset="rfe-gwo-gb")).to_explain == ["rfe-gwo-gb"]
    assert make_plan(Request(preset="rfe-gwo-gb", explain="grid-rf")).to_explain == ["grid-rf"]
    assert len(make_plan(Request(preset="woa-xgboost")).to_explain) == 8
    assert make_plan(Request(["dt"], preset="woa-xgboost")).to_explain == ["dt"]
    with pytest.raises(StopewatchError, match="Give --explain one of: woa-xgboost, pso-xgboost"):
        make_plan(Request(preset="woa-xgboost", explain="rf"))


def test_a_mix_by_parts_is_studied_as_proportions_so_that_cement_can_matter():
    parts = {"fly_ash_parts": [0, 1] * 30, "cement_parts": 1, "tailings_parts": [4, 8] * 30}
    x = Data.of(campaign().assign(**parts), [*parts, "age_days"]).x
    assert set(map(tuple, x[list(parts)].to_numpy())) == {(0, 20, 80), (10, 10, 80)}


def test_the_second_papers_forest_draws_the_inputs_of_each_split():
    [forest] = [arm.family for arm in make_plan(Request(preset="rfe-gwo-gb")).arms[:1]]
    x = np.random.default_rng(0).random((40, 3), dtype=np.float32)
    trainer = forest.trainer_class()(x, x[:, 0].astype(float), x[:1], 0)
    trainer.start({"max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1})
    trainer.grow(30)
    # With every input on offer, each stump would split on the first.
    assert (trainer.gains() > 0).all()


def test_a_recipe_that_fails_in_one_split_is_reported_and_gets_no_score():
    def fails(job):
        return isinstance(job, Tuning) and job.arm.recipe.model == "gb" and job.split.number == 1

    request = Request(["dt", "gb"], ["none"], [RANDOM_ROWS], "off", splits=2)
    result = compared(DATA, request, fails)
    assert result.failed == [Failed("gb", "It broke.")]
    assert {entry.label for entry in result.entries} == {"dt", "curve"}


def test_the_metrics_are_the_textbook_ones():
    measured, predicted = np.array([1.0, 2, 4, 9]), np.array([1.5, 2, 5, 7])
    assert scores.metrics(measured, predicted) == pytest.approx(
        {
            "r2": reference.r2_score(measured, predicted),
            "rmse_mpa": reference.root_mean_squared_error(measured, predicted),
            "mse_mpa2": reference.mean_squared_error(measured, predicted),
            "mae_mpa": reference.mean_absolute_error(measured, predicted),
            "rae": 3.5 / 10,
        }
    )
    assert np.isnan(scores.metrics(np.full(4, 0.1), predicted)["r2"])


def table(**rmse_by_search):
    return pd.DataFrame(
        {
            "recipe": f"{search}-gb", "model": "gb", "search": search, "rfe": False,
            "population": 5, "protocol": HELD_OUT_SAMPLES, "split": split,
            "rmse_mpa": rmse_mpa, "tuning_rmse_mpa": 1 / rmse_mpa,
        }
        for search, values in rmse_by_search.items()
        for split, rmse_mpa in enumerate(values)
    )  # fmt: skip


def test_only_a_gain_that_repeats_over_splits_is_called_one():
    found = findings.choices(
        table(random=[1, 2, 4], gwo=[0.8, 1.62, 3.16], woa=[0.4, 2.2, 4.1], pso=[1.5, 3, 6.1]), 0.2
    )
    verdicts = {finding.choice: finding.verdict for finding in found}
    assert verdicts == {"gwo": "less error", "woa": "no clear difference", "pso": "more error"}
    assert (found[0].lowest, found[0].highest) == pytest.approx((0.79, 0.81))
    [single] = findings.choices(table(random=[1], gwo=[0.1]), 0.2)
    assert single.verdict == "no clear difference"


def test_the_favourite_is_chosen_on_the_tuning_folds_not_the_test_rows():
    assert scores.favourite(table(gwo=[1, 1], woa=[2, 2]), ["gwo-gb", "woa-gb"]) == "woa-gb"


def test_an_input_helps_between_the_points_where_its_shap_values_cross_zero():
    values = pd.Series([1.0, 2, 3, 4, 5, np.nan])
    assert helpful_ranges(values, pd.Series([-1.0, 1, 3, -1, 1, 9])) == [(1.5, 3.75), (4.5, 5.0)]
    assert helpful_ranges(values, pd.Series([-1.0] * 6)) == []


def test_partial_dependence_averages_over_the_other_inputs():
    class Product:
        def predict(self, x):
            return (x["a"] * x["b"]).to_numpy()

    rows = pd.DataFrame({"a": [1.0, 2, 2], "b": [10.0, 20, 60]})
    assert partial_dependence(Product(), rows, ["a"]).to_dict() == {1: 30, 2: 60}
