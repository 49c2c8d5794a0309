"""What is due, and finding the sample whose breaks are to be entered."""

from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.ingest import review
from stopewatch.actions.views import lab
from stopewatch.web.visit import QA, Lab, Viewer

router = APIRouter()

OFFERED = 12


@router.get("/lab")
def due(visit: Viewer) -> Response:
    return visit.page("lab_due.html", None, **vars(lab.due_list(visit.site, **visit.paging)))


@router.post("/lab")
def cancel_overdue(visit: QA) -> Response:
    form, record = visit.form, visit.on_record()
    before = form.day("before", required=True)
    if before and before > visit.site.today():
        form.errors["before"] = "This is in the future."
    with visit.deciding(lambda: lab.due_list(visit.site, limit=0).counts):
        if before and form.ok:
            review.cancel_due_before(visit.site, before, **record)
            visit.server.wake()
            return visit.redirect("/lab", f"The breaks due before {before} are cancelled.")
    return due(visit)


@router.get("/lab/breaks")
def choose_sample(visit: Lab) -> Response:
    site, name = visit.site, visit.form.text("name")
    found = lab.namesakes(site, name) if name else lab.Namesakes([], [])
    if len(found.stored) == 1:
        return visit.redirect("/lab/breaks/sample?" + urlencode({"key": found.stored[0].key}))
    listed = lab.due_list(site, limit=OFFERED)
    if not listed.due and not name and "sample_id" not in site.settings.fields:
        return visit.redirect("/lab/breaks/new")
    if name and not found.stored:
        checking = "It is saved and still being checked. Try again in a moment."
        visit.form.errors["name"] = checking if found.unchecked else "No sample has this id."
    return visit.page("lab_choose.html", None, matches=found.stored, **vars(listed))
