from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.streams import SETTINGS, timed_values
from support.streams import stream as recorded

from stopewatch.domain.settings import Settings
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.watching import watches
from stopewatch.monitoring.watching.assessment import samples_of
from stopewatch.monitoring.watching.drift import Reference, check_drift
from stopewatch.monitoring.watching.evidently_page import evidently_report
from stopewatch.monitoring.watching.shift import shift_p_value
from stopewatch.reports.drift import quality
from stopewatch.simulation.plant import Shift


def stream(seed, **options):
    plant, record = recorded(seed, **options)
    return plant, record.tests


def drift_of(plant, tests, samples=None, settings=SETTINGS):
    samples = samples_of(timed_values(plant)) if samples is None else samples
    return check_drift(samples, Reference.provisional(tests), None, settings)


@pytest.mark.parametrize("repeats", [1, 2, 14])
@pytest.mark.parametrize("kind", ["number", "three doses", "category"])
def test_the_shift_test_keeps_its_size_when_neighbours_share_a_value(kind, repeats):
    rng = np.random.default_rng(0)
    draw = {
        "number": lambda: rng.normal(size=220),
        "three doses": lambda: rng.choice([4.5, 6, 8], size=220),
        "category": lambda: rng.choice(["pit", "mill", "dam"], size=220),
    }[kind]
    columns = [pd.Series(draw().repeat(repeats)[:220]) for _ in range(200)]
    assert np.mean([shift_p_value(c[:200], c[200:]) < 0.02 for c in columns]) <= 0.04


@given(*[st.lists(st.integers(-3, 3), min_size=size, max_size=30) for size in (8, 4)])
def test_a_p_value_is_a_probability_in_any_unit(before, after):
    before, after = pd.Series(before, dtype=float), pd.Series(after, dtype=float)
    p_value = shift_p_value(before, after)
    assert 0 <= p_value <= 1
    assert shift_p_value(1000 * before, 1000 * after) == pytest.approx(p_value)


@pytest.mark.parametrize(("usual", "new"), [(42.5, 32.5), ("pit", "dam")])
def test_a_constant_column_drifts_only_when_it_changes(usual, new):
    assert shift_p_value(pd.Series([usual] * 100), pd.Series([usual] * 20)) == 1
    assert shift_p_value(pd.Series([usual] * 100), pd.Series([usual] * 14 + [new] * 6)) < 0.001


def test_a_shifted_oxide_is_found_before_its_samples_are_broken():
    plant, tests = stream(1, shifts=[Shift("fe2o3_pct", 2, 123)])
    assert "Fe₂O₃ (%)" in [column.title for column in drift_of(plant, tests).drifted]


def test_the_reference_does_not_slide_to_absorb_an_old_shift():
    plant, tests = stream(1, days=400, shifts=[Shift("fe2o3_pct", 2, 70)])
    drift = drift_of(plant, tests)
    assert drift.reference["cast_date"].max() == plant.date_of(59)
    assert "Fe₂O₃ (%)" in [column.title for column in drift.drifted]


def status_of(drift):
    return watches.drift_check(drift, Reference(Span(0), accepted=False)).status


def test_an_empty_column_is_insufficient_and_no_column_pools_strengths():
    plant, tests = stream(2)
    drift = drift_of(plant, tests, samples_of(timed_values(plant)).assign(cao_pct=np.nan))
    assert [c.title for c in drift.columns if drift.verdict(c) == "insufficient"] == ["CaO (%)"]
    assert not [column for column in drift.columns if "strength" in column.title]
    assert status_of(drift) == "ok"


def test_too_few_samples_are_insufficient_and_not_ok():
    assert status_of(drift_of(*stream(2, days=12))) == "insufficient"


def test_campaigns_and_weekly_analyses_are_no_drift_but_a_new_ore_is():
    quiet = [drift_of(*stream(seed, steady=False, days=200 + 9 * seed)) for seed in range(12)]
    assert sum(bool(drift.drifted) for drift in quiet) <= 1
    moved = stream(1, steady=False, days=290, shifts=[Shift("so3_pct", 5, 240)])
    assert [column.title for column in drift_of(*moved).news] == ["SO₃ (%)"]


def test_a_drift_stops_being_a_watch_once_it_is_old_and_the_champion_knows_it():
    plant, tests = stream(1, days=300, shifts=[Shift("fe2o3_pct", 2, 150)])
    samples, reference = samples_of(timed_values(plant)), Reference.provisional(tests)
    for trained_day, status in ((140, "watch"), (290, "ok")):
        champion = SimpleNamespace(tests=plant.tests(trained_day))
        drift = check_drift(samples, reference, champion, SETTINGS)
        assert (len(drift.drifted), status_of(drift)) == (1, status)


def test_wider_replicates_and_missed_intervals_earn_a_watch():
    _, tests = stream(3)
    reference = Reference.provisional(tests)
    assert watches.scatter_check(tests, reference, SETTINGS).status == "ok"
    assert watches.coverage_check(tests).status == "ok"
    tests.loc[tests.index[-25:], "spread_mpa"] *= 2.5
    assert watches.scatter_check(tests, reference, SETTINGS).status == "watch"
    assert watches.coverage_check(stream(3, stated=0.4)[1]).status == "watch"


def test_evidently_gives_our_verdicts_and_shows_no_markup_from_the_lab():
    markup = "<img src=x>"
    columns = SETTINGS.model_dump()["columns"] | {"material_source": {"label": markup}}
    plant, tests = stream(4, shifts=[Shift("so3_pct", 2, 110)])
    samples = samples_of(timed_values(plant))
    samples["material_source"] = np.where(samples.index < 250, "pit", "</script><b>dam")
    samples["cao_pct"] = samples["cao_pct"].where(samples.index % 3 > 0)
    drift = drift_of(plant, tests, samples.assign(sio2_pct=50.0), Settings(columns=columns))

    report = evidently_report(drift, tests[:100], tests[-20:])
    metrics = report.dict()["metrics"]
    scores = [m["value"] for m in metrics if m["metric_name"].startswith("ValueDrift")]
    assert scores == pytest.approx([column.p_value for column in drift.tested])
    assert metrics[0]["value"]["count"] == len(drift.drifted) >= 2
    html = report.get_html_str(as_iframe=False)
    assert "Dataset Drift is detected" in html
    assert markup not in html
    assert "<b>dam" not in html


def test_evidently_shows_the_errors_that_our_report_shows():
    plant, tests = stream(4, bias=1.2)
    recent = tests[-20:]
    report = evidently_report(drift_of(plant, tests), tests[:100], recent)
    shown = {m["metric_name"].split("(")[0]: m["value"] for m in report.dict()["metrics"]}
    ours = quality(recent)
    assert shown["MeanError"]["mean"] == pytest.approx(ours["mean_error_mpa"])
    assert ours["mean_error_mpa"] > 0.1
    assert shown["RMSE"] == pytest.approx(ours["rmse_mpa"])
    assert "MAPE" not in shown
