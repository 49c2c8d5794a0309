"""Alarms with their charts, QA's answers, and the reference period."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.monitor import alarms as actions
from stopewatch.actions.views import alarms
from stopewatch.web.visit import QA, RecordId, Viewer, found

router = APIRouter()


@router.get("/alarms")
def alarm_list(visit: Viewer) -> Response:
    return visit.page("alarms.html", **vars(alarms.alarm_list(visit.site, **visit.paging)))


@router.post("/alarms/reference")
def accept_reference(visit: QA) -> Response:
    form, record = visit.form, visit.on_record()
    since, until = form.day("since"), form.day("until")
    with visit.deciding(lambda: alarms.alarm_list(visit.site, limit=0).reference):
        if form.ok:
            count = actions.accept_reference(visit.site, since, until, **record)
            visit.server.wake()
            return visit.redirect("/alarms", f"Drift is now measured from those {count} samples.")
    return alarm_list(visit)


@router.get("/alarms/{alarm_id}")
def alarm_page(visit: Viewer, alarm_id: RecordId) -> Response:
    detail = found(alarms.alarm_detail(visit.site, alarm_id), "alarm")
    return visit.page("alarm.html", facts=detail.facts, **vars(detail))


@router.post("/alarms/{alarm_id}")
def answer(visit: QA, alarm_id: RecordId) -> Response:
    form, record = visit.form, visit.on_record()
    # The action checks it against the answers that exist.
    chosen: Any = form.text("answer")
    with visit.deciding(lambda: found(alarms.alarm_detail(visit.site, alarm_id), "alarm").facts):
        if form.ok:
            actions.answer(visit.site, alarm_id, chosen, **record)
            visit.server.wake()
            return visit.redirect(f"/alarms/{alarm_id}", "Your answer is on record.")
    return alarm_page(visit, alarm_id)
