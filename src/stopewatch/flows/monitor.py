"""The monitoring flow."""

from prefect import flow

from stopewatch.actions.monitor.monitoring import MonitoringStatus
from stopewatch.actions.operate.runs import Run
from stopewatch.flows.run_record import site_run
from stopewatch.system.progress import progress
from stopewatch.tasks.monitor import check_drift, score_new_results
from stopewatch.tasks.upkeep import prune_reports, refresh_forecast


@flow(persist_result=False)
def monitor(site: str) -> MonitoringStatus:
    """Score new results with the champion, then check for drift and loss of strength."""
    with site_run(site, "monitor") as run:
        return monitoring_steps(run)


def monitoring_steps(run: Run) -> MonitoringStatus:
    progress.info("Checking for drift")
    score_new_results(run.site)
    standing = check_drift(run)
    refresh_forecast(run.site)
    prune_reports(run.site)
    return standing
