from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.streams import SETTINGS, by, stream, timed_values

from stopewatch.monitoring.alarms import at_its_level, for_training
from stopewatch.monitoring.review import follow, raise_alarm
from stopewatch.monitoring.timeline import date_at
from stopewatch.monitoring.watching.assessment import samples_of
from stopewatch.monitoring.wording import describe
from stopewatch.simulation.plant import Loss, Shift


def ring(record, alarms=()):
    return raise_alarm(record, alarms, record.tests["on_arrival"])


def followed(plant, record, day, alarm=None):
    record = by(record, plant, day)
    return follow(alarm or ring(record), record, [])


def level_of(record, alarms, rows):
    level = at_its_level(record, alarms).level
    return np.exp(level.at(rows).mean)


@pytest.mark.parametrize(
    "trouble",
    [{}, {"bias": 1.25}, {"stated": 0.5}, {"steady": False}],
    ids=["none", "biased model", "overconfident model", "working plant"],
)
def test_an_unchanged_plant_is_quiet(trouble):
    assert sum(bool(ring(stream(seed, **trouble)[1])) for seed in range(4, 12)) <= 1


@pytest.mark.parametrize("factor", [0, 0.1, 10])
def test_one_wild_pour_raises_nothing_however_many_samples_and_ages_it_has(factor):
    _, record = stream(1, ages_days=(3, 7, 14, 28))
    record.tests.loc[record.tests["pour_id"] == "P0085", "ucs_mpa"] *= factor
    assert ring(record) is None


def test_a_weak_lot_rings_on_its_seven_day_breaks():
    delays = []
    for seed in range(5):
        plant, record = stream(seed, losses=[Loss(0.15, 100)])
        alarm = ring(record)
        assert (alarm.kind, alarm.breaks) == ("strength_loss", "earliest")
        delays.append(2 * ((alarm.date - plant.date_of(107).date()).days + 1))
    assert 0 < np.median(delays) <= 8


def test_a_loss_that_shows_only_at_28_days_rings_even_if_the_breaks_are_days_off():
    plant, record = stream(2, steady=False, roughness=0.5)
    tests = record.tests
    late = (tests["planned_age_days"] == 28) & (tests["cast_date"] >= plant.date_of(85))
    tests.loc[late, "ucs_mpa"] *= 0.75
    alarm = followed(plant, record, 129)
    assert alarm.breaks == "target"
    assert alarm.loss_fraction == pytest.approx(0.25, abs=0.05)
    unbroken = tests[tests["cast_date"] > plant.date_of(110)]
    early, later = (level_of(record, [alarm], unbroken.assign(age_days=age)) for age in (7, 28))
    assert np.mean(later / early) == pytest.approx(0.75, abs=0.06)


def test_a_gain_does_not_ring_and_does_not_hide_a_later_loss():
    plant, record = stream(3, losses=[Loss(-0.3, 70), Loss(0.2, 105)])
    assert ring(by(record, plant, 111)) is None
    assert ring(record).episode.span.since == pytest.approx(plant.date_of(105).toordinal(), abs=1)


@settings(max_examples=4)
@given(st.integers(0, 50), st.integers(0, 15))
def test_results_ring_on_the_same_day_however_they_are_batched_or_ordered(seed, days_later):
    plant, record = stream(seed, losses=[Loss(0.2, 90)])
    alarm = ring(replace(record, tests=record.tests.sample(frac=1, random_state=seed)))
    day = (alarm.date - plant.first_day.date()).days
    assert ring(by(record, plant, day - 1)) is None
    again = ring(by(record, plant, day + days_later))
    assert (again.date, again.onset) == (alarm.date, alarm.onset)


def test_an_open_alarm_is_not_raised_again_and_new_fill_keeps_up_with_a_deeper_loss():
    plant, record = stream(4, losses=[Loss(0.15, 80), Loss(0.3, 105)])
    early = followed(plant, record, 105)
    assert ring(record, [early]) is None
    assert early.loss_fraction == pytest.approx(0.15, abs=0.04)
    new_fill = record.tests.tail(1).drop(columns="cast_date")
    alarms = [followed(plant, record, 118, early)]
    assert level_of(by(record, plant, 118), alarms, new_fill) == pytest.approx(0.6, abs=0.06)


def test_an_alarm_names_its_onset_size_pours_lot_and_changed_input():
    plant, record = stream(5, losses=[Loss(0.25, 95)], shifts=[Shift("sio2_pct", 3, 95)])
    alarm, values = followed(plant, record, 129), timed_values(plant)
    account = describe(alarm, samples_of(values), record.tests, SETTINGS)
    weak = values[values["cast_date"] >= plant.date_of(95)]
    assert account.details["since"] == plant.date_of(95).date()
    lower, upper = account.details["change_interval"]
    assert -0.31 < lower < -0.25 < upper < -0.19
    assert f"(90% interval {-upper:.0%} to {-lower:.0%})" in account.message
    assert account.details["pours"] == list(weak["pour_id"].unique())
    lot, oxide, *_ = account.details["suspects"]
    assert lot == f"Binder lot {weak['binder_lot'].iloc[0]} came in"
    assert oxide.startswith("SiO₂ (%) averages 59")


