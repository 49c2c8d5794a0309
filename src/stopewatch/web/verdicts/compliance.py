"""Every sample against its target, and the month's report."""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.operate import report_files
from stopewatch.actions.verdicts import month_report, samples
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.domain.months import Month
from stopewatch.domain.verdicts.fill import JudgedFill
from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.reports.verdicts import rows
from stopewatch.reports.verdicts.month import MonthReport
from stopewatch.web.visit import QA, Viewer, Visit, download

router = APIRouter()

VERDICTS = {"": "All", **{v.value: v.capitalize() for v in SampleVerdict}, "none": "No target"}


@router.get("/compliance")
def compliance_page(visit: Viewer) -> Response:
    fill, chosen = _searched(visit)
    return visit.page(
        "compliance.html",
        fill=fill,
        samples=visit.page_of(chosen[::-1]),
        choices=VERDICTS,
        stopes=list(samples.judged(visit.site).stopes),
        today=visit.site.today(),
    )


@router.get("/compliance/export")
def export(visit: Viewer) -> Response:
    site, (_, chosen) = visit.site, _searched(visit)
    if not visit.form.ok:
        return compliance_page(visit)
    label = "simulated-compliance" if site.settings.site.simulated else "compliance"
    return download(xlsx_bytes(rows.table(chosen)), f"{label}-{site.today()}.xlsx")


@router.get("/month")
def month_page(visit: Viewer, month: str = "") -> Response:
    site, report = visit.site, None
    if months := month_report.months(site):
        finished = [each for each in months if each.last_day < site.today()]
        with visit.form.refusals():
            report = month_report.month_report(
                site, Month.parse(month) if month else (finished or months)[0]
            )
    return _month_page(visit, report)


@router.post("/month")
def sign_month(visit: QA, month: str) -> Response:
    site, said = visit.site, visit.on_record()
    report = month_report.month_report(site, Month.parse(month))
    with visit.deciding(lambda: report.facts):
        if visit.form.ok:
            report_id = month_report.publish(site, report).report_id
            report_files.sign_off(site, report_id, **said)
            return visit.redirect(f"/reports/{report_id}", "Signed. This copy is kept for good.")
    return _month_page(visit, report)


def _searched(visit: Visit) -> tuple[JudgedFill, list[JudgedSample]]:
    """Return the samples of the period and stope, and those of them with the verdict asked for."""
    form, fill = visit.form, JudgedFill([])
    period, verdict = (form.day("cast_from"), form.day("cast_to")), form.text("verdict")
    if verdict not in VERDICTS:
        form.errors["verdict"] = "Choose one from the list."
    if form.ok:
        with form.refusals():
            fill = samples.compliance(visit.site, *period, form.text("stope"))
    return fill, [each for each in fill.samples if verdict in ("", each.verdict or "none")]


def _month_page(visit: Visit, report: MonthReport | None) -> Response:
    months = {str(month): month.name for month in month_report.months(visit.site)}
    signed = signed_records(visit.site, "month", str(report.month)) if report else []
    return visit.page("month.html", report=report, months=months, signed=signed)
