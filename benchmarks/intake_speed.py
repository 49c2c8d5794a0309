"""Taking results in and out at 30,000 results against 3,000, on a simulated plant.

The figures are CPU seconds of the actions, without start-up or Prefect. Those cost the same at any
size, so leaving them out can only raise the ratios. The `export` command is also timed whole.

    python benchmarks/intake_speed.py
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import steps

from stopewatch.actions.ingest import intake, results, review
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import simulate

RESULTS_PER_DAY = 12
REPEATS = 5
STORED_FILES = 50
STORED_FILE_BYTES = 2_000_000


def cpu_seconds(work, repeats=1):
    def used():
        return time.process_time() + os.times().children_user + os.times().children_system

    def once():
        started = used()
        work()
        return used() - started

    return statistics.median(once() for _ in range(repeats))


def take(site, content, channel="cli"):
    file_id = intake.receive(site, content, "plant.csv", who="benchmark", channel=channel)
    taken = steps.take_in(site, [file_id])
    assert not taken.refused and not taken.corrections and not taken.vanished, taken
    return taken


def export_command(folder, name):
    command = [sys.executable, "-m", "stopewatch", "export", "--out", name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def measure(folder, n_results):
    days = n_results // RESULTS_PER_DAY + 18
    plant = simulate(1, steady=True, days=days + 7)
    first, grown = plant.csv(days), plant.csv()
    init_from(folder, first, "plant.csv")
    site = Site.open(folder)
    entry = f"sample_id,age_days,ucs_mpa\n{plant.values['sample_id'].iloc[0]},56,1.5\n".encode()
    seconds = {
        "Ingest into an empty site": cpu_seconds(lambda: take(site, first)),
        "Ingest the same file again": cpu_seconds(lambda: take(site, first)),
        "Ingest the workbook, a week longer": cpu_seconds(lambda: take(site, grown)),
        "Take in one result": cpu_seconds(lambda: take(site, entry, "form"), REPEATS),
        "List what waits for QA": cpu_seconds(lambda: review.held(site), REPEATS),
        "Export CSV": cpu_seconds(lambda: results.export(site, folder / "out.csv"), 3),
        "Export xlsx": cpu_seconds(lambda: results.export(site, folder / "out.xlsx")),
        "`stopewatch export`, CSV": cpu_seconds(lambda: export_command(folder, "out.csv")),
        "`stopewatch export`, xlsx": cpu_seconds(lambda: export_command(folder, "out.xlsx")),
    }
    return site, seconds


def commits_as_files_pile_up(site):
    def receive(size):
        intake.receive(site, os.urandom(size), "noise.csv", who="benchmark", channel="upload")

    def milliseconds():
        started = time.perf_counter()
        cpu = cpu_seconds(lambda: receive(200), 3 * REPEATS)
        return f"{1000 * cpu:.0f} | {1000 * (time.perf_counter() - started) / (3 * REPEATS):.0f}"

    print("\n| Receiving one entry | CPU (ms) | Clock (ms) |\n|---|--:|--:|")
    print(f"| At first | {milliseconds()} |")
    for _ in range(STORED_FILES):
        receive(STORED_FILE_BYTES)
    print(f"| After {STORED_FILES} more files of 2 MB | {milliseconds()} |")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch) / "warm-up", 300)
        site, small = measure(Path(scratch) / "small", 3_000)
        _, large = measure(Path(scratch) / "large", 30_000)
        print("| Work (simulated plant) | 3,000 results (s) | 30,000 results (s) | Ratio |")
        print("|---|--:|--:|--:|")
        for work, seconds in small.items():
            print(f"| {work} | {seconds:.2f} | {large[work]:.2f} | {large[work] / seconds:.1f} |")
        # Linux gives this in KiB.
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"\nPeak memory: {peak_mb:.0f} MB.")
        commits_as_files_pile_up(site)


if __name__ == "__main__":
    main()
