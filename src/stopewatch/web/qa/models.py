"""The champion, why each decision was made, and QA's say over which model serves."""

from collections.abc import Callable

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.operate import runs
from stopewatch.actions.train import promotion
from stopewatch.actions.views import models
from stopewatch.domain.errors import StopewatchError
from stopewatch.web import charts
from stopewatch.web.visit import QA, RecordId, Viewer, Visit, found

router = APIRouter()

RECENT = 10


@router.get("/models")
def champion_page(visit: Viewer) -> Response:
    return _champion_page(visit)


@router.get("/models/decisions")
def decisions(visit: Viewer) -> Response:
    rows = models.model_history(visit.site, **visit.paging).decisions
    return visit.page("model_decisions.html", decisions=rows)


@router.get("/models/history")
def history(visit: Viewer) -> Response:
    rows = models.model_history(visit.site, **visit.paging).history
    return visit.page("model_history.html", history=rows)


@router.post("/models/rollback")
def roll_back(visit: QA) -> Response:
    def act(**record: str) -> str:
        model_id = promotion.roll_back(visit.site, **record)
        return f"Model {model_id} serves again. Pin it, or the next retrain may replace it."

    return _on_record(visit, act) or _champion_page(visit)


@router.post("/models/pin")
def pin(visit: QA) -> Response:
    def act(**record: str) -> str:
        pinned = visit.form.text("pinned") == "yes"
        promotion.pin(visit.site, pinned, **record)
        return "The champion is pinned." if pinned else "The gate may change the champion again."

    return _on_record(visit, act) or _champion_page(visit)


@router.post("/models/retrain")
def retrain(visit: QA) -> Response:
    if visit.server.retrain_now is None:
        raise StopewatchError("This server does not start flows. Run `stopewatch retrain`.")
    who = visit.who()
    if not visit.form.ok:
        return _champion_page(visit)
    runs.record_retrain_request(visit.site, who=who)
    visit.server.retrain_now()
    return visit.redirect("/runs", "A retrain is starting. Reload this page to follow it.")


@router.get("/models/{model_id}")
def model_page(visit: Viewer, model_id: RecordId) -> Response:
    return _model_page(visit, model_id)


@router.post("/models/{model_id}")
def promote(visit: QA, model_id: RecordId) -> Response:
    def act(**record: str) -> str:
        promotion.promote(visit.site, model_id, **record)
        return f"Model {model_id} now serves."

    return _on_record(visit, act) or _model_page(visit, model_id)


@router.post("/models/{model_id}/decline")
def decline(visit: QA, model_id: RecordId) -> Response:
    def act(**record: str) -> str:
        promotion.decline(visit.site, model_id, **record)
        return f"Model {model_id} is declined, and will not serve."

    return _on_record(visit, act) or _model_page(visit, model_id)


def _on_record(visit: Visit, act: Callable[..., str]) -> Response | None:
    record = visit.on_record()
    with visit.deciding(lambda: models.model_history(visit.site, limit=0).facts):
        if visit.form.ok:
            return visit.redirect("/models", act(**record))
    return None


def _champion_page(visit: Visit) -> Response:
    recent = models.model_history(visit.site, limit=RECENT)
    points = models.tests_against_model(visit.site)
    chart = charts.recent_tests(points) if points else None
    return visit.page("models.html", recent=RECENT, chart=chart, **vars(recent))


def _model_page(visit: Visit, model_id: int) -> Response:
    detail = found(models.model_detail(visit.site, model_id), "model")
    return visit.page("model_detail.html", **vars(detail))
