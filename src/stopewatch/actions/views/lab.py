"""What the lab's pages show: the breaks that are due, and what a form must know."""

from dataclasses import dataclass
from datetime import date

from stopewatch import warehouse
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import search

DAYS_AHEAD = 7


@dataclass(frozen=True)
class DueList:
    today: date
    due: list[Row]
    counts: Row
    upcoming: list[Row]
    # Entries that are saved but not yet checked, whose breaks are therefore still listed.
    unchecked: int
    # The samples that have the id which was asked for, newest first.
    matches: list[Row]


@dataclass(frozen=True)
class NewSample:
    # A value of the sample that was cast last, to copy from.
    newest: Row | None
    namesakes: list[Row]
    resent: bool


def due_list(site: Site, sample_id: str, *, limit: int, offset: int = 0) -> DueList:
    today = site.today()
    with warehouse.reading(site.database) as db:
        return DueList(
            today,
            search.due(db, today, limit=limit, offset=offset),
            search.due_counts(db, today),
            search.upcoming(db, today, days=DAYS_AHEAD),
            search.waiting_since(db, utc_now()),
            search.samples_named(db, sample_id) if sample_id else [],
        )


def new_sample(site: Site, sample_id: str = "", key: str = "") -> NewSample:
    with warehouse.reading(site.database) as db:
        return NewSample(
            search.newest_value(db),
            search.samples_named(db, sample_id) if sample_id else [],
            bool(key and search.file_with_key(db, key)),
        )
