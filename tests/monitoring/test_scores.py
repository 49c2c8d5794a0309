import numpy as np
import pandas as pd
import pytest
from support.streams import SETTINGS, timed_values

from stopewatch.modelling.tournament import hold_tournament
from stopewatch.monitoring.replay import Replay
from stopewatch.monitoring.scores import broken_tests, log_error, score
from stopewatch.simulation.plant import Loss, simulate


def trained(tests, **options):
    tournament = hold_tournament(tests, SETTINGS.inputs, SETTINGS.training, **options)
    return tournament.model(tournament.candidates[0])


def test_a_loss_that_a_refresh_has_absorbed_stays_in_the_steady_errors():
    plant = simulate(3, steady=True, days=130, ages_days=(7,), losses=[Loss(0.2, 50)])
    tests = broken_tests(timed_values(plant), plant.inputs)
    first, second = tests[:160], tests[160:]
    scored = first.assign(**score(trained(first[:100]), first, pd.DataFrame()))
    absorbed = trained(first, level_changes=[plant.date_of(50).date()])
    scores = score(absorbed, second, scored)
    served, steady = (
        np.expm1(log_error(second["ucs_mpa"], scores[name]).mean())
        for name in ("predicted_mpa", "steady_mpa")
    )
    assert (served, steady) == pytest.approx((0, -0.2), abs=0.04)


def test_a_model_trained_on_a_few_weeks_raises_no_false_alarm_in_months():
    plant = simulate(5, steady=True, days=200)
    values = timed_values(plant)
    history = Replay.of(values[values["state"] == "measured"], SETTINGS)
    history.retrain(plant.date_of(18).date())
    history.monitor_until(plant.last_day.date())
    assert history.scored["on_arrival"].sum() > 600
    assert history.alarms == []
