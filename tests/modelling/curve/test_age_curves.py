from itertools import product

import numpy as np
import pandas as pd
import pytest
from support.curve import INPUTS, campaign, campaign_model, champion_of, mix

SOURCES = ("material_source", "binder_pct", "age_days")


def two_tailings(gains):
    """Return exact results, given each tailings' strength by age as a share of that at 28 days."""
    rows = [
        (f"{source}-{binder}", source, binder, age, 0.22 * binder * share)
        for (source, by_age), binder in product(gains.items(), (4.0, 5.5, 7.0, 9.0))
        for age, share in by_age.items()
    ]
    return pd.DataFrame(rows, columns=["sample_key", *SOURCES, "ucs_mpa"])


def over_ages(model, row, ages):
    return model.mean_mpa(row.iloc[[0] * len(ages)].assign(age_days=ages))


def test_an_age_that_only_a_slower_tailings_was_tested_at_makes_no_dip():
    tests = two_tailings({"Fast": {7: 0.55, 14: 0.88, 28: 1}, "Slow": {20: 0.5, 28: 1}})
    row = mix(material_source="Fast", binder_pct=7.0)
    at_14, at_20, at_28 = over_ages(champion_of(tests, SOURCES), row, [14, 20, 28])
    assert at_14 == pytest.approx(0.22 * 7 * 0.88, rel=0.05)
    assert 1.02 * at_14 < at_20 < 0.98 * at_28


def test_only_the_tailings_whose_results_fall_is_predicted_to():
    gains = {"Sulphidic": {7: 0.5, 28: 1, 120: 0.6}, "Clean": {7: 0.5, 28: 1}}
    model = champion_of(two_tailings(gains), SOURCES)
    falling, clean = (over_ages(model, mix(material_source=s), [28, 120]) for s in gains)
    assert falling[1] < 0.7 * falling[0]
    assert clean[1] >= clean[0]


@pytest.mark.parametrize("recipe", ["curve", "gb", "blend"])
def test_where_no_result_falls_no_prediction_does_at_any_age(recipe):
    ages, random = np.geomspace(0.1, 3000, 60), np.random.default_rng(0)
    for binder_pct, solids_pct in random.uniform((2, 60), (25, 82), (8, 2)):
        row = mix(binder_pct=binder_pct, solids_pct=solids_pct)
        assert np.diff(over_ages(campaign_model(recipe), row, ages)).min() > -1e-9


def test_breaks_a_day_or_two_off_are_read_as_one_age():
    tests = campaign(ages=(7, 28))
    tests["age_days"] += np.where(tests["age_days"] == 28, np.arange(40) % 7 // 2 - 1, 0)
    days = champion_of(tests, INPUTS).curve.age_curves.days
    assert ((days > 20) & (days < 40)).sum() == 1
