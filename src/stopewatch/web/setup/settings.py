"""The page on which QA changes the usual settings."""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.setup.site_changes import change_settings
from stopewatch.actions.setup.usual_settings import usual_settings
from stopewatch.domain.site import Site
from stopewatch.web.setup.setting_fields import as_typed, read_changes, time_zones
from stopewatch.web.visit import QA, Visit

router = APIRouter()


@router.get("/settings")
def settings_page(visit: QA) -> Response:
    return _page(visit)


@router.post("/settings")
def save_settings(visit: QA) -> Response:
    form, groups = visit.form, usual_settings(visit.site)
    on_record = visit.on_record()
    with visit.deciding(lambda: as_typed(groups, Site.open(visit.site.root).settings)):
        changes = read_changes(form, groups, visit.site.settings) if not form.problem else {}
        if form.ok:
            change_settings(visit.site, changes, **on_record)
            saved = "Saved. Each change is in the audit trail."
            return visit.redirect("/settings", saved if changes else "Nothing was changed.")
    return _page(visit)


def _page(visit: Visit) -> Response:
    groups = usual_settings(visit.site)
    values = as_typed(groups, visit.server.site.settings)
    return visit.page("settings.html", groups=groups, values=values, zones=time_zones())
