"""QA's queue, and one value with its history."""

from dataclasses import dataclass

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import results, search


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


def queue(site: Site, *, limit: int, offset: int) -> ReviewQueue:
    with warehouse.reading(site.database) as db:
        return ReviewQueue(review.held_in(db, limit, offset), results.counts(db)["to_review"])


def value_history(site: Site, value_id: int) -> ValueHistory | None:
    with warehouse.reading(site.database) as db:
        stored = search.value(db, value_id)
        if stored is None:
            return None
        others = search.sample(db, stored["sample_key"]) if stored["state"] == "pending" else []
    alike = ("state", "status", "age_days")
    together = [o["value_id"] for o in others if all(o[k] == stored[k] for k in alike)]
    versions = review.history(site, value_id)
    value = next(version for version in versions if version["value_id"] == value_id)
    return ValueHistory(value, versions, together or [value_id])
