"""How long people wait for a checked result, beside an empty Prefect flow timed in the same run.

Usage: python benchmarks/waiting.py [served] [command]. The site holds a simulated year, with a
champion. The yardstick is an empty flow run as its own process on Prefect's temporary server.
"""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import httpx
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import steps
from support.operations import NEVER, configure, run_states, stopewatch, store
from support.serving import PATIENCE_SECONDS, serving, without_prefect

from stopewatch.actions.operate import accounts
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.settings.training import Training
from stopewatch.service import signal_files
from stopewatch.simulation.plant import simulate

PLANT = simulate(3, days=365, start=date.today() - timedelta(days=370), steady=True)
EMPTY_FLOW = "from prefect import flow; flow(lambda: None, name='empty')()"
REPEATS = 3
PEOPLE = 10
POLL_SECONDS = 0.05
_numbers = itertools.count(1)


def seconds_taken(action):
    started = time.monotonic()
    action()
    return time.monotonic() - started


def after_a_first_run(action):
    """The first run makes Prefect's database, which nobody waits for twice."""
    action()
    return statistics.median(seconds_taken(action) for _ in range(REPEATS))


def yardstick(home):
    environment = without_prefect() | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    }
    command = [sys.executable, "-c", EMPTY_FLOW]
    return after_a_first_run(
        lambda: subprocess.run(command, env=environment, capture_output=True, check=True)
    )


def new_sample(specimens=3):
    number, latest = next(_numbers), PLANT.tests().query("age_days == 7").iloc[-1]
    row = {
        "sample_id": f"W-{number}",
        "cast_date": str(date.today() - timedelta(days=7)),
        "age_days": 7,
        **{name: round(float(latest[name]), 2) for name in ("binder_pct", "solids_pct")},
    }
    # Equal strengths under another id would be held as a correction of that id.
    chance = random.Random(number)
    strengths = [latest["ucs_mpa"] * chance.uniform(0.93, 1.07) for _ in range(specimens)]
    return [row | {"ucs_mpa": round(float(strength), 3)} for strength in strengths]


def ingest_command(site):
    rows, path = new_sample(6), site.root.with_name(f"six-{next(_numbers)}.csv")
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    stopewatch("ingest", path, "--site", site.root, env=without_prefect(), check=True)


def post_and_wait(api, rows):
    """Return the seconds from posting until the entry is answered as checked and stored."""
    started, key = time.monotonic(), {"Idempotency-Key": rows[0]["sample_id"]}
    posted = api.post("/results", json={"results": rows}, headers=key).raise_for_status()
    while (entry := api.get(f"/entries/{posted.json()['entry_id']}").json())["state"] == "pending":
        time.sleep(max(POLL_SECONDS, (time.monotonic() - started) / 5))
    assert entry["counts"]["accepted"] == len(rows), entry
    return time.monotonic() - started


def until_idle(served):
    while True:
        with suppress(psutil.NoSuchProcess):
            if sum(process.cpu_percent(0.1) for process in served.family()) < 30:
                return


def under_serve(site):
    """Return the first entry's wait, later ones', and those of a crowd during a retrain."""
    token = accounts.add_token(site, "benchmark", "lab", who="benchmark")
    with serving(site.root) as served:
        api = httpx.Client(
            base_url=f"{served.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )
        alone = []
        for _ in range(1 + REPEATS):
            until_idle(served)
            monitored = run_states(site, "monitor").count("done")
            alone.append(post_and_wait(api, new_sample()))
            served.until(lambda n=monitored: run_states(site, "monitor").count("done") > n)

        configure(site.root, training={"recipes": list(Training().recipes)})
        signal_files.retrain_request(site).touch()
        served.until(lambda: run_states(site, "retrain")[-1] == "running")
        time.sleep(2)
        samples = [new_sample() for _ in range(PEOPLE)]
        with ThreadPoolExecutor(PEOPLE) as pool:
            crowd = list(pool.map(lambda rows: post_and_wait(api, rows), samples))
        assert run_states(site, "retrain")[-1] == "running", "The retrain ended too soon."
    return alone[0], statistics.median(alone[1:]), crowd


def main(folder, parts):
    init_from(folder / "site", PLANT.csv(), "lab.csv", about={"simulated": True})
    site = configure(folder / "site", training={"recipes": ["curve"]}, schedule={"nightly": NEVER})
    store(site, PLANT.csv(), "lab.csv")
    steps.retrain(site)
    steps.monitor(site)

    empty = yardstick(folder / "prefect")
    print("| Wait | Seconds | Ratio |\n|---|--:|---|")
    print(f"| An empty Prefect flow | {empty:.1f} | |")

    def show(wait, seconds, base=empty, of="the empty flow"):
        print(f"| {wait} | {seconds:.2f} | {seconds / base:.2f} of {of} |", flush=True)

    if "command" in parts:
        show("`ingest` of six values, no server", after_a_first_run(lambda: ingest_command(site)))
    if "served" in parts:
        first, alone, crowd = under_serve(site)
        show("Under `serve`, from posting to the checked result", alone)
        show("The same, for the first entry after a start", first)
        for who, seconds in [("median", statistics.median(crowd)), ("last", max(crowd))]:
            show(f"Ten at once during a retrain: the {who}", seconds, alone, "one alone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:] or ["served", "command"])
