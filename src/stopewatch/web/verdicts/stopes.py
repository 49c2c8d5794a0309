"""The list of stopes, a stope's record with its decisions, and a pour."""

from datetime import date
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from stopewatch.actions.operate import report_files
from stopewatch.actions.verdicts import statements
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.actions.verdicts.samples import NoSuchStope, judged
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.actions.verdicts.stope_record import publish, stope_record
from stopewatch.actions.views import stopes
from stopewatch.domain.verdicts.evidence import evidence_of
from stopewatch.domain.verdicts.fill import FillVerdict
from stopewatch.reports.verdicts.stope import StopeRecord
from stopewatch.web.visit import QA, Viewer, Visit, found

router = APIRouter()

SHOWN = {"": "All", "curing": "Curing", **{v.value: v.capitalize() for v in FillVerdict}}


@router.get("/stopes")
def stope_list(visit: Viewer) -> Response:
    text, shown = visit.form.text("q").casefold(), visit.form.text("show")
    every = stopes.stope_list(visit.site)
    rows = [
        stope
        for stope in every
        if text in stope.name.casefold()
        and (shown in ("", stope.fill.verdict) or (shown == "curing" and stope.fill.is_curing))
    ]
    stopeless = [each for each in judged(visit.site).whole.counted if not each.sample.stope]
    return visit.page(
        "stopes.html",
        stopes=visit.page_of(rows),
        any_stope=bool(every),
        shown=SHOWN,
        stopeless=stopeless,
    )


@router.get("/stopes/record")
def record_page(visit: Viewer, name: str) -> Response:
    on = visit.form.day("on")
    with visit.form.refusals():
        return _page(visit, _record(visit, name, on))
    return _page(visit, _record(visit, name, None))


@router.post("/stopes/record")
def decide(visit: QA, name: str, on: date | None = None) -> Response:
    site, form, said = visit.site, visit.form, visit.on_record()
    scope = form.text("scope")
    record = _record(visit, name, on, with_forecast=scope == "sign")
    with visit.deciding(lambda: _record(visit, name, on, with_forecast=False).facts):
        if form.ok and scope == "sign":
            report_id = publish(site, record).report_id
            report_files.sign_off(site, report_id, **said)
            return visit.redirect(f"/reports/{report_id}", "Signed. This copy is kept for good.")
        if form.ok:
            act = statements.withdraw if scope == "withdraw" else statements.accept
            act(site, form.ticked("sample"), **said)
            done = "The acceptance is withdrawn." if scope == "withdraw" else "Accepted, on record."
            return visit.redirect(f"/stopes/record?{urlencode({'name': record.name})}", done)
    return _page(visit, _record(visit, name, on))


@router.get("/pours")
def pour_page(visit: Viewer, id: str) -> Response:
    pour = found(stopes.pour_detail(visit.site, id), "pour")
    return visit.page("pour.html", pour=pour, today=visit.site.today())


@router.get("/failures")
def failures_page(visit: Viewer) -> Response:
    waiting = unanswered(visit.site)
    facts = {stope: evidence_of(samples) for stope, samples in waiting.items()}
    return visit.page("failures.html", waiting=waiting, facts=facts)


@router.post("/failures")
def answer(visit: QA) -> Response:
    site, said = visit.site, visit.on_record()
    stope = visit.form.text("stope") or None
    with visit.deciding(lambda: evidence_of(unanswered(site).get(stope, []))):
        if visit.form.ok:
            statements.answer(site, stope, **said)
            return visit.redirect("/failures", "Your answer is on record. The fill stays failed.")
    return failures_page(visit)


def _record(visit: Visit, name: str, on: date | None, *, with_forecast: bool = True) -> StopeRecord:
    try:
        return stope_record(visit.site, name, on, with_forecast=with_forecast)
    except NoSuchStope as error:
        raise HTTPException(404, str(error)) from None


def _page(visit: Visit, record: StopeRecord) -> Response:
    return visit.page(
        "stope.html",
        record=record,
        signed=signed_records(visit.site, "stope", record.name),
        n_unanswered=len(unanswered(visit.site).get(record.name, ())),
    )
