"""Alarms, QA's answers, the reference period and the standing status."""

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import (
    fetch,
    fetch_one,
    insert,
    next_id,
    scalar,
    to_json,
)

# Gains no longer ring, and one that an earlier release raised needs no answer.
_ALARMS = """(
    SELECT alarms.* EXCLUDE chart, nullif(answer, 'reopen') AS answer, answered_at, who, reason,
        coalesce(answer, 'reopen') = 'reopen' AND kind = 'strength_loss' AS is_open
    FROM alarms LEFT JOIN (
        FROM alarm_answers QUALIFY entry_id = max(entry_id) OVER (PARTITION BY alarm_id)
    ) USING (alarm_id)
)"""


def open_alarms(db: Db) -> list[Row]:
    """Return the unanswered alarms, oldest first, as commands and the API show them."""
    rows = fetch(db, f"FROM {_ALARMS} WHERE is_open ORDER BY alarm_id")
    return [summary(row) for row in rows]


def level_digest(db: Db) -> str:
    """Return text that changes with whatever moves the level, besides results and the champion."""
    states = "(SELECT md5(string_agg(state, '' ORDER BY alarm_id)) FROM alarms)"
    return f"{scalar(db, f'SELECT {states}')} {count_decisions(db)}"


def history(db: Db, *, limit: int = 10**9, offset: int = 0) -> list[Row]:
    """Return the alarms, newest first, each with its latest answer."""
    return fetch(db, f"FROM {_ALARMS} ORDER BY alarm_id DESC LIMIT ? OFFSET ?", [limit, offset])


def alarm(db: Db, alarm_id: int) -> Row | None:
    return fetch_one(db, f"FROM {_ALARMS} WHERE alarm_id = ?", [alarm_id])


def summary(row: Row) -> Row:
    shown = ("alarm_id", "kind", "date", "raised_at", "title", "message", "loss_fraction", "answer")
    return {key: row[key] for key in shown} | dict(row["details"])


def chart(db: Db, alarm_id: int) -> Row:
    [row] = fetch(db, "SELECT chart FROM alarms WHERE alarm_id = ?", [alarm_id])
    return dict(row["chart"])


def add(db: Db, **cells: object) -> int:
    alarm_id = next_id(db, "alarms", "alarm_id")
    insert(db, "alarms", alarm_id=alarm_id, raised_at=utc_now(), **cells)
    return alarm_id


def update(db: Db, alarm_id: int, **cells: object) -> None:
    db.execute(
        f"UPDATE alarms SET {', '.join(f'{name} = ?' for name in cells)} WHERE alarm_id = ?",
        [*(to_json(cell) if isinstance(cell, dict) else cell for cell in cells.values()), alarm_id],
    )


def add_answer(db: Db, alarm_id: int, answer: str, *, who: str, reason: str, message: str) -> None:
    insert(
        db,
        "alarm_answers",
        entry_id=next_id(db, "alarm_answers", "entry_id"),
        alarm_id=alarm_id,
        answered_at=utc_now(),
        answer=answer,
        who=who,
        reason=reason,
        message=message,
        newest_model_id=next_id(db, "models", "model_id") - 1,
    )


def answers(db: Db, alarm_id: int) -> list[Row]:
    return fetch(db, "FROM alarm_answers WHERE alarm_id = ? ORDER BY entry_id", [alarm_id])


def count_decisions(db: Db) -> int:
    """Return a number that grows with each answer, reference period and declared change."""
    counts = (
        "(SELECT count(*) FROM alarm_answers) + (SELECT count(*) FROM reference_periods) "
        "+ (SELECT count(*) + count(withdrawn_at) FROM declared_changes)"
    )
    return int(scalar(db, f"SELECT {counts}"))


def add_reference(db: Db, since: float, until: float, *, who: str, reason: str) -> None:
    entry = {"entry_id": next_id(db, "reference_periods", "entry_id"), "accepted_at": utc_now()}
    insert(db, "reference_periods", **entry, who=who, reason=reason, since=since, until=until)


def reference(db: Db) -> Row | None:
    return fetch_one(db, "FROM reference_periods ORDER BY entry_id DESC LIMIT 1")


def add_standing(db: Db, **cells: object) -> None:
    entry_id = next_id(db, "standings", "entry_id")
    insert(db, "standings", entry_id=entry_id, made_at=utc_now(), **cells)


def last_standing(db: Db) -> Row | None:
    return fetch_one(db, "FROM standings ORDER BY entry_id DESC LIMIT 1")
