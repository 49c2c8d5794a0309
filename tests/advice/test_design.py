from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from support.advice import LAW, broken, campaign, fitted, mixes, plant

from stopewatch.advice.costs import batch, costs
from stopewatch.advice.design import Brief, Designer
from stopewatch.advice.space import PlantState
from stopewatch.advice.trials import next_trials
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import proportions, proportions_from_amounts
from stopewatch.domain.settings.design import Design

DENSITY_KG_M3 = {"cement": 3150, "slag": 2900, "tailings": 2800, "water": 1000}
AMOUNTS = [f"{material}_kg_m3" for material in DENSITY_KG_M3]


def designer(model, target_mpa, confidence=0.9, given=None, latest=None, **settings):
    latest = model.held_out.tail(0) if latest is None else latest
    brief = Brief(28, target_mpa, confidence, given or {})
    return Designer(PlantState(model, latest, Design(**settings)), brief)


def design(*arguments, **options):
    return designer(*arguments, **options).design()


def volume_m3(mix):
    return sum(mix[f"{name}_kg_m3"] / density for name, density in DENSITY_KG_M3.items())


@cache
def by_amounts():
    """Slag gives 80% of cement's strength. CaO is recorded already blended."""
    table = mixes(binder=[0.04, 0.07, 0.1], solids=[0.72, 0.75, 0.78], slag=[0, 0.3, 0.6])
    binder = table["binder"] * table["solids"]
    parts = [binder * (1 - table["slag"]), binder * table["slag"], table["solids"] - binder]
    mass = pd.concat([*parts, 1 - table["solids"]], axis=1, keys=AMOUNTS)
    mass = mass.div(volume_m3(mass), axis=0)
    dry = mass[AMOUNTS[:3]]
    mass = mass.assign(
        solids_pct=100 * table["solids"], cao_pct=dry @ [64, 40, 3] / dry.sum(axis=1)
    )
    tests = broken(mass, factor=1 - 0.2 * table["slag"])
    return fitted(tests, [*mass, "age_days"])


def test_the_design_passes_as_often_as_stated_with_little_more_binder_than_the_optimum():
    simulated, _, model = plant()
    target_mpa, latest = simulated.law.usual_mpa, simulated.tests().tail(20)
    made = design(model, target_mpa, latest=latest, limits={"solids_pct": {"high": 76}})

    def chance(rows):
        return ndtr(np.log(simulated.law.strength_mpa(rows) / target_mpa) / simulated.test_scatter)

    doses = pd.DataFrame({**made.mix.inputs, "solids_pct": 76, "binder_pct": np.arange(3, 9, 0.01)})
    assert made.mix.inputs["binder_pct"] <= 1.05 * doses["binder_pct"][chance(doses) >= 0.9].min()
    assert chance(made.mix.row)[0] == pytest.approx(0.9, abs=0.06)
    assert made.mix.p_target == pytest.approx(0.905, abs=0.005)
    assert made.mix.inputs["solids_pct"] <= 76
    assert made.saving["binder_kg"] == pytest.approx(made.in_use.binder_kg - made.mix.binder_kg)


def test_more_confidence_or_a_loss_of_strength_takes_more_binder():
    usual = design(campaign(), 1.5).mix.binder_kg
    assert design(campaign(), 1.5, 0.99).mix.binder_kg > 1.03 * usual
    simulated, _, model = plant()
    tests = simulated.tests(100)
    weakened = model.following(tests.assign(ucs_mpa=0.8 * tests["ucs_mpa"]))
    assert design(weakened, 1.4).mix.binder_kg > 1.1 * design(model, 1.4).mix.binder_kg


def test_a_tree_champions_step_between_tested_doses_is_not_taken_for_strength():
    trees = campaign("gb")
    for binder_pct in (5.3, 7.3):
        asked = pd.DataFrame({"binder_pct": [binder_pct], "solids_pct": 78, "age_days": 28})
        target_mpa = trees.quantile_mpa(asked, 0.1)[0]
        made = design(trees, target_mpa)
        assert made.mix.inputs["binder_pct"] > binder_pct + 0.2
        assert LAW.strength_mpa(made.mix.row)[0] > target_mpa


def test_a_tree_champion_is_not_given_28_days_of_strength_at_19():
    trees = campaign("gb")
    early = Designer(PlantState(trees, trees.held_out), Brief(19, 1.8)).design()
    assert early.mix.binder_kg > 1.04 * design(trees, 1.8).mix.binder_kg


def test_an_untested_corner_of_the_bounding_box_is_not_used():
    table = mixes(binder_pct=np.arange(4, 10.1, 0.75), solids_pct=np.arange(72, 78.1, 0.75))
    two_arms = table[(table["solids_pct"] < 73) | (table["binder_pct"] > 9)]
    model = fitted(broken(two_arms), [*table, "age_days"])
    curve = design(model, 1.6).curve
    assert curve.loc[curve["binder_pct"] < 8, "solids_pct"].max() <= 74
    assert curve["solids_pct"].max() > 77


def test_only_mixes_tested_with_like_tailings_make_up_the_region():
    coarse = mixes(binder_pct=[4, 7, 10], solids_pct=[76, 78, 80], d50_um=[90])
    fine = mixes(binder_pct=[4, 7, 10], solids_pct=[68, 70, 72], d50_um=[15])
    model = fitted(broken(pd.concat([coarse, fine])), [*fine, "age_days"])
    assert design(model, 1.0, latest=fine).mix.inputs["solids_pct"] == pytest.approx(72, abs=0.1)
    assert design(model, 1.0, latest=fine, given={"d50_um": 90}).mix.inputs["solids_pct"] > 76


