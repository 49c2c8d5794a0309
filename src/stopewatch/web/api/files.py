"""A lab's file through the API: how it would be read, the reader's questions, and storing it."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.operate import accounts
from stopewatch.actions.setup.matching import match, store_matched
from stopewatch.actions.views import entries
from stopewatch.domain.questions import Answers
from stopewatch.domain.record.states import Origin
from stopewatch.domain.row import Row
from stopewatch.web.api import schemas
from stopewatch.web.api.routes import Caller
from stopewatch.web.api.schemas import errors
from stopewatch.web.lab.upload import one_at_a_time

router = APIRouter(prefix="/api/v1")


async def _content(client: Caller, request: Request) -> bytes:
    """The body is read only after the token, so that a stranger cannot make us hold a file."""
    if not accounts.allows(client.role, "lab"):
        raise HTTPException(403, "This token may only read. Ask QA for one that may post.")
    return await request.body()


_Content = Annotated[bytes, Depends(_content)]
_Name = Annotated[str, Query(min_length=1, max_length=200, description="The file's name.")]
_Answers = Annotated[
    str, Query(description="The `answers` of the chosen choices, merged, as JSON.")
]
_Origin = Annotated[Origin | None, Query(description="Whose samples, where no column says.")]
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


@router.post(
    "/files/check", max_body_size=sheets.MAX_BYTES, responses=errors(403, 413), openapi_extra=_BODY
)
def check_file(
    client: Caller, content: _Content, name: _Name, answers: _Answers = "", origin: _Origin = None
) -> Row:
    """How a lab's file would be read, and what is asked about it. Nothing is stored."""
    site = client.site
    with one_at_a_time:
        matched = match(content, name, site.settings, Answers.of(answers))
        sheet = matched.survey.sheet if matched.is_settled else None
        read = (
            intake.preview(matched.settings, content, name, site, sheet, origin=origin)
            if sheet
            else None
        )
    return {
        "ready": matched.is_settled,
        "problem": matched.problem or None,
        "questions": [question.as_data() for question in matched.questions],
        "columns": [
            {
                "header": column.header,
                "examples": column.examples,
                "taken_for": matched.words_for(column),
                "unit": column.unit.symbol if column.name and column.unit else None,
                "is_input": column.name in matched.settings.inputs,
            }
            for column in matched.columns
        ],
        "needs_qa_for": matched.column_changes,
        "notes": matched.notes,
        "counts": read.counts if read else None,
    }


@router.post(
    "/files",
    status_code=202,
    max_body_size=sheets.MAX_BYTES,
    response_model=schemas.ReceiptOut,
    responses=errors(403, 413),
    openapi_extra=_BODY,
)
def post_file(
    client: Caller,
    content: _Content,
    name: _Name,
    response: Response,
    answers: _Answers = "",
    origin: _Origin = None,
) -> Row:
    """Store a lab's file and keep the answers. If more are needed, the error has `questions`."""
    site, given = client.site, Answers.of(answers)
    key = (
        "api-file:"
        + hashlib.sha256(f"{name!r}{given.given}{origin}".encode() + content).hexdigest()
    )
    earlier = entries.received_under(site, key)
    with one_at_a_time:
        file_id = earlier or store_matched(
            site,
            match(content, name, site.settings, given),
            content,
            who=f"{client.name} (API)",
            is_qa=accounts.allows(client.role, "qa"),
            channel="upload",
            key=key,
            origin=origin,
        )
    client.server.wake()
    response.headers["Location"] = f"{router.prefix}/entries/{file_id}"
    return {"entry_id": file_id, "repeated": earlier is not None}
