"""The nightly flow."""

from prefect import flow

from stopewatch.actions.monitor.monitoring_status import MonitoringStatus
from stopewatch.actions.train.champion import DamagedModel
from stopewatch.actions.train.model_report import Retrained
from stopewatch.flows.ingest import ingest
from stopewatch.flows.monitor import monitor
from stopewatch.flows.retrain import retrain
from stopewatch.flows.run_record import site_run
from stopewatch.tasks.upkeep import back_up


@flow(persist_result=False)
def nightly(site: str) -> tuple[MonitoringStatus, Retrained]:
    """Take in pending files, monitor, retrain, and back up."""
    with site_run(site, "nightly") as run:
        try:
            ingest(site, collect_inbox=True, then_monitor=False)
            # Monitoring goes first, or retraining could absorb a bad lot and silence its alarm.
            status = None
            try:
                status = monitor(site)
            except DamagedModel as error:
                run.tell_qa("The champion is damaged, so the night will replace it", str(error))
            retrained = retrain(site, monitor_first=False)
            return status or monitor(site), retrained
        finally:
            back_up(run.site)
