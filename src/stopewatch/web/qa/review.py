"""Held rows, and one value's history: releasing, correcting and rejecting."""

from dataclasses import replace

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.ingest import review
from stopewatch.actions.views.review import ValueHistory, facts_of, value_facts, value_history
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import Field
from stopewatch.web.rendering import in_full
from stopewatch.web.visit import QA, RecordId, Viewer, Visit, found

router = APIRouter()

# QA can set these on any site, declared or not.
_OF_THE_RECORD = (
    "planned_age_days",
    "origin",
    "stope",
    "pour_type",
    "target_mpa",
    "target_age_days",
)
_OF_AN_ANALYSIS = {
    "material": Field("material", "Material", "other", "text"),
    "analysed_on": Field("analysed_on", "Analysed on", "other", "date"),
}


@router.get("/held")
def held_page(visit: Viewer) -> Response:
    return visit.page("held.html", held=review.held(visit.site, **visit.paging), facts=value_facts)


@router.post("/held")
def answer_held(visit: QA) -> Response:
    form, record = visit.form, visit.on_record()
    value_ids = [int(ticked[:10]) for ticked in form.ticked("value_id") if ticked.isdecimal()]
    with visit.deciding_on_each(lambda: facts_of(visit.site, value_ids)):
        if not value_ids:
            raise StopewatchError("Tick the rows that this is about.")
        if form.ok:
            done = _answer(visit, value_ids, record)
            rows = "1 row" if len(value_ids) == 1 else f"{len(value_ids)} rows"
            return visit.redirect("/held", f"{rows} {done}.")
    return held_page(visit)


@router.get("/results/values/{value_id}")
def value_page(visit: Viewer, value_id: RecordId) -> Response:
    history = _history(visit, value_id)
    fields = _correctable(visit.site.settings, history.value)
    shown = _as_shown(history.value, fields)
    return visit.page(
        "value.html", facts=history.facts, fields=fields, shown=shown, **vars(history)
    )


@router.post("/results/values/{value_id}")
def answer_value(visit: QA, value_id: RecordId) -> Response:
    form, record = visit.form, visit.on_record()
    history = _history(visit, value_id)
    with visit.deciding(lambda: _history(visit, value_id).facts):
        if form.text("action") == "correct":
            changes = _changes(visit, history.value)
            if form.ok:
                new_id = review.correct(
                    visit.site,
                    value_id,
                    changes,
                    whole_sample=bool(form.ticked("whole_sample")),
                    **record,
                )
                visit.server.wake()
                return visit.redirect(f"/results/values/{new_id}", "The correction is in use.")
        elif form.ok:
            done = _answer(visit, history.answered_together, record)
            return visit.redirect(f"/results/values/{value_id}", f"It has been {done}.")
    return value_page(visit, value_id)


def _history(visit: Visit, value_id: int) -> ValueHistory:
    return found(value_history(visit.site, value_id), "value")


def _answer(visit: Visit, value_ids: list[int], record: dict[str, str]) -> str:
    action, who, reason = visit.form.text("action"), record["who"], record["reason"]
    if action == "reject":
        review.reject(visit.site, value_ids, who=who, reason=reason)
    elif action in ("release", "keep_both"):
        review.release(visit.site, value_ids, who=who, reason=reason, keep_both=action != "release")
    else:
        raise StopewatchError("Choose whether to release or reject.")
    visit.server.wake()
    return "rejected" if action == "reject" else "released"


def _changes(visit: Visit, value: Row) -> Row:
    """Read only the cells that were retyped: the others may be just what it was held for."""
    fields = _correctable(visit.site.settings, value)
    shown, typed = _as_shown(value, fields), visit.form.typed
    return {
        field.name: visit.form.column(replace(field, name=f"cell-{field.name}"))
        for field in fields
        if typed.get(f"cell-{field.name}", shown[field.name]).strip() != shown[field.name]
    }


def _correctable(settings: Settings, value: Row) -> list[Field]:
    declared = (
        [] if value["state"] == "analysis" else ["ucs_mpa", *settings.fields, *_OF_THE_RECORD]
    )
    names = dict.fromkeys([*declared, *value["cells"]])
    return [_OF_AN_ANALYSIS.get(name) or settings.field(name) for name in names]


def _as_shown(value: Row, fields: list[Field]) -> dict[str, str]:
    cells = {name: in_full(given) for name, given in value["cells"].items()}
    # A date among the attributes is stored with a time of day.
    return {f.name: cells.get(f.name, "")[: 10 if f.kind == "date" else None] for f in fields}
