"""Findings, QA's queue, and what has happened to each record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.frames import as_table
from stopewatch.warehouse.storage.rows import Row, fetch

if TYPE_CHECKING:
    import pandas as pd

_AMONG = "IN (SELECT unnest(?::INTEGER[]))"
_RECORDS = """
    SELECT records.*, files.name AS source_file, files.who AS received_from, files.channel
    FROM records JOIN files USING (file_id)
"""


def add_findings(db: Db, findings: "pd.DataFrame") -> None:
    with as_table(db, "found", findings):
        db.execute("INSERT INTO findings BY NAME FROM found")


def findings_in_file(db: Db, file_id: int) -> list[Row]:
    """Return a file's findings, holds first. One about a whole row stands once."""
    return fetch(
        db,
        """
        SELECT severity, rule, source_sheet, source_row, header, value, message, remedy,
            any_value(sample_id) AS sample_id, list(value_id ORDER BY value_id) AS value_ids
        FROM findings JOIN records USING (value_id) WHERE findings.file_id = ?
        GROUP BY ALL ORDER BY severity, min(value_id), rule
        """,
        [file_id],
    )


def findings_of(db: Db, value_ids: Sequence[int]) -> list[Row]:
    return fetch(db, f"FROM findings WHERE value_id {_AMONG} ORDER BY severity, rule", [value_ids])


def known_holds(db: Db) -> set[tuple[int, str, str]]:
    """Return the lineage, rule and column of every hold."""
    sql = """SELECT lineage_id, rule, "column" FROM findings JOIN records USING (value_id)"""
    sql += " WHERE severity = 'hold'"
    return set(db.execute(sql).fetchall())


def queue(db: Db, limit: int, offset: int) -> list[int]:
    """Return the ids of the records that await QA, oldest first."""
    sql = "SELECT value_id FROM records WHERE query IS NOT NULL ORDER BY value_id LIMIT ? OFFSET ?"
    return [row["value_id"] for row in fetch(db, sql, [limit, offset])]


def queued_from(db: Db, file_id: int) -> list[int]:
    """Return the ids of the records that await QA because of one file."""
    sql = """
        SELECT DISTINCT value_id FROM records JOIN findings USING (value_id)
        WHERE query IS NOT NULL AND findings.file_id = ?
    """
    return [row["value_id"] for row in fetch(db, sql, [file_id])]


def same_sample(db: Db, value_id: int) -> list[int]:
    """Return the latest version, unless rejected, of each other value of this one's sample."""
    sql = """
        SELECT max(other.value_id) AS value_id
        FROM records this JOIN records other USING (sample_key)
        WHERE this.value_id = ? AND other.lineage_id != this.lineage_id
            AND other.status IN ('accepted', 'held')
        GROUP BY other.lineage_id
    """
    return [row["value_id"] for row in fetch(db, sql, [value_id])]


def versions(db: Db, value_ids: Sequence[int]) -> list[Row]:
    """Return every version of these records, oldest first."""
    lineages = f"SELECT lineage_id FROM records WHERE value_id {_AMONG}"
    return fetch(db, f"{_RECORDS} WHERE lineage_id IN ({lineages}) ORDER BY value_id", [value_ids])


def events(db: Db, value_ids: Sequence[int]) -> list[Row]:
    return fetch(db, f"FROM record_events WHERE value_id {_AMONG} ORDER BY rowid", [value_ids])


def change(
    db: Db, value_ids: Sequence[int], action: str, *, who: str, reason: str, **cells: object
) -> None:
    """Set bookkeeping `cells`, which only code names, and put that in each record's history."""
    if not value_ids:
        return
    if cells:
        assignments = ", ".join(f"{name} = ?" for name in cells)
        sql = f"UPDATE records SET {assignments} WHERE value_id {_AMONG}"
        db.execute(sql, [*cells.values(), value_ids])
    db.execute(
        "INSERT INTO record_events SELECT unnest(?::INTEGER[]), ?, ?, ?, ?",
        [value_ids, utc_now(), who, action, reason],
    )


def stand_alone(db: Db, value_ids: Sequence[int]) -> None:
    """Start a lineage with each of these records: they were no correction of another."""
    db.execute(f"UPDATE records SET lineage_id = value_id WHERE value_id {_AMONG}", [value_ids])


def samples_of(db: Db, value_ids: Sequence[int]) -> list[str]:
    """Return the key of every sample in which a version of these records stands."""
    sql = f"""
        SELECT DISTINCT sample_key FROM records WHERE sample_key IS NOT NULL
            AND lineage_id IN (SELECT lineage_id FROM records WHERE value_id {_AMONG})
    """
    return [key for (key,) in db.execute(sql, [value_ids]).fetchall()]
