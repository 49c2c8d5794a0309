"""Statements about failures, the evidence behind reports, and what has been announced."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Literal

from stopewatch.domain.record.entities import Sample
from stopewatch.domain.record.states import Origin
from stopewatch.domain.row import Row
from stopewatch.domain.verdicts.evidence import Evidence
from stopewatch.domain.verdicts.samples import JudgedSample, Statement, Statements
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, fetch_one, insert, next_id, scalar

StatementKind = Literal["answer", "accept", "withdraw"]


def fingerprint(db: Db) -> object:
    """Return something that changes whenever any row that a verdict rests on does."""
    tables = ("records", "samples", "breaks", "failure_statements")
    return scalar(db, f"SELECT [{', '.join(f'(SELECT sum(hash(t)) FROM {n} t)' for n in tables)}]")


def struck_out(db: Db) -> list[Sample]:
    """Return, with no breaks, the samples that are gone because QA rejected all their results.

    A correction that was turned down is none of these: its specimen lives on in another sample.
    """
    sql = """
        SELECT DISTINCT ON (sample_key) sample_key, sample_id, origin, cast_date, stope, pour_id,
            pour_type, binder_lot, target_mpa, target_age_days
        FROM records ANTI JOIN samples USING (sample_key) ANTI JOIN specimens USING (lineage_id)
        WHERE status = 'rejected' AND state IN ('measured', 'too_soft') ORDER BY value_id
    """
    return [
        Sample(row.pop("sample_key"), origin=Origin(row.pop("origin")), cells={}, breaks=(), **row)
        for row in fetch(db, sql)
    ]


def add_statements(
    db: Db, kind: StatementKind, samples: Sequence[JudgedSample], *, who: str, reason: str
) -> None:
    first_id, now = next_id(db, "failure_statements", "entry_id"), utc_now()
    db.executemany(
        "INSERT INTO failure_statements VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            [entry_id, now, kind, each.key, each.shortfall, who.strip(), reason.strip()]
            for entry_id, each in enumerate(samples, first_id)
        ],
    )


def in_force(db: Db, kind: Literal["answer", "accept"]) -> Statements:
    """Return the latest answer to each shortfall, or its acceptance unless that was withdrawn."""
    sql = """
        SELECT sample_key, shortfall, who, reason, made_at FROM failure_statements
        WHERE (kind = 'answer') = ($1 = 'answer')
        QUALIFY entry_id = max(entry_id) OVER (PARTITION BY sample_key, shortfall) AND kind = $1
    """
    rows = db.execute(sql, [kind]).fetchall()
    return {(key, shortfall): Statement(*said) for key, shortfall, *said in rows}


def statements(db: Db, sample_keys: Collection[str]) -> list[Row]:
    """Return everything that was said of these samples, oldest first."""
    sql = "FROM failure_statements WHERE list_contains(?::VARCHAR[], sample_key) ORDER BY entry_id"
    return fetch(db, sql, [list(sample_keys)])


def decisions_on_results(db: Db, sample_keys: Collection[str]) -> list[Row]:
    """Return QA's rejections of these samples' results, and the changes to a result or a target.

    Each has its `old` and `new` cells; a rejected result has no `new`.
    """
    cells = "{ucs_mpa: ucs_mpa, state: state, age_days: age_days, target_mpa: target_mpa, "
    cells += "target_age_days: target_age_days, stope: stope, origin: origin}"
    sql = f"""
        WITH own AS (
            SELECT value_id, lineage_id, sample_key, status, {cells} AS cells FROM records
            WHERE state IN ('measured', 'too_soft') AND lineage_id IN (
                SELECT lineage_id FROM records WHERE list_contains(?::VARCHAR[], sample_key)
            )
        ),
        last_event AS (
            FROM record_events WHERE value_id IN (SELECT value_id FROM own)
            QUALIFY rowid = max(rowid) OVER (PARTITION BY value_id)
        )
        SELECT old.sample_key, new.sample_key AS new_key, old.cells AS old, new.cells AS new,
            who, reason, made_at
        FROM own old LEFT JOIN last_event USING (value_id)
            LEFT JOIN own new ON old.status = 'replaced' AND new.status = 'accepted'
                AND new.lineage_id = old.lineage_id
        WHERE old.status = 'rejected' OR new.cells IS DISTINCT FROM old.cells AND new.status NOTNULL
        ORDER BY made_at, old.value_id
    """
    return fetch(db, sql, [list(sample_keys)])


def arrivals(db: Db, lineage_ids: Sequence[int]) -> dict[int, Row]:
    """Return when each specimen's result first came, and whether by form or in the first import."""
    sql = """
        SELECT lineage_id, min(stored_at) AS arrived_at, bool_or(channel = 'form') AS by_form,
            min(file_id) = (SELECT min(file_id) FROM records WHERE state != 'analysis') AS is_first
        FROM records JOIN files USING (file_id)
        WHERE records.state IN ('measured', 'too_soft')
            AND lineage_id IN (SELECT unnest(?::INTEGER[]))
        GROUP BY lineage_id
    """
    return {row["lineage_id"]: row for row in fetch(db, sql, [lineage_ids])}


def latest_test_date(db: Db) -> date | None:
    sql = "SELECT max(test_date) FROM records WHERE status = 'accepted' AND state = 'measured'"
    latest: date | None = scalar(db, sql)
    return latest


def began_at(db: Db) -> datetime:
    began: datetime = scalar(db, "SELECT began_at FROM verdicts_began")
    return began


def add_evidence(db: Db, path: str, subject: str, evidence: Evidence) -> int:
    """Store what the report at that path rests on, and return the report's id."""
    report_id = int(scalar(db, "SELECT max(report_id) FROM reports WHERE path = ?", [path]))
    insert(db, "report_evidence", report_id=report_id, subject=subject, evidence=evidence)
    return report_id


def evidence(db: Db, report_id: int) -> Row | None:
    sql = "SELECT kind, subject, evidence FROM report_evidence JOIN reports USING (report_id)"
    return fetch_one(db, f"{sql} WHERE report_id = ?", [report_id])


def signed(db: Db, kind: str = "", subject: str = "") -> list[Row]:
    """Return the signed reports that have evidence, the last signed first. A blank matches all."""
    sql = """
        SELECT report_id, kind, subject, evidence, who AS signed_by, signed_at, nullif(
            first(report_id) OVER (PARTITION BY kind, subject ORDER BY signed_at DESC), report_id
        ) AS superseded_by
        FROM sign_offs JOIN report_evidence USING (report_id) JOIN reports USING (report_id)
        WHERE $1 IN (kind, '') AND $2 IN (subject, '') ORDER BY signed_at DESC
    """
    return fetch(db, sql, [kind, subject])


def announced(db: Db) -> set[str]:
    return {subject for (subject,) in db.execute("SELECT subject FROM announcements").fetchall()}


def add_announcements(db: Db, subjects: Sequence[str]) -> None:
    db.execute("INSERT INTO announcements SELECT unnest(?::VARCHAR[]), ?", [subjects, utc_now()])
