"""Things that people should hear about without opening the web app, and their delivery."""

from collections.abc import Sequence
from datetime import timedelta

from stopewatch.domain.row import Row
from stopewatch.domain.settings.alerts import NoticeKind
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, insert, next_id

# A newly added address is not sent the site's whole past.
NEWS_FOR = timedelta(days=2)
RETRIED_FOR = timedelta(days=14)


def queue(db: Db, kind: NoticeKind, title: str, body: str) -> None:
    notice_id = next_id(db, "notices", "notice_id")
    insert(db, "notices", notice_id=notice_id, made_at=utc_now(), kind=kind, title=title, body=body)


def address_news(db: Db, address_hash: str, kinds: Sequence[NoticeKind]) -> None:
    """Put recent notices on an address's list of deliveries, each once."""
    db.execute(
        """
        INSERT INTO deliveries (notice_id, address_hash)
        SELECT notice_id, $1 FROM notices
        WHERE made_at > $2 AND list_contains($3::VARCHAR[], kind)
            AND notice_id NOT IN (SELECT notice_id FROM deliveries WHERE address_hash = $1)
        """,
        [address_hash, utc_now() - NEWS_FOR, list(kinds)],
    )


def undelivered(db: Db, address_hash: str) -> list[Row]:
    """Return the least tried first, so that one which is always rejected blocks no other."""
    return fetch(
        db,
        """
        SELECT notices.*, attempts, attempted_at, reached, problem
        FROM deliveries JOIN notices USING (notice_id)
        WHERE address_hash = ? AND NOT delivered AND made_at > ? ORDER BY attempts, notice_id
        """,
        [address_hash, utc_now() - RETRIED_FOR],
    )


def record_attempt(
    db: Db, notice_id: int, address_hash: str, reached: list[str], problem: str | None
) -> None:
    db.execute(
        "UPDATE deliveries SET attempts = attempts + 1, attempted_at = ?, delivered = ?, "
        "reached = ?, problem = ? WHERE notice_id = ? AND address_hash = ?",
        [utc_now(), problem is None, reached, problem, notice_id, address_hash],
    )
