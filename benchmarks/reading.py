"""Read real files as their owners saved them, and time the reader beside pandas on simulated ones.

python benchmarks/reading.py [DATA_FOLDER]
"""

import io
import sys
import time
from pathlib import Path

import pandas as pd

from stopewatch import sheets
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.simulation.plant import simulate

MAPPINGS = {
    "yeh-concrete.xls": {},
    "boxcrete.csv": {"Time": "age_days"},
    "mortar-lab-export.csv": {"Time": "age_days", "Cement": "cement_g"},
    "lc3-wide.xlsx": {"1d": "ucs_mpa"},
    "lc3-stacked-blocks.xlsx": {},
    "site-qc-dated.csv": {"cube1": "ucs_mpa", "cement": "cement_kg_m3"},
}


def as_saved(folder):
    print("| File | `--column` | Result |\n|---|---|---|")
    for name, headers in MAPPINGS.items():
        settings = Settings(reading={"headers": headers})
        try:
            states = sheets.read_results((folder / name).read_bytes(), name, settings).values[
                "state"
            ]
            result = ", ".join(f"{n:,} {state}" for state, n in states.value_counts().items())
        except StopewatchError:
            result = "refused"
        print(f"| {name} | {', '.join(map('='.join, headers.items()))} | {result} |")


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def speed():
    table = pd.read_csv(io.BytesIO(simulate(1, steady=True, days=2500).csv()))
    large = pd.concat(
        table.assign(**{name: table[name] + f"-{copy}" for name in ("sample_id", "specimen_id")})
        for copy in range(10)
    )
    print("\n| Simulated file | Rows | Reader (CPU s) | pandas (CPU s) |\n|---|---|---|---|")
    for name, rows, content, plain in (
        ("csv", table, table.to_csv(index=False).encode(), pd.read_csv),
        ("csv", large, large.to_csv(index=False).encode(), pd.read_csv),
        ("xlsx", table, xlsx_bytes(table), lambda file: pd.read_excel(file, engine="calamine")),
    ):
        own = cpu_seconds(sheets.read_results, content, name, Settings())
        unchecked = cpu_seconds(plain, io.BytesIO(content))
        print(f"| {name} | {len(rows):,} | {own:.2f} | {unchecked:.2f} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        given = Path(sys.argv[1])
        as_saved(
            next(p for p in (given / "as-saved", given.parent / "as-saved", given) if p.is_dir())
        )
    speed()
