import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from support.curve import (
    CURVE,
    INPUTS,
    campaign,
    campaign_model,
    champion_of,
    law_mpa,
    measured,
    mix,
    rms,
    scattered,
)

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.curve import gaussian_process
from stopewatch.modelling.curve.features import Features
from stopewatch.modelling.curve.priors import SHAPES, kernel_for
from stopewatch.modelling.inputs import Inputs
from stopewatch.modelling.tournament import TooLittleData, hold_tournament


def small_process(shape):
    tests = scattered(12).assign(cao_pct=np.repeat([3.0, 5, 9], 12))
    inputs = Inputs.learn(tests, (*INPUTS, "cao_pct"))
    numbers = inputs.numbers(inputs.read(tests))
    features = Features.learn(numbers, [])
    kernel, response = kernel_for(features, shape), np.log(tests["ucs_mpa"].to_numpy())
    seen = gaussian_process.Observed(
        features.points(numbers), np.arange(36) // 3, response, response / 2, np.zeros(36)
    )
    theta = np.concatenate([kernel.prior_mean, gaussian_process.SCATTER_MEAN + 0.1])
    return kernel, theta, seen, np.nonzero(seen.sample[:, None] == seen.sample)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradient_is_that_of_the_likelihood(shape):
    kernel, theta, seen, pairs = small_process(shape)
    numeric = approx_fprime(
        theta, lambda t: gaussian_process._deviance(kernel, t, seen, *pairs)[0], 1e-6
    )
    assert gaussian_process._deviance(kernel, theta, seen, *pairs)[1] == pytest.approx(
        numeric, abs=2e-3
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_a_held_out_fold_is_predicted_as_the_textbook_process_would(shape):
    kernel, theta, seen, pairs = small_process(shape)
    signal = kernel.between(theta, seen.points, seen.points)
    total = signal + gaussian_process.LEAST_VARIANCE * np.eye(36)
    total[pairs] += gaussian_process._scatter(theta, seen, *pairs).sum(axis=0)
    out = seen.sample % 4 == 0
    gain = np.linalg.solve(total[~out][:, ~out], signal[~out][:, out]).T
    posterior = gaussian_process.Posterior(kernel, theta, seen, np.arange(36))
    mean, variance = posterior.held_out(seen.sample % 4)
    assert mean[out] == pytest.approx(gain @ seen.response[~out], abs=1e-4)
    expected = np.diag(signal[out][:, out] - gain @ signal[~out][:, out])
    assert variance[out] == pytest.approx(expected, abs=1e-6)


def test_between_tested_mixes_the_curve_errs_far_less_than_trees():
    new = scattered(100)
    curve, trees = (rms(campaign_model(r).mean_mpa(new) - law_mpa(new)) for r in ("curve", "gb"))
    assert curve < 0.7 * trees


def test_strength_may_fall_at_late_ages():
    tests = campaign(ages=(7, 28, 90, 180))
    tests.loc[tests["age_days"] == 180, "ucs_mpa"] *= 0.6
    model = champion_of(tests)
    assert model.mean_mpa(mix(age_days=180)) < 0.75 * model.mean_mpa(mix(age_days=90))


def test_zero_strengths_and_age_zero_are_learnt():
    model = champion_of(campaign(ages=(0, 3, 7, 28)))
    fresh = model.predict(mix(age_days=0)).iloc[0]
    assert 0 <= fresh["lower_mpa"] <= fresh["predicted_mpa"] < 0.02
    assert model.mean_mpa(mix()) == pytest.approx(law_mpa(mix()), rel=0.08)


def test_ten_mixes_at_one_age_give_a_model_that_knows_no_other_age():
    model = champion_of(scattered(10, ages=(28,)))
    known, other = model.predict(pd.concat([mix(), mix(age_days=7)])).itertuples()
    assert known.predicted_mpa == pytest.approx(law_mpa(mix())[0], rel=0.15)
    assert not other.in_range
    assert other.upper_mpa - other.lower_mpa > 2 * (known.upper_mpa - known.lower_mpa)


def test_each_category_has_its_own_strength_and_an_unseen_one_is_out_of_range():
    tests = pd.concat([campaign().assign(pit="North"), campaign(seed=1).assign(pit="South")])
    tests["ucs_mpa"] *= np.where(tests["pit"] == "South", 1.5, 1)
    model = champion_of(tests, (*INPUTS, "pit"))
    found = model.predict(pd.concat([mix(pit=pit) for pit in ("North", "South", "West")]))
    north, south, _ = found["predicted_mpa"]
    assert south / north == pytest.approx(1.5, rel=0.08)
    assert found["in_range"].tolist() == [True, True, False]
    assert (found["upper_mpa"] / found["lower_mpa"]).argmax() == 2


def test_blank_and_constant_columns_change_little():
    tests = campaign().assign(curing_temp_c=20.0, cao_pct=np.nan)
    tests.loc[tests["sample_key"] == "S0-0005", "solids_pct"] = np.nan
    model = champion_of(tests, (*INPUTS, "curing_temp_c", "cao_pct"))
    assert model.mean_mpa(mix()) == pytest.approx(law_mpa(mix()), rel=0.08)
    assert model.in_range(mix()).all()
    assert not model.in_range(mix(curing_temp_c=5)).any()


def test_a_few_tests_with_no_binder_dose_do_not_spoil_the_rest():
    tests, new = scattered(40), scattered(100, seed=2)
    clean = champion_of(tests)
    tests.loc[tests["binder_pct"] > 15, "binder_pct"] = np.nan
    tests.loc[tests["binder_pct"] < 5.7, "binder_pct"] = np.nan
    new = new[new["binder_pct"].between(6, 14)]
    before, after = (rms(m.mean_mpa(new) - new["ucs_mpa"]) for m in (clean, champion_of(tests)))
    assert after < 1.25 * before


def test_the_size_of_a_weighed_batch_makes_no_difference():
    tests = campaign()
    tests["cement_g"], tests["slag_g"] = 7 * tests["binder_pct"], 3 * tests["binder_pct"]
    tests["tailings_g"] = 1000 - 10 * tests["binder_pct"]
    tests["water_g"] = 1e5 / tests["solids_pct"] - 1000
    masses = ["cement_g", "slag_g", "tailings_g", "water_g"]
    model = champion_of(tests, (*masses, "age_days"))
    tripled = tests.assign(**{name: 3 * tests[name] for name in masses})
    assert model.mean_mpa(tripled) == pytest.approx(model.mean_mpa(tests))


def test_a_site_of_one_mix_needs_only_the_age():
    model = champion_of(measured([(8, 71)] * 10), ("age_days",))
    found = model.predict(mix()).iloc[0]
    assert found["predicted_mpa"] == pytest.approx(law_mpa(mix())[0], rel=0.05)
    assert found["in_range"]


def test_equal_strengths_give_that_strength():
    model = champion_of(campaign().assign(ucs_mpa=1.2))
    assert model.mean_mpa(mix()) == pytest.approx(1.2, rel=0.01)


def test_the_order_of_the_rows_makes_no_difference():
    shuffled = campaign().sample(frac=1, random_state=0)
    assert champion_of(shuffled).to_bytes() == champion_of(campaign()).to_bytes()


@pytest.mark.parametrize(
    ("tests", "error", "message"),
    [
        (measured([(5, 70), (8, 70), (12, 72)]), TooLittleData, "3 samples; a model needs 6"),
        (campaign().head(0), TooLittleData, "0 samples"),
        (campaign().assign(ucs_mpa=0.0), TooLittleData, "Every strength is zero"),
        (campaign().assign(ucs_mpa=-1.0), StopewatchError, "negative"),
    ],
)
def test_data_that_can_give_no_model_is_refused(tests, error, message):
    with pytest.raises(error, match=message):
        hold_tournament(tests, INPUTS, CURVE)


def test_a_sites_own_dose_column_does_nearly_as_well_as_a_known_one():
    own = {"binder_pct": "secret_powder"}
    tests, new = scattered(10), scattered(60, seed=2)
    model = champion_of(tests.rename(columns=own), ("secret_powder", *INPUTS[1:]))
    assert "secret_powder" in model.curve.features.logged
    assert rms(np.log(model.mean_mpa(new.rename(columns=own)) / law_mpa(new))) < 0.07
