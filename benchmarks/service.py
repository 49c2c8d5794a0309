"""How soon `serve` stores a dropped file, and what it costs while idle.

Usage: python benchmarks/service.py. The site holds a simulated year, with a champion.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.operations import NEVER, configure, run_states, stopewatch, store, stored
from support.serving import serving, without_prefect

from stopewatch.actions.setup.new_site import init_from
from stopewatch.simulation.plant import simulate

PLANT = simulate(3, steady=True, days=365)
DROPPED_ON_DAYS = range(360, 365)
IDLE_SECONDS = 30


def seconds_taken(action):
    started = time.monotonic()
    action()
    return time.monotonic() - started


def cpu_seconds(served):
    return sum(sum(process.cpu_times()[:4]) for process in served.family())


def drop(served, site, day):
    """Save the lab's whole record as it stands that day; return the time until it is stored."""
    before = stored(site)
    (site.inbox / "lab.csv").write_bytes(PLANT.csv(day))
    seconds = seconds_taken(lambda: served.until(lambda: stored(site) > before))
    served.until(lambda: "running" not in run_states(site, "ingest"))
    time.sleep(3)
    return seconds


def main(folder):
    history = PLANT.csv(DROPPED_ON_DAYS[0] - 1)
    init_from(folder, history, "lab.csv", about={"simulated": True})
    site = configure(folder, training={"recipes": ["curve"]}, schedule={"nightly": NEVER})
    store(site, history, "lab.csv")
    stopewatch("retrain", "--site", folder, env=without_prefect(), check=True)

    started = time.monotonic()
    with serving(folder) as served:
        start_seconds = time.monotonic() - started
        time.sleep(5)
        before = cpu_seconds(served)
        time.sleep(IDLE_SECONDS)
        idle_share = (cpu_seconds(served) - before) / IDLE_SECONDS
        idle_mb = sum(process.memory_info().rss for process in served.family()) / 1e6
        drops = [drop(served, site, day) for day in DROPPED_ON_DAYS]
        stop_seconds = seconds_taken(served.stop)

    print("| Measure | Result |\n|---|---|")
    print(
        f"| Dropped file ({stored(site):,} results) stored, median and worst of {len(drops)} "
        f"| {statistics.median(drops):.1f} s, {max(drops):.1f} s |"
    )
    print(f"| Start until `/healthz` is 200 | {start_seconds:.1f} s |")
    print(f"| Stop | {stop_seconds:.1f} s |")
    print(f"| Idle, all processes | {idle_share:.1%} of one core, {idle_mb:.0f} MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
