"""Each paper's preset at its full budget on a real site: does the paper's claim hold?

    python benchmarks/study_presets.py DATA_FOLDER [PRESET ...]

As in the papers, there is one random split of rows.
"""

import resource
import sys
import tempfile
from pathlib import Path

from study_findings import show, stopewatch

SITE = "backfill-site-c.csv"
AS_PUBLISHED = ["--splits", "1", "--protocols", "random-rows"]


def cpu_minutes():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (used.ru_utime + used.ru_stime) / 60


def main(data, presets):
    file = data / "benchmark" / SITE
    with tempfile.TemporaryDirectory() as site:
        stopewatch(site, "init", "--from", file)
        stopewatch(site, "ingest", file)
        for preset in presets or ("woa-xgboost", "rfe-gwo-gb"):
            before = cpu_minutes()
            show(preset, stopewatch(site, "study", "--preset", preset, *AS_PUBLISHED))
            print(f"{preset} took {cpu_minutes() - before:.0f} CPU minutes.\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
