"""The pages of a folder that holds no site yet: upload, match columns, describe the plant.

They are served by an app of their own, on a blank site in a temporary folder, so that nothing is
written to the real one until the last step.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.responses import Response

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.answers import changed
from stopewatch.actions.setup.first_run import FirstTraining, make_site
from stopewatch.actions.setup.matching import Matching, match
from stopewatch.actions.setup.new_site import holds_a_site, local_zone
from stopewatch.actions.setup.usual_settings import PLANT, TARGETS
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import SETTINGS_FILE, Site
from stopewatch.web.app import create_app
from stopewatch.web.lab.matching import read_answers, was_changed
from stopewatch.web.lab.upload import MAX_UPLOAD_BYTES
from stopewatch.web.setup.setting_fields import as_typed, read_changes, time_zones
from stopewatch.web.visit import QA, Visit

# Not called `router`, so that a site's own app leaves these pages out.
pages = APIRouter()
_GROUPS = (PLANT, TARGETS)


@dataclass
class FirstRun:
    folder: Path
    on_made: Callable[[Site], None]
    # The latest upload. A page that shows an earlier one has another token.
    token: str = ""
    name: str = ""
    content: bytes = b""


def first_run_app(
    folder: Path, scratch: Path, on_made: Callable[[Site], None], *, host: str, tls: bool
) -> FastAPI:
    (scratch / SETTINGS_FILE).write_text('[site]\nname = "New site"\n')
    app = create_app(scratch, host=host, tls=tls, only=pages)
    app.state.first_run = FirstRun(folder.resolve(), on_made)
    return app


@pages.post("/setup", max_body_size=MAX_UPLOAD_BYTES)
def upload(visit: QA) -> Response:
    run, sent = _run(visit), visit.form.file("file")
    with visit.form.refusals():
        if sent:
            sheets.check_size(len(sent[1]), sent[0])
            run.token, (run.name, run.content) = secrets.token_hex(16), sent
            return _columns_page(visit, _matched(visit))
    return start_page(visit)


@pages.post("/setup/columns")
def match_columns(visit: QA) -> Response:
    with visit.form.refusals():
        _check_upload(visit)
        matched = _matched(visit)
        if visit.form.text("do") == "check" or was_changed(visit.form) or not matched.is_settled:
            return _columns_page(visit, matched)
        return _plant_page(visit, matched)
    return start_page(visit)


@pages.post("/setup/plant")
def describe_plant(visit: QA) -> Response:
    run, form = _run(visit), visit.form
    if holds_a_site(run.folder):
        return visit.redirect("/setup/training")
    with form.refusals():
        _check_upload(visit)
    if not form.ok:
        return start_page(visit)
    matched = _matched(visit)
    if form.text("do") == "back" or not matched.is_settled:
        return _columns_page(visit, matched)
    suggested, who = _suggested(matched), visit.who()
    typed = {key[-1]: value for key, value in read_changes(form, _GROUPS, suggested).items()}
    with form.refusals():
        if form.ok:
            about = {"timezone": suggested.site.timezone, **typed}
            about |= {"simulated": True} if form.ticked("simulated") else {}
            run.on_made(make_site(run.folder, matched, run.content, about, who=who))
            return visit.redirect("/setup/training")
    return _plant_page(visit, matched)


@pages.get("/{path:path}")
def start_page(visit: QA) -> Response:
    folder = _run(visit).folder
    if holds_a_site(folder):
        # Its own app is about to take over.
        return visit.page("setup_training.html", progress=FirstTraining("storing"))
    return visit.page("setup_upload.html", folder=folder, max_bytes=sheets.MAX_BYTES)


def _run(visit: Visit) -> FirstRun:
    run: FirstRun = visit.request.app.state.first_run
    return run


def _check_upload(visit: Visit) -> None:
    if visit.form.text("token") != _run(visit).token or not _run(visit).token:
        raise StopewatchError("That page was about an earlier upload. Upload the file again.")


def _matched(visit: Visit) -> Matching:
    run = _run(visit)
    return match(run.content, run.name, Settings(), read_answers(visit.form))


def _suggested(matched: Matching) -> Settings:
    return changed(matched.settings, site={"timezone": local_zone()})


def _columns_page(visit: Visit, matched: Matching) -> Response:
    status = 422 if matched.problem else None
    return visit.page("setup_columns.html", status, matched=matched, token=_run(visit).token)


def _plant_page(visit: Visit, matched: Matching) -> Response:
    run, settings = _run(visit), _suggested(matched)
    return visit.page(
        "setup_plant.html",
        matched=matched,
        token=run.token,
        counts=intake.preview(settings, run.content, run.name, None, matched.sheet).counts,
        groups=_GROUPS,
        values=as_typed(_GROUPS, settings),
        zones=time_zones(),
    )