def test_the_interval_given_on_the_day_of_an_alarm_holds_the_true_loss():
    held = []
    for seed in range(12):
        plant, record = stream(seed, days=150, steady=False, losses=[Loss(0.2, 100)])
        record.tests["on_arrival"] &= record.tests["cast_date"] >= plant.date_of(100)
        if alarm := ring(record):
            day = (alarm.date - plant.first_day.date()).days
            lower, upper = followed(plant, record, day, alarm).episode.interval
            held.append(lower < -0.2 < upper)
    assert len(held) >= 9
    assert np.mean(held) >= 0.75


def test_a_lot_that_has_run_out_is_left_out_alone():
    plant, record = stream(6, losses=[Loss(0.25, 75, until_day=95)])
    alarm, tests = replace(followed(plant, record, 129), answer="exclude"), record.tests
    left_out = tests.drop(for_training(tests, [alarm]).tests.index)
    assert left_out.equals(tests[tests["cast_date"].between(*map(plant.date_of, (75, 94)))])
    assert ring(record, [alarm]) is None


def test_later_breaks_of_an_excluded_lot_neither_train_nor_ring():
    plant, record = stream(7, losses=[Loss(0.25, 75, until_day=88)])
    alarm = replace(followed(plant, record, 90), answer="exclude")
    assert alarm.lot not in set(for_training(record.tests, [alarm]).tests["binder_lot"])
    assert ring(record, [alarm]) is None


def test_a_loss_that_goes_on_after_being_left_out_rings_again():
    plant, record = stream(7, losses=[Loss(0.25, 75)])
    alarm = replace(followed(plant, record, 90), answer="exclude")
    assert for_training(record.tests, [alarm]).tests["cast_date"].max() < plant.date_of(75)
    assert ring(record, [alarm]).date <= plant.date_of(101).date()


def test_an_answer_covers_nothing_cast_after_the_day_on_which_it_was_given():
    plant, record = stream(7, losses=[Loss(0.25, 75)])
    alarm = followed(plant, record, 90)
    # An earlier release followed this alarm while a result was dated decades ahead.
    alarm = replace(alarm, seen=alarm.seen + 13_000, answered_on=plant.date_of(90).date())
    assert ring(record, [replace(alarm, answer="exclude")]).date <= plant.date_of(101).date()


def test_a_learned_change_does_not_ring_again_but_a_further_one_does():
    plant, record = stream(8, days=150, losses=[Loss(0.2, 70), Loss(0.2, 125)])
    alarm = replace(followed(plant, record, 88), answer="learn")
    usable = for_training(record.tests, [alarm])
    assert (len(usable.tests), usable.hold_reason) == (len(record.tests), None)
    assert date_at(usable.level_changes[0].since) == plant.date_of(70).date()
    assert ring(by(record, plant, 131), [alarm]) is None
    assert date_at(ring(record, [alarm]).onset) >= plant.date_of(120).date()


@pytest.mark.parametrize("seed", range(3))
def test_an_answer_moves_new_fill_and_never_the_fill_that_is_placed(seed):
    plant, record = stream(seed, steady=False, roughness=0.5, losses=[Loss(0.35, 105)])
    alarm, placed = followed(plant, record, 129), samples_of(timed_values(plant))
    levels = {
        answer: at_its_level(record, [replace(alarm, answer=answer)]).level
        for answer in (None, "learn", "exclude")
    }
    for level in levels.values():
        np.testing.assert_array_equal(level.at(placed), levels[None].at(placed))
    new = {answer: np.exp(level.expected_now(28)[0].item()) for answer, level in levels.items()}
    assert new[None] == new["learn"] == pytest.approx(np.exp(plant.level[-8]), rel=0.1)
    assert new["exclude"] > 1.3 * new["learn"]


def test_a_declared_loss_rings_even_where_the_champion_expects_it():
    plant, record = stream(2, losses=[Loss(0.2, 100)])
    is_after = record.tests["cast_date"] >= plant.date_of(100)
    record.tests.loc[is_after, "curve_mpa"] *= 0.8
    assert ring(record) is None
    alarm = ring(replace(record, declared=(float(plant.date_of(100).toordinal()),)))
    assert alarm.is_declared
    assert alarm.loss_fraction == pytest.approx(0.2, abs=0.04)


def test_a_declared_change_that_does_no_harm_does_not_ring():
    plant, record = stream(2, losses=[Loss(-0.15, 100)])
    assert ring(replace(record, declared=(float(plant.date_of(100).toordinal()),))) is None
