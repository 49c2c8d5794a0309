"""Planned changes of binder, ore or process: declaring one, and taking it back."""

from datetime import date, timedelta

from stopewatch import warehouse
from stopewatch.actions.monitor.monitoring import reassess
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse import Row, audit, changes

_EARLIEST = date(1950, 1, 1)
_MOST_NOTICE = timedelta(days=365)


def declare(site: Site, since: date, *, who: str, reason: str) -> Row:
    """Free the level to step from that cast date. Return the change, with what it has done."""
    if not _EARLIEST <= since <= site.today() + _MOST_NOTICE:
        raise StopewatchError(
            f"{since} cannot be the date of a change. Give the first cast date with the new "
            "binder, ore or process, at most a year ahead."
        )
    with warehouse.transaction(site.database) as db:
        for row in changes.in_force(db):
            if row["since"] == since:
                raise StopewatchError(
                    f"Change {row['change_id']} is already declared from {since}: {row['reason']}. "
                    "To reword it, withdraw it first."
                )
        subject = f"change from {since}"
        audit.record(db, who=who, action="declare change", subject=subject, reason=reason)
        change_id = changes.add(db, since, who=who, reason=reason)
    reassess(site)
    with warehouse.reading(site.database) as db:
        return next(row for row in changes.in_force(db) if row["change_id"] == change_id)


def withdraw(site: Site, change_id: int, *, who: str, reason: str) -> None:
    """Take back a change that did not happen, or was given the wrong date."""
    with warehouse.transaction(site.database) as db:
        since = {row["change_id"]: row["since"] for row in changes.in_force(db)}.get(change_id)
        if since is None:
            raise StopewatchError(
                f"No change {change_id} is in force. `stopewatch level` lists them."
            )
        subject = f"change from {since}"
        audit.record(db, who=who, action="withdraw change", subject=subject, reason=reason)
        changes.withdraw(db, change_id)
    reassess(site)
