"""The retraining flow."""

from contextlib import suppress

from prefect import flow

from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import model_report, retraining
from stopewatch.actions.train.champion import DamagedModel
from stopewatch.actions.train.model_report import Retrained
from stopewatch.flows.monitor import monitor
from stopewatch.flows.run_record import leave_summary, site_run
from stopewatch.modelling.tournament import OpenTournament
from stopewatch.modelling.tuning.recipes import Recipe, parse
from stopewatch.modelling.tuning.tuner import Failed, Tuned
from stopewatch.monitoring.night import Decision
from stopewatch.system.locks import locked
from stopewatch.tasks import retrain as tasks
from stopewatch.tasks.upkeep import refresh_forecast


@flow(persist_result=False)
def retrain(site: str, monitor_first: bool = True) -> Retrained:
    """Hold a tournament on the current results, gate its winner, and explain the champion."""
    with site_run(site, "retrain") as run:
        if monitor_first:
            # A result that monitoring has not seen might be the one that must stay out of training.
            with suppress(DamagedModel):
                monitor(site, with_evidently=False)
        # An OS lock, because a Prefect concurrency slot stays taken after a power cut.
        with locked(run.site.state / "retrain.lock"):
            decision, report = _decide(run), None
            run.note(f"Decision: {decision.decision}. {decision.reason}")
            refresh_forecast(run.site)
            with run.drawing("The model report"):
                report = tasks.publish_shap_report(run, decision)
            retrained = model_report.outcome(run, decision, report)
        if monitor_first and decision.decision == "first":
            # Or the status would say until the next result that there is no model.
            monitor(site, with_evidently=False)
        leave_summary(
            "retrain",
            "Candidates and the decision",
            [
                ("Decision", f"{decision.decision}: {decision.reason}"),
                *(
                    (entry["recipe"], f"Held-out error {entry['rmse_mpa']:.3g} MPa")
                    for entry in retrained.candidates
                ),
            ],
        )
        return retrained


def _decide(run: Run) -> Decision:
    snapshot = tasks.take_snapshot(run.site)
    if isinstance(snapshot, Decision):
        return retraining.record_without_tournament(run, snapshot)
    begun = tasks.fit_strength_curve(run.site, snapshot)
    if isinstance(begun, Decision):
        return retraining.record_without_tournament(run, begun)
    tuned = [_select_and_tune(begun, parse(name)) for name in begun.to_tune]
    return tasks.compare_with_champion(run, snapshot, begun, tuned)


def _select_and_tune(begun: OpenTournament, recipe: Recipe) -> Tuned | Failed:
    # Prefect draws an arrow wherever one task's result holds the very object that another is
    # given. The name is therefore made afresh, and not taken from the settings.
    name = recipe.name
    select = tasks.select_inputs.with_options(task_run_name=f"select-inputs-rfe ({name})")
    stages = select(begun, name) if recipe.rfe else []
    step = "fit-untuned" if recipe.search == "none" else f"tune-{recipe.search}"
    return tasks.tune.with_options(name=step, task_run_name=f"{step} ({name})")(begun, name, stages)
