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
    plant = simulate(1, days=700, pour_scatter=0.06)
    tests = plant.tests()
    errors = np.log(tests["ucs_mpa"] / plant.law.strength_mpa(tests))
    assert errors.std() == pytest.approx(plant.test_scatter, rel=0.06)
    assert errors.mean() == pytest.approx(0, abs=0.015)


def test_a_weak_lot_changes_only_its_own_samples():
    sound = simulate(2, days=90).tests()
    weak = simulate(2, days=90, losses=[Loss(0.2, from_day=30, until_day=55)]).tests()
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
