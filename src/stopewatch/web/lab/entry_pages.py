"""What became of each entry and file."""

from datetime import timedelta

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response

from stopewatch.actions.verdicts.samples import verdicts_of
from stopewatch.actions.views import entries, lab
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.system.clock import utc_now
from stopewatch.web.access.guard import HEADERS
from stopewatch.web.rendering import templates
from stopewatch.web.visit import RecordId, Viewer, Visit, found

router = APIRouter()

# A page left open must not keep its session alive for ever by asking.
WATCHED_FOR = timedelta(minutes=2)
_FRAMED = HEADERS["Content-Security-Policy"].replace("ancestors 'none'", "ancestors 'self'")


@router.get("/entries")
def entry_list(visit: Viewer) -> Response:
    return visit.page("entries.html", files=entries.received(visit.site, **visit.paging))


@router.get("/entries/{file_id}")
def entry_page(visit: Viewer, file_id: RecordId) -> Response:
    outcome = found(entries.outcome(visit.site, file_id), "entry")
    at_the_bench = outcome.file["channel"] == "form" and visit.may("lab")
    due = lab.due_list(visit.site, **visit.paging).due if at_the_bench else []
    following = next((each for each in due if not each["saved"]), None)
    return visit.page(
        "entry.html",
        outcome=outcome,
        file=outcome.file,
        following=following,
        against_target=_against_target(visit, outcome),
    )


@router.get("/entries/{file_id}/check")
def entry_check(visit: Viewer, file_id: RecordId) -> Response:
    """One line, in a frame that reloads by itself: a whole page doing so would move the focus."""
    file = found(entries.progress(visit.site, file_id), "entry")
    watched = utc_now() - file["received_at"] < WATCHED_FOR
    outcome = entries.outcome(visit.site, file_id) if file["state"] == "stored" else None
    judged = _against_target(visit, outcome).values() if outcome else []
    # Not `visit.page`, which would use up a message that is meant for the next page.
    html = (
        templates()
        .get_template("entry_check.html")
        .render(file=file, watched=watched, judged=judged)
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": _FRAMED})


def _against_target(visit: Visit, outcome: entries.Outcome) -> dict[str, JudgedSample]:
    """Until an entry is checked, a verdict would rest on the record without it."""
    keys = {row["sample_key"] for row in outcome.values if outcome.file["state"] == "stored"}
    return verdicts_of(visit.site, keys) if keys else {}
