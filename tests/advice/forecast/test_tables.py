"""Which fill a forecast covers, its dates, and how it keeps to the record."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.advice import LAW, MIX, campaign, expected_mpa, forecast, sample, tables

CAST = pd.Timestamp("2025-03-01")


def poured(key, shares, days_before=0, target=0.8, **cells):
    """The breaks, and the target at 28 days, are given as shares of the expected strength."""
    breaks = {
        age: share if isinstance(share, str) else share * expected_mpa(campaign(), age)
        for age, share in shares.items()
    }
    cells = {"pour_id": key.upper(), "stope": "S1", **cells}
    cast_date = CAST - pd.Timedelta(days=days_before)
    return sample(
        key, breaks, cast_date=cast_date, target_mpa=target * expected_mpa(campaign(), 28), **cells
    )


def test_a_pour_is_as_weak_as_its_weakest_sample_and_likely_when_its_last_is():
    shares = {"a": ("P1", 1.1), "b": ("P1", 1.0), "c": ("P2", 1.0), "d": ("P2", 0.4)}
    made = tables(campaign(), *(poured(k, {7: s}, pour_id=pour) for k, (pour, s) in shares.items()))
    samples, pours = made["samples"].set_index("sample_id"), made["pours"].set_index("pour_id")
    assert pours["sample_id"].to_dict() == {"P2": "d", "P1": "b"}
    assert list(pours.index[pours["at_risk"]]) == [pours.index[0]] == ["P2"]
    assert 7 < samples.loc["a", "likely_age_days"] < samples.loc["b", "likely_age_days"] < 28
    assert pours.loc["P1", "likely_date"] == samples.loc["b", "likely_date"]
    assert pd.isna(pours.loc["P2", "likely_date"])
    assert "Not likely by day 112" in pours.loc["P2", "likely_note"]
    assert made["stopes"]["samples"].tolist() == [4]


def test_each_sample_is_forecast_at_its_own_target_age():
    samples = poured("a", {7: 1}), poured("b", {7: 1, 28: 1}, target=1.02, target_age_days=56)
    made = forecast(campaign(), *samples)
    assert made["age_days"].to_dict() == {"a": 28, "b": 56}
    assert made.loc["b", "due_date"] == CAST + pd.Timedelta(days=56)
    assert made.loc["b", "p_target"] > 0.8


@pytest.mark.parametrize(
    ("age_days", "listed"),
    [(14, {"curing"}), (None, {"curing", "missed"}), (56, {"curing", "passed lately"})],
)
def test_only_fill_that_is_still_curing_is_forecast(age_days, listed):
    made = tables(
        campaign(),
        poured("curing", {7: 1, 28: "pending"}),
        poured("passed lately", {7: 1, 28: 1}, days_before=30),
        poured("passed long ago", {7: 1, 28: 1}, days_before=200),
        poured("missed", {7: 1, 28: "lost"}, days_before=200, stope="S0"),
        age_days=age_days,
    )
    assert set(made["samples"]["sample_id"]) == listed
    assert set(made["pours"]["sample_id"]) == listed - {"missed"}


def test_likely_by_does_not_depend_on_what_was_asked():
    samples = [poured(f"s{n}", {7: n / 100}, pour_id="P") for n in (76, 85, 100)]
    samples += [poured("new", {7: "pending"}), poured("old", {7: 1, 28: 1}, 30, stope="S2")]
    questions = [{"age_days": age} for age in (7, 14, 28, 56)]
    usual = tables(campaign(), *samples)
    for asked in [*questions, {"on": date(2025, 3, 20)}, {"stope": "S1"}]:
        made = tables(campaign(), *samples, **asked)
        for name, key in (("samples", "sample_id"), ("pours", "pour_id"), ("stopes", "stope")):
            both = made[name].merge(usual[name], on=key)
            assert len(both) and both["likely_date_x"].notna().all()
            assert both["likely_date_x"].equals(both["likely_date_y"])


@pytest.mark.parametrize("share", [0.76, 0.9])
def test_on_its_likely_date_a_sample_first_has_the_sites_confidence(share):
    weak = poured("a", {7: share})
    likely = forecast(campaign(), weak)["likely_date"].item()
    before, on = (
        forecast(campaign(), weak, on=(likely - pd.Timedelta(days=days)).date())["p_target"].item()
        for days in (1, 0)
    )
    assert before < 0.901 and on > 0.899


def test_beyond_the_tested_ages_a_forecast_is_wider_says_so_and_holds_the_truth():
    made = pd.concat(forecast(campaign(), poured("a", {7: 0.76}), age_days=a) for a in (28, 56, 90))
    assert (np.log(made["upper_mpa"] / made["lower_mpa"]).diff().dropna() > 0.1).all()
    true_mpa = 0.76 * LAW.strength_mpa(made.assign(**MIX))
    assert ((made["lower_mpa"] < 1.02 * true_mpa) & (true_mpa < made["upper_mpa"])).all()
    assert made["in_range"].tolist() == [True, False, False]
    assert "interval is wider" in made["note"].iloc[1]
    assert made["likely_age_days"].iloc[0] > 28 and "Beyond" in made["likely_note"].iloc[0]


def test_on_a_date_fill_too_young_to_forecast_is_at_risk_with_no_number():
    samples = (
        poured("old", {7: 1}, 26),
        poured("young", {7: "pending"}),
        poured("next", {7: "pending"}, -5),
    )
    made = forecast(campaign(), *samples, on=date(2025, 3, 3))
    assert made["age_days"].to_dict() == {"old": 28, "young": 2, "next": -3}
    assert set(made.index[made["at_risk"] & made["p_target"].isna()]) == {"young", "next"}


def test_a_failed_sample_keeps_its_pour_and_stope_from_reading_safe():
    failed = poured("failed", {7: 1, 28: 0.6}, 28, pour_id="P1")
    verdicts = failed.tail(1).assign(verdict="fail")
    others = poured("beside", {7: 1.2}, pour_id="P1"), poured("apart", {7: 1.2})
    made = tables(campaign(), failed, *others, verdicts=verdicts)
    for table in (made["pours"], made["stopes"]):
        first = table.iloc[0]
        assert (first["sample_id"], first["p_target"], first["failed"]) == ("failed", 0, 1)
        assert first["at_risk"] and first["predicted_mpa"] == verdicts["ucs_mpa"].item()
        assert not first["likely_age_days"] <= 28
    samples = made["samples"].set_index("sample_id")
    assert samples["at_risk"].to_dict() == {"beside": True, "apart": False}
    assert samples["note"].str.contains("has failed").all()


def test_a_missed_break_is_told_with_its_sample_and_its_stope():
    missed = poured("missed", {7: 1.3, 28: "pending"}, 30)
    verdicts = missed.tail(1).assign(verdict="missed")
    made = tables(campaign(), missed, poured("weaker", {7: 1}), verdicts=verdicts)
    assert made["samples"].set_index("sample_id").loc["missed", "note"] == "Its break was missed."
    assert made["stopes"]["note"].item() == "Another sample's break was missed."


@settings(max_examples=8, derandomize=True)
@given(
    st.lists(st.sampled_from([0.3, 0.7, 1.0, 1.3, "too_soft"]), min_size=1, max_size=3),
    st.integers(1, 3),
    st.sampled_from([7, 28]),
)
def test_a_held_break_is_noted_and_never_lets_a_forecast_look_safer(shares, n_held, age):
    rows = pd.concat(
        [poured("a", {age: share}, target_age_days=56) for share in shares], ignore_index=True
    )
    is_held = rows.index < n_held
    planned = poured("a", {56: "pending"}, target_age_days=56)
    held = tables(campaign(), rows.assign(status=np.where(is_held, "held", "accepted")), planned)
    assert "awaits QA" in held["pours"]["note"].item() and held["stopes"]["held"].item() == 1
    for outcome in (rows, rows[~is_held]):
        decided = forecast(campaign(), outcome, planned)
        assert held["pours"]["p_target"].item() <= decided["p_target"].item() + 0.02
        assert held["pours"]["at_risk"].item() >= decided["at_risk"].item()


def test_a_trial_is_listed_but_counts_for_no_pour():
    made = tables(
        campaign(), poured("a", {7: 1}), poured("t", {7: 0.4}, pour_id="A", origin="trial")
    )
    assert len(made["samples"]) == 2 and not made["pours"]["at_risk"].item()
