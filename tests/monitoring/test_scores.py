import pandas as pd
import pytest
from support.streams import SETTINGS, timed_values

from stopewatch.monitoring.replay import Replay
from stopewatch.simulation.plant import Loss, Shift, simulate


def replay_of(plant, change=lambda values: values):
    values = change(timed_values(plant))
    return Replay.of(values[values["state"] == "measured"], SETTINGS)


def test_a_slow_loss_rings_although_the_model_is_retrained_all_through_it():
    plant = simulate(
        3, steady=True, days=170, ages_days=(7,), losses=[Loss(0.25, 80, ramp_days=90)]
    )
    history = replay_of(plant)
    for day in range(80, 170, 10):
        history.monitor_until(plant.date_of(day).date())
        history.retrain(plant.date_of(day).date())
    assert plant.date_of(87).date() < history.alarms[0].date < plant.date_of(150).date()


@pytest.mark.parametrize("steady", [True, False])
def test_a_young_model_does_not_ring_for_doses_and_ages_that_it_has_not_seen(steady):
    plant = simulate(5, steady=steady, days=120, shifts=[Shift("binder_pct", -2.5, 40)])
    history = replay_of(plant)
    history.retrain(plant.date_of(20).date())
    history.monitor_until(plant.last_day.date())
    assert history.scored["on_arrival"].sum() > 150
    assert history.alarms == []


def test_only_the_plants_own_samples_are_charted():
    plant = simulate(5, steady=True, days=100, losses=[Loss(0.5, 70)])
    weak = plant.date_of(70)
    history = replay_of(
        plant,
        lambda v: v.assign(
            origin=pd.Series("core", v.index).where(v["cast_date"] >= weak, "plant")
        ),
    )
    history.retrain(plant.date_of(60).date())
    history.monitor_until(plant.last_day.date())
    assert history.scored["cast_date"].max() < weak
    assert history.alarms == []
