"""How a site's folder grows over a simulated year of nights.

    python benchmarks/disk.py [--every DAYS]

Each night takes in the lab's whole workbook again. Only the curve competes, since a night stores
one model however many recipes ran.
"""

import argparse
import tempfile
from pathlib import Path

from stopewatch.actions.monitor import alarms, monitoring_status
from stopewatch.actions.setup import demo
from stopewatch.domain.site import SETTINGS_FILE, Site
from stopewatch.service.prefect_api import prefect_api
from stopewatch.simulation.plant import simulate

PARTS = ("stopewatch.duckdb", "reports", "backups", ".state")


def megabytes(path):
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="days between nights")
    days = range(0, 365, parser.parse_args().every)
    plant = simulate(4, steady=True, days=365)
    with tempfile.TemporaryDirectory() as scratch:
        folder = demo.make_site(Path(scratch), plant).root
        with (folder / SETTINGS_FILE).open("a") as settings:
            settings.write('\n[training]\nrecipes = ["curve"]\n')
        site = Site.open(folder)
        print("| Nights | Day |", " | ".join(f"`{part}` (MB)" for part in PARTS), "|")
        print("|--:" * (2 + len(PARTS)) + "|")
        with prefect_api(site):
            from stopewatch.flows.nightly import nightly

            for night, day in enumerate(days, start=1):
                demo.save_workbook(site, plant, day)
                nightly(str(folder))
                for alarm in monitoring_status.standing(site).alarms:
                    alarms.answer(site, alarm["alarm_id"], "learn", who="benchmark", reason="Go on")
                if (len(days) - night) % -(-len(days) // 4) == 0:
                    sizes = " | ".join(f"{megabytes(folder / part):.0f}" for part in PARTS)
                    print(f"| {night} | {day} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
