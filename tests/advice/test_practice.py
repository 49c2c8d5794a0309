"""Designs at a working plant: its solids, its recipes, its materials and its binders."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.advice import LAW, broken, campaign, fitted, mixes

from stopewatch.advice.binder_types import cheapest_design
from stopewatch.advice.design import Brief
from stopewatch.advice.savings import dose_for_level, hindsight
from stopewatch.advice.space import PlantState
from stopewatch.domain.settings.design import Design, Limit

INPUTS = ["binder_pct", "solids_pct", "so3_pct", "age_days"]
LEAN_MPA, RICH_MPA = 1.3, 2.0


@cache
def samples():
    """Two samples a day near 75% solids. The rich recipe was last poured 50 days ago."""
    rng, day = np.random.default_rng(0), np.arange(160) // 2
    is_rich = day < 30
    return pd.DataFrame(
        {
            "binder_pct": np.where(is_rich, 8, 5) + rng.normal(0, 0.3, len(day)),
            "solids_pct": rng.normal(75, 1.3, len(day)),
            "so3_pct": rng.normal(3, 0.2, len(day)),
            "target_mpa": np.where(is_rich, RICH_MPA, LEAN_MPA),
            "cast_date": pd.Timestamp("2025-01-01") + pd.to_timedelta(day, unit="D"),
            "pour_id": [f"P{number}" for number in day],
        }
    )


@cache
def model():
    return fitted(broken(samples()), INPUTS)


def design(target_mpa, latest=None, given=None, limits=None, of=None, **settings):
    plant = PlantState(of or model(), samples() if latest is None else latest, Design(**settings))
    return cheapest_design(plant, Brief(28, target_mpa, 0.9, given or {}, limits or {}))


def assured_mpa(**mix):
    row = pd.DataFrame([{"so3_pct": 3.0, "age_days": 28, **mix}])
    return model().quantile_mpa(row, 0.1)[0]


def test_with_no_limit_a_design_keeps_to_the_solids_that_the_plant_usually_pumps():
    made = design(RICH_MPA)
    assert made.mix.inputs["solids_pct"] == pytest.approx(75, abs=0.5)
    assert [bound.source for bound in made.bounds] == ["usual"] and not made.cautions


def test_an_asked_limit_outranks_the_sites_which_outranks_the_usual_solids():
    stated = {"solids_pct": {"low": 72, "high": 76}}
    site = PlantState(model(), samples(), Design(limits=stated))
    for asked, most in (({}, 76), ({"solids_pct": Limit(high=77)}, 77)):
        made = cheapest_design(site, Brief(28, RICH_MPA, limits=asked))
        assert made.mix.inputs["solids_pct"] == pytest.approx(most, abs=0.1)
        assert {bound.side: bound.value for bound in made.bounds} == {"low": 72, "high": most}


def test_with_the_binder_fixed_a_design_finds_the_least_solids_that_pass_and_says_so():
    made = design(assured_mpa(binder_pct=7, solids_pct=77.2), given={"binder_pct": 7})
    assert made.mix.inputs["binder_pct"] == 7
    assert made.mix.inputs["solids_pct"] == pytest.approx(77.3, abs=0.4)
    assert "usually pumps" in made.cautions[0]
    easy = design(assured_mpa(binder_pct=7, solids_pct=73), given={"binder_pct": 7})
    assert easy.mix.inputs["solids_pct"] == pytest.approx(75, abs=0.5) and not easy.cautions


def test_a_lab_campaign_says_that_nothing_shows_its_solids_can_be_pumped():
    made = design(1.5, campaign().held_out, of=campaign())
    assert "how thick the plant can pump" in made.cautions[0] and made.in_use is None


@pytest.mark.parametrize(("target_mpa", "binder_pct"), [(LEAN_MPA, 5), (RICH_MPA, 8)])
def test_the_saving_is_against_the_recipe_for_that_target(target_mpa, binder_pct):
    made = design(target_mpa)
    assert made.in_use.inputs["binder_pct"] == pytest.approx(binder_pct, abs=0.15)
    assert made.in_use_target_mpa == target_mpa


@pytest.mark.parametrize(
    "marks",
    [
        {"origin": "trial", "pour_id": "P99", "so3_pct": 3.3},
        {"so3_pct": 3.3},
        {"pour_id": "LAB-1", "so3_pct": 1.2},
    ],
)
def test_a_trial_with_other_tailings_leaves_designs_unchanged(marks):
    day = samples()["cast_date"].max() + pd.to_timedelta(np.arange(24) % 2 + 1, unit="D")
    trial = mixes(binder_pct=np.linspace(4, 9, 8), solids_pct=[76, 77, 78])
    trial = trial.assign(cast_date=day, target_mpa=LEAN_MPA, **marks)
    before, after = design(LEAN_MPA), design(LEAN_MPA, pd.concat([samples(), trial]))
    assert (after.mix.inputs, after.in_use.inputs) == (before.mix.inputs, before.in_use.inputs)


def test_other_tailings_that_the_plant_pours_are_flagged_at_once_and_adopted_within_days():
    def after(days):
        new = samples().tail(2 * days)
        new = new.assign(cast_date=new["cast_date"] + pd.Timedelta(days=days), so3_pct=3.9)
        return PlantState(model(), pd.concat([samples(), new])).practice

    assert after(1).newly_different == {"so3_pct": 3.9}
    assert after(4).current_materials == {"so3_pct": 3.9} and not after(4).newly_different


@cache
def two_binders():
    """The blend, which the plant is not using, gives 80% of the strength of GP."""
    table = mixes(binder_pct=[4, 6, 8, 10], solids_pct=[73, 75, 77])
    table = pd.concat(
        [table.assign(binder_type=name) for name in ("blend", "GP")], ignore_index=True
    )
    table["pour_id"] = table.index.astype("str")
    tests = broken(table, factor=np.where(table["binder_type"] == "GP", 1, 0.8))
    return table, fitted(tests, ["binder_pct", "solids_pct", "binder_type", "age_days"])


@pytest.mark.parametrize(
    ("prices", "chosen"),
    [({}, "GP"), ({"GP": 200, "blend": 120}, "blend"), ({"binder": 200, "blend": 190}, "GP")],
)
def test_each_binder_type_has_its_price_and_the_cheapest_is_chosen(prices, chosen):
    latest, both = two_binders()
    made = design(1.2, latest, of=both, price_per_t=prices)
    assert made.mix.inputs["binder_type"] == chosen and made.in_use.inputs["binder_type"] == "GP"
    assert made.by_binder_type["blend"].binder_kg > 1.1 * made.by_binder_type["GP"].binder_kg
    if prices:
        assert made.by_binder_type["blend"].cost == pytest.approx(
            made.by_binder_type["blend"].binder_kg * prices["blend"] / 1000
        )
        assert made.in_use.cost == pytest.approx(made.in_use.binder_kg * 0.2)


def test_a_binder_type_with_no_price_is_not_chosen_as_free():
    latest, both = two_binders()
    made = design(1.2, latest, of=both, price_per_t={"GP": 200})
    assert made.mix.inputs["binder_type"] == "GP"
    assert "no figure for blend" in made.by_binder_type["blend"]


@pytest.mark.parametrize("change", [-0.2, 0.1])
def test_the_dose_for_a_change_of_level_keeps_the_main_recipes_strength(change):
    found = dose_for_level(PlantState(model(), samples()), change, 28)
    before, after = (LAW.strength_mpa(mix.assign(age_days=28))[0] for mix in vars(found).values())
    assert found.before["binder_pct"].item() == pytest.approx(5, abs=0.15)
    assert after * (1 + change) == pytest.approx(before, rel=0.05)


def test_a_loss_that_no_tested_dose_makes_up_for_gets_no_dose():
    assert dose_for_level(PlantState(model(), samples()), -0.8, 28).after is None


def test_hindsight_sets_each_sample_beside_the_design_for_its_own_target():
    month = samples().iloc[40:80].assign(target_age_days=28)
    month.loc[40, "target_mpa"] = 50
    table = hindsight(
        PlantState(model(), samples(), Design(price_per_t={"binder": 200})), month, 0.9
    )
    assert table["cost"].to_numpy() == pytest.approx(2 * month["binder_pct"])
    assert np.isnan(table.loc[40, "designed_binder_kg"])
    for row, target_mpa in ((41, RICH_MPA), (79, LEAN_MPA)):
        expected_kg = design(target_mpa).mix.binder_kg
        assert table.loc[row, "designed_binder_kg"] == pytest.approx(expected_kg, rel=0.05)