def test_a_target_out_of_reach_gets_no_mix_and_the_shortfall():
    made = design(campaign(), 9)
    assert made.mix is None
    assert made.strongest.inputs == {"binder_pct": 10, "solids_pct": 78, "age_days": 28}
    assert f"{made.shortfall_mpa:.3g} MPa short" in made.reason
    assert made.shortfall_mpa == pytest.approx(9 - made.strongest.assured_mpa)


def test_limits_that_exclude_every_tested_mix_get_no_mix():
    made = design(campaign(), 1, limits={"solids_pct": {"high": 65}})
    assert made.mix is made.strongest is None
    assert "within the limits on Solids" in made.reason


def test_a_site_described_by_ratio_can_fix_its_solids_and_limit_its_dose_as_a_percentage():
    table = mixes(binder_tailings_ratio=[1 / 20, 1 / 12, 1 / 8], solids_pct=[72, 75, 78])
    model = fitted(broken(table), [*table, "age_days"])
    made = design(model, 0.5, given={"solids_pct": 73.25}, limits={"binder_pct": {"low": 7}})
    assert made.mix.inputs["solids_pct"] == 73.25
    assert 7 <= proportions(made.mix.row)["binder_pct"].item() < 7.1


def test_amounts_fill_a_cubic_metre_and_what_derives_from_them_follows():
    mix = design(by_amounts(), 1.3, limits={"solids_pct": {"high": 76}}).mix
    dry = np.array([mix.inputs[name] for name in AMOUNTS[:3]])
    assert volume_m3(mix.inputs) == pytest.approx(1, abs=0.002)
    assert mix.inputs["solids_pct"] == proportions_from_amounts(mix.row)["solids_pct"].item() <= 76
    assert mix.inputs["cao_pct"] == pytest.approx(dry @ [64, 40, 3] / dry.sum())
    assert batch(mix.row, 0).weights["weigh_kg"].sum() == pytest.approx(
        sum(mix.inputs[name] for name in AMOUNTS)
    )


def test_cheap_slag_or_dear_carbon_changes_the_binder():
    def slag_share(**settings):
        mix = design(by_amounts(), 1.3, **settings).mix
        return mix.inputs["slag_kg_m3"] / mix.binder_kg

    assert slag_share() < 0.15
    assert slag_share(price_per_t={"cement": 200, "slag": 60}) > 0.5
    carbon = {"co2_kg_per_t": {"cement": 900, "slag": 70}, "co2_price_per_t": 300}
    assert slag_share(price_per_t={"binder": 150}, **carbon) > 0.5


def test_a_binder_with_no_price_is_not_taken_to_be_free():
    with pytest.raises(StopewatchError, match="no figure for slag"):
        design(by_amounts(), 1.3, price_per_t={"cement": 200})
    ratio_site = pd.DataFrame({"binder_pct": [5.0], "solids_pct": [75.0]})
    assert costs(ratio_site, Design(price_per_t={"cement": 200}))["cost"].item() == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_mpa": 0}, "target of 0 MPa"),
        ({"target_mpa": 1500}, "target of 1500 MPa"),
        ({"confidence": 90}, "such as 0.9"),
        ({"confidence": 1}, "confidence of 1 "),
        ({"given": {"solids_pct": 55}}, "55 is far outside the tested range, 72 to 78"),
        ({"given": {"solids_pct": 77}, "limits": {"solids_pct": {"high": 76}}}, "plant's limits"),
        ({"limits": {"slump": {"high": 200}}}, "a limit on slump"),
        ({"mix_in_use": {"binder_pct": 6}}, "must give binder_pct, solids_pct"),
    ],
)
def test_a_brief_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(StopewatchError, match=message):
        design(campaign(), **{"target_mpa": 1, **options})


@given(st.floats(2, 25), st.floats(60, 85), st.floats(0, 14), st.floats(1, 5000))
def test_a_batch_of_moist_tailings_makes_the_designed_mix(binder_pct, solids_pct, moisture, kg):
    mix = pd.DataFrame({"binder_pct": [binder_pct], "solids_pct": [solids_pct]})
    weigh = batch(mix, moisture, kg).weights.set_index("material")["weigh_kg"]
    dry_kg = weigh["binder"] + weigh["tailings"] * (1 - moisture / 100)
    assert weigh.sum() == pytest.approx(kg)
    assert 100 * dry_kg / kg == pytest.approx(solids_pct)
    assert 100 * weigh["binder"] / dry_kg == pytest.approx(binder_pct)


def test_tailings_wetter_than_the_mix_give_no_weights():
    made = batch(pd.DataFrame({"binder_pct": [5.0], "solids_pct": [78.0]}), 30)
    assert made.weights["weigh_kg"].isna().all()
    assert "Dewater them to 22.9%" in made.note


def test_trials_are_distinct_pumpable_and_near_the_answer():
    asked = designer(campaign(), 1.8, limits={"solids_pct": {"high": 77}})
    trials, answer = next_trials(asked, 4), asked.design().mix.inputs
    assert len(trials.round().drop_duplicates()) >= 3 and len(trials) == 4
    assert trials["solids_pct"].between(72, 77).all()
    assert trials.loc[0, "binder_pct"] == pytest.approx(answer["binder_pct"], abs=1)
    assert trials.loc[0, "solids_pct"] > 76


def test_trials_for_a_target_out_of_reach_step_beyond_the_richest_mix():
    trials = next_trials(designer(campaign(), 4), 3)
    assert 10 < trials["binder_pct"].max() <= 11
    assert trials["solids_pct"].max() <= 78
