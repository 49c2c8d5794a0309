"""Runs, and the reports that they publish."""

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage import blobs
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, fetch_one, insert, next_id

_REPORTS = """
    SELECT report.*, signed.who AS signed_by, signed.signed_at, signed.note, subject
    FROM reports report LEFT JOIN sign_offs signed USING (report_id)
        LEFT JOIN report_evidence USING (report_id)
"""
_SIGNED = "FROM sign_offs JOIN reports USING (report_id)"


def start(db: Db, kind: str, flow_run_id: str | None) -> int:
    run_id = next_id(db, "runs", "run_id")
    insert(
        db,
        "runs",
        run_id=run_id,
        kind=kind,
        state="running",
        started_at=utc_now(),
        flow_run_id=flow_run_id,
    )
    return run_id


def finish(db: Db, run_id: int, state: str, summary: str) -> None:
    db.execute(
        "UPDATE runs SET state = ?, summary = ?, finished_at = ? WHERE run_id = ?",
        [state, summary, utc_now(), run_id],
    )


def unfinished(db: Db) -> list[Row]:
    return fetch(db, "FROM runs WHERE state = 'running'")


def recent(db: Db, *, limit: int = 50, offset: int = 0) -> list[Row]:
    """Return runs, newest first, each with a list of its `reports`."""
    runs = fetch(db, "FROM runs ORDER BY run_id DESC LIMIT ? OFFSET ?", [limit, offset])
    by_id: dict[int, Row] = {run["run_id"]: run | {"reports": []} for run in runs}
    span = [min(by_id, default=0), max(by_id, default=0)]
    for report in fetch(db, f"{_REPORTS} WHERE run_id BETWEEN ? AND ? ORDER BY report_id", span):
        by_id[report["run_id"]]["reports"].append(report)
    return list(by_id.values())


def latest(db: Db, *kinds: str) -> Row | None:
    """Return the newest finished run of any of these kinds."""
    finished = "FROM runs WHERE list_contains(?, kind) AND state != 'running'"
    return fetch_one(db, f"{finished} ORDER BY run_id DESC LIMIT 1", [list(kinds)])


def add_report(db: Db, run_id: int, kind: str, path: str, basis: str) -> None:
    report_id = next_id(db, "reports", "report_id")
    insert(
        db,
        "reports",
        report_id=report_id,
        run_id=run_id,
        kind=kind,
        path=path,
        basis=basis,
        made_at=utc_now(),
    )


def report(db: Db, report_id: int) -> Row | None:
    return fetch_one(db, f"{_REPORTS} WHERE report_id = ?", [report_id])


def reports(db: Db, kind: str, *, limit: int = 50, offset: int = 0) -> list[Row]:
    """Return the reports of one kind, newest first, with their sign-off."""
    sql = f"{_REPORTS} WHERE kind = ? ORDER BY report_id DESC LIMIT ? OFFSET ?"
    return fetch(db, sql, [kind, limit, offset])


def sign_off(db: Db, report_id: int, *, who: str, note: str, page: bytes) -> None:
    signed = {"signed_at": utc_now(), "who": who, "note": note, "sha256": blobs.add(db, page)}
    insert(db, "sign_offs", report_id=report_id, **signed)


def signature(db: Db, report_id: int) -> Row:
    [row] = fetch(db, f"{_SIGNED} WHERE report_id = ?", [report_id])
    return row


def signed_paths(db: Db) -> dict[str, int]:
    """Return the id of each signed report, by its path."""
    return dict(db.execute(f"SELECT path, report_id {_SIGNED}").fetchall())
