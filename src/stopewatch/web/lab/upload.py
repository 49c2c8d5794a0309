"""Uploading a lab file: matching its columns, seeing what it would add, and storing it."""

import re
import secrets
import threading
from json import dumps
from pathlib import Path
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.matching import FIRST_ROWS, Matching, match, store_matched
from stopewatch.actions.views import entries
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import Origin
from stopewatch.domain.site import Site
from stopewatch.system.files import write_whole
from stopewatch.web.lab.matching import read_answers, was_changed
from stopewatch.web.rendering import digest
from stopewatch.web.server import remove_older_than
from stopewatch.web.visit import Lab, RecordId, Visit

router = APIRouter()

PREVIEW_FINDINGS = 30
UNCONFIRMED_KEPT_S = 24 * 3600
# Room to tell the sender of an oversized file what to do; past this, the answer is a bare 413.
MAX_UPLOAD_BYTES = 2 * sheets.MAX_BYTES
_EXPIRED = "That preview has expired. Upload the file again."
_ORIGINS = {
    "": "The plant's own",
    Origin.TRIAL: "Trial mixes",
    Origin.CORE: "Cores",
    Origin.EXTERNAL: "Another lab's checks",
}
# A large workbook takes much memory to read.
one_at_a_time = threading.RLock()


@router.get("/lab/upload")
def upload_page(visit: Lab) -> Response:
    return visit.page("upload.html", max_bytes=sheets.MAX_BYTES, origins=_ORIGINS)


@router.post("/lab/upload", max_body_size=MAX_UPLOAD_BYTES)
def upload(visit: Lab) -> Response:
    upload, _ = visit.form.file("file"), visit.who()
    with visit.form.refusals():
        if upload and visit.form.ok:
            name, content = upload
            sheets.check_size(len(content), name)
            return _preview(visit, _hold(visit.site, content), content, name)
    return upload_page(visit)


@router.get("/lab/upload/preview")
def shared_preview(visit: Lab) -> Response:
    """The page as a colleague left it, for answers that need QA."""
    token = visit.form.text("token")
    content = _held(visit.site, token)
    if content is None:
        raise StopewatchError(_EXPIRED)
    return _preview(visit, token, content, visit.form.text("name"))


@router.get("/lab/upload/refused/{file_id}")
def refused_preview(visit: Lab, file_id: RecordId) -> Response:
    """A file that came by another way and was refused, so that its questions can be answered."""
    name, content = intake.refused_file(visit.site, file_id)
    return _preview(visit, _hold(visit.site, content), content, name)


@router.post("/lab/upload/confirm")
def confirm(visit: Lab) -> Response:
    site, form = visit.site, visit.form
    token, name, who = form.text("token"), form.text("name", required=True), visit.who()
    content, key = _held(site, token), f"upload:{token}"
    if content is None:
        if (earlier := entries.received_under(site, key)) is None:
            raise StopewatchError(_EXPIRED)
        return visit.redirect(f"/entries/{earlier}")
    if form.text("do") == "check" or was_changed(form):
        return _preview(visit, token, content, name)
    with one_at_a_time, form.refusals():
        matched = match(content, name, site.settings, read_answers(form))
        if form.text("understood") not in ("", digest(matched.understanding)):
            raise StopewatchError(
                "A colleague has changed how the site reads such files, so nothing was stored. "
                "Look over the columns again."
            )
        file_id = store_matched(
            site,
            matched,
            content,
            who=who,
            is_qa=visit.may("qa"),
            channel="upload",
            key=key,
            origin=_origin(visit),
        )
        (_unconfirmed(site) / token).unlink(missing_ok=True)
        visit.server.wake()
        return visit.redirect(f"/entries/{file_id}")
    return _preview(visit, token, content, name)


def _preview(visit: Visit, token: str, content: bytes, name: str) -> Response:
    site, origin = visit.site, _origin(visit)
    with one_at_a_time:
        matched = match(content, name, site.settings, read_answers(visit.form))
        sheet = matched.survey.sheet if matched.is_settled else None
        read = (
            intake.preview(matched.settings, content, name, site, sheet, origin=origin)
            if sheet
            else None
        )
    shared = {"token": token, "name": name, "answers": dumps(matched.answers.given)}
    shared["origin"] = origin or ""
    return visit.page(
        "upload_preview.html",
        422 if matched.problem else None,
        name=name,
        token=token,
        origins=_ORIGINS,
        who=visit.request.session.get("who", ""),
        matched=matched,
        read=read,
        may_store=_may_store(visit, matched),
        link_for_qa=f"/lab/upload/preview?{urlencode(shared)}",
        findings=_by_row(read) if read else [],
        most_findings=PREVIEW_FINDINGS,
        most_rows=2 * FIRST_ROWS,
    )


def _origin(visit: Visit) -> str | None:
    given = visit.form.text("origin")
    if given not in _ORIGINS:
        raise StopewatchError("Say whose samples these are, and upload the file again.")
    return given or None


def _may_store(visit: Visit, matched: Matching) -> bool:
    return matched.is_settled and (visit.may("qa") or not matched.column_changes)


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


def _hold(site: Site, content: bytes) -> str:
    """Keep a previewed file until it is confirmed, so that what is stored is what was shown."""
    token = secrets.token_hex(16)
    write_whole(_unconfirmed(site) / token, content)
    remove_older_than(_unconfirmed(site), UNCONFIRMED_KEPT_S)
    return token


def _held(site: Site, token: str) -> bytes | None:
    if not re.fullmatch(r"[0-9a-f]{32}", token):
        raise StopewatchError("That form was incomplete, so nothing was stored. Upload it again.")
    try:
        return (_unconfirmed(site) / token).read_bytes()
    except FileNotFoundError:
        return None


def _unconfirmed(site: Site) -> Path:
    return site.state / "uploads"
