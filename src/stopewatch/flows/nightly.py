"""The nightly flow."""

from prefect import flow

from stopewatch.actions.monitor.monitoring import MonitoringStatus
from stopewatch.actions.train.model_report import Retrained
from stopewatch.flows.ingest import intake_steps
from stopewatch.flows.monitor import monitoring_steps
from stopewatch.flows.retrain import retraining_steps
from stopewatch.flows.run_record import site_run
from stopewatch.tasks.ingest import collect_inbox, file_away_inbox
from stopewatch.tasks.upkeep import rotate_backups


@flow(persist_result=False)
def nightly(site: str) -> tuple[MonitoringStatus, Retrained]:
    """Take in pending files, monitor, retrain, and back up."""
    with site_run(site, "nightly") as run:
        try:
            collect_inbox(run.site)
            intake_steps(run)
            file_away_inbox(run.site)
            # Monitoring goes first, or retraining could absorb a bad lot and silence its alarm.
            return monitoring_steps(run), retraining_steps(run)
        finally:
            rotate_backups(run.site)
