import numpy as np
import pandas as pd
import pytest

from stopewatch.simulation.laws import FORMS, Law
from stopewatch.simulation.plant import Loss, Shift, simulate


def test_a_seed_repeats_its_plant():
    assert simulate(3, days=40).csv() == simulate(3, days=40).csv() != simulate(4, days=40).csv()


@pytest.mark.parametrize("seed", range(len(FORMS)))
@pytest.mark.parametrize(
    ("column", "rising"),
    [("binder_pct", range(2, 14)), ("solids_pct", range(68, 82)), ("age_days", range(1, 90))],
)
def test_every_law_gains_with_binder_solids_and_age(seed, column, rising):
    mixes = pd.DataFrame({"binder_pct": 6, "solids_pct": 75, "age_days": 28, column: rising})
    assert (np.diff(Law.draw(seed).strength_mpa(mixes)) > 0).all()


def test_tests_scatter_about_the_law_as_stated():
    plant = simulate(1, days=700, steady=True)
    tests = plant.tests()
    errors = np.log(tests["ucs_mpa"] / plant.law.strength_mpa(tests))
    assert errors.std() == pytest.approx(plant.test_scatter, rel=0.06)
    assert errors.mean() == pytest.approx(0, abs=0.015)


def test_a_weak_lot_changes_only_its_own_samples():
    sound = simulate(2, days=90, steady=True).tests()
    weak = simulate(2, days=90, steady=True, losses=[Loss(0.2, from_day=30, until_day=55)]).tests()
    ratio = (weak["ucs_mpa"] / sound["ucs_mpa"]).round(1)
    [lot] = weak.loc[ratio == 0.8, "binder_lot"].unique()
    assert (ratio == np.where(weak["binder_lot"] == lot, 0.8, 1)).all()


def test_an_oxide_shifts_by_standard_deviations():
    moved = simulate(2, days=20, shifts=[Shift("so3_pct", 2, from_day=10)]).values
    change = moved["so3_pct"] - simulate(2, days=20).values["so3_pct"]
    assert np.allclose(change, 0.8 * (moved["cast_date"] >= "2024-01-11"), atol=0.011)


def test_a_result_exists_from_its_test_date():
    plant = simulate(0, days=60)
    values = plant.until(30)
    assert values["cast_date"].max() == plant.date_of(30)
    assert (values["ucs_mpa"].isna() == (values["test_date"] > plant.date_of(30))).all()
    assert (values["ucs_mpa"].isna() == (values["state"] == "pending")).all()


def test_each_slip_spoils_one_row():
    clean, slipped = simulate(0, days=60).values, simulate(0, days=60, slips=5).values
    assert len(clean.compare(slipped)) == 5


def test_a_working_plant_fills_each_stope_with_a_plug_and_then_a_weaker_main_pour():
    samples = simulate(5).values.drop_duplicates("sample_id")
    assert samples["cast_date"].diff().dt.days.max() > 3
    for _, stope in list(samples.groupby("stope"))[:-1]:
        plug, main = (stope[stope["pour_type"] == kind] for kind in ("plug", "main"))
        assert plug["cast_date"].max() < main["cast_date"].min()
        assert plug["target_mpa"].min() > main["target_mpa"].max()
    assert (samples.groupby("pour_id")[["dry_tonnes", "volume_m3"]].nunique() == 1).all(axis=None)


def test_a_working_lab_breaks_some_specimens_a_day_or_two_off():
    values = simulate(5).values
    assert ((values["test_date"] - values["cast_date"]).dt.days == values["age_days"]).all()
    off_days = (values["age_days"] - values["planned_age_days"]).abs()
    assert off_days.max() == 2
    assert 0.15 < (off_days > 0).mean() < 0.35


def test_the_pours_of_a_working_plant_scatter_about_its_level_as_stated():
    plant = simulate(6, days=1500)
    tests = plant.tests().query("planned_age_days == 28")
    level = plant.level[(tests["cast_date"] - plant.first_day).dt.days]
    error = np.log(tests["ucs_mpa"] / plant.law.strength_mpa(tests)) - level
    first, second = (error.groupby(tests["pour_id"]).nth(i) for i in (0, 1))
    shared = np.cov(first.reindex(second.index - 2), second)[0, 1]
    assert np.sqrt(shared) == pytest.approx(np.hypot(plant.scatter.pour, plant.scatter.lot), 0.1)


def test_a_fault_leaves_a_working_plant_as_it_was_until_then():
    sound, weak = (simulate(7, losses=losses) for losses in ([], [Loss(0.2, 200)]))
    assert sound.csv(199) == weak.csv(199)
    assert np.exp(weak.level - sound.level)[200:] == pytest.approx(0.8)
