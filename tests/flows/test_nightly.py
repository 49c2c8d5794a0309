"""The whole loop, on a real Prefect server, DuckDB, Great Expectations and Evidently."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.sorting import FlowRunSort
from support.loop import Plant
from support.operations import configure
from support.serving import until

from stopewatch import warehouse
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.versions import library_versions
from stopewatch.warehouse import models, runs
from stopewatch.warehouse.storage import blobs
from stopewatch.warehouse.storage.rows import fetch, scalar

pytestmark = pytest.mark.usefixtures("prefect_server")
BY_QA = ("--by", "QA", "--reason", "Reviewed")


@pytest.fixture(scope="module")
def first_night(cli, prefect_server, tmp_path_factory):
    """A site after one night with every default recipe, on a small budget."""
    folder = tmp_path_factory.mktemp("loop") / "site"
    plant = Plant(cli, folder, {"population": 3, "iterations": 1})
    plant("ingest", plant.workbook(40))
    return plant, plant("nightly")


@pytest.fixture
def plant(cli, first_night, tmp_path):
    return Plant(cli, shutil.copytree(first_night[0].folder, tmp_path / "site"))


def stored(plant, query, *arguments):
    with warehouse.reading(plant.folder / "stopewatch.duckdb") as db:
        return query(db, *arguments)


def predicted(plant):
    out = plant.folder / "predicted.csv"
    plant("predict", plant.workbook(69), "--out", out)
    return pd.read_csv(out)


def retrain_quickly(plant, **training):
    configure(plant.folder, training={"recipes": ["curve"], **training})
    return plant("retrain")


def test_the_first_night_runs_every_recipe_and_names_a_champion(first_night):
    plant, night = first_night
    retrain = night["retrain"]
    assert retrain["decision"] == "first"
    assert {entry["recipe"] for entry in retrain["candidates"]} == {
        *("curve", "blend", "rfe-gwo-gb", "woa-xgboost", "rfe-woa-lightgbm")
    }
    assert retrain["champion"] == plant("status")["champion"]
    assert night["monitor"]["alarms"] == []


def test_the_champion_predicts_samples_cast_after_it_was_trained(plant):
    rows = predicted(plant)
    assert rows["specimen_id"].tolist() == plant.simulated.values["specimen_id"].tolist()
    later = rows[rows["cast_date"] > "2024-02-11"].dropna(subset="ucs_mpa")
    assert (later["predicted_mpa"] - later["ucs_mpa"]).pow(2).mean() < 0.2 * later["ucs_mpa"].var()
    assert (rows["lower_mpa"] < rows["predicted_mpa"]).all()
    assert (rows["predicted_mpa"] < rows["upper_mpa"]).all()


def test_an_impossible_mix_gets_no_number_and_the_others_are_predicted(plant, tmp_path):
    mixes, out = tmp_path / "mixes.csv", tmp_path / "out.csv"
    usual = plant.simulated.values[list(plant.simulated.inputs)].head(3)
    usual.assign(solids_pct=[75, 90, 750]).to_csv(mixes, index=False)
    assert plant("predict", mixes, "--out", out)["impossible"] == 1
    rows = pd.read_csv(out)
    assert rows["in_range"].tolist() == [True, False, False]
    assert rows["lower_mpa"].notna().tolist() == [True, True, False]


def test_no_output_overwrites_the_warehouse_the_settings_or_its_own_input(plant):
    workbook = plant.workbook(40)
    for out in (plant.folder / "stopewatch.duckdb", plant.folder / "site.toml", workbook):
        before = out.read_bytes()
        for command in ("predict", "check"):
            assert "would overwrite" in plant(command, workbook, "--out", out, exits=1)
        assert out.read_bytes() == before


def test_a_decision_is_stored_with_what_it_takes_to_repeat_it(plant):
    decision = stored(plant, models.last_tournament)
    sha256 = stored(plant, scalar, "SELECT sha256 FROM snapshots")
    snapshot = pd.read_parquet(io.BytesIO(stored(plant, blobs.get, sha256)))
    assert len(snapshot) == len(plant.simulated.tests(40)) == decision["n_tests"]
    assert decision["seed"] == 0
    assert decision["settings"]["population"] == 3
    assert decision["versions"]["pandas"] == pd.__version__
    assert decision["reason"]


def test_the_same_data_in_another_order_give_the_same_model(cli, plant, tmp_path):
    twin = Plant(cli, tmp_path / "twin", {"population": 3, "iterations": 1})
    shuffled = tmp_path / "shuffled.csv"
    pd.read_csv(twin.workbook(40)).sample(frac=1, random_state=0).to_csv(shuffled, index=False)
    twin("ingest", shuffled)
    twin("retrain")
    assert stored(twin, models.champion)["data_hash"] == stored(plant, models.champion)["data_hash"]
    models_of = [champion.current(Site.open(each.folder))[1] for each in (twin, plant)]
    pd.testing.assert_frame_equal(*(model.held_out for model in models_of), check_exact=True)
    # What is served adds the level, whose sums follow the order of arrival.
    pd.testing.assert_frame_equal(predicted(twin), predicted(plant), rtol=1e-12, atol=0)


def test_a_night_with_nothing_new_fits_no_model_and_rebuilds_no_report(plant):
    plant("nightly")
    before = sorted(plant.folder.glob("reports/*/*"))
    night = plant("nightly")["retrain"]
    assert (night["decision"], night["candidates"]) == ("skip", [])
    assert Path(night["report"]) in before == sorted(plant.folder.glob("reports/*/*"))
    assert stored(plant, scalar, "SELECT count(*) FROM models") == 1


def of_flow_run(flow_run_id):
    return FlowRunFilter(id={"any_": [flow_run_id]})


def subflows(client, flow_run_id):
    children = FlowRunFilter(parent_flow_run_id={"any_": [flow_run_id]})
    found = client.read_flow_runs(flow_run_filter=children, sort=FlowRunSort.START_TIME_ASC)
    return {client.read_flow(run.flow_id).name: run.id for run in found}


def task_names(client, flow_run_id):
    found = client.read_task_runs(flow_run_filter=of_flow_run(flow_run_id))
    found = sorted((run for run in found if run.start_time), key=lambda run: run.start_time)
    return [run.name for run in found]


def test_the_night_is_a_prefect_flow_of_tasks(cli, tmp_path):
    plant = Plant(cli, tmp_path / "site", {"population": 3, "iterations": 1})
    configure(plant.folder, schedule={"inbox_settle_seconds": 0.01})
    plant("ingest", plant.workbook(40))
    shutil.copy(plant.workbook(41), plant.folder / "inbox")
    plant("nightly")
    night = stored(plant, runs.latest, "nightly")["flow_run_id"]
    expected = {
        "ingest": [
            *("collect-inbox", "read-sheet", "validate-with-great-expectations"),
            *("store-in-duckdb", "publish-validation-report"),
        ],
        "monitor": [
            "announce-failures",
            *("score-new-results", "control-chart", "test-drift", "evidently-report"),
            *("publish-drift-report", "refresh-forecast"),
        ],
        "retrain": [
            *("take-snapshot", "fit-strength-curve"),
            *("select-inputs-rfe (rfe-gwo-gb)", "tune-gwo (rfe-gwo-gb)", "tune-woa (woa-xgboost)"),
            *("select-inputs-rfe (rfe-woa-lightgbm)", "tune-woa (rfe-woa-lightgbm)"),
            *("compare-with-champion", "refresh-forecast", "publish-shap-report"),
        ],
    }
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(night).state.is_completed()
        parts = subflows(client, night)
        assert list(parts) == list(expected)
        # Prefect's server records tasks and logs a moment after they end.
        until(lambda: {name: task_names(client, at) for name, at in parts.items()} == expected)
        assert task_names(client, night)[-1] == "back-up"
        for name, flow_run_id in parts.items():
            [artifact] = client.read_artifacts(flow_run_filter=of_flow_run(flow_run_id))
            assert artifact.key == name
        assert "first: The first champion" in artifact.data
        logged = LogFilter(flow_run_id={"any_": [flow_run_id]})
        until(lambda: any("RFE keeps" in log.message for log in client.read_logs(logged)))


@pytest.mark.parametrize(
    "drawing",
    [
        "stopewatch.monitoring.watching.evidently_page.evidently_report",
        "stopewatch.reports.drift.drift_page",
        "stopewatch.reports.model.model_page",
        "stopewatch.reports.validation.page",
    ],
)
def test_a_step_that_only_draws_fails_alone(plant, monkeypatch, drawing):
    monkeypatch.setattr(drawing, lambda *_, **__: 1 / 0)
    configure(
        plant.folder, training={"recipes": ["curve"]}, schedule={"inbox_settle_seconds": 0.01}
    )
    shutil.copy(plant.workbook(60), plant.folder / "inbox")
    night = plant("nightly")
    assert night["monitor"]["status"] != "insufficient"
    assert night["retrain"]["champion"]["id"] == 2
    [notice] = stored(plant, fetch, "FROM notices WHERE kind = 'failure'")
    assert "could not be drawn" in notice["title"]


def test_evidently_draws_on_monitor_and_not_after_an_entry(plant):
    before = list(plant.folder.glob("reports/*/evidently.html"))
    plant("ingest", plant.workbook(45))
    assert list(plant.folder.glob("reports/*/evidently.html")) == before
    report = Path(plant("monitor")["report"])
    assert 'href="evidently.html"' in report.read_text()
    assert report.with_name("evidently.html").exists()


def test_an_upgrade_of_a_library_is_not_a_skip(plant, monkeypatch):
    retrain_quickly(plant)
    assert plant("retrain")["decision"] == "skip"
    newer = library_versions() | {"scipy": "99"}
    monkeypatch.setattr("stopewatch.monitoring.night.library_versions", lambda: newer)
    assert plant("retrain")["decision"] == "refresh"


def test_the_index_links_reports_that_load_nothing_from_elsewhere(first_night):
    reports = first_night[0].folder / "reports"
    links = re.findall(r'<a href="([^"]+)"', (reports / "index.html").read_text())
    assert {Path(link).stem for link in links} >= {"validation", "model", "drift", "evidently"}
    for link in links:
        page = (reports / link).read_text()
        assert "Simulated data" in page
        assert not re.search(r'<(link|script|img)\b[^>]*(src|href)="(https?:)?//', page)


def test_qa_can_roll_back_and_pin_and_approve(plant):
    plant("ingest", plant.workbook(60))
    before = predicted(plant)
    assert retrain_quickly(plant)["champion"]["id"] == 2
    assert not predicted(plant).equals(before)

    plant("rollback", *BY_QA)
    pd.testing.assert_frame_equal(predicted(plant), before)
    assert "none to go back to" in plant("rollback", *BY_QA, exits=1)

    plant("pin", *BY_QA)
    night = retrain_quickly(plant, seed=1)
    assert (night["decision"], night["champion"]["id"]) == ("keep", 1)
    assert "Model 3 awaits approval" in " ".join(plant("status")["attention"])

    plant("promote", 3, *BY_QA)
    assert [row["model_id"] for row in plant("models")["history"]] == [3, 1, 1, 2, 1]


def test_a_site_that_requires_approval_keeps_its_champion_until_qa_promotes(plant):
    night = retrain_quickly(plant, require_approval=True)
    assert (night["decision"], night["champion"]["id"]) == ("keep", 1)
    assert plant("models")["awaiting_approval"]["model_id"] == 2


def test_a_damaged_champion_gives_no_number_and_is_replaced(plant):
    with warehouse.transaction(plant.folder / "stopewatch.duckdb") as db:
        db.execute("UPDATE models SET sha256 = ?", [blobs.add(db, b"Not a model")])
    refusal = plant("predict", plant.workbook(40), "--out", plant.folder / "out.csv", exits=1)
    assert "Model 1 cannot be used" in refusal
    assert plant("ingest", plant.workbook(45))["accepted"] > 0
    configure(plant.folder, training={"recipes": ["curve"]})
    night = plant("nightly")
    assert night["retrain"]["champion"]["id"] == 2
    assert night["monitor"]["status"] != "insufficient"
    [notice] = stored(plant, fetch, "FROM notices WHERE kind = 'failure'")
    assert "The champion is damaged" in notice["title"]


def test_a_failed_night_leaves_the_champion_serving_and_tells_qa(plant, monkeypatch):
    def out_of_memory(*_, **__):
        raise MemoryError

    before = predicted(plant)
    configure(plant.folder, training={"seed": 1})
    monkeypatch.setattr("stopewatch.monitoring.night.fit_strength_curve", out_of_memory)
    with pytest.raises(MemoryError):
        plant("nightly")
    assert "(nightly) failed" in " ".join(plant("status")["attention"])
    assert stored(plant, fetch, "FROM notices WHERE kind = 'failure'")
    pd.testing.assert_frame_equal(predicted(plant), before)


def test_dropping_an_input_keeps_the_results_and_says_what_follows(plant):
    results = plant("status")["results"]
    configure(plant.folder, columns={"so3_pct": {"input": False}})
    assert "still uses so3_pct" in " ".join(plant("status")["attention"])
    assert predicted(plant)["predicted_mpa"].notna().all()
    assert retrain_quickly(plant)["champion"]["id"] == 2
    status = plant("status")
    assert status["results"] == results
    assert "so3_pct" not in " ".join(status["attention"])


def test_old_reports_go_but_signed_ones_stay(plant):
    configure(plant.folder, retention={"reports": 1})
    [first] = stored(plant, runs.reports, "model")
    plant("sign-off", first["report_id"], *BY_QA)
    pages = [Path(retrain_quickly(plant, seed=seed)["report"]) for seed in (1, 2)]
    plant("monitor")
    assert [page.exists() for page in pages] == [False, True]
    assert (plant.folder / "reports" / first["path"]).exists()


def test_too_few_samples_is_a_skip_and_predicting_says_what_to_do(cli, tmp_path):
    plant = Plant(cli, tmp_path / "site")
    plant("ingest", plant.workbook(8))
    night = plant("nightly")["retrain"]
    assert (night["decision"], night["champion"]) == ("skip", None)
    assert "a model needs" in night["reason"]
    out = tmp_path / "out.csv"
    assert "stopewatch retrain" in plant("predict", plant.workbook(8), "--out", out, exits=1)
    assert not out.exists()


def test_simulated_results_never_join_an_existing_site(plant):
    assert "already holds a site" in plant("demo", exits=1)


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["export", "--out", "out.csv"]])
def test_quick_commands_import_no_heavy_library(plant, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "stopewatch", *arguments]
    done = subprocess.run(command, cwd=plant.folder, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "click" in imported
    heavy = {"prefect", "great_expectations", "evidently", "shap", "xgboost", "lightgbm", "sklearn"}
    assert not imported & heavy
