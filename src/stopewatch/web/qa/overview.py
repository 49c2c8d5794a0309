"""The first page: did the fill pass, and is anything wrong?"""

from datetime import timedelta

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.operate.status import SiteStatus
from stopewatch.actions.views.stopes import stope_list
from stopewatch.reports.verdicts.charts import against_target
from stopewatch.web.visit import Viewer

router = APIRouter()

CHARTED = timedelta(days=90)


@router.get("/")
def overview(visit: Viewer) -> Response:
    status = SiteStatus.of(visit.site)
    start = status.lately_until and status.lately_until - CHARTED
    charted = status.verdicts.cast_between(start, None) if start else []
    return visit.page(
        "overview.html",
        site_status=status,
        curing=stope_list(visit.site, status.curing),
        charts=against_target(each for each in charted if each.sample.is_plant),
    )
