"""The changes of binder, ore or process that QA has declared."""

from datetime import date

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, insert, next_id, to_json


def in_force(db: Db) -> list[Row]:
    """Return the changes that have not been withdrawn, the latest first."""
    columns = "change_id, since, declared_at, who, reason, finding, effect"
    return fetch(
        db, f"SELECT {columns} FROM declared_changes WHERE withdrawn_at IS NULL ORDER BY since DESC"
    )


def add(db: Db, since: date, *, who: str, reason: str) -> int:
    change_id = next_id(db, "declared_changes", "change_id")
    cells = {"since": since, "declared_at": utc_now(), "who": who, "reason": reason}
    insert(db, "declared_changes", change_id=change_id, **cells)
    return change_id


def withdraw(db: Db, change_id: int) -> None:
    db.execute(
        "UPDATE declared_changes SET withdrawn_at = ? WHERE change_id = ?", [utc_now(), change_id]
    )


def set_finding(db: Db, change_id: int, finding: str, effect: Row) -> None:
    db.execute(
        "UPDATE declared_changes SET finding = ?, effect = ? WHERE change_id = ?",
        [finding, to_json(effect), change_id],
    )
