"""Who did what, when and why."""

from stopewatch.domain.errors import StopewatchError
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import Row, fetch, insert, next_id


def record(db: Db, *, who: str, action: str, subject: str, reason: str) -> None:
    """Add an entry. Refusing a blank name or reason here undoes the whole transaction."""
    if not who.strip() or not reason.strip():
        raise StopewatchError("This goes on record, so it needs your name and a reason.")
    insert(
        db,
        "audit",
        entry_id=next_id(db, "audit", "entry_id"),
        made_at=utc_now(),
        who=who.strip(),
        action=action,
        subject=subject,
        reason=reason.strip(),
    )


def entries(db: Db, *, limit: int = 100, offset: int = 0) -> list[Row]:
    return fetch(db, "FROM audit ORDER BY entry_id DESC LIMIT ? OFFSET ?", [limit, offset])
