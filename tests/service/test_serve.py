"""`stopewatch serve`, with its real Prefect server, runner and web app."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx
import pytest
from support.operations import (
    NEVER,
    batch,
    configure,
    empty_site,
    run_states,
    stopewatch,
    store,
    stored,
)
from support.serving import call_prefect, is_alive, serving, until, without_prefect

from stopewatch import warehouse
from stopewatch.actions.ingest import intake, set_aside
from stopewatch.actions.monitor import monitoring
from stopewatch.domain.site import Site
from stopewatch.service import signal_files
from stopewatch.system.locks import locked
from stopewatch.warehouse import models, runs

HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    site = empty_site(tmp_path_factory.mktemp("served") / "North mine #1")
    with serving(site.root) as served:
        yield served


def flow_runs(served, *states):
    return served.prefect("/flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": states}}}})


def latest_flow_run(served, kind):
    with warehouse.reading(Site.open(served.folder).database) as db:
        run_id = runs.latest(db, kind)["flow_run_id"]
    return served.prefect("/flow_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})[0]


def started_by_hand(served):
    done = flow_runs(served, "COMPLETED")
    return [run for run in done if not run["deployment_id"] and not run["parent_task_run_id"]]


def cron_of(moment):
    return f"{moment.minute} {moment.hour} * * *"


def test_dropped_files_start_the_ingest_flow_and_enough_samples_an_early_retrain(served):
    site = configure(served.folder, schedule={"retrain_after_samples": 40})
    before, (content, count) = stored(site), batch(0, 45)
    (site.inbox / "lab.csv").write_bytes(content)
    (site.inbox / "notes.csv").write_text("remark\nno strengths here\n")
    served.until((site.inbox / "stored" / "lab.csv").exists)
    served.until((site.inbox / "refused" / "notes.csv.reason.txt").exists)
    assert stored(site) == before + count
    served.until(lambda: run_states(site, "retrain") == ["done"])
    served.until(lambda: "running" not in run_states(site, "ingest"))
    for kind in ("ingest", "retrain"):
        assert latest_flow_run(served, kind)["created_by"]["type"] == "AUTOMATION"
    with warehouse.reading(site.database) as db:
        assert models.champion(db)


def enter(site, content, channel="api"):
    file_id = intake.receive(site, content, "entry.csv", who="lab", channel=channel)
    signal_files.wake(site).touch()
    return file_id


def entry_worker(served):
    [worker] = [p for p in served.family() if "stopewatch.service.entry_worker" in p.cmdline()]
    return worker


def test_an_entry_is_taken_in_by_a_flow_in_the_warm_worker_and_monitored_afterwards(served):
    site = configure(served.folder, schedule={"retrain_after_samples": 0})
    worker, before, (content, count) = entry_worker(served), stored(site), batch(60, 61)
    monitored = len(run_states(site, "monitor"))
    enter(site, content)
    served.until(lambda: run_states(site, "monitor")[monitored:] == ["done"])
    assert stored(site) == before + count and not monitoring.is_due(site)
    run = latest_flow_run(served, "ingest")
    assert (run["state_type"], run["deployment_id"]) == ("COMPLETED", None)
    assert latest_flow_run(served, "monitor")["created_by"]["type"] == "AUTOMATION"
    assert is_alive(worker)


def test_a_file_that_kills_the_worker_twice_is_set_aside_and_the_next_goes_in(served):
    site = Site.open(served.folder)
    before, (content, count) = stored(site), batch(61, 62)
    # Long enough in the reading that each kill lands inside it.
    header, line, *_ = content.splitlines(keepends=True)
    deadly = enter(site, header + line * 20_000, "upload")
    enter(site, content)
    for death in range(set_aside.MOST_DEATHS):
        served.until((site.state / "attempts" / f"{deadly}.{death}").exists)
        entry_worker(served).kill()
    served.until(lambda: not intake.pending_files(site))
    assert stored(site) == before + count
    assert [file["file_id"] for file in set_aside.waiting(site)] == [deadly]
    served.until(lambda: len(flow_runs(served, "CRASHED")) == set_aside.MOST_DEATHS)
    served.until(lambda: not flow_runs(served, "PENDING", "RUNNING"))


def test_a_scheduled_night_imports_a_retrain_and_a_backup_at_once_lose_nothing(served, tmp_path):
    site = configure(served.folder, schedule={"nightly": "* * * * *"})
    ingests, by_hand = len(run_states(site, "ingest")), len(started_by_hand(served))
    before, batches = stored(site), [batch(first, first + 3) for first in (45, 48, 51)]
    for number, (content, _) in enumerate(batches):
        (tmp_path / f"{number}.csv").write_bytes(content)
    (site.inbox / "dropped.csv").write_bytes(batches[2][0])
    commands = [
        ["ingest", tmp_path / "0.csv"],
        ["ingest", tmp_path / "1.csv"],
        ["retrain"],
        ["backup", "--out", tmp_path / "backup.zip"],
    ]
    run = partial(stopewatch, cwd=site.root, env=without_prefect())
    with ThreadPoolExecutor(len(commands)) as pool:
        started = [pool.submit(run, *words, "--json") for words in commands]
        served.until(lambda: run_states(site, "nightly"))
        configure(served.folder, schedule={"nightly": NEVER})
    done = [future.result() for future in started]
    for result in done:
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
    for result, (_, count) in zip(done, batches[:2], strict=False):
        reply = json.loads(result.stdout)
        assert reply["accepted"] + reply["held"] == count
    served.until(lambda: stored(site) == before + sum(count for _, count in batches))
    assert "failed" not in run_states(site, "ingest")[ingests:] + run_states(site, "retrain")
    assert len(started_by_hand(served)) == by_hand + 3

    served.until(lambda: "done" in run_states(site, "nightly"))
    assert latest_flow_run(served, "nightly")["auto_scheduled"]
    assert list(site.root.glob("backups/nightly-*.zip"))


def test_prefect_needs_its_password_which_is_in_no_log(served):
    environment = served.prefect_environment
    answer = httpx.post(f"{environment['PREFECT_API_URL']}/deployments/filter", trust_env=False)
    assert answer.status_code == 401
    assert len(served.prefect("/deployments/filter")) == 4
    assert environment["PREFECT_API_AUTH_STRING"].partition(":")[2] not in served.log()


def test_a_site_is_served_once(served):
    result = stopewatch("serve", "--site", served.folder, "--port", 0)
    assert result.returncode == 1
    assert "already being served" in result.stderr


def test_dead_children_fail_the_health_check_and_are_started_again(served):
    site = Site.open(served.folder)
    served.until(lambda: not flow_runs(served, "PENDING", "RUNNING"))
    parent, *descendants = served.family()
    for child in parent.children():
        child.kill()
    served.until(lambda: not served.is_healthy())
    served.until(served.is_healthy)
    assert not any(map(is_alive, descendants))
    # No wake-up is given, as when the event was lost.
    intake.receive(site, batch(54, 55)[0], "late.csv", who="lab", channel="upload")
    served.until(lambda: not intake.pending_files(site))


def test_a_power_cut_mid_run_loses_nothing_blocks_nothing_and_the_night_runs_once(tmp_path):
    site = empty_site(tmp_path, schedule={"nightly": cron_of(datetime.now(UTC) - HOUR)})
    (history, before), (content, count) = batch(0, 40), batch(40, 43)
    store(site, history)
    with warehouse.transaction(site.database) as db:
        db.execute("UPDATE runs SET started_at = started_at - INTERVAL 3 DAY")

    # Holding this lock keeps the missed night in mid-run until the power is cut.
    with locked(site.state / "retrain.lock"), serving(site.root) as first:
        first.until(lambda: run_states(site, "nightly") == ["running"])
        [night] = flow_runs(first, "RUNNING")
        # What the scheduler had queued for nights that pass while the machine is off.
        due = (datetime.now(UTC) + HOUR).isoformat()
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": due}}
        first.prefect(f"/deployments/{night['deployment_id']}/create_flow_run", {"state": state})
        intake.receive(site, content, "acknowledged.csv", who="lab", channel="upload")
        first.kill_everything()
    with closing(sqlite3.connect(site.state / "prefect" / "prefect.db")) as prefect, prefect:
        prefect.execute(
            "UPDATE flow_run SET next_scheduled_start_time = '2020-01-01 00:00:00.000000' "
            "WHERE state_type = 'SCHEDULED'"
        )

    with serving(site.root) as second:
        second.until(lambda: run_states(site, "nightly") == ["failed", "done"])
        second.until(lambda: not flow_runs(second, "PENDING", "RUNNING"))
        assert run_states(site, "nightly") == ["failed", "done"]
        assert night["id"] in [run["id"] for run in flow_runs(second, "CRASHED")]
        assert stored(site) == before + count
        family = second.family()
        assert second.stop() == 0
        assert "Traceback" not in second.log()
    until(lambda: not any(map(is_alive, family)))


def test_a_second_site_registers_on_the_server_in_prefect_api_url(served, tmp_path):
    site, environment = empty_site(tmp_path), served.prefect_environment

    def its_deployments():
        everyone = call_prefect(environment, "/deployments/filter")
        return [found for found in everyone if found["parameters"]["site"] == str(site.root)]

    with serving(site.root, environment=environment) as second:
        assert [found["paused"] for found in its_deployments()] == [False] * 4
        content, count = batch(0, 2)
        (site.inbox / "lab.csv").write_bytes(content)
        second.until(lambda: stored(site) == count)
        assert not (site.state / "prefect" / "prefect.db").exists()
    assert [found["paused"] for found in its_deployments()] == [True] * 4


def test_another_address_is_refused_until_an_account_exists(tmp_path):
    site = empty_site(tmp_path)
    result = stopewatch("serve", "--site", site.root, "--host", "0.0.0.0", env=without_prefect())
    assert result.returncode == 1
    assert "account" in result.stderr


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = stopewatch(
            "serve", "--port", port, cwd=empty_site(tmp_path).root, env=without_prefect()
        )
    assert result.returncode == 1
    assert f"port {port}" in result.stderr
