"""What needs attention in the service: settings, runs, unchecked entries and alerts."""

from collections.abc import Iterator
from datetime import timedelta

from stopewatch import warehouse
from stopewatch.actions.attention.concern import Concern
from stopewatch.actions.operate import notify
from stopewatch.actions.operate.schedule import missed_night
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.domain.words import counted
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import Db, Row, runs
from stopewatch.warehouse.lab import search

# An entry is normally taken in within seconds.
STUCK_AFTER = timedelta(minutes=10)


def concerns(site: Site) -> Iterator[Concern]:
    # The web app carries on with the last settings that it could read; the flows cannot.
    try:
        Site.open(site.root)
    except (StopewatchError, OSError) as error:
        yield Concern("alarm", "No flow can run until site.toml is mended", str(error))

    with warehouse.reading(site.database) as db:
        failed, missed = _failed_runs(db), missed_night(site, db, grace=timedelta(hours=1))
        stuck = search.waiting_since(db, utc_now() - STUCK_AFTER)
        undelivered = notify.failures(site, db)
    for run in failed:
        title = f"Run {run['run_id']} ({run['kind']}) failed"
        yield Concern("alarm", title, run["summary"], "/runs", "See runs")
    if missed:
        detail = f"It was due at {site.local(missed):%Y-%m-%d %H:%M}."
        yield Concern(
            "watch", "The nightly flow has not run", detail, "/runs", "See runs", "nightly"
        )
    if stuck:
        title = counted(stuck, "entry is", "entries are") + " saved but not yet checked"
        detail = "Nothing is lost, but the flows seem to have stopped. Tell site IT."
        yield Concern("alarm", title, detail, "/entries", "See which")
    if undelivered:
        first = undelivered[0]
        title = counted(len(undelivered), "alert was", "alerts were") + " not delivered"
        yield Concern("watch", title, f"{first['title']}: {first['address']} {first['problem']}.")


def _failed_runs(db: Db) -> list[Row]:
    """Return the failed runs whose work no later run has done."""
    covering = {
        "nightly": ("nightly",),
        "retrain": ("nightly", "retrain"),
        "ingest": ("nightly", "ingest"),
        "monitor": ("nightly", "retrain", "ingest", "monitor"),
    }
    latest = {kind: runs.latest(db, *kinds) for kind, kinds in covering.items()}
    return [r for kind, r in latest.items() if r and r["kind"] == kind and r["state"] == "failed"]
