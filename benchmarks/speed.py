"""Wall-clock time of the commands and of the Python API, beside their baselines.

    python benchmarks/speed.py DATA_FOLDER [--only recipes|growth]

Commands run as whole processes, each with its own temporary Prefect server.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tuning_speed

from stopewatch import StrengthRegressor
from stopewatch.simulation.plant import simulate

RESULTS_PER_DAY = 12


def process(*command):
    """Return seconds and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def stopewatch(site, *arguments):
    return process("-m", "stopewatch", *arguments, "--site", site)


def recipes(folder, scratch):
    import plain_recipes

    print("| Rows | Plain recipes (s) | Work | Stopewatch (s) | Times faster |")
    print("|--:|--:|---|--:|--:|")
    for name in ("backfill-site-a", "backfill-pooled"):
        path, site = folder / f"{name}.csv", scratch / name
        x, ucs_mpa, _ = tuning_speed.read(path)
        # Neither side of the first two comparisons is timed on its imports.
        tuning_speed.tuned_and_fitted(["gb", "xgboost", "lightgbm"], x, ucs_mpa)
        plain = plain_recipes.seconds_for_both(x, ucs_mpa)
        ours = {"The same two recipes": tuning_speed.seconds(tuning_speed.PAPERS, x, ucs_mpa)}
        started = time.perf_counter()
        StrengthRegressor().fit(x, ucs_mpa)
        ours["`StrengthRegressor().fit`"] = time.perf_counter() - started
        stopewatch(site, "init", "--from", path)
        (site / "inbox" / path.name).write_bytes(path.read_bytes())
        os.utime(site / "inbox" / path.name, (0, 0))
        ours["`nightly`: ingest, monitor, retrain, SHAP"] = stopewatch(site, "nightly")[0]
        assert {"model", "evidently"} <= {page.stem for page in site.glob("reports/*/*.html")}
        for work, seconds in ours.items():
            row = f"{len(x)} | {plain:.1f} | {work} | {seconds:.1f} | {plain / seconds:.1f}"
            print(f"| {row} |", flush=True)
    one_row = scratch / "one-row.csv"
    x[:1].to_csv(one_row, index=False)
    start_up(site, one_row)


def start_up(site, one_row):
    commands = {
        "`predict`, one row": ["predict", one_row, "--out", site / "out.csv"],
        "`status`": ["status"],
        "`export`": ["export", "--out", site / "out.csv"],
    }
    bare = statistics.median(process("-c", "import pandas, duckdb, sklearn")[0] for _ in range(5))
    print(f"\n| Command | Seconds | Over `import pandas, duckdb, sklearn` ({bare:.2f} s) |")
    print("|---|--:|--:|")
    for work, arguments in commands.items():
        seconds = statistics.median(stopewatch(site, *arguments)[0] for _ in range(5))
        print(f"| {work} | {seconds:.2f} | {seconds / bare:.2f} |", flush=True)


def growth(folder, scratch):
    small, large = (_year_end(scratch / str(size), size) for size in (3_000, 30_000))
    print("| Command | 3,000 results (s) | 30,000 results (s) | Ratio | Peak at 30,000 (MB) |")
    print("|---|--:|--:|--:|--:|")
    for work, (before, _) in small.items():
        after, megabytes = large[work]
        print(f"| {work} | {before:.1f} | {after:.1f} | {after / before:.1f} | {megabytes:.0f} |")


def _year_end(site, n_results):
    days = n_results // RESULTS_PER_DAY + 18
    plant, workbook, out = (
        simulate(2, steady=True, days=days + 7),
        site.with_suffix(".csv"),
        site / "out.csv",
    )
    workbook.write_bytes(plant.csv(days))
    stopewatch(site, "init", "--from", workbook, "--simulated")
    taken = {"`ingest`, all": stopewatch(site, "ingest", workbook)}
    taken["`retrain`"] = stopewatch(site, "retrain")
    taken["`monitor`, after the retrain"] = stopewatch(site, "monitor")
    workbook.write_bytes(plant.csv())
    taken["`ingest`, a week more, with monitoring"] = stopewatch(site, "ingest", workbook)
    taken["`forecast`"] = stopewatch(site, "forecast", "--age", 28, "--out", out)
    taken["`export`"] = stopewatch(site, "export", "--out", out)
    taken["`nightly`"] = stopewatch(site, "nightly")
    taken["`nightly`, nothing new"] = stopewatch(site, "nightly")
    return taken


def main():
    parts = {part.__name__: part for part in (recipes, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments.data / "benchmark", Path(scratch))
        print()


if __name__ == "__main__":
    main()
