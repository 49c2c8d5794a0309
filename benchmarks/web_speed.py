"""Pages and quick commands at 30,000 results against 3,000, and ten people saving in a retrain.

Usage: python benchmarks/web_speed.py [--only pages|commands|crowd] [--keep DIR] [--repeats N].
The plants are simulated, and every request goes over loopback to a server that this script starts.
"""

import argparse
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path
from threading import Barrier

import httpx
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.monitored import Monitored
from support.operations import NEVER, configure, run_states, stopewatch
from support.serving import PATIENCE_SECONDS, serving
from support.web import hidden_fields

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.ingest import intake, results, review
from stopewatch.domain.settings.training import Training
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import Loss, simulate
from stopewatch.warehouse.lab import record, search

DAYS = {"3,000": 270, "30,000": 2520}
REPEATS = 15
PEOPLE = 10
ROUNDS = 6
WEB_ONLY = """
import socket, sys, uvicorn
from stopewatch.web.app import create_app
config = uvicorn.Config(create_app(sys.argv[1]), log_level="warning")
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])
"""


def build(folder, days):
    """A plant with a champion, held rows and an alarm, whose history ends today."""
    if not folder.exists():
        start = date.today() - timedelta(days=days - 1)
        plant = simulate(
            5, steady=True, days=days, start=start, losses=[Loss(0.25, days - 25)], slips=6
        )
        made = Monitored.made_from(folder, plant.csv(days - 30))
        made.retrain()
        made.ingest(plant.csv(days - 2))
        made.monitor()
        advice.refresh_forecast(made.site)
    return folder


