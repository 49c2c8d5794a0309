import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.curve import CURVE, INPUTS, campaign, campaign_model, champion_of, scattered

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.checks import fitness
from stopewatch.modelling.gate.comparison import Paired
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import simulate


def night(tests, inputs=INPUTS, training=CURVE):
    return hold_tournament(tests, inputs, training)


def grown():
    return pd.concat([campaign(), scattered(8)], ignore_index=True)


@cache
def hundred():
    return night(scattered(100, ages=(7, 28)))


def blurred(tournament, name, share, seed):
    curve = tournament.candidates[0]
    noise = np.random.default_rng(seed).normal(1, share, len(curve.held_out_mpa))
    return replace(curve, recipe=name, held_out_mpa=curve.held_out_mpa * noise)


def failed(checks):
    return [check.name for check in checks if not check.passed]


def test_new_data_refreshes_the_champion_and_the_evidence_is_json():
    verdict = judge(
        night(grown(), training=Training(recipes=("curve", "gb", "blend"))), campaign_model()
    )
    assert (verdict.decision, verdict.model.recipe) == ("refresh", "curve")
    evidence = json.loads(json.dumps(verdict.evidence, allow_nan=False))
    assert {entry["recipe"] for entry in evidence["comparisons"]} == {"gb", "blend"}
    assert 0 < evidence["moved"]["mean_abs_pct"] < 5


def test_one_new_sample_is_enough_for_a_refresh():
    assert judge(night(grown().head(63)), campaign_model()).decision == "refresh"


def test_a_recipe_that_is_a_fifth_better_is_promoted():
    tournament = hundred()
    older = blurred(tournament, "older", 0.045, seed=0)
    verdict = judge(
        replace(tournament, candidates=[tournament.candidates[0], older]), tournament.model(older)
    )
    assert (verdict.decision, verdict.model.recipe) == ("promote", "curve")
    assert "more than chance" in verdict.reason


def test_the_first_champion_is_the_curve_unless_it_is_beaten_by_more_than_chance():
    tournament = hundred()
    curve, rival = blurred(tournament, "curve", 0.02, 0), blurred(tournament, "lucky", 0.018, 1)
    assert judge(replace(tournament, candidates=[rival, curve]), None).model.recipe == "curve"
    curve = blurred(tournament, "curve", 0.045, 0)
    assert judge(replace(tournament, candidates=[rival, curve]), None).model.recipe == "lucky"


def test_the_luckiest_of_many_equals_is_seldom_taken_for_better():
    random, sample, chances = np.random.default_rng(0), np.arange(60), []
    for _ in range(200):
        incumbent, *rivals = random.normal(size=60) + random.normal(size=(9, 60))
        field = [Paired.of(incumbent, rival, sample) for rival in rivals]
        best = max(field, key=lambda pair: pair.z)
        chances.append((best.p_better(field), best.p_better([best])))
    allowing, naive = np.mean(np.array(chances) < 0.05, axis=0)
    assert allowing <= 0.08 < naive


def test_on_a_dated_site_recent_samples_count_most():
    tests = scattered(600, ages=(28,)).assign(cast_date=pd.date_range("2024-01-01", periods=600))
    tournament = night(tests)
    sound, noisy = tournament.candidates[0], blurred(tournament, "", 0.08, seed=0)
    recent = np.arange(600) >= 300
    was, now = (
        replace(
            sound, recipe=name, held_out_mpa=np.where(good, sound.held_out_mpa, noisy.held_out_mpa)
        )
        for name, good in (("was good", ~recent), ("now good", recent))
    )
    verdict = judge(replace(tournament, candidates=[now, was]), tournament.model(was))
    assert verdict.evidence["comparisons"][0]["error_ratio"] < 0.9


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda t: t.assign(ucs_mpa=np.random.default_rng(0).permutation(t["ucs_mpa"])),
        lambda t: t.assign(ucs_mpa=t["ucs_mpa"] * np.where(t.index < 60, 1, 10)),
        lambda t: t.assign(binder_pct=np.random.default_rng(0).permutation(t["binder_pct"])),
    ],
)
def test_a_challenger_trained_on_corrupted_data_is_kept_out(corrupt):
    verdict = judge(night(corrupt(grown())), campaign_model())
    assert (verdict.decision, verdict.model) == ("keep", None)
    assert "The champion stays" in verdict.reason


def test_a_broken_fit_is_kept_out_though_its_scores_are_sound():
    tournament = night(grown())
    broken = replace(tournament.candidates[0], weights={"curve": 1.3})
    assert judge(replace(tournament, candidates=[broken]), campaign_model()).decision == "keep"


def test_a_unit_corrected_in_every_result_does_not_strand_the_champion():
    tests = campaign()
    verdict = judge(night(tests.assign(ucs_mpa=tests["ucs_mpa"] * 6.9)), campaign_model())
    assert verdict.decision == "refresh"


@pytest.mark.parametrize("inputs", [("binder_pct", "age_days"), (*INPUTS, "cao_pct")])
def test_an_input_may_be_dropped_or_added(inputs):
    tests = grown().assign(cao_pct=np.arange(28).repeat(3) % 5 + 1.0)
    verdict = judge(night(tests[[*inputs, "sample_key", "ucs_mpa"]], inputs), campaign_model())
    assert verdict.decision == "refresh"
    assert verdict.model.inputs == inputs


