"""The ingest flow."""

from prefect import flow

from stopewatch.actions.ingest.intake import Intake, pending_files
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train.champion import DamagedModel
from stopewatch.flows.monitor import monitoring_steps
from stopewatch.flows.run_record import site_run
from stopewatch.system.progress import progress
from stopewatch.tasks.ingest import validate_and_store


@flow(persist_result=False)
def ingest(site: str, file_ids: list[int] | None = None) -> Intake:
    """Validate and store the given files, or all pending ones, then monitor."""
    with site_run(site, "ingest") as run:
        intake = intake_steps(run, file_ids)
        try:
            monitoring_steps(run)
        except DamagedModel as error:
            # The results are stored, and the lab must not be told otherwise.
            run.note(f"Not monitored. {error}")
        return intake


def intake_steps(run: Run, file_ids: list[int] | None = None) -> Intake:
    progress.info("Validating and storing results")
    return validate_and_store(run, pending_files(run.site) if file_ids is None else file_ids)
