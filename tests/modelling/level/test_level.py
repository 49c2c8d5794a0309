from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.curve import campaign_model, champion_of, mix, rms

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import Loss, simulate

PLANT = simulate(3, days=520)


@cache
def trained():
    return champion_of(PLANT.tests(400), PLANT.inputs)


def change_on(plant, day):
    return Change(float(plant.date_of(day).toordinal()))


def level_of(model, plant, rows):
    return float(np.mean(model.mean_mpa(rows) / plant.law.strength_mpa(rows)))


def width(model, rows):
    predicted = model.predict(rows)
    return np.log(predicted["upper_mpa"] / predicted["lower_mpa"]).to_numpy()


def test_the_noise_is_learned_from_the_plant_itself():
    rough, steady = trained().noise, simulate(1, steady=True, days=200)
    assert rough.pour == pytest.approx(PLANT.scatter.pour, rel=0.2)
    quiet = champion_of(steady.tests(), steady.inputs).noise
    assert max(quiet.pour, quiet.lot) < 0.04
    assert quiet.sample == pytest.approx(steady.scatter.sample, rel=0.15)


def test_the_curve_does_not_take_pours_and_weeks_for_effects_of_the_mix():
    later = PLANT.tests().query("cast_date > @PLANT.date_of(400)")
    assert np.log(trained().curve_mpa(later) / PLANT.law.strength_mpa(later)).std() < 0.04


def test_an_unbroken_sample_borrows_from_its_own_pour():
    tests = PLANT.tests()
    is_second = tests.groupby(["pour_id", "planned_age_days"]).cumcount() == 1
    model, unbroken = trained().following(tests[~is_second]), tests[is_second]
    stranger = unbroken.assign(pour_id="another")
    errors = [rms(np.log(unbroken["ucs_mpa"] / model.mean_mpa(x))) for x in (unbroken, stranger)]
    assert errors[0] < 0.75 * errors[1]
    assert (width(model, unbroken) < width(model, stranger)).all()
    predicted = model.predict(unbroken)
    inside = unbroken["ucs_mpa"].between(predicted["lower_mpa"], predicted["upper_mpa"])
    assert inside.mean() == pytest.approx(0.9, abs=0.05)


def test_a_weak_pour_is_believed_but_says_little_of_the_next():
    tests = PLANT.tests(450)
    own = tests["pour_id"] == tests["pour_id"].iloc[-1]
    rows = pd.concat([tests[own].tail(1)] * 2).assign(age_days=28.0)
    rows["pour_id"] = [rows["pour_id"].iloc[0], "next"]
    sound = trained().following(tests).mean_mpa(rows)
    weak = trained().following(
        tests.assign(ucs_mpa=tests["ucs_mpa"].mask(own, 0.3 * tests["ucs_mpa"]))
    )
    pour, neighbour = weak.mean_mpa(rows) / sound
    assert pour < 0.4
    assert neighbour > 0.95


def test_a_wildly_strong_break_counts_for_no_more_than_a_missing_one():
    tests = PLANT.tests(450)
    own = tests["pour_id"] == tests["pour_id"].iloc[-1]
    wild, rows = tests.assign(ucs_mpa=tests["ucs_mpa"].mask(own, 20.0)), tests.tail(6)
    missing, after = (trained().following(each).mean_mpa(rows) for each in (tests[~own], wild))
    assert after == pytest.approx(missing, rel=0.02)


def test_a_large_step_is_followed_with_no_alarm_and_no_retrain():
    weak = simulate(3, days=520, losses=[Loss(0.5, 470)])
    model, tests = trained().following(weak.tests()), weak.tests()
    assert level_of(model, weak, tests.drop(columns="cast_date")) == pytest.approx(
        np.exp(weak.level[-10]), rel=0.12
    )
    assert level_of(model, weak, tests[tests["cast_date"] < weak.date_of(470)]) > 0.9


def test_a_declared_change_widens_new_fill_until_results_come():
    tests = PLANT.tests(450)
    rows = tests.tail(1).drop(columns="cast_date")
    plain, declared = (trained().following(tests, c) for c in ([], [change_on(PLANT, 448)]))
    assert declared.mean_mpa(rows) == pytest.approx(plain.mean_mpa(rows), rel=0.01)
    assert width(declared, rows) > 1.2 * width(plain, rows)


def test_trials_do_not_move_the_plants_level():
    tests = PLANT.tests(450).assign(origin="plant")
    trials = tests.tail(30).assign(origin="trial", ucs_mpa=9.0)
    rows = tests.tail(3).drop(columns="cast_date")
    with_trials = trained().following(pd.concat([tests, trials], ignore_index=True))
    assert with_trials.mean_mpa(rows) == pytest.approx(trained().following(tests).mean_mpa(rows))


def test_a_site_without_dates_has_no_level():
    assert campaign_model().mean_mpa(mix()) == campaign_model().curve_mpa(mix())


@pytest.mark.parametrize("recipe", ["curve", "lightgbm"])
def test_a_known_change_is_followed_at_once_however_long_the_history(recipe):
    plant = simulate(1, steady=True, days=720, losses=[Loss(0.25, 700)])
    tests, training = plant.tests(), Training(recipes=(recipe,))
    model = champion_of(tests, plant.inputs, training, level_changes=[change_on(plant, 700)])
    early = tests[tests["cast_date"] < plant.date_of(300)]
    assert level_of(model, plant, early.drop(columns="cast_date")) == pytest.approx(0.75, abs=0.05)
    assert level_of(model, plant, early) == pytest.approx(1, abs=0.03)


def test_results_without_a_date_belong_before_a_known_change():
    plant = simulate(1, steady=True, days=80, losses=[Loss(0.25, 60)])
    tests = plant.tests()
    tests["cast_date"] = tests["cast_date"].where(tests["cast_date"] >= plant.date_of(60))
    model = champion_of(tests, plant.inputs, level_changes=[change_on(plant, 60)])
    assert level_of(model, plant, tests.drop(columns="cast_date")) == pytest.approx(0.75, abs=0.05)


def test_the_gate_lets_the_new_level_through():
    plant = simulate(2, steady=True, days=220, losses=[Loss(0.25, 200)])
    champion, training = champion_of(plant.tests(200), plant.inputs), Training(recipes=("curve",))
    changes = [change_on(plant, 200)]
    tournament = hold_tournament(plant.tests(), plant.inputs, training, level_changes=changes)
    verdict = judge(tournament, champion)
    assert verdict.decision == "refresh"
    assert verdict.evidence["moved"]["mean_abs_pct"] > 15


def test_years_of_results_still_give_the_law():
    plant = simulate(4, steady=True, days=1500)
    model, rows = champion_of(plant.tests(), plant.inputs), plant.tests().drop(columns="cast_date")
    assert rms(model.mean_mpa(rows) / plant.law.strength_mpa(rows) - 1) < 0.03
    assert len(model.to_bytes()) < 450_000


def test_a_cast_date_that_cannot_be_read_is_refused():
    with pytest.raises(StopewatchError, match="cast_date must hold dates"):
        trained().predict(PLANT.tests(20).assign(cast_date="3/4/2025"))