def test_a_champion_whose_recipe_did_not_run_gives_way_to_one_no_worse():
    verdict = judge(night(grown()), campaign_model("gb"))
    assert (verdict.decision, verdict.model.recipe) == ("promote", "curve")


def test_nothing_ships_that_loses_to_a_simple_regression():
    tournament = hundred()
    verdict = judge(replace(tournament, candidates=[blurred(tournament, "poor", 0.3, 0)]), None)
    assert (verdict.decision, verdict.model) == ("keep", None)
    assert "regression on water/binder and age" in verdict.reason


def test_a_rival_that_only_scrapes_past_the_regression_is_not_promoted():
    tournament = hundred()
    field = [blurred(tournament, f"recipe {seed}", 0.03, seed) for seed in range(12)]
    passing = [not failed(fitness(tournament, tournament.model(entry))) for entry in field]
    incumbent, rival = field[passing.index(False)], field[passing.index(True)]
    night = replace(tournament, candidates=[rival, incumbent])
    verdict = judge(night, tournament.model(incumbent))
    assert not verdict.evidence["comparisons"][0]["better"]
    assert verdict.decision == "keep"


@pytest.mark.parametrize("factor", [0.3, 10])
def test_nothing_ships_with_badly_calibrated_intervals(factor):
    model = hundred().model(hundred().candidates[0])
    calibration = replace(model.calibration, scale=factor * model.calibration.scale)
    assert failed(fitness(hundred(), model)) == []
    assert failed(fitness(hundred(), replace(model, calibration=calibration))) == ["Intervals"]


def test_less_strength_for_more_binder_ships_only_if_the_results_show_it():
    tests = campaign()
    backwards = tests.assign(binder_pct=21 - tests["binder_pct"])
    model = champion_of(backwards)
    assert failed(fitness(night(backwards), model)) == []
    sound = night(
        backwards.assign(ucs_mpa=tests["ucs_mpa"].to_numpy().reshape(5, -1)[::-1].ravel())
    )
    unfounded = replace(model, tests=sound.model(sound.candidates[0]).tests)
    assert "More binder" in failed(fitness(sound, unfounded))


def failed_in(verdict):
    return [check["name"] for check in verdict.evidence["checks"] if not check["passed"]]


@pytest.mark.parametrize("row", [29, 70], ids=["corrected", "new"])
def test_a_value_in_the_wrong_unit_stops_the_model_and_is_named(row):
    tests = grown()
    tests.loc[row, "ucs_mpa"] *= 1000
    verdict = judge(night(tests), campaign_model())
    assert verdict.decision == "keep" and "Wild results" in failed_in(verdict)
    assert verdict.evidence["causes"][0]["sample_key"] == tests.at[row, "sample_key"]
    assert f"{tests.at[row, 'sample_key']} at {tests.at[row, 'age_days']:g} days" in verdict.reason


def test_a_test_that_is_only_odd_is_discounted_and_strands_no_champion():
    tests = grown()
    tests.loc[70, "ucs_mpa"] *= 0.3
    verdict = judge(night(tests), campaign_model())
    assert verdict.decision == "refresh" and "discounts 1 wild test" in verdict.reason


def test_a_wild_test_that_the_champion_knew_stops_nothing_and_nor_does_its_correction():
    tests = grown()
    tests.loc[29, "ucs_mpa"] *= 1000
    champion = champion_of(tests.head(60))
    assert judge(night(tests), champion).decision == "refresh"
    assert judge(night(grown()), champion).decision == "refresh"


def test_one_huge_error_cannot_hide_behind_the_test_of_significance():
    tournament = night(grown())
    curve = tournament.candidates[0]
    once = replace(curve, held_out_mpa=curve.held_out_mpa + 30 * (tournament.sample == 3))
    verdict = judge(replace(tournament, candidates=[once]), campaign_model())
    assert "Older samples" in failed_in(verdict)


def test_predictions_may_not_move_far_from_the_older_results():
    heavy = scattered(60, seed=5)
    heavy["ucs_mpa"] *= np.where(heavy["binder_pct"] > 11, 1.6, 1)
    verdict = judge(night(pd.concat([campaign(), heavy])), campaign_model())
    assert "Movement" in failed_in(verdict)
    assert all(cause["sample_key"].startswith("S5") for cause in verdict.evidence["causes"])


def test_a_plants_level_excuses_neither_a_tenfold_rise_nor_a_broken_fit():
    plant = simulate(101, days=70)
    before, tests = plant.tests(60), plant.tests()
    champion, sound = champion_of(before, plant.inputs), night(tests, plant.inputs)
    assert judge(sound, champion).decision == "refresh"
    is_new = ~tests["sample_key"].isin(before["sample_key"])
    slipped = tests.assign(ucs_mpa=tests["ucs_mpa"].mask(is_new, 10 * tests["ucs_mpa"]))
    broken = replace(sound, candidates=[replace(sound.candidates[0], weights={"curve": 1.3})])
    for tournament in (night(slipped, plant.inputs), broken):
        assert "Level" in failed_in(judge(tournament, champion))
