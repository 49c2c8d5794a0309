"""Verdicts against a plain count, and their pages and commands at 30,000 results against 3,000.

Usage: python benchmarks/verdicts.py DATA [--only count|speed] [--keep DIR]. DATA holds
dated/ready-mix-plant.csv; the other plants are simulated.
"""

import argparse
import io
import statistics
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.monitored import Monitored
from support.operations import stopewatch
from support.verdicts import plain_count
from support.web import Browser

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.verdicts import samples
from stopewatch.domain.months import Month
from stopewatch.reports.verdicts import rows
from stopewatch.simulation.plant import Loss, simulate

DAYS = {"3,000": 420, "30,000": 4150}
REPEATS = 3


def working_plant(seed, days):
    start = date.today() - timedelta(days=days - 1)
    return simulate(seed, days=days, start=start, losses=[Loss(0.3, days - 40)])


def count(data, folder):
    real = (data / "dated" / "ready-mix-plant.csv").read_bytes()
    cases = {
        "Simulated, two years": (working_plant(7, 730).csv(725), ["sample_id"]),
        "Ready-mix": (real, ["row"]),
    }
    for number, (name, (content, by)) in enumerate(cases.items()):
        (folder / f"count-{number}").mkdir()
        site = Monitored.made_from(folder / f"count-{number}", content).site
        table = pd.read_csv(io.BytesIO(content)).reset_index(names="row")
        ours = rows.table(samples.judged(site).samples)
        print(f"{name}: {len(ours):,} samples, {ours['specimens_below'].sum()} specimens below")
        print("  Stopewatch ", ours["verdict"].value_counts().to_dict())
        print("  Plain count", plain_count(table, by, site.today()).value_counts().to_dict())


def build(folder, days):
    if not folder.exists():
        folder.mkdir()
        plant = working_plant(5, days)
        made = Monitored.made_from(folder, plant.csv(days - 45))
        made.retrain()
        made.ingest(plant.csv(days - 2))
        made.monitor()
    browser = Browser(folder)
    advice.refresh_forecast(browser.site)
    return browser


def seconds(act, before=lambda: None):
    times = []
    for _ in range(REPEATS):
        before()
        start = time.perf_counter()
        act()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def timings(browser):
    site = browser.site
    last = [each for each in samples.judged(site).samples if each.is_of_age][-1].sample
    month = Month.of(last.cast_date)
    pages = {
        "Overview": "/",
        "Stopes": "/stopes",
        "Stope record": f"/stopes/record?name={last.stope}",
        "Pour": f"/pours?id={last.pour_id}",
        "Samples": "/compliance",
        "Results": "/results",
        "Month's report": f"/month?month={month}",
    }
    commands = {
        "status": ["status"],
        "compliance --out": ["compliance", "--out", site.root / "out.csv"],
        "stope": ["stope", last.stope],
        "report": ["report", "--month", month],
    }

    def change_the_record():
        """As a new result does, which leaves no verdict remembered."""
        with warehouse.transaction(site.database) as db:
            db.execute("UPDATE records SET source_row = source_row + 1 WHERE value_id = 1")

    def page(address):
        return lambda: browser.get(address).raise_for_status()

    def command(words):
        return lambda: stopewatch(*words, "--site", site.root, check=True)

    return {
        **{name: seconds(page(address)) for name, address in pages.items()},
        "Stopes, just after a change": seconds(page("/stopes"), change_the_record),
        **{f"`{name}`": seconds(command(words)) for name, words in commands.items()},
    }


def speed(folder):
    table = pd.DataFrame({n: timings(build(folder / n, days)) for n, days in DAYS.items()})
    print(table.assign(ratio=table["30,000"] / table["3,000"]).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["count", "speed"])
    parser.add_argument("--keep", type=Path, help="Keep the timed plants here, and reuse them.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "speed":
            count(options.data, Path(scratch))
        if options.only != "count":
            speed(options.keep or Path(scratch))
