"""Files that could not be taken in, and wait for QA to retry or drop them."""

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.lab import files
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, insert


def add(db: Db, file_id: int, reason: str) -> None:
    files.mark_refused(db, file_id, reason)
    insert(db, "set_aside", file_id=file_id, made_at=utc_now())


def waiting(db: Db) -> list[Row]:
    return fetch(
        db,
        "SELECT file_id, name, sha256, channel, who, received_at, reason, made_at AS set_aside_at "
        "FROM set_aside JOIN files USING (file_id) ORDER BY file_id",
    )


def retry(db: Db, file_id: int) -> None:
    db.execute("DELETE FROM set_aside WHERE file_id = ?", [file_id])
    sql = "UPDATE files SET state = 'pending', reason = NULL, report = NULL WHERE file_id = ?"
    db.execute(sql, [file_id])


def drop(db: Db, file_id: int, reason: str) -> None:
    db.execute("DELETE FROM set_aside WHERE file_id = ?", [file_id])
    files.mark_refused(db, file_id, reason)
