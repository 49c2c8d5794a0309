"""Monitoring on a real warehouse, with the real model."""

import shutil
from datetime import timedelta
from functools import partial

import pandas as pd
import pytest
from support.intake import Lab
from support.monitored import Monitored

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.actions.monitor import alarms, monitoring_status
from stopewatch.actions.monitor.scoring import score_new_results, scored_values
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import COLUMNS, Loss, Shift, simulate
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.rows import fetch

PLANT = simulate(11, steady=True, days=130, losses=[Loss(0.25, 70)])
MIXES = PLANT.tests().tail(40).drop(columns="cast_date")
QA = ("--by", "Ana", "--reason", "Checked the silo")


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    made = Monitored.made_from(tmp_path_factory.mktemp("trained"), PLANT.csv(60))
    assert made.retrain() == "first"
    return made


@pytest.fixture(scope="module")
def _alarmed(_trained, tmp_path_factory):
    made = copied(_trained, tmp_path_factory.mktemp("alarmed"))
    made.ingest(PLANT.csv(90))
    made.monitor()
    return made


@pytest.fixture
def trained(_trained, tmp_path):
    return copied(_trained, tmp_path)


@pytest.fixture
def alarmed(_alarmed, tmp_path):
    return copied(_alarmed, tmp_path)


def copied(monitored, folder):
    return Monitored(Site.open(shutil.copytree(monitored.site.root, folder / "site")))


def served_over_true(site):
    predicted_mpa = champion.predict(site, MIXES)["predicted_mpa"]
    return (predicted_mpa / PLANT.law.strength_mpa(MIXES)).mean()


def stored(site, sql):
    with warehouse.reading(site.database) as db:
        return fetch(db, sql)


def csv(values):
    return values.to_csv(index=False).encode()


def test_with_no_champion_the_status_is_insufficient_and_there_is_a_report(tmp_path):
    found = Monitored.made_from(tmp_path, PLANT.csv(8)).monitor()
    assert (found.status, found.alarms) == ("insufficient", [])
    assert "no champion" in found.report.read_text()


def test_a_site_with_no_results_is_insufficient(tmp_path):
    assert Monitored(Lab(tmp_path).site).monitor().status == "insufficient"


def test_a_prediction_is_made_once_by_the_champion_that_stood(trained):
    trained.ingest(PLANT.csv(68))
    assert trained.retrain() == "refresh"
    before = stored(trained.site, "FROM predictions ORDER BY value_id")
    score_new_results(trained.site)
    assert stored(trained.site, "FROM predictions ORDER BY value_id") == before
    assert {row["model_id"] for row in before} == {1}
    values = scored_values(trained.site).query("state == 'measured'")
    assert (values["on_arrival"].eq(1) == (values["test_date"] > PLANT.date_of(60))).all()


def test_old_records_are_ok_until_the_lab_falls_silent_and_nothing_is_rebuilt(trained, monkeypatch):
    first = trained.monitor(with_evidently=True)
    assert first.status == "ok"
    assert "Simulated data" in first.report.with_name("evidently.html").read_text()
    assert trained.monitor().report == first.report
    monkeypatch.setattr(monitoring_status, "utc_now", lambda: utc_now() + timedelta(days=15))
    later = monitoring_status.standing(trained.site)
    assert later.status == "watch"
    assert "reported no result" in later.reasons[0]


def test_a_planned_dose_is_a_watch_until_qa_accepts_it(trained, cli):
    richer = simulate(11, steady=True, days=130, shifts=[Shift("binder_pct", 3, 61)])
    trained.ingest(richer.csv(120))
    found = trained.monitor()
    assert (found.status, found.alarms) == ("watch", [])
    assert "outside the trained" in " ".join(found.reasons)

    accept = ("accept-reference", "--site", trained.site.root, *QA)
    assert "has 0" in cli(*accept, "--from", "2031-01-01", exits=1)
    assert cli(*accept) == {"samples": 120}
    assert monitoring_status.standing(trained.site).status == "ok"
    assert trained.retrain() == "refresh"
    trained.ingest(richer.csv())
    assert trained.monitor().status == "ok"


def test_an_alarm_is_raised_once_holds_training_and_lowers_predictions(alarmed):
    alarmed.ingest(PLANT.csv(95))
    found = alarmed.monitor()
    [alarm] = found.alarms
    assert (found.status, alarm["since"]) == ("alarm", "2024-03-11")
    assert alarm["message"] in found.report.read_text()
    assert len(stored(alarmed.site, "FROM notices WHERE kind = 'alarm'")) == 1
    assert alarmed.retrain() == "hold"
    assert alarms.training_set(alarmed.site).tests["cast_date"].max() < PLANT.date_of(70)
    assert served_over_true(alarmed.site) == pytest.approx(0.75, abs=0.05)
    assert alarms.alarm_chart(alarmed.site, 1).startswith("data:image/svg+xml")


def test_after_learn_it_predictions_stay_low_throughout_and_nothing_rings(alarmed, cli):
    cli("answer", 1, "learn", "--site", alarmed.site.root, *QA)
    assert champion.serving(alarmed.site).note
    assert served_over_true(alarmed.site) == pytest.approx(0.75, abs=0.05)
    assert alarmed.retrain() == "refresh"
    assert not champion.serving(alarmed.site).note
    assert served_over_true(alarmed.site) == pytest.approx(0.75, abs=0.05)
    alarmed.ingest(PLANT.csv())
    assert alarmed.monitor().alarms == []


