"""The page that waits while a new site stores its first file and trains its first model."""

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.setup.first_run import first_training
from stopewatch.web.visit import Viewer

router = APIRouter()


@router.get("/setup/training")
def training_page(visit: Viewer) -> Response:
    progress = first_training(visit.site)
    if progress.stage == "done":
        return visit.redirect("/", progress.message)
    return visit.page("setup_training.html", progress=progress)
