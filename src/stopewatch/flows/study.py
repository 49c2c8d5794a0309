"""The study flow."""

import time
from contextlib import suppress
from typing import cast
from uuid import UUID

import httpx
from prefect import flow
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from stopewatch.actions.train.study import OnProgress, Studied, opened
from stopewatch.flows.run_record import site_run
from stopewatch.modelling.study.plan import Request
from stopewatch.system.progress import progress
from stopewatch.tasks import study as tasks

_UPDATE_SECONDS = 5


@flow(persist_result=False)
def study(site: str, request: Request, scheduler: str | None = None) -> Studied:
    """Compare the papers' models and searches. Run again, it redoes no finished work."""
    with (
        site_run(site, "study") as run,
        opened(run.site, request, scheduler, _shown()) as study_run,
    ):
        selections = tasks.select_inputs(study_run)
        compared = tasks.compare(study_run, selections)
        insight = tasks.explain_favourite(study_run, compared)
        return tasks.publish(run, study_run, selections, compared, insight)


def _shown() -> OnProgress:
    """Show progress on the terminal and, every few seconds, on the flow run's page."""
    artifact = cast(UUID, create_progress_artifact(0.0, description="Starting"))
    updated = 0.0

    def show(line: str, share: float) -> None:
        nonlocal updated
        progress.info(line)
        if share == 1 or time.monotonic() - updated > _UPDATE_SECONDS:
            updated = time.monotonic()
            # Hours of work should not stop because the server is restarting.
            with suppress(httpx.HTTPError):
                update_progress_artifact(artifact, 100 * share, description=line)

    return show