def test_an_answer_is_on_record_and_can_be_taken_back(alarmed, cli):
    site = ("--site", alarmed.site.root)
    cli("answer", 1, "exclude", *site, *QA)
    assert served_over_true(alarmed.site) == pytest.approx(1, abs=0.05)
    assert "back to normal" in " ".join(alarmed.monitor().reasons)
    assert "already" in cli("answer", 1, "exclude", *site, *QA, exits=1)
    assert "no alarm 2" in cli("answer", 2, "learn", *site, *QA, exits=1)
    assert "reason" in cli("answer", 1, "reopen", *site, "--reason", " ", exits=1)
    cli("answer", 1, "reopen", *site, *QA)
    assert [alarm["answer"] for alarm in cli("alarms", *site)["alarms"]] == [None]
    assert alarmed.retrain() == "hold"
    assert served_over_true(alarmed.site) < 0.8
    actions = [row["action"] for row in stored(alarmed.site, "FROM audit WHERE who = 'Ana'")]
    assert actions == ["leave results out", "reopen alarm"]


def test_no_answer_retrain_or_rollback_moves_the_fill_that_is_placed(alarmed, cli):
    site, samples = alarmed.site, PLANT.until(90).drop_duplicates("sample_id")
    placed = samples[samples["cast_date"] >= PLANT.date_of(70)].assign(age_days=28.0)
    steps = [
        *(
            partial(alarms.answer, site, 1, a, who="Ana", reason="Seen")
            for a in ("exclude", "learn")
        ),
        alarmed.retrain,
        partial(alarms.answer, site, 1, "reopen", who="Ana", reason="Unsure"),
        partial(alarms.answer, site, 1, "exclude", who="Ana", reason="The lot"),
        alarmed.retrain,
        partial(cli, "rollback", "--site", site.root, *QA),
    ]
    before_mpa = champion.predict(site, placed)["predicted_mpa"]
    assert (before_mpa / PLANT.law.strength_mpa(placed)).mean() == pytest.approx(0.75, abs=0.04)
    for step in steps:
        step()
        alarmed.monitor()
        now_mpa = champion.predict(site, placed)["predicted_mpa"]
        assert (now_mpa / before_mpa).mean() == pytest.approx(1, abs=0.02)


def test_a_gain_is_good_news_and_retraining_goes_on(trained):
    trained.ingest(simulate(11, steady=True, days=130, losses=[Loss(-0.25, 70)]).csv(100))
    found = trained.monitor()
    assert found.alarms == []
    assert found.notes[0].startswith("Good news") and "binder" in found.notes[0]
    assert trained.retrain() == "refresh"


def test_rejecting_the_values_behind_an_alarm_ends_the_lowering(alarmed):
    values = scored_values(alarmed.site).query("state == 'measured'")
    weak = values.loc[values["cast_date"] >= PLANT.date_of(70), "value_id"]
    review.reject(alarmed.site, weak.tolist(), who="Ana", reason="The press was out of true")
    [alarm] = alarmed.monitor().alarms
    assert alarm["change_interval"][1] > -0.02
    assert served_over_true(alarmed.site) == pytest.approx(1, abs=0.05)


def test_specimens_too_soft_to_test_count_as_a_loss(trained):
    values = (
        simulate(11, steady=True, days=130).until(70)[list(COLUMNS)].astype({"ucs_mpa": object})
    )
    values.loc[values["test_date"].between(*map(PLANT.date_of, (67, 70))), "ucs_mpa"] = "too soft"
    # The lab's own columns must not be mistaken for the chart's.
    trained.ingest(csv(values.assign(loss="none", scatter="low", time="10:30")))
    assert [alarm["kind"] for alarm in trained.monitor().alarms] == ["strength_loss"]


def test_an_undated_file_rings_for_being_weak_and_not_for_being_sorted(tmp_path):
    values = simulate(12, steady=True, days=150, specimens=1).values.dropna(subset="ucs_mpa")
    mixes = values[["age_days", "binder_pct", "solids_pct", "ucs_mpa"]]
    made = Monitored.made_from(tmp_path, csv(mixes[:240]))
    made.retrain()
    made.ingest(csv(mixes[240:440].sort_values("ucs_mpa", ascending=False)), "second.csv")
    assert made.monitor().status == "ok"
    made.ingest(csv(mixes[440:480].eval("ucs_mpa = ucs_mpa * 0.7")), "third.csv")
    [alarm] = made.monitor().alarms
    assert alarm["loss_fraction"] == pytest.approx(0.3, abs=0.07)

    # No model can tell old from new without dates, so the lowering outlasts the retrain.
    alarms.answer(made.site, 1, "learn", who="Ana", reason="New binder")
    made.retrain()
    made.monitor()
    assert 0.1 < champion.serving(made.site).loss_fraction <= alarm["loss_fraction"]


def test_replay_finds_what_the_nights_found_and_stores_nothing(alarmed, cli):
    [alarm] = monitoring_status.standing(alarmed.site).alarms
    alarmed.ingest(PLANT.csv())
    before = alarmed.site.database.read_bytes()
    replayed = cli("replay", "--site", alarmed.site.root, "--retrain-every", 25)
    assert alarmed.site.database.read_bytes() == before
    [again] = replayed["alarms"]
    assert again["kind"] == "strength_loss"
    assert abs(pd.Timestamp(again["date"]) - pd.Timestamp(alarm["date"])).days <= 1
    decisions = [night["decision"] for night in replayed["decisions"]]
    assert decisions == ["first", "refresh", "hold", "refresh"]
    assert again["message"] in (alarmed.site.reports / "replay.html").read_text()


def test_replay_refuses_an_undated_site_and_an_unknown_recipe(tmp_path, cli):
    Monitored.made_from(tmp_path, csv(PLANT.tests(20)[["age_days", "binder_pct", "ucs_mpa"]]))
    assert "cast date" in cli("replay", "--site", tmp_path, exits=1)
    assert "xgboost" in cli("replay", "--site", tmp_path, "--recipes", "magic", exits=1)
