"""Reports and their sign-off, runs, and the audit trail."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, HTMLResponse, Response

from stopewatch.actions.operate import report_files
from stopewatch.actions.views import records
from stopewatch.web.visit import QA, RecordId, Viewer, Visit, found

router = APIRouter()

KINDS = {
    "stope": "Stope",
    "month": "Monthly",
    "validation": "Validation",
    "drift": "Drift",
    "evidently": "Evidently",
    "model": "Model and SHAP",
    "study": "Study",
}
_SERVED = {".html": "text/html", ".svg": "image/svg+xml", ".csv": "text/csv"}
_SELF_CONTAINED = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
# Evidently draws with scripts. They run in an origin of their own, with no cookies or network.
_SANDBOXED = f"{_SELF_CONTAINED}; script-src 'unsafe-inline'; sandbox allow-scripts"


@router.get("/reports")
def reports(visit: Viewer) -> Response:
    kind = visit.form.text("kind")
    if kind in KINDS:
        rows = records.reports(visit.site, [kind], **visit.paging)
    else:
        rows = records.reports(visit.site, KINDS, limit=1)
    return visit.page(
        "reports.html",
        reports=rows,
        kinds=KINDS,
        kind=kind if kind in KINDS else "",
        replayed=(visit.site.reports / "replay.html").exists(),
    )


@router.get("/reports/files/{name:path}")
def report_file(visit: Viewer, name: str) -> Response:
    folder = visit.site.reports.resolve()
    try:
        path = (folder / name).resolve()
        signed_id = records.signed_at_path(visit.site, path.relative_to(folder).as_posix())
        served = signed_id or (path.suffix in _SERVED and path.is_file())
    except (OSError, ValueError):
        served = False
    if not served:
        raise HTTPException(
            404, "There is no such report. Old ones that nobody signed are removed."
        )
    policy = _SANDBOXED if path.stem == "evidently" else _SELF_CONTAINED
    headers = {"Content-Security-Policy": policy}
    if signed_id:
        return HTMLResponse(report_files.signed_page(visit.site, signed_id), headers=headers)
    return FileResponse(path, media_type=_SERVED[path.suffix], headers=headers)


@router.get("/reports/{report_id}")
def report(visit: Viewer, report_id: RecordId) -> Response:
    return _report_page(visit, report_id)


@router.post("/reports/{report_id}")
def sign_off(visit: QA, report_id: RecordId) -> Response:
    record = visit.on_record()
    with visit.deciding(lambda: records.report(visit.site, report_id)):
        if visit.form.ok:
            report_files.sign_off(visit.site, report_id, **record)
            return visit.redirect(f"/reports/{report_id}")
    return _report_page(visit, report_id)


@router.get("/runs")
def run_list(visit: Viewer) -> Response:
    rows = records.recent_runs(visit.site, **visit.paging)
    return visit.page("runs.html", runs=rows, kinds=KINDS)


@router.get("/audit")
def audit_trail(visit: Viewer) -> Response:
    rows = records.audit_trail(visit.site, **visit.paging)
    return visit.page("audit.html", entries=rows)


def _report_page(visit: Visit, report_id: int) -> Response:
    row = found(records.report(visit.site, report_id), "report")
    name = KINDS.get(row["kind"], row["kind"].capitalize())
    return visit.page("report_frame.html", report=row, kept=row["kept"], name=name)
