"""Tasks that compare results with the champion."""

from stopewatch.actions.monitor import monitoring, scoring
from stopewatch.actions.monitor.monitoring import Charted, DriftTested
from stopewatch.actions.operate.runs import Run
from stopewatch.domain.site import Site
from stopewatch.tasks.step import log, step


@step("score-new-results", "Scoring new results")
def score_new_results(site: Site) -> None:
    log(f"New tests scored by the champion: {scoring.score_new_results(site):,}.")


@step("control-chart", "Charting strength")
def control_chart(site: Site) -> Charted:
    chart = monitoring.run_control_chart(site)
    waiting = sum(alarm.is_open for alarm in chart.alarms.values())
    log(f"Tests charted: {len(chart.scored):,}. Alarms that await QA: {waiting}.")
    return chart


@step("test-drift", "Testing for drift")
def test_drift(site: Site, chart: Charted) -> DriftTested:
    tested = monitoring.assess_drift(site, chart)
    for check in tested.found.checks:
        log(f"{check.name}: {check.status}. {check.detail}")
    return tested


@step("evidently-report", "Drawing Evidently's report")
def evidently_report(run: Run, tested: DriftTested) -> None:
    report = monitoring.publish_evidently(run, tested)
    log(f"Wrote {report}." if report else "There is nothing new for Evidently to show.")


@step("publish-drift-report", "Drawing the monitoring report")
def publish_drift_report(run: Run, tested: DriftTested) -> None:
    log(f"The monitoring report is {monitoring.publish_drift_report(run, tested)}.")
