"""The files that were handed in, and what came of each."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage import blobs
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import (
    fetch,
    fetch_one,
    insert,
    next_id,
    scalar,
    to_json,
)

Channel = Literal["cli", "upload", "form", "inbox", "api"]
# These carry what has just been measured; the others may repeat what is on record.
ENTRY_CHANNELS = ("form", "api")


def add(
    db: Db,
    content: bytes,
    name: str,
    *,
    who: str,
    channel: Channel,
    key: str | None = None,
    origin: str | None = None,
    answers: Mapping[str, object] = {},
) -> int:
    """Store a pending file. A `key` that was given before returns that file instead."""
    sha256 = blobs.add(db, content)
    repeated = "SELECT file_id FROM files WHERE request_key = ? AND sha256 = ?"
    if key is not None and (earlier := scalar(db, repeated, [key, sha256])):
        return int(earlier)
    file_id = next_id(db, "files", "file_id")
    insert(
        db,
        "files",
        file_id=file_id,
        name=name,
        sha256=sha256,
        channel=channel,
        who=who,
        received_at=utc_now(),
        request_key=key,
        reading=to_json({"answers": answers}) if answers else None,
        origin=origin,
        state="pending",
    )
    return file_id


def get(db: Db, file_id: int) -> Row | None:
    return fetch_one(db, "FROM files WHERE file_id = ?", [file_id])


def pending(db: Db) -> list[int]:
    rows = fetch(db, "SELECT file_id FROM files WHERE state = 'pending' ORDER BY file_id")
    return [row["file_id"] for row in rows]


def was_stored(db: Db, content: bytes) -> bool:
    sql = "SELECT count(*) FROM files WHERE sha256 = ? AND state = 'stored'"
    return bool(scalar(db, sql, [hashlib.sha256(content).hexdigest()]))


def workbook_named(db: Db, name: str) -> int | None:
    """Return the workbook that last arrived under this name."""
    sql = (
        "SELECT arg_max(workbook_id, file_id) FROM files WHERE name = ? AND workbook_id IS NOT NULL"
    )
    workbook_id: int | None = scalar(db, sql, [name])
    return workbook_id


def mark_stored(
    db: Db, file_id: int, workbook_id: int | None, counts: Mapping[str, int], reading: Row
) -> None:
    db.execute(
        "UPDATE files SET state = 'stored', workbook_id = ?, counts = ?, reading = ? "
        "WHERE file_id = ?",
        [workbook_id, to_json(counts), to_json(reading), file_id],
    )


def mark_refused(db: Db, file_id: int, reason: str) -> None:
    sql = "UPDATE files SET state = 'refused', reason = ? WHERE file_id = ?"
    db.execute(sql, [reason, file_id])


def set_report(db: Db, file_ids: list[int], path: str) -> None:
    db.execute("UPDATE files SET report = ? WHERE list_contains(?, file_id)", [path, file_ids])


def names(db: Db) -> dict[int, str]:
    return dict(db.execute("SELECT file_id, name FROM files").fetchall())
