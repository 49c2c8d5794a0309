"""QA's queue, and one value with its history."""

from dataclasses import dataclass

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.domain.record.states import State
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse.lab import results, search


@dataclass(frozen=True)
class ReviewQueue:
    rows: list[Row]
    total: int


@dataclass(frozen=True)
class ValueHistory:
    value: Row
    versions: list[Row]
    # A planned break may list several specimens, which are cancelled or restored together.
    answered_together: list[int]

    @property
    def facts(self) -> list[object]:
        return [*map(value_facts, self.versions), self.answered_together]


def value_facts(row: Row) -> list[object]:
    """What an answer to one value rests on. A change to its cells makes a new value."""
    return [row["value_id"], row["status"], row["query"]]


def facts_of(site: Site, value_ids: list[int]) -> list[list[object]]:
    with warehouse.reading(site.database) as db:
        return [value_facts(row) for row in search.values_with_ids(db, value_ids)]


def queue(site: Site, *, limit: int, offset: int) -> ReviewQueue:
    with warehouse.reading(site.database) as db:
        return ReviewQueue(review.held_in(db, limit, offset), results.counts(db)["to_review"])


def value_history(site: Site, value_id: int) -> ValueHistory | None:
    with warehouse.reading(site.database) as db:
        stored = search.value(db, value_id)
        if stored is None:
            return None
        is_unbroken = stored["state"] in (State.PENDING, State.LOST, State.CANCELLED)
        others = search.sample(db, stored["sample_key"]) if is_unbroken else []
    alike = ("state", "status", "planned_age_days")
    together = [o["value_id"] for o in others if all(o[k] == stored[k] for k in alike)]
    versions = review.history(site, value_id)
    value = next(version for version in versions if version["value_id"] == value_id)
    return ValueHistory(value, versions, together or [value_id])
