"""Searching results, a sample's strength curve, and export."""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.verdicts.failures import loss_alarms, touching
from stopewatch.actions.verdicts.samples import verdicts_of
from stopewatch.actions.views import results
from stopewatch.domain.search import NAMED, SHOWN, ResultFilter
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.web import charts
from stopewatch.web.forms import Form
from stopewatch.web.lab.specimens import sample_cells
from stopewatch.web.visit import Viewer, download, found

router = APIRouter()


@router.get("/results")
def search_page(visit: Viewer) -> Response:
    wanted, page = read_search(visit.form), results.Matches([], {}, {})
    if visit.form.ok:
        page = results.matching(visit.site, wanted, **visit.paging)
    filtered = wanted != ResultFilter()
    judged = verdicts_of(visit.site, {row["sample_key"] for row in page.values})
    return visit.page(
        "results.html",
        None,
        shown=SHOWN,
        wanted=wanted,
        filtered=filtered,
        judged=judged,
        **vars(page),
    )


@router.get("/results/export")
def export(visit: Viewer) -> Response:
    """Send the rows that the search shows, from all its pages."""
    site, wanted = visit.site, read_search(visit.form)
    if not visit.form.ok:
        return search_page(visit)
    label = "simulated-results" if site.settings.site.simulated else "results"
    table = results.matching_table(site, wanted)
    return download(xlsx_bytes(table), f"{label}-{site.today()}.xlsx")


@router.get("/results/sample")
def sample_page(visit: Viewer, key: str) -> Response:
    site = visit.site
    sample = results.sample(site, key)
    rows, record = sample.values, found(sample.record, "sample")
    cells = sample_cells(site, record)
    accepted = [row for row in rows if row["status"] == "accepted" and row["age_days"] is not None]
    measured = [(r["age_days"], r["ucs_mpa"]) for r in accepted if r["state"] == "measured"]
    about = site.settings.site
    target_mpa = cells.get("target_mpa", about.target_mpa)
    target_age_days = cells.get("target_age_days", about.target_age_days)
    target = (target_age_days, target_mpa) if target_mpa else None
    ages_days = [row["age_days"] for row in accepted] + [target_age_days]
    to_come = any(row["state"] == "pending" for row in accepted)
    curve, note = (
        results.expected_curve(site, cells, ages_days, lowered=to_come) if accepted else (None, "")
    )
    judged = verdicts_of(site, [key])
    drawn = measured or curve is not None
    return visit.page(
        "sample.html",
        record=record,
        sample=sample.sample,
        judged=judged.get(key),
        alarms=touching(loss_alarms(site), list(judged.values())),
        target_age_days=target_age_days,
        cells=cells,
        values=rows,
        scored=sample.scored,
        chart=charts.strength_curve(measured, curve, target) if drawn else None,
        note=note,
        explainable=curve is not None,
    )


def read_search(form: Form) -> ResultFilter:
    shown = form.text("show") or "results"
    if shown not in SHOWN:
        form.errors["show"] = f"Choose from {', '.join(SHOWN)}."
    names = {name: form.text(name) for name in NAMED if form.text(name)}
    return ResultFilter(
        form.text("q"),
        form.day("cast_from"),
        form.day("cast_to"),
        form.number("age_days"),
        shown,
        names,
    )
