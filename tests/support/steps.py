"""The flows' steps in the flows' order, without Prefect. `tests/flows/` runs the real ones."""

from dataclasses import replace

from stopewatch.actions.ingest import intake, storing
from stopewatch.actions.monitor import monitoring, scoring
from stopewatch.actions.operate import runs
from stopewatch.actions.train import retraining
from stopewatch.modelling.tournament import tune_and_rank
from stopewatch.monitoring.night import Decision, open_tournament


def take_in(site, file_ids=None):
    file_ids = intake.pending_files(site) if file_ids is None else list(file_ids)
    with runs.recorded(site, "ingest") as run:
        for file_id in file_ids:
            with storing.sole_editor(site):
                given = intake.read_pending(site, file_id)
                if given and (plan := intake.validate(site, given)):
                    intake.store(site, given, plan)
        taken = intake.conclude(run, file_ids)
        return replace(taken, report=intake.publish_report(run, file_ids)) if file_ids else taken


def monitor(site, with_evidently=False):
    with runs.recorded(site, "monitor") as run, monitoring.sole_monitor(site):
        scoring.score_new_results(site)
        if with_evidently or monitoring.is_due(site):
            tested = monitoring.assess_drift(site, monitoring.run_control_chart(site))
            if with_evidently:
                monitoring.publish_evidently(run, tested)
            monitoring.publish_drift_report(run, tested)
        return monitoring.conclude(run)


def retrain(site):
    snapshot = retraining.take_snapshot(site)
    if isinstance(snapshot, Decision):
        return snapshot
    with runs.recorded(site, "retrain") as run:
        begun = open_tournament(snapshot.plan, snapshot.champion, site.settings)
        return retraining.apply_gate(run, snapshot, tune_and_rank(begun))
