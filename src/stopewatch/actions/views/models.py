"""The champion with its history and the gate's decisions, and any one stored model."""

from dataclasses import dataclass
from typing import Any

from stopewatch import warehouse
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, models
from stopewatch.warehouse.lab import search
from stopewatch.warehouse.models import summary as summary

CHARTED_VALUES = 600


@dataclass(frozen=True)
class ModelHistory:
    # Which model served when. Like the decisions, it is newest first.
    history: list[Row]
    decisions: list[Row]
    waiting: Row | None
    predecessor: int | None
    # The champion's, newest first.
    refits: list[Row]
    discounted: list[Row]
    # The last tournament, if the gate stopped its model.
    stopped: Row | None
    facts: list[object]


@dataclass(frozen=True)
class ModelDetail:
    model: Row
    champion: Row | None
    decision: Row | None
    refits: list[Row]
    discounted: list[Row]
    awaits_approval: bool
    declined: Row | None
    facts: list[object]


def model_history(site: Site, **paging: int) -> ModelHistory:
    with warehouse.reading(site.database) as db:
        champion = models.champion(db)
        return ModelHistory(
            models.history(db, **paging),
            models.decisions(db, **paging),
            models.awaiting_approval(db),
            models.predecessor(db),
            models.refits(db, champion["model_id"]) if champion else [],
            _discounted(champion and models.tournament_that_made(db, champion["model_id"])),
            models.stopped_by_gate(db),
            _facts(db),
        )


def model_detail(site: Site, model_id: int) -> ModelDetail | None:
    with warehouse.reading(site.database) as db:
        if (model := models.model(db, model_id)) is None:
            return None
        decision, waiting = models.tournament_that_made(db, model_id), models.awaiting_approval(db)
        return ModelDetail(
            model,
            models.champion(db),
            decision,
            models.refits(db, model_id),
            _discounted(decision),
            bool(waiting and waiting["model_id"] == model_id),
            models.declined(db, model_id),
            _facts(db),
        )


def _discounted(tournament: Row | None) -> list[Row]:
    return list(tournament["evidence"].get("discounted", [])) if tournament else []


def _facts(db: Db) -> list[object]:
    """What any decision about a model rests on: which serves, pinned or not, and which waits."""
    champion, waiting = models.champion(db), models.awaiting_approval(db)
    return [champion and champion["entry_id"], waiting and waiting["model_id"]]


def tests_against_model(site: Site) -> tuple[Any, ...]:
    """Return each recent test's date, then its strength and interval in per cent of expected."""
    with warehouse.reading(site.database) as db:
        tests = search.recent_tests(db, values=CHARTED_VALUES)
    scaled = ("ucs_mpa", "lower_mpa", "upper_mpa")
    return tuple(
        (t["test_date"], *(100 * t[k] / t["predicted_mpa"] for k in scaled)) for t in tests
    )
