"""The plant's level over time, declared changes, and strength by category."""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.monitor import changes, comparing
from stopewatch.actions.views.level import declared_changes, level_view
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.web.visit import QA, RecordId, Viewer

router = APIRouter()


@router.get("/level")
def level_page(visit: Viewer) -> Response:
    from stopewatch.reports.control_chart import control_chart

    form = visit.form
    view = level_view(visit.site, form.day("cast_from"), form.day("cast_to"))
    chart = view.picture and control_chart(view.picture)
    return visit.page("level.html", view=view, chart=chart, facts=_facts(view.changes))


@router.post("/level/changes")
def declare_change(visit: QA) -> Response:
    form, record = visit.form, visit.on_record()
    since = form.day("since", required=True)
    with visit.deciding(lambda: _facts_now(visit.site)):
        if form.ok and since:
            changes.declare(visit.site, since, **record)
            visit.server.wake()
            return visit.redirect("/level", f"The change from {since} is on record.")
    return level_page(visit)


@router.post("/level/changes/{change_id}/withdraw")
def withdraw_change(visit: QA, change_id: RecordId) -> Response:
    record = visit.on_record()
    with visit.deciding(lambda: _facts_now(visit.site)):
        if visit.form.ok:
            changes.withdraw(visit.site, change_id, **record)
            visit.server.wake()
            return visit.redirect("/level", f"Change {change_id} is withdrawn.")
    return level_page(visit)


@router.get("/compare")
def compare_page(visit: Viewer) -> Response:
    from stopewatch.reports.comparison import comparison_figure

    form, found = visit.form, None
    by, since, until = form.text("by"), form.day("cast_from"), form.day("cast_to")
    with form.refusals():
        if by and form.ok:
            found = comparing.compare_by(visit.site, by, since, until)
    figure = found and comparison_figure(found.groups)
    offered = comparing.categories(visit.site)
    return visit.page("compare.html", offered=offered, found=found, figure=figure)


def _facts(declared: list[Row]) -> list[int]:
    return [row["change_id"] for row in declared]


def _facts_now(site: Site) -> list[int]:
    return _facts(declared_changes(site))
