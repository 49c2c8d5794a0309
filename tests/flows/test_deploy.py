"""`deploy/prefect.yaml`, deployed to a real server and run by a real process worker."""

import os
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from support.operations import batch, empty_site, run_states, stored
from support.serving import call_prefect

ROOT = Path(__file__).parents[2]


def test_a_process_worker_runs_the_deployed_flows(tmp_path, prefect_server):
    site = empty_site(tmp_path / "site")
    content, count = batch(0, 3)
    (site.inbox / "lab.csv").write_bytes(content)
    environment = os.environ | {
        "STOPEWATCH_SITE": str(site.root),
        "STOPEWATCH_NAME": "north",
        "STOPEWATCH_TIMEZONE": "Australia/Perth",
    }

    def prefect(*words):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    prefect("work-pool", "create", "stopewatch", "--type", "process")
    prefect("deploy", "--prefect-file", ROOT / "deploy" / "prefect.yaml", "--all")
    found = call_prefect(prefect_server, "/deployments/filter")
    deployed = {d["entrypoint"].rpartition(".")[2]: d for d in found if d["name"] == "north"}
    assert set(deployed) == {"nightly", "sweep", "monitor", "retrain"}
    assert deployed["nightly"]["schedules"][0]["schedule"]["timezone"] == "Australia/Perth"

    # As an outage leaves them: one sweep that died holding its slot, and many that are late.
    new_run = f"/deployments/{deployed['sweep']['id']}/create_flow_run"
    dead = call_prefect(prefect_server, new_run)["id"]
    call_prefect(prefect_server, f"/flow_runs/{dead}/set_state", {"state": {"type": "PENDING"}})
    with closing(sqlite3.connect(Path(prefect_server["PREFECT_HOME"], "prefect.db"), 60)) as db, db:
        long_ago = "UPDATE flow_run_state SET timestamp = '2020' || substr(timestamp, 5)"
        db.execute(f"{long_ago} WHERE flow_run_id = ?", [dead])
    late = [call_prefect(prefect_server, new_run)["id"] for _ in range(12)]

    def states(run_ids):
        wanted = {"flow_runs": {"id": {"any_": run_ids}}}
        found = call_prefect(prefect_server, "/flow_runs/filter", wanted)
        return Counter(run["state_type"] for run in found)

    log = prefect("worker", "start", "--pool", "stopewatch", "--run-once")
    assert run_states(site, "ingest") == ["done"], log
    assert states(late) == {"COMPLETED": 2, "CANCELLED": 10}
    assert states([dead]) == {"CRASHED": 1}
    assert stored(site) == count
    assert (site.inbox / "stored" / "lab.csv").exists()
