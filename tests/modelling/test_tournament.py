from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.curve import CURVE, INPUTS, campaign, champion_of, rms, scattered

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.holdout import assign_folds, cross_fitted, stack, winner_takes_all
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.modelling.tuning import tuner

TUNED = Training(
    recipes=("curve", "rfe-gwo-gb", "woa-xgboost", "blend"), population=3, iterations=1
)


@given(st.integers(6, 300), st.integers(2, 10), st.booleans())
def test_a_sample_stays_in_one_fold_and_every_fold_is_used(count, folds, dated):
    sample = np.arange(count).repeat(3)
    fold_of = assign_folds(sample, sample // 2 * (1.0 if dated else np.nan), folds, seed=0)
    assert (np.ptp(fold_of.reshape(count, 3), axis=1) == 0).all()
    assert set(fold_of) == set(range(min(count, folds)))


def test_picking_the_best_of_many_guesses_earns_no_credit():
    guesses = np.random.default_rng(0).normal(size=(2000, 40))
    rows = np.arange(40)
    assert min(map(rms, guesses)) < 0.7
    assert rms(cross_fitted(winner_takes_all, guesses, np.zeros(40), rows, rows % 5)) > 0.85


def test_a_blend_leaves_its_prior_only_as_the_evidence_grows():
    def share(count):
        parts = 10 + np.random.default_rng(0).normal(size=(2, count))
        truth = np.full(count, 10.0)
        return stack(parts, truth, np.arange(count), prior=np.array([1.0, 0]), prior_sd=0.2)[1]

    assert share(8) < 0.25
    assert share(2000) == pytest.approx(0.5, abs=0.05)


def test_where_strength_is_random_the_reported_r2_is_about_zero():
    scores = []
    for seed in range(4):
        tests = campaign()
        random_mpa = np.random.default_rng(seed).uniform(0.5, 5, 20).repeat(3)
        scores.append(champion_of(tests.assign(ucs_mpa=random_mpa), training=TUNED).r2)
    assert -0.5 < np.mean(scores) < 0.05


def test_the_reported_error_is_the_error_on_new_mixes():
    model, new = champion_of(scattered(60), training=TUNED), scattered(500, seed=9)
    assert 0.8 < model.rmse_mpa / rms(model.mean_mpa(new) - new["ucs_mpa"]) < 1.3


def test_the_champions_recipe_competes_even_if_no_longer_listed():
    tournament = hold_tournament(campaign(), INPUTS, CURVE, champion_recipe="gb")
    assert [entry.recipe for entry in tournament.candidates] == ["curve", "gb"]


@pytest.mark.parametrize("recipes", [("curve", "gb", "blend"), ("gb",)])
def test_a_failing_recipe_does_not_sink_the_night(monkeypatch, recipes):
    monkeypatch.setattr(tuner.Tuner, "tune", lambda *_: 1 / 0)
    tournament = hold_tournament(campaign(), INPUTS, Training(recipes=recipes))
    assert [entry.recipe for entry in tournament.candidates] == ["curve"]
    assert "ZeroDivisionError" in tournament.failed[0].reason


def test_the_winners_score_allows_for_its_having_been_picked():
    tournament = hold_tournament(campaign(), INPUTS, CURVE)
    noise = np.random.default_rng(0).normal(0, 0.2, (30, 60))
    curve = tournament.candidates[0]
    field = [replace(curve, held_out_mpa=curve.held_out_mpa + own) for own in noise]
    winner = min(field, key=lambda entry: entry.rmse_mpa)
    assert replace(tournament, candidates=field).model(winner).rmse_mpa > 1.05 * winner.rmse_mpa


def test_held_out_holds_every_test_with_its_identity():
    tests = campaign().assign(pour_id="P1", cast_date=pd.Timestamp("2025-01-01"))
    held_out = champion_of(tests).held_out
    pd.testing.assert_frame_equal(held_out[list(tests)], tests)
    assert held_out["ucs_mpa"].between(held_out["lower_mpa"], held_out["upper_mpa"]).mean() >= 0.88
