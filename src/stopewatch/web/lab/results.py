"""Searching results, a sample's strength curve, and export."""

from dataclasses import replace

import numpy as np
import pandas as pd
from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch import warehouse
from stopewatch.actions.ingest import results
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.warehouse import Row, search
from stopewatch.web import charts
from stopewatch.web.forms import Form
from stopewatch.web.lab.specimens import sample_cells
from stopewatch.web.visit import Viewer, download, found

router = APIRouter()

SHOWN = {"results": "Accepted", "pending": "To be broken", "held": "Held", "rejected": "Rejected"}
CURVE_POINTS = 40


@router.get("/results")
def search_page(visit: Viewer) -> Response:
    wanted, rows, scored = read_search(visit.form), [], {}
    if visit.form.ok:
        with warehouse.reading(visit.site.database) as db:
            rows = search.values(db, wanted, **visit.paging)
            scored = search.predictions(db, [row["value_id"] for row in rows])
    filtered = wanted != search.ResultFilter()
    return visit.page("results.html", values=rows, scored=scored, shown=SHOWN, filtered=filtered)


@router.get("/results/export")
def export(visit: Viewer) -> Response:
    """Send the accepted results that match the search."""
    site, wanted = visit.site, replace(read_search(visit.form), shown="results")
    if not visit.form.ok:
        return search_page(visit)
    value_ids = None
    if wanted != search.ResultFilter():
        with warehouse.reading(site.database) as db:
            value_ids = search.matching_ids(db, wanted)
    label = "simulated-results" if site.settings.site.simulated else "results"
    table = results.export_table(site, value_ids)
    return download(xlsx_bytes(table), f"{label}-{site.today()}.xlsx")


@router.get("/results/sample")
def sample_page(visit: Viewer, key: str) -> Response:
    site = visit.site
    with warehouse.reading(site.database) as db:
        rows = search.sample(db, key)
        scored = search.predictions(db, [row["value_id"] for row in rows])
    record = found(min(rows, key=lambda row: row["status"] != "accepted", default=None), "sample")
    cells = sample_cells(site, record)
    accepted = [row for row in rows if row["status"] == "accepted" and row["age_days"] is not None]
    measured = [(r["age_days"], r["ucs_mpa"]) for r in accepted if r["state"] == "measured"]
    about = site.settings.site
    target_mpa = cells.get("target_mpa", about.target_mpa)
    target = (about.target_age_days, target_mpa) if target_mpa else None
    ages_days = [row["age_days"] for row in accepted] + [about.target_age_days]
    to_come = any(row["state"] == "pending" for row in accepted)
    curve, note = _curve(site, cells, ages_days, lowered=to_come) if accepted else (None, "")
    drawn = measured or curve is not None
    return visit.page(
        "sample.html",
        record=record,
        cells=cells,
        values=rows,
        scored=scored,
        chart=charts.strength_curve(measured, curve, target) if drawn else None,
        note=note,
        explainable=curve is not None,
    )


def read_search(form: Form) -> search.ResultFilter:
    shown = form.text("show") or "results"
    if shown not in SHOWN:
        form.errors["show"] = f"Choose from {', '.join(SHOWN)}."
    return search.ResultFilter(
        form.text("q"), form.day("cast_from"), form.day("cast_to"), form.number("age_days"), shown
    )


def _curve(
    site: Site, cells: Row, ages_days: list[float], *, lowered: bool
) -> tuple[pd.DataFrame | None, str]:
    """Return what the champion expects of this mix, at the ages where it has grounds to say.

    An alarm lowers it while it still predicts a break. After that it is a yardstick of sound fill.
    """
    ages = np.union1d(np.linspace(min(1, *ages_days), max(ages_days), CURVE_POINTS), ages_days)
    mixes = pd.DataFrame([cells] * len(ages)).assign(age_days=ages)
    if "cast_date" in mixes:
        mixes["cast_date"] = pd.to_datetime(mixes["cast_date"])
    mixes = mixes.reindex(columns=list(dict.fromkeys([*mixes, *site.settings.inputs])))
    try:
        served = champion.serving(site)
        if served.loss_fraction and not lowered:
            served = replace(served, model=champion.load(site, served.model_id), note="")
        curve = champion.predict(site, mixes, served).assign(age_days=ages)
    except champion.DamagedModel as error:
        return None, str(error)
    except StopewatchError:
        return None, "No model can give the expected curve yet."
    if not curve["in_range"].any():
        return None, "This mix lies outside what the model was trained on, so it draws no curve."
    return curve[curve["in_range"]], served.note and f"About the curve: {served.note}"
