"""Who did what, when and why."""

from collections.abc import Sequence

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, insert, next_id


def record(
    db: Db, *, who: str, action: str, subject: str, reason: str, value_ids: Sequence[int] = ()
) -> None:
    """Add an entry. Refusing a blank name or reason here undoes the whole transaction."""
    if not who.strip() or not reason.strip():
        raise StopewatchError("This goes on record, so it needs your name and a reason.")
    entry_id = next_id(db, "audit", "entry_id")
    insert(
        db,
        "audit",
        entry_id=entry_id,
        made_at=utc_now(),
        who=who.strip(),
        action=action,
        subject=subject,
        reason=reason.strip(),
    )
    if value_ids:
        db.execute("INSERT INTO audit_values SELECT ?, unnest(?::INTEGER[])", [entry_id, value_ids])


def entries(db: Db, *, limit: int = 100, offset: int = 0) -> list[Row]:
    """Return the newest first, each with the `samples` to which its values now belong."""
    sql = """
        WITH page AS (FROM audit ORDER BY entry_id DESC LIMIT ? OFFSET ?),
        about AS (
            SELECT DISTINCT entry_id, arg_max(
                {sample_key: now.sample_key, sample_id: now.sample_id}, now.value_id
            ) AS sample
            FROM audit_values JOIN records named USING (value_id)
                JOIN current_values now USING (lineage_id)
            WHERE entry_id IN (SELECT entry_id FROM page) GROUP BY entry_id, lineage_id
        )
        SELECT page.*, coalesce(samples, []) AS samples FROM page LEFT JOIN (
            SELECT entry_id, list(sample ORDER BY sample) AS samples FROM about GROUP BY entry_id
        ) USING (entry_id) ORDER BY entry_id DESC
    """
    return fetch(db, sql, [limit, offset])
