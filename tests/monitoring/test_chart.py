from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.streams import SETTINGS, TrueModel, stream, timed_values

from stopewatch.monitoring.alarms import follow, for_training, raise_alarm
from stopewatch.monitoring.assessment import samples_of
from stopewatch.monitoring.timeline import date_at
from stopewatch.monitoring.wording import describe
from stopewatch.simulation.plant import Loss, Shift


def ring(tests, alarms=()):
    return raise_alarm(tests, alarms, tests["on_arrival"], SETTINGS)


def by(tests, plant, day):
    return tests[tests["test_date"] <= plant.date_of(day)]


def followed(plant, tests, day, alarm=None):
    tests = by(tests, plant, day)
    return follow(alarm or ring(tests), tests, [], TrueModel(plant.law), SETTINGS)


@pytest.mark.parametrize(
    "trouble",
    [{}, {"bias": 1.25}, {"stated": 0.5}, {"scatter": 0.04, "pour_scatter": 0.1}, {"wander": 0.04}],
    ids=["none", "biased model", "overconfident model", "pours share an error", "wander"],
)
def test_an_unchanged_plant_is_quiet(trouble):
    assert sum(bool(ring(stream(seed, **trouble)[1])) for seed in range(3)) == 0


@pytest.mark.parametrize("factor", [0, 0.1, 10])
def test_one_wild_sample_raises_nothing_however_many_ages_it_has(factor):
    _, tests = stream(1, ages_days=(3, 7, 14, 28))
    tests.loc[tests["sample_key"] == "S00170", "ucs_mpa"] *= factor
    assert ring(tests) is None


def test_a_weak_lot_rings_on_its_seven_day_breaks():
    delays = []
    for seed in range(5):
        plant, tests = stream(seed, losses=[Loss(0.15, 100)])
        alarm = ring(tests)
        assert (alarm.kind, alarm.breaks) == ("strength_loss", "earliest")
        delays.append(2 * ((alarm.date - plant.date_of(107).date()).days + 1))
    assert 0 < np.median(delays) <= 8


def test_a_loss_that_shows_only_at_28_days_rings_too():
    plant, tests = stream(2)
    late = (tests["age_days"] == 28) & (tests["cast_date"] >= plant.date_of(85))
    tests.loc[late, "ucs_mpa"] *= 0.75
    alarm = followed(plant, tests, 129)
    assert alarm.breaks == "target"
    assert alarm.loss_fraction == pytest.approx(0.25, abs=0.05)


def test_a_gain_rings_but_lowers_nothing_and_does_not_hide_a_later_loss():
    plant, tests = stream(3, losses=[Loss(-0.3, 70, until_day=85), Loss(0.25, 105)])
    gain = followed(plant, tests, 90)
    assert (gain.kind, gain.loss_fraction) == ("strength_gain", 0)
    for day in range(92, 112, 3):
        assert ring(by(tests, plant, day), [followed(plant, tests, day, gain)]) is None
    assert ring(tests, [followed(plant, tests, 129, gain)]).kind == "strength_loss"


@settings(max_examples=4)
@given(st.integers(0, 50), st.integers(0, 15))
def test_results_ring_on_the_same_day_however_they_are_batched_or_ordered(seed, days_later):
    plant, tests = stream(seed, losses=[Loss(0.2, 90)])
    alarm = ring(tests.sample(frac=1, random_state=seed))
    day = (alarm.date - plant.first_day.date()).days
    assert ring(by(tests, plant, day - 1)) is None
    assert ring(by(tests, plant, day + days_later)) == alarm


def test_an_open_alarm_is_not_raised_again_and_its_loss_keeps_up():
    plant, tests = stream(4, losses=[Loss(0.15, 80), Loss(0.3, 105)])
    early = followed(plant, tests, 105)
    assert ring(tests, [early]) is None
    assert early.loss_fraction == pytest.approx(0.15, abs=0.04)
    assert followed(plant, tests, 118, early).loss_fraction == pytest.approx(0.4, abs=0.06)


def test_a_deeper_loss_after_a_recovery_lowers_predictions_further():
    plant, tests = stream(4, days=200, losses=[Loss(0.25, 65, until_day=110), Loss(0.45, 188)])
    alarm = followed(plant, tests, 199)
    assert date_at(alarm.episode.span.until) == plant.date_of(109).date()
    assert 0.35 < alarm.loss_fraction < 0.5


def test_an_alarm_names_its_onset_size_pours_lot_and_changed_input():
    plant, tests = stream(5, losses=[Loss(0.25, 95)], shifts=[Shift("sio2_pct", 3, 95)])
    alarm, values = followed(plant, tests, 129), timed_values(plant)
    account = describe(alarm, samples_of(values), tests, SETTINGS)
    weak = values[values["cast_date"] >= plant.date_of(95)]
    assert account.details["since"] == plant.date_of(95).date()
    assert account.details["change_fraction"] == pytest.approx(-0.25, abs=0.04)
    assert account.details["pours"] == list(weak["pour_id"].unique())
    lot, oxide, *_ = account.details["suspects"]
    assert lot == f"Binder lot {weak['binder_lot'].iloc[0]} came in"
    assert oxide.startswith("SiO₂ (%) averages 59")


def test_a_lot_that_has_run_out_is_left_out_alone():
    plant, tests = stream(6, losses=[Loss(0.25, 75, until_day=95)])
    alarm = replace(followed(plant, tests, 129), answer="exclude")
    left_out = tests.drop(for_training(tests, [alarm]).tests.index)
    assert left_out.equals(tests[tests["cast_date"].between(*map(plant.date_of, (75, 94)))])
    assert ring(tests, [alarm]) is None


def test_later_breaks_of_an_excluded_lot_neither_train_nor_ring():
    plant, tests = stream(7, losses=[Loss(0.25, 75, until_day=88)])
    alarm = replace(followed(plant, tests, 90), answer="exclude")
    assert alarm.lot not in set(for_training(tests, [alarm]).tests["binder_lot"])
    assert ring(tests, [alarm]) is None


def test_a_loss_that_goes_on_after_being_left_out_rings_again():
    plant, tests = stream(7, losses=[Loss(0.25, 75)])
    alarm = replace(followed(plant, tests, 90), answer="exclude")
    assert for_training(tests, [alarm]).tests["cast_date"].max() < plant.date_of(75)
    assert ring(tests, [alarm]).date <= plant.date_of(101).date()


def test_a_learned_change_does_not_ring_again_but_a_further_one_does():
    plant, tests = stream(8, days=150, losses=[Loss(0.2, 70), Loss(0.2, 125)])
    alarm = replace(followed(plant, tests, 88), answer="learn")
    usable = for_training(tests, [alarm])
    assert (len(usable.tests), usable.hold_reason) == (len(tests), None)
    assert usable.level_changes == (plant.date_of(70).date(),)
    assert ring(by(tests, plant, 131), [alarm]) is None
    assert date_at(ring(tests, [alarm]).onset) >= plant.date_of(120).date()
