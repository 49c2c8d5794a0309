"""Files that could not be taken in, for QA to retry or drop."""

import re

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.ingest import set_aside
from stopewatch.web.visit import QA, RecordId, Viewer, download

router = APIRouter()


@router.get("/set-aside")
def set_aside_page(visit: Viewer) -> Response:
    return visit.page("set_aside.html", files=set_aside.waiting(visit.site))


@router.get("/set-aside/{file_id}/download")
def download_file(visit: QA, file_id: RecordId) -> Response:
    name, content = set_aside.content(visit.site, file_id)
    suffix = re.search(r"\.[A-Za-z]{1,5}\Z", name)
    return download(content, f"file-{file_id}{suffix[0] if suffix else ''}")


@router.post("/set-aside/{file_id}")
def answer(visit: QA, file_id: RecordId) -> Response:
    site, form, record = visit.site, visit.form, visit.on_record()
    action = form.text("action")
    with visit.deciding(
        lambda: [file for file in set_aside.waiting(site) if file["file_id"] == file_id]
    ):
        if form.ok and action == "retry":
            set_aside.retry(site, [file_id], **record)
            visit.server.wake()
            return visit.redirect(f"/entries/{file_id}")
        if form.ok and action == "drop":
            set_aside.drop(site, [file_id], **record)
            return visit.redirect("/set-aside", "Dropped. Nothing in it is among the results.")
    return set_aside_page(visit)