@contextmanager
def web_only(folder):
    """The web app with no flows beside it, so that nothing else uses the machine."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", WEB_ONLY, folder, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}", psutil.Process(server.pid)
            finally:
                server.terminate()


class Person:
    def __init__(self, url, site, sample_key):
        self.client = httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)
        self.form = f"/lab/breaks/sample?key={sample_key}"
        self.fields = hidden_fields(self.get(self.form))
        self.fields |= {"who": "Benchmark", "test_date": str(site.today()), "ucs_mpa-1": "0.7"}

    def get(self, address):
        return self.client.get(address).raise_for_status()

    def enter(self):
        """Return the seconds until the result is acknowledged, and until its page has come."""
        fields = self.fields | {"entry_key": secrets.token_hex()}
        started = time.perf_counter()
        while (saved := self.client.post(self.form, data=fields)).status_code == 409:
            # The form asks about a further specimen. The Save that follows is the one timed.
            answer = re.search(r'name="answer" value="([^"]*)"', saved.text)[1]
            fields |= hidden_fields(saved) | {"answer": answer}
            started = time.perf_counter()
        acknowledged = time.perf_counter() - started
        assert "Expected of sound fill" in self.get(saved.headers["location"]).text
        return acknowledged, time.perf_counter() - started


def recent_samples(site):
    with warehouse.reading(site.database) as db:
        rows = search.values(db, search.ResultFilter(age_days=7), limit=100, offset=0)
    return list(dict.fromkeys(row["sample_key"] for row in rows))[:PEOPLE]


def recent_fill(site):
    """Return a stope that is still curing, one of its pours, and last month."""
    with warehouse.reading(site.database) as db:
        stope = record.stopes(db)[1]["stope"]
        pour = record.samples(db, stope=stope)[0].pour_id
    return stope, pour, f"{site.today().replace(day=1) - timedelta(days=1):%Y-%m}"


def requests_of(site, url):
    stope, pour, _ = recent_fill(site)
    key, value_id = recent_samples(site)[0], review.held(site)[0]["value_id"]
    person = Person(url, site, key)
    addresses = [
        *("/", "/lab", "/lab/register", "/lab/breaks", "/lab/breaks/new", "/entries", "/entries/2"),
        *("/results", "/results?page=40", "/results?q=P0100", "/held", "/alarms", "/alarms/1"),
        *("/models", "/models/1", "/reports", "/reports/1", "/runs", "/audit", "/accounts"),
        *("/forecast", "/predict", "/predict?age_days=28&binder_pct=5&solids_pct=75"),
        *("/design", "/design?age_days=28&target_mpa=0.7", "/trials"),
        *("/stopes", "/compliance", "/compliance/export", "/failures", "/month"),
        *("/level", "/compare?by=binder_lot", "/settings", "/set-aside"),
    ]
    named = {f"`{address}`": address for address in addresses} | {
        "A sample and its curve": f"/results/sample?key={key}",
        "A stope's record": f"/stopes/record?name={stope}",
        "A pour": f"/pours?id={pour}",
        "A value and its history": f"/results/values/{value_id}",
        "The form for a sample's breaks": person.form,
    }
    requests = {name: lambda to=address: person.get(to) for name, address in named.items()}
    return requests | {"Entering one result, with the page after it": person.enter}


def pages(folders, repeats):
    print("| Median ms (server CPU ms) | 3,000 | 30,000 | Ratio (CPU) |\n|---|---|---|---|")
    with ExitStack() as stack:
        servers = [stack.enter_context(web_only(folder)) for folder in folders]
        sides = [
            requests_of(Site.open(f), url) for f, (url, _) in zip(folders, servers, strict=True)
        ]
        for name in sides[0]:
            wall_ms, cpu_ms = [[], []], [0.0, 0.0]
            # The first round is left out: it compiles the template and loads the model.
            for counted in [False] + [True] * repeats:
                for n, (_, process) in enumerate(servers):
                    cpu, started = sum(process.cpu_times()[:2]), time.perf_counter()
                    sides[n][name]()
                    wall_ms[n] += [1000 * (time.perf_counter() - started)] * counted
                    cpu_ms[n] += 1000 * (sum(process.cpu_times()[:2]) - cpu) / repeats * counted
            small, large = map(statistics.median, wall_ms)
            print(
                f"| {name} | {small:.0f} ({cpu_ms[0]:.0f}) | {large:.0f} ({cpu_ms[1]:.0f}) "
                f"| {large / small:.2f} ({cpu_ms[1] / max(cpu_ms[0], 1):.2f}) |",
                flush=True,
            )


def commands(folders, repeats):
    def words_of(site):
        stope, _, month = recent_fill(site)
        return [
            ["status"],
            ["compliance", "--out", site.root / "compliance.csv"],
            ["stope", stope],
            ["report", "--month", month],
            ["compare", "--by", "binder_lot"],
            ["forecast"],
            ["set-aside"],
        ]

    def seconds(words, folder):
        cpu, started = sum(os.times()[2:4]), time.perf_counter()
        stopewatch(*words, "--site", folder, check=True)
        return time.perf_counter() - started, sum(os.times()[2:4]) - cpu

    print("| Median s (CPU s) | 3,000 | 30,000 | Ratio (CPU) |\n|---|---|---|---|")
    for pair in zip(*(words_of(Site.open(folder)) for folder in folders), strict=True):
        rounds = [list(map(seconds, pair, folders)) for _ in range(max(1, repeats // 3))]
        (small, small_cpu), (large, large_cpu) = np.median(rounds, axis=0)
        print(
            f"| `{pair[0][0]}` | {small:.2f} ({small_cpu:.2f}) | {large:.2f} ({large_cpu:.2f}) "
            f"| {large / small:.2f} ({large_cpu / small_cpu:.2f}) |",
            flush=True,
        )


def together(people, going=lambda: True):
    """Have everyone press Save at the same instant, round after round."""
    start, waits = Barrier(len(people)), []

    def enter(person):
        start.wait()
        return person.enter()

    with ThreadPoolExecutor(len(people)) as pool:
        for _ in range(ROUNDS):
            if going():
                waits += pool.map(enter, people)
                time.sleep(0.5)
    return waits


def crowd(folder):
    site = configure(folder, schedule={"nightly": NEVER}, training={"recipes": Training().recipes})
    keys, before = recent_samples(site), len(results.load_values(site))
    idle = Site.open(shutil.copytree(folder, folder.with_name("idle")))
    with web_only(idle.root) as (url, _):
        people = [Person(url, idle, key) for key in keys]
        people[0].enter()
        cases = {"One, idle": [people[0].enter() for _ in range(REPEATS)]}
        cases["Ten at once, idle"] = together(people)

    with serving(folder) as served:
        people = [Person(served.url, site, key) for key in keys]
        people[0].enter()
        # No retrain runs under an open alarm.
        qa = people[0].fields | {"answer": "learn", "reason": "Benchmark"}
        seen = hidden_fields(people[0].client.get("/alarms/1"))["seen"]
        people[0].client.post("/alarms/1", data=qa | {"seen": seen})
        people[0].client.post("/models/retrain", data=qa)

        def retraining():
            return "running" in run_states(site, "retrain")

        served.until(retraining)
        busy = cases["Ten at once, during a retrain"] = together(people, retraining)
        served.until(lambda: not intake.pending_files(site))
        stored = len(results.load_values(site)) - before - 1

    print(
        "| Wait (ms) | Acknowledged: median, worst | With its page: median, worst |\n|---|---|---|"
    )
    medians = {}
    for name, waits in cases.items():
        steps = list(zip(*waits, strict=True))
        medians[name] = [statistics.median(step) for step in steps]
        cells = [f"{1000 * statistics.median(step):.0f}, {1000 * max(step):.0f}" for step in steps]
        print(f"| {name} | {' | '.join(cells)} |")
    *baselines, during = medians
    for name in baselines:
        ratios = [f"{a / b:.1f}" for a, b in zip(medians[during], medians[name], strict=True)]
        print(f"| Median during a retrain over: {name.lower()} | {' | '.join(ratios)} |")
    print(f"\nOf {len(busy)} results entered during the retrain, {stored} are stored.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="Not used.")
    parser.add_argument("--only", choices=["pages", "commands", "crowd"])
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--keep", type=Path, help="Build the plants here, and reuse them.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def copy(size, name):
            built = build((options.keep or Path(scratch)) / f"plant-{DAYS[size]}", DAYS[size])
            return shutil.copytree(built, Path(scratch) / name)

        for part in (pages, commands):
            if options.only in (None, part.__name__):
                part([copy(size, f"{part.__name__}-{size}") for size in DAYS], options.repeats)
                print()
        if options.only in (None, "crowd"):
            crowd(copy("3,000", "crowd"))


if __name__ == "__main__":
    main()
