"""The retraining flow."""

from contextlib import suppress

from prefect import flow

from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train.champion import DamagedModel
from stopewatch.actions.train.model_report import Retrained
from stopewatch.actions.train.retraining import Decision, Snapshot
from stopewatch.flows.monitor import monitoring_steps
from stopewatch.flows.run_record import site_run
from stopewatch.system.locks import locked
from stopewatch.tasks import retrain as tasks
from stopewatch.tasks.upkeep import refresh_forecast


@flow(persist_result=False)
def retrain(site: str) -> Retrained:
    """Hold a tournament on the current results, gate its winner, and explain the champion."""
    with site_run(site, "retrain") as run:
        # A result that monitoring has not seen might be the one that must stay out of training.
        with suppress(DamagedModel):
            monitoring_steps(run)
        return retraining_steps(run)


def retraining_steps(run: Run) -> Retrained:
    # An OS lock, because a Prefect concurrency slot stays taken after a power cut.
    with locked(run.site.state / "retrain.lock"):
        snapshot = tasks.take_snapshot(run.site)
        if not isinstance(snapshot, Snapshot):
            decision = _without_tournament(run, snapshot)
        elif isinstance(tournament := tasks.run_tournament(run.site, snapshot), Decision):
            decision = _without_tournament(run, tournament)
        else:
            decision = tasks.apply_gate(run, snapshot, tournament)
        run.note(f"Decision: {decision.decision}. {decision.reason}")
        refresh_forecast(run.site)
        return tasks.publish_model_report(run, decision)


def _without_tournament(run: Run, decision: Decision) -> Decision:
    tasks.record_without_tournament(run, decision)
    return decision
