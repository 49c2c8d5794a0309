"""Findings, QA's queue, and what has happened to each record."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.frames import as_table
from stopewatch.warehouse.storage.rows import fetch, insert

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
    if value_ids:
        db.execute(f"UPDATE records SET lineage_id = value_id WHERE value_id {_AMONG}", [value_ids])


def samples_of(db: Db, value_ids: Sequence[int]) -> list[str]:
    """Return the key of every sample in which a version of these records stands."""
    sql = f"""
        SELECT DISTINCT sample_key FROM records WHERE sample_key IS NOT NULL
            AND lineage_id IN (SELECT lineage_id FROM records WHERE value_id {_AMONG})
    """
    return [key for (key,) in db.execute(sql, [value_ids]).fetchall()]


def replace(db: Db, value_ids: Sequence[int], *, who: str, reason: str) -> None:
    change(db, value_ids, "replace", who=who, reason=reason, status="replaced", query=None)


def copy_findings(db: Db, findings: Sequence[Row], value_ids: Mapping[int, int]) -> None:
    """Give new versions the findings of the versions that they replace."""
    for finding in findings:
        cells = finding | {"value_id": value_ids[finding["value_id"]]}
        insert(db, "findings", **{f'"{name}"': cell for name, cell in cells.items()})


def plan_again(db: Db, value_ids: Sequence[int], *, who: str, reason: str) -> list[int]:
    """Make the planned breaks that these versions have left empty due again.

    The record's tables must be up to date. Returns the ids of the new pending rows.
    """
    of_sample = ("stope", "pour_id", "pour_type", "binder_lot", "target_mpa", "target_age_days")
    cells = ", ".join(
        f"CASE WHEN s.sample_key IS NULL THEN gone.{name} ELSE s.{name} END AS {name}"
        for name in (*of_sample, "attributes")
    )
    sql = f"""
        INSERT INTO records BY NAME
        WITH gone AS (
            FROM records ANTI JOIN (FROM records WHERE status IN ('accepted', 'held')) live
                USING (sample_key, planned_age_days)
            WHERE value_id {_AMONG} AND state != 'pending'
            QUALIFY value_id = min(value_id) OVER (PARTITION BY sample_key, planned_age_days)
        ),
        planned AS (
            SELECT DISTINCT gone.value_id, plan.specimen_id
            FROM gone JOIN records made USING (sample_key, planned_age_days)
                JOIN records plan ON plan.lineage_id = made.lineage_id
            WHERE plan.state = 'pending' AND plan.status = 'replaced'
                AND plan.planned_age_days = gone.planned_age_days
        )
        SELECT (SELECT max(value_id) FROM records) + row_number() OVER (
                ORDER BY gone.value_id, planned.specimen_id
            ) AS value_id,
            gone.* EXCLUDE (
                value_id, lineage_id, state, status, query, absent, specimen_id, operator, ucs_mpa,
                test_date, worked_out, age_days, stored_at, attributes, {", ".join(of_sample)}
            ),
            {cells}, planned.specimen_id, 0 AS lineage_id, 'pending' AS state, 'accepted' AS status,
            gone.planned_age_days AS age_days, 'test_date' AS worked_out, ? AS stored_at,
            gone.cast_date + round(gone.planned_age_days)::INTEGER AS test_date
        FROM gone LEFT JOIN planned USING (value_id) LEFT JOIN samples s USING (sample_key)
        -- Only a planned break can have been lost.
        WHERE planned.value_id IS NOT NULL OR gone.state IN ('lost', 'cancelled')
        RETURNING value_id
    """
    new_ids = [value_id for (value_id,) in db.execute(sql, [value_ids, utc_now()]).fetchall()]
    stand_alone(db, new_ids)
    change(db, new_ids, "due again", who=who, reason=reason)
    return new_ids


def without_renamed(db: Db, value_ids: Sequence[int]) -> list[int]:
    """Keep the versions that left a sample behind: rejected, or moved but not with all of it."""
    sql = f"""
        WITH acted_on AS (FROM records WHERE value_id {_AMONG}),
        -- A sample that has specimens besides these was there before they came.
        settled AS (SELECT sample_key FROM specimens ANTI JOIN acted_on USING (lineage_id))
        SELECT value_id FROM acted_on LEFT JOIN specimens now USING (lineage_id)
        WHERE CASE WHEN status = 'rejected' THEN now.sample_key IS NULL
            ELSE acted_on.sample_key IN (SELECT sample_key FROM samples)
                OR now.sample_key IN (SELECT sample_key FROM settled) END
    """
    return [value_id for (value_id,) in db.execute(sql, [value_ids]).fetchall()]
