"""The `reports/` folder: its index, sign-offs, and what is kept."""

from pathlib import Path

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.reports.page import render
from stopewatch.system.files import write_whole
from stopewatch.warehouse import audit, runs
from stopewatch.warehouse.storage import blobs

INDEXED_RUNS = 500
# These are made again from the warehouse whenever they are needed.
REBUILDABLE = ("drift", "evidently", "model")


def write_index(site: Site) -> Path:
    with warehouse.reading(site.database) as db:
        recent = runs.recent(db, limit=INDEXED_RUNS)
    for run in recent:
        run["reports"] = [r for r in run["reports"] if (site.reports / r["path"]).exists()]
    path = site.reports / "index.html"
    write_whole(path, render("index.html", site, runs=recent).encode())
    return path


def latest(site: Site, kind: str, basis: str | None = None) -> Path | None:
    """Return the newest report of a kind, if it has this basis and its file is still there."""
    with warehouse.reading(site.database) as db:
        newest = runs.reports(db, kind, limit=1)
    paths = [site.reports / row["path"] for row in newest if basis in (None, row["basis"])]
    return next((path for path in paths if path.exists()), None)


def sign_off(site: Site, report_id: int, *, who: str, reason: str) -> None:
    with warehouse.transaction(site.database) as db:
        report = runs.report(db, report_id)
        if report is None or not (site.reports / report["path"]).exists():
            raise StopewatchError(f"There is no report {report_id}. See reports/index.html.")
        if report["signed_by"]:
            raise StopewatchError(f"{report['signed_by']} has already signed report {report_id}.")
        page = (site.reports / report["path"]).read_bytes()
        runs.sign_off(db, report_id, who=who, note=reason, page=page)
        subject = f"{report['kind']} report {report_id}"
        audit.record(db, who=who, action="sign off", subject=subject, reason=reason)
    write_index(site)


def prune(site: Site) -> None:
    """Delete old reports that can be rebuilt. A run with a signed report keeps all of its own."""
    keep = site.settings.retention.reports
    with warehouse.reading(site.database) as db:
        old = [r for kind in REBUILDABLE for r in runs.reports(db, kind, limit=10**9, offset=keep)]
    signed_runs = {report["run_id"] for report in old if report["signed_by"]}
    for report in old:
        if report["run_id"] not in signed_runs:
            (site.reports / report["path"]).unlink(missing_ok=True)


def rewrite_signed(site: Site) -> None:
    """Put the signed pages back on disk, after a restore."""
    with warehouse.reading(site.database) as db:
        for row in runs.signed_pages(db):
            path = (site.reports / row["path"]).resolve()
            if path.is_relative_to(site.reports):
                write_whole(path, blobs.get(db, row["sha256"]))
    write_index(site)
