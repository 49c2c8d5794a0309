"""`deploy/prefect.yaml`, deployed to a real server and run by a real process worker."""

import os
import subprocess
import sys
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

    call_prefect(prefect_server, f"/deployments/{deployed['sweep']['id']}/create_flow_run")
    log = prefect("worker", "start", "--pool", "stopewatch", "--run-once")
    assert run_states(site, "ingest") == ["done"], log
    assert stored(site) == count
    assert (site.inbox / "stored" / "lab.csv").exists()
