"""The first page: is anything wrong?"""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.operate.status import SiteStatus, recent_tests
from stopewatch.web import charts
from stopewatch.web.visit import Viewer

router = APIRouter()

CHARTED_VALUES = 600


@router.get("/")
def overview(visit: Viewer) -> Response:
    status = SiteStatus.of(visit.site)
    points = tuple(
        (
            t["test_date"],
            *(100 * t[k] / t["predicted_mpa"] for k in ("ucs_mpa", "lower_mpa", "upper_mpa")),
        )
        for t in recent_tests(visit.site, values=CHARTED_VALUES)
    )
    return visit.page(
        "overview.html",
        concerns=status.concerns,
        counts=status.counts,
        champion=status.champion,
        standing=status.monitoring,
        night=status.last_night,
        chart=charts.recent_tests(points) if points else None,
    )
