"""The `reports/` folder: its index, sign-offs, and what is kept."""

from pathlib import Path

from stopewatch import warehouse
from stopewatch.actions.verdicts import signed
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.reports.page import render
from stopewatch.system.files import write_whole
from stopewatch.warehouse import audit, runs
from stopewatch.warehouse.storage import blobs

INDEXED_RUNS = 500
# These are made again from the warehouse whenever they are needed.
REBUILDABLE = ("drift", "evidently", "model", "stope", "month")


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
    signed.refuse_if_out_of_date(site, report_id)
    with warehouse.transaction(site.database) as db:
        report = runs.report(db, report_id)
        if report and report["signed_by"]:
            raise StopewatchError(f"{report['signed_by']} has already signed report {report_id}.")
        if report is None or not (site.reports / report["path"]).exists():
            raise StopewatchError(f"There is no report {report_id}. See reports/index.html.")
        page = (site.reports / report["path"]).read_bytes()
        runs.sign_off(db, report_id, who=who, note=reason, page=page)
        subject = f"{report['kind']} report {report_id}"
        audit.record(db, who=who, action="sign off", subject=subject, reason=reason)
    write_signed(site, report_id)
    write_index(site)


def signed_page(site: Site, report_id: int) -> bytes:
    """Return the page as it was signed, under its signature and any later changes."""
    with warehouse.reading(site.database) as db:
        report = runs.signature(db, report_id)
        page = blobs.get(db, report["sha256"])
    record = signed.signed_record(site, report_id)
    stamp = render("signature.html", site, report=report, record=record).encode()
    before, body, after = page.partition(b"<body>")
    return before + body + stamp + after if body else stamp + page


def write_signed(site: Site, report_id: int) -> None:
    """Put a signed page in the folder, so that a print from there has its signature too."""
    with warehouse.reading(site.database) as db:
        path = (site.reports / runs.signature(db, report_id)["path"]).resolve()
    if path.is_relative_to(site.reports):
        write_whole(path, signed_page(site, report_id))


def prune(site: Site) -> None:
    """Delete old reports that can be rebuilt, and put back any signed page that has gone.

    A run with a signed report keeps all of its own.
    """
    keep = site.settings.retention.reports
    with warehouse.reading(site.database) as db:
        old = [r for kind in REBUILDABLE for r in runs.reports(db, kind, limit=10**9, offset=keep)]
        signed_paths = runs.signed_paths(db)
    signed_runs = {report["run_id"] for report in old if report["signed_by"]}
    for report in old:
        if report["run_id"] not in signed_runs:
            (site.reports / report["path"]).unlink(missing_ok=True)
    for path, report_id in signed_paths.items():
        if not (site.reports / path).exists():
            write_signed(site, report_id)


def rewrite_signed(site: Site) -> None:
    """Put the signed pages back on disk, after a restore."""
    with warehouse.reading(site.database) as db:
        report_ids = runs.signed_paths(db).values()
    for report_id in report_ids:
        write_signed(site, report_id)
    write_index(site)
