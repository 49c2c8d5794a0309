"""The monitoring flow."""

from prefect import flow

from stopewatch.actions.monitor import monitoring
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus
from stopewatch.actions.operate import report_files
from stopewatch.flows.run_record import leave_summary, site_run
from stopewatch.tasks import monitor as tasks
from stopewatch.tasks.upkeep import refresh_forecast
from stopewatch.tasks.verdicts import announce_failures


@flow(persist_result=False)
def monitor(site: str, with_evidently: bool = True) -> MonitoringStatus:
    """Score new results with the champion, then check for loss of strength and for drift."""
    with site_run(site, "monitor") as run:
        # First, since a failure needs no model and must be heard of even if the rest cannot run.
        failures = announce_failures(run.site)
        checks = []
        with monitoring.sole_monitor(run.site):
            tasks.score_new_results(run.site)
            if with_evidently or monitoring.is_due(run.site):
                tested = tasks.test_drift(run.site, tasks.control_chart(run.site))
                checks = tested.found.checks
                if with_evidently:
                    with run.drawing("Evidently's report"):
                        tasks.evidently_report(run, tested)
                with run.drawing("The monitoring report"):
                    tasks.publish_drift_report(run, tested)
        found = monitoring.conclude(run)
        refresh_forecast(run.site)
        report_files.prune(run.site)
        leave_summary(
            "monitor",
            "Status and drift",
            [
                ("Status", found.status),
                *(("Verdict", sentence) for sentence in failures),
                *((f"Alarm {alarm['alarm_id']}", alarm["message"]) for alarm in found.alarms),
                *(("Level", note) for note in found.notes),
                *((check.name, f"{check.status}: {check.detail}") for check in checks),
            ],
        )
        return found
