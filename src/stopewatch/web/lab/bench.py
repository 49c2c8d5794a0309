"""The lab's day: what is due, registering a sample, and entering its breaks."""

import secrets

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.ingest import entry, review
from stopewatch.actions.views import lab, results
from stopewatch.domain.row import Row
from stopewatch.web.lab import specimens
from stopewatch.web.lab.specimens import Columns
from stopewatch.web.visit import QA, Lab, Viewer, Visit, found

router = APIRouter()

OFFERED = 12


@router.get("/lab")
def due(visit: Viewer) -> Response:
    return visit.page("lab_due.html", **vars(lab.due_list(visit.site, "", **visit.paging)))


@router.post("/lab")
def cancel_overdue(visit: QA) -> Response:
    form, record = visit.form, visit.on_record()
    before = form.day("before", required=True)
    if before and before > visit.site.today():
        form.errors["before"] = "This is in the future."
    with visit.deciding(lambda: lab.due_list(visit.site, "", limit=0).counts):
        if before and form.ok:
            review.cancel_due_before(visit.site, before, **record)
            visit.server.wake()
            return visit.redirect("/lab", f"The breaks due before {before} are cancelled.")
    return due(visit)


@router.api_route("/lab/register", methods=["GET", "POST"])
def register(visit: Lab) -> Response:
    site, form = visit.site, visit.form
    known = lab.new_sample(site, form.text("sample_id"), _key(visit) if visit.posted else "")
    last = specimens.sample_cells(site, known.newest) if known.newest else {}
    columns = Columns.of(site, last=last)
    if visit.posted:
        sample = specimens.read_sample(form, columns, site.today())
        ages = specimens.read_planned_ages(form, site)
        taken = any(other["cast_date"] == sample.get("cast_date") for other in known.namesakes)
        if taken and not known.resent:
            form.errors["sample_id"] = "This sample is already registered."
        if saved := _save(visit, [sample | {"age_days": age, "ucs_mpa": None} for age in ages]):
            return saved
    return _form_page(visit, "lab_register.html", columns, last=last)


@router.get("/lab/breaks")
def choose_sample(visit: Lab) -> Response:
    site, name = visit.site, visit.form.text("name")
    listed = lab.due_list(site, name, limit=OFFERED)
    matches = listed.matches
    if len(matches) == 1:
        return visit.redirect("/lab/breaks/sample" + visit.link(key=matches[0]["sample_key"]))
    if not listed.due and not name and "sample_id" not in site.settings.fields:
        return visit.redirect("/lab/breaks/new")
    if name and not matches:
        visit.form.errors["name"] = (
            "No sample has this id. A new one takes a few seconds to appear."
        )
    return visit.page("lab_choose.html", **vars(listed))


@router.api_route("/lab/breaks/sample", methods=["GET", "POST"])
def breaks_of_a_sample(visit: Lab, key: str) -> Response:
    site = visit.site
    stored = results.sample(site, key)
    values = [row for row in stored.values if row["status"] != "rejected"]
    record = stored.record if values else None
    sample = specimens.sample_cells(site, found(record, "sample"))
    columns = Columns.of(site, known=sample)
    if visit.posted:
        rows = specimens.read_breaks(visit.form, columns, sample, site.today())
        if saved := _save(visit, rows, is_new=False):
            return saved
    return _form_page(
        visit,
        "lab_breaks.html",
        columns,
        sample=sample,
        values=values,
        last={},
        planned=specimens.next_planned(values, site.today()),
    )


@router.api_route("/lab/breaks/new", methods=["GET", "POST"])
def breaks_of_a_new_sample(visit: Lab) -> Response:
    site, form = visit.site, visit.form
    newest = lab.new_sample(site).newest
    last = specimens.sample_cells(site, newest) if newest else {}
    columns = Columns.of(site, last=last)
    if visit.posted:
        sample = specimens.read_sample(form, columns, site.today())
        if saved := _save(visit, specimens.read_breaks(form, columns, sample, site.today())):
            return saved
    return _form_page(
        visit, "lab_breaks.html", columns, sample=None, values=[], last=last, planned=[]
    )


def _save(visit: Visit, rows: list[Row], *, is_new: bool = True) -> Response | None:
    who, key, form = visit.who(), _key(visit), visit.form
    # The reader wants every input's column, also where this sample leaves one blank.
    rows = [dict.fromkeys(visit.site.settings.inputs) | row for row in rows]
    with form.refusals():
        try:
            if form.ok:
                # A stored sample's cells have been through the reader already.
                content = entry.checked_file(visit.site, rows) if is_new else entry.as_file(rows)
                receipt = entry.submit(visit.site, content, key=key, who=who, channel="form")
                visit.server.wake()
                again = "This had already been saved, and is stored once." * receipt.repeated
                return visit.redirect(f"/entries/{receipt.file_id}", again)
        except entry.KeyReused as reused:
            del form.typed["entry_key"]
            form.problem = (
                f"This form was already saved, with other values, as entry {reused.file_id}. "
                "Save again only if these are further specimens: QA corrects a slip."
            )
    return None


def _key(visit: Visit) -> str:
    """Each showing of a form has its own key, which tells a second click from a second specimen."""
    return "form:" + visit.form.text("entry_key", required=True)


def _form_page(visit: Visit, template: str, columns: Columns, **values: object) -> Response:
    return visit.page(
        template,
        None,
        columns=columns,
        entry_key=visit.form.typed.get("entry_key") or secrets.token_urlsafe(16),
        specimens=specimens.SPECIMENS,
        usual_specimens=specimens.USUAL_SPECIMENS,
        more_specimens=specimens.uses_further_rows(visit.form),
        today=visit.site.today(),
        **values,
    )
