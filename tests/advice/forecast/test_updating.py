import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.advice import MIX, broken, campaign, expected_mpa, fitted, forecast, plant, sample

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.samples import combine_specimens


def scored(model, values, early):
    made = forecast(model, early)
    measured = values[values["age_days"] == 28].groupby("sample_key")["ucs_mpa"].mean()[made.index]
    error = np.sqrt(((made["predicted_mpa"] - measured) ** 2).mean())
    alone = np.sqrt(((model.mean_mpa(made) - measured) ** 2).mean())
    return error, alone, measured.between(made["lower_mpa"], made["upper_mpa"]).mean()


@pytest.mark.parametrize("recipe", ["curve", "gb"])
def test_an_early_break_counts_once_whether_or_not_the_model_was_trained_on_it(recipe):
    simulated, values, _ = plant()
    history = values[values["cast_date"] <= simulated.date_of(70)]
    later = values[values["cast_date"].between(simulated.date_of(71), simulated.date_of(170))]
    early, errors = later[later["age_days"] == 7], []
    for known in (history, pd.concat([history, early])):
        model = fitted(combine_specimens(known, simulated.inputs), simulated.inputs, recipe)
        error, alone, coverage = scored(model, values, early)
        assert error < 0.75 * alone
        assert 0.8 <= coverage <= 0.97
        errors.append(error)
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


def test_a_second_break_tells_more_than_one_where_tests_are_noisy():
    rng = np.random.default_rng(1)
    tests = broken(pd.DataFrame([MIX] * 400), ages=(3, 7, 28), scatter=0.12)
    tests["ucs_mpa"] *= np.exp(0.1 * (tests["age_days"] < 28) * rng.normal(size=len(tests)))
    model, later = fitted(tests[:450], [*MIX, "age_days"]), tests[450:]
    one, two = (scored(model, tests, later[later["age_days"].isin(a)])[0] for a in ([7], [3, 7]))
    assert two < 0.92 * one


def test_only_samples_without_a_break_near_that_age_are_forecast():
    made = forecast(
        campaign(),
        sample("done", {7: 0.8, 28: 1.3}),
        sample("a day late", {29: 1.3}),
        sample("soft", {28: "too_soft"}),
        sample("waiting", {7: 0.8, 28: "pending"}),
        sample("just cast", {7: "pending"}),
    )
    assert set(made["sample_id"]) == {"waiting", "just cast"}
    assert forecast(campaign(), sample("done", {28: 1.3})).empty


def test_with_no_break_the_forecast_is_the_models_and_with_no_target_there_is_no_chance():
    [made] = forecast(campaign(), sample("new", {28: "pending"})).to_dict("records")
    assert made["predicted_mpa"] == pytest.approx(expected_mpa(campaign(), 28))
    assert np.isnan(made["p_target"])
    assert not made["at_risk"]


def test_the_asked_target_outranks_the_samples_own_which_outranks_the_sites():
    samples = sample("own", {7: 0.8}, target_mpa=0.9), sample("none", {7: 0.8})
    targets = forecast(campaign(), *samples, site={"target_mpa": 1.1})["target_mpa"]
    assert targets.to_dict() == {"own": 0.9, "none": 1.1}
    assert set(forecast(campaign(), *samples, target_mpa=2.0)["target_mpa"]) == {2.0}


@settings(max_examples=4)
@given(st.lists(st.integers(0, 200), min_size=2, max_size=6, unique=True))
def test_a_weaker_break_never_forecasts_more(percentages):
    model = plant()[2]
    early_mpa = expected_mpa(model, 7) / 100
    made = forecast(
        model, *(sample(f"S{p}", {7: p * early_mpa}) for p in percentages), target_mpa=1
    )
    made = made.sort_values("last_break_mpa")
    assert made["predicted_mpa"].is_monotonic_increasing
    assert (made["lower_mpa"] >= 0).all()
    assert made["predicted_mpa"].between(made["lower_mpa"], made["upper_mpa"]).all()
    assert made["p_target"].between(0, 1).all()


def test_a_very_weak_break_is_not_shrunk_back_towards_the_usual():
    model = plant()[2]
    made = forecast(model, sample("weak", {7: 0.3 * expected_mpa(model, 7)}))
    assert made["predicted_mpa"].item() < 0.36 * expected_mpa(model, 28)


def test_too_soft_is_at_risk_and_not_zero_until_a_later_break_shows_that_it_set():
    model = plant()[2]
    made = forecast(
        model,
        sample("soft", {7: "too_soft"}),
        sample("set", {3: "too_soft", 7: expected_mpa(model, 7)}),
    )
    soft = made.loc["soft"]
    assert soft["at_risk"] and "Too soft" in soft["note"] and np.isnan(soft["last_break_mpa"])
    assert soft["lower_mpa"] == 0 < soft["predicted_mpa"] < expected_mpa(model, 28) / 2
    assert made.loc["set", "predicted_mpa"] == pytest.approx(expected_mpa(model, 28), rel=0.05)


def test_ages_that_nobody_has_paired_still_follow_the_early_break():
    model = plant()[2]
    samples = [sample(str(share), {7: share * expected_mpa(model, 7)}) for share in (0.85, 1.15)]
    made = forecast(model, *samples, age_days=14)["predicted_mpa"] / expected_mpa(model, 14)
    assert made["0.85"] < 0.92 and made["1.15"] > 1.08


def test_a_break_at_an_age_new_to_the_model_is_set_aside_unless_it_is_plainly_weak():
    breaks = {"usual": 0.2, "weak": 0.01, "soft": "too_soft"}
    made = forecast(campaign(), *(sample(key, {1: result}) for key, result in breaks.items()))
    assert made.loc["usual", "predicted_mpa"] == pytest.approx(expected_mpa(campaign(), 28))
    assert "not used" in made.loc["usual", "note"]
    assert set(made.index[made["at_risk"] & made["predicted_mpa"].isna()]) == {"weak", "soft"}


def test_a_break_made_a_day_late_is_moved_along_the_curve():
    model = plant()[2]
    made = forecast(model, *(sample(str(age), {age: expected_mpa(model, age)}) for age in (7, 8)))
    assert made.loc["8", "predicted_mpa"] == pytest.approx(made.loc["7", "predicted_mpa"], rel=0.01)


def test_a_mix_far_from_any_tested_gets_no_number_from_the_model():
    rich = {"binder_pct": 30.0}
    made = forecast(
        campaign(), sample("new", {7: "pending"}, **rich), sample("broken", {7: 1.0}, **rich)
    )
    assert made["note"].str.contains("Binder in dry solids .* far outside").all()
    assert np.isnan(made.loc["new", "predicted_mpa"]) and made.loc["new", "at_risk"]
    growth = expected_mpa(campaign(), 28) / expected_mpa(campaign(), 7)
    assert made.loc["broken", "predicted_mpa"] == pytest.approx(growth, rel=0.1)


@pytest.mark.parametrize(
    ("age_days", "target_mpa", "message"),
    [(0, 1, "age of 0"), (np.nan, 1, "age of nan"), (365, 1, "far outside"), (28, -1, "-1 MPa")],
)
def test_a_question_that_makes_no_sense_is_refused(age_days, target_mpa, message):
    with pytest.raises(StopewatchError, match=message):
        forecast(campaign(), sample("S", {7: 1.0}), age_days=age_days, target_mpa=target_mpa)
