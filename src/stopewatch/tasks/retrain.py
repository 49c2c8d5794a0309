"""Tasks that train, judge and explain a model."""

from pathlib import Path

from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import model_report, retraining
from stopewatch.actions.train.retraining import Snapshot
from stopewatch.domain.site import Site
from stopewatch.modelling.tournament import OpenTournament, rank_candidates
from stopewatch.modelling.tuning.rfe import Stage, best_stage
from stopewatch.modelling.tuning.tuner import Failed, Tuned
from stopewatch.monitoring.night import Decision, open_tournament
from stopewatch.system.progress import progress
from stopewatch.tasks.step import log, step


@step("take-snapshot", "Taking a snapshot of the results")
def take_snapshot(site: Site) -> Snapshot | Decision:
    snapshot = retraining.take_snapshot(site)
    if isinstance(snapshot, Decision):
        log(snapshot.reason)
    else:
        tests = snapshot.plan.tests
        log(f"Training on {len(tests):,} tests of {tests['sample_key'].nunique():,} samples.")
    return snapshot


@step("fit-strength-curve", "Fitting the strength curve")
def fit_strength_curve(site: Site, snapshot: Snapshot) -> OpenTournament | Decision:
    begun = open_tournament(snapshot.plan, snapshot.champion, site.settings)
    if isinstance(begun, Decision):
        log(begun.reason)
    else:
        log(f"The curve's held-out error is {begun.curve_only.candidates[0].rmse_mpa:.3g} MPa.")
    return begun


@step("select-inputs-rfe", "Selecting inputs by RFE")
def select_inputs(begun: OpenTournament, recipe: str) -> list[Stage] | Failed:
    stages = begun.tuning.select_inputs(recipe)
    if isinstance(stages, Failed):
        log(f"{recipe} failed. {stages.reason}")
    else:
        kept, offered = len(best_stage(stages).columns), len(stages[0].columns)
        log(f"{recipe}: RFE keeps {kept} of {offered} inputs.")
    return stages


@step("tune")
def tune(begun: OpenTournament, recipe: str, stages: list[Stage] | Failed) -> Tuned | Failed:
    progress.info("Tuning %s", recipe)
    tuned = begun.tuning.tune(recipe, stages)
    if isinstance(tuned, Failed):
        log(f"{recipe} failed. {tuned.reason}")
    else:
        chosen = ", ".join(f"{name} = {value:.3g}" for name, value in tuned.params.items())
        log(f"{recipe} chose {chosen}.")
    return tuned


@step("compare-with-champion", "Comparing with the champion")
def compare_with_champion(
    run: Run, snapshot: Snapshot, begun: OpenTournament, tuned: list[Tuned | Failed]
) -> Decision:
    tournament = rank_candidates(begun, tuned)
    for candidate in tournament.candidates:
        log(f"{candidate.recipe}: held-out error {candidate.rmse_mpa:.3g} MPa.")
    decision = retraining.apply_gate(run, snapshot, tournament)
    log(f"Decision: {decision.decision}. {decision.reason}")
    return decision


@step("publish-shap-report", "Explaining the model with SHAP")
def publish_shap_report(run: Run, decision: Decision) -> Path:
    report = model_report.publish(run, decision)
    log(f"The model report is {report}.")
    return report
