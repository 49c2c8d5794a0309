import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.curve import champion_of, rms

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.curve.level import period_starts
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import Loss, simulate


def level_of(model, plant, rows):
    return float(np.mean(model.mean_mpa(rows) / plant.law.strength_mpa(rows)))


@pytest.mark.parametrize("recipe", ["curve", "lightgbm"])
def test_a_declared_change_is_followed_at_once_however_long_the_history(recipe):
    plant = simulate(1, steady=True, days=720, losses=[Loss(0.25, 700)])
    tests, training = plant.tests(), Training(recipes=(recipe,))
    model = champion_of(tests, plant.inputs, training, level_changes=[plant.date_of(700).date()])
    early = tests[tests["cast_date"] < plant.date_of(300)]
    assert level_of(model, plant, early.drop(columns="cast_date")) == pytest.approx(0.75, abs=0.05)
    assert level_of(model, plant, early) == pytest.approx(1, abs=0.03)


def test_results_without_a_date_belong_before_a_declared_change():
    plant = simulate(1, steady=True, days=80, losses=[Loss(0.25, 60)])
    tests, change = plant.tests(), plant.date_of(60)
    tests["cast_date"] = tests["cast_date"].where(tests["cast_date"] >= change)
    model = champion_of(tests, plant.inputs, level_changes=[change.date()])
    assert level_of(model, plant, tests.drop(columns="cast_date")) == pytest.approx(0.75, abs=0.05)


def test_the_gate_lets_the_new_level_through():
    plant, training = (
        simulate(2, steady=True, days=220, losses=[Loss(0.25, 200)]),
        Training(recipes=("curve",)),
    )
    champion = champion_of(plant.tests(200), plant.inputs)
    changes = [plant.date_of(200).date()]
    tournament = hold_tournament(plant.tests(), plant.inputs, training, level_changes=changes)
    verdict = judge(tournament, champion)
    assert verdict.decision == "refresh"
    assert verdict.evidence["moved"]["mean_abs_pct"] > 15


def test_an_undeclared_loss_is_not_absorbed_before_monitoring_can_see_it():
    plant = simulate(3, steady=True, days=360, losses=[Loss(0.15, 300, ramp_days=90)])
    model = champion_of(plant.tests(), plant.inputs)
    assert level_of(model, plant, plant.tests().drop(columns="cast_date")) > 0.96


def test_years_of_results_still_give_the_law():
    plant = simulate(4, steady=True, days=1500)
    model, rows = champion_of(plant.tests(), plant.inputs), plant.tests().drop(columns="cast_date")
    assert rms(model.mean_mpa(rows) / plant.law.strength_mpa(rows) - 1) < 0.03
    assert len(model.to_bytes()) < 400_000


@given(st.lists(st.integers(0, 900), max_size=200), st.lists(st.integers(-50, 950), max_size=4))
def test_every_period_has_a_sample_and_a_declared_change_divides_its_two_sides(days, declared):
    days = np.array(days, dtype=float)
    starts = period_starts(days, declared)
    period = np.searchsorted(starts, days, side="right")
    assert not len(days) or set(period) == set(range(len(starts) + 1))
    for change in declared:
        assert not set(period[days < change]) & set(period[days >= change])
