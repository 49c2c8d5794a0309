import numpy as np
import pandas as pd
import pytest
from support.curve import CURVE, INPUTS, campaign, campaign_model, champion_of, scattered

from stopewatch.modelling.gate.odd_tests import discounted
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import simulate


def with_wild(row, factor):
    tests = campaign()
    tests.loc[row, "ucs_mpa"] *= factor
    return tests


@pytest.mark.parametrize(("row", "factor"), [(28, 4), (20, 4), (41, 0.25), (34, 1000), (29, 0)])
def test_one_wild_test_moves_little_and_is_listed_as_it_was_measured(row, factor):
    tests, new = with_wild(row, factor), scattered(50)
    model = champion_of(tests)
    moved = np.abs(model.mean_mpa(new) / campaign_model().mean_mpa(new) - 1)
    assert np.quantile(moved, 0.9) < 0.03
    [listed] = discounted(model)
    assert listed["sample_key"] == tests.at[row, "sample_key"]
    assert listed["ucs_mpa"] == tests.at[row, "ucs_mpa"]


def test_a_discounted_low_test_still_counts_in_the_scores():
    model = champion_of(with_wild(41, 0.25))
    assert model.held_out["z"][model.curve.discounted].item() < -3
    assert model.rmse_mpa > 1.2 * campaign_model().rmse_mpa


def test_sound_results_are_not_discounted():
    assert not any(champion_of(scattered(25, seed)).curve.discounted.any() for seed in range(3))


def test_a_jump_that_several_mixes_of_one_tailings_share_is_learnt():
    other = scattered(4, seed=3).assign(pit="South")
    other["ucs_mpa"] *= np.where(other["age_days"] == 28, 2.5, 1)
    tests = pd.concat([campaign().assign(pit="North"), other])
    assert not hold_tournament(tests, (*INPUTS, "pit"), CURVE).curve.discounted.any()


def test_each_tests_precision_is_that_of_the_inverse_covariance():
    posterior = campaign_model().curve._posterior
    assert posterior.precision_diagonal() == pytest.approx(posterior.solve(np.eye(60)).diagonal())


def test_a_surprise_at_the_strongest_mix_is_believed_unless_it_is_gross():
    strongest = campaign()["ucs_mpa"].idxmax()
    believed, gross = (champion_of(with_wild(strongest, factor)) for factor in (2, 20))
    assert not discounted(believed) and len(discounted(gross)) == 1


@pytest.mark.parametrize("factor", [4, 400])
def test_a_wild_test_does_not_lift_a_dated_plants_predictions_either(factor):
    plant = simulate(8, days=60, samples_per_day=2, steady=True)
    tests, mixes = plant.tests(), plant.tests()[list(plant.inputs)]
    is_last = tests.index == tests["cast_date"].idxmax()
    spoilt = tests.assign(ucs_mpa=tests["ucs_mpa"].mask(is_last, factor * tests["ucs_mpa"]))
    before, after = (champion_of(t, plant.inputs).mean_mpa(mixes) for t in (tests, spoilt))
    assert np.quantile(np.abs(after / before - 1), 0.9) < 0.05
