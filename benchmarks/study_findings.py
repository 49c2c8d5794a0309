"""Do the swarms beat random search, does RFE help, and how far does a random row split flatter?

python benchmarks/study_findings.py DATA_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

BUDGET = ["--population", "5", "--iterations", "4", "--folds", "3"]
STUDIES = {
    "backfill-site-c": ["--models", "all"],
    "backfill-pooled": ["--splits", "3", "--test-share", "0.333"],
}


def stopewatch(site, *arguments):
    command = [sys.executable, "-m", "stopewatch", *arguments, "--site", site, "--json"]
    return json.loads(subprocess.check_output(command))


def show(name, studied):
    print(f"| {name} | Change in test RMSE | Range over splits | 95% interval | Pairs | Verdict |")
    print("|---|--:|--:|--:|--:|---|")
    for found in studied["findings"]:
        ratio, lowest, highest, lower, upper = (
            f"{found[key] - 1:+.1%}" for key in ("ratio", "lowest", "highest", "lower", "upper")
        )
        print(
            f"| {found['choice']} against {found['against']}, {found['scope']} | {ratio} "
            f"| {lowest} to {highest} | {lower} to {upper} "
            f"| {found['pairs']} | {found['verdict']} |"
        )
    rows = pd.DataFrame(studied["rows"])
    means = rows.pivot_table(["rmse_mpa", "r2"], index="model", columns="protocol")
    print(f"\nMean over each model's recipes:\n{means.round(3)}")
    print(flush=True)


def main(data):
    folder = data / "benchmark" if (data / "benchmark").is_dir() else data
    for name, options in STUDIES.items():
        with tempfile.TemporaryDirectory() as site:
            stopewatch(site, "init", "--from", folder / f"{name}.csv")
            stopewatch(site, "ingest", folder / f"{name}.csv")
            show(name, stopewatch(site, "study", *options, *BUDGET))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
