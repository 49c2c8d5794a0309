"""Uploading a lab file."""

import re
import secrets
import threading
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.views import entries
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.files import write_whole
from stopewatch.web.server import remove_older_than
from stopewatch.web.visit import Lab

router = APIRouter()

PREVIEW_ROWS = 12
PREVIEW_FINDINGS = 30
UNCONFIRMED_KEPT_S = 24 * 3600
# Room to tell the sender of an oversized file what to do; past this, the answer is a bare 413.
MAX_UPLOAD_BYTES = 2 * sheets.MAX_BYTES
# A large workbook takes much memory to read.
_previewing = threading.Lock()


@router.get("/lab/upload")
def upload_page(visit: Lab) -> Response:
    return visit.page("upload.html", max_bytes=sheets.MAX_BYTES)


@router.post("/lab/upload", max_body_size=MAX_UPLOAD_BYTES)
def preview(visit: Lab) -> Response:
    site = visit.site
    upload, _ = visit.form.file("file"), visit.who()
    with visit.form.refusals():
        if upload and visit.form.ok:
            name, content = upload
            with _previewing:
                read = intake.preview(site.settings, content, name, site)
            return visit.page(
                "upload_preview.html",
                name=name,
                token=_set_aside(site, content),
                read=read,
                table=read.table.dropna(axis="columns", how="all").head(PREVIEW_ROWS),
                findings=_by_row(read),
                most_findings=PREVIEW_FINDINGS,
            )
    return upload_page(visit)


@router.post("/lab/upload/confirm")
def confirm(visit: Lab) -> Response:
    site, form = visit.site, visit.form
    token, name, who = form.text("token"), form.text("name", required=True), visit.who()
    if not form.ok or not re.fullmatch(r"[0-9a-f]{32}", token):
        raise StopewatchError("That form was incomplete, so nothing was stored. Upload it again.")
    path, key = _unconfirmed(site) / token, f"upload:{token}"
    try:
        file_id = intake.receive(site, path.read_bytes(), name, who=who, channel="upload", key=key)
    except FileNotFoundError:
        earlier = entries.received_under(site, key)
        if earlier is None:
            raise StopewatchError("That preview has expired. Upload the file again.") from None
        file_id = earlier
    path.unlink(missing_ok=True)
    visit.server.wake()
    return visit.redirect(f"/entries/{file_id}")


def _by_row(read: intake.Preview) -> list[tuple[str, str, int, str, str]]:
    """Return the findings, holds first. One that several specimens of a row share stands once."""
    places = read.sheet.values[["source_sheet", "source_row"]].fillna({"source_sheet": ""})
    sheet, row = places["source_sheet"].tolist(), places["source_row"].tolist()
    return sorted(
        {
            (f.severity, sheet[f.position], row[f.position], f.message, f.remedy)
            for f in read.findings
        }
    )


def _set_aside(site: Site, content: bytes) -> str:
    """Keep a previewed file until it is confirmed, so that what is stored is what was shown."""
    token = secrets.token_hex(16)
    write_whole(_unconfirmed(site) / token, content)
    remove_older_than(_unconfirmed(site), UNCONFIRMED_KEPT_S)
    return token


def _unconfirmed(site: Site) -> Path:
    return site.state / "uploads"
