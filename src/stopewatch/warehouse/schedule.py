"""What has and has not run."""

from datetime import datetime

from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, scalar


def owes_night(db: Db, due: datetime) -> bool:
    return bool(
        scalar(
            db,
            """
            SELECT min(started_at) < $1
                AND NOT bool_or(kind = 'nightly' AND state != 'failed' AND started_at >= $1)
            FROM runs
            """,
            [due],
        )
    )


def last_retraining(db: Db) -> datetime:
    """Return when the last attempt began, successful or not; long ago if there was none."""
    started = scalar(db, "SELECT max(started_at) FROM runs WHERE kind IN ('retrain', 'nightly')")
    return started or datetime(1970, 1, 1)


def samples_measured_since(db: Db, moment: datetime) -> int:
    measured = "current_values WHERE status = 'accepted' AND state = 'measured'"
    sql = f"SELECT count(DISTINCT sample_key) FROM {measured} AND stored_at > ?"
    return int(scalar(db, sql, [moment]))


def pending_files(db: Db, *, awaited: bool) -> list[int]:
    """Return the pending files that came through the web app, or else all the others."""
    sql = """
        SELECT list(file_id ORDER BY file_id) FROM files
        WHERE state = 'pending' AND (channel IN ('form', 'api', 'upload')) = ?
    """
    return scalar(db, sql, [awaited]) or []


def unmonitored_change(db: Db, *, cut_off: str) -> datetime | None:
    """Return when an ingest last ended or QA last decided, if no monitoring has begun since.

    A monitoring run with the summary `cut_off` does not count. While a run that may do the
    monitoring itself is under way, the answer is None.
    """
    sql = """
        SELECT changed_at FROM (
            SELECT greatest(
                    max(finished_at) FILTER (kind = 'ingest'), (SELECT max(made_at) FROM audit)
                ) AS changed_at,
                max(started_at) FILTER (kind IN ('monitor', 'nightly') AND summary != ?) AS seen_at,
                bool_or(kind IN ('ingest', 'nightly')) AS has_results,
                bool_or(kind IN ('ingest', 'monitor') AND state = 'running') AS is_busy
            FROM runs
        )
        WHERE has_results AND NOT is_busy AND (seen_at IS NULL OR seen_at < changed_at)
    """
    rows = fetch(db, sql, [cut_off])
    return rows[0]["changed_at"] if rows else None
