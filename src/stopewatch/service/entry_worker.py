"""The process that takes in what a person waits for: form entries, uploads and API posts.

Prefect's runner starts a process for each run, which spends seconds on imports. This one stays
loaded and calls the same ingest flow. Monitoring and alerts follow through the runner.
"""

import gc
import importlib
import logging
import resource
import sys
import time
from pathlib import Path

import httpx
from prefect import tags

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.flows import run_record
from stopewatch.flows.ingest import ingest
from stopewatch.service import signal_files
from stopewatch.service.children import die_with_parent
from stopewatch.service.prefect_api import connected
from stopewatch.service.wakeups import SWEEP_SECONDS, Wakeup
from stopewatch.warehouse import schedule

POLL_SECONDS = 0.02
# Memory that a large file needed is seldom given back, so the process then ends and is replaced.
MOST_GROWTH = 2.5
log = logging.getLogger("stopewatch.service.entry_worker")


def main(folder: Path) -> None:
    die_with_parent()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    site = Site.open(folder)
    run_record.sends_alerts.set(False)
    with connected({}), tags("stopewatch"):
        # Otherwise the first entry would wait for Great Expectations to load.
        importlib.import_module("stopewatch.expectations.engine")
        gc.freeze()
        most_memory = MOST_GROWTH * _peak_memory()
        wake, retries = signal_files.wake(site), Wakeup(most_running=1, gap_seconds=0)
        while _peak_memory() < most_memory:
            woken_at, next_sweep = wake.touched_at(), time.monotonic() + SWEEP_SECONDS
            try:
                _take_in(folder, retries)
            except (StopewatchError, OSError, httpx.HTTPError) as error:
                log.warning("Entries were not taken in, and will be tried again: %s", error)
            while wake.touched_at() == woken_at and time.monotonic() < next_sweep:
                time.sleep(POLL_SECONDS)


def _take_in(folder: Path, retries: Wakeup) -> None:
    site = Site.open(folder)
    with warehouse.reading(site.database) as db:
        file_ids = schedule.pending_files(db, awaited=True)
    if retries.is_due(frozenset(file_ids), time.monotonic()):
        retries.sent(frozenset(file_ids), time.monotonic())
        ingest(str(folder), file_ids, then_monitor=False)
        retries.done()
        signal_files.stored(site).touch()


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except StopewatchError as error:
        sys.exit(str(error))
