"""One night's retraining, in the steps that the flow runs: snapshot, tournament, gate."""

from contextlib import suppress
from dataclasses import dataclass

from stopewatch import warehouse
from stopewatch.actions.monitor.alarms import trainable_tests
from stopewatch.actions.monitor.level import declared_times, stored_alarms
from stopewatch.actions.monitor.scoring import score_new_results
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.actions.train.stored_models import NewerModel
from stopewatch.domain.site import Site
from stopewatch.modelling.gate.decision import Verdict, judge
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import Tournament
from stopewatch.modelling.versions import library_versions
from stopewatch.monitoring.night import Decision, TrainingPlan, plan_training
from stopewatch.warehouse import Db, Row, alarms, models, notices
from stopewatch.warehouse.lab import results


@dataclass(frozen=True)
class Snapshot:
    plan: TrainingPlan
    revision: int
    champion_id: int | None
    # None also where the champion is damaged, so that the night replaces it.
    champion: StrengthModel | None

    @property
    def champion_is_damaged(self) -> bool:
        return self.champion_id is not None and self.champion is None


def take_snapshot(site: Site) -> Snapshot | Decision:
    """Record what tonight's tournament will see, or say why there will be none."""
    with warehouse.reading(site.database) as db:
        revision, serving = results.revision(db), models.champion(db)
        last, known = models.last_tournament(db), list(stored_alarms(db, site).values())
        declared = declared_times(db)
    try:
        model = champion.load(site, serving["model_id"]) if serving else None
    except NewerModel:
        raise
    except champion.DamagedModel:
        model = None
    plan = plan_training(
        trainable_tests(site),
        known,
        declared,
        site.settings,
        last["fingerprint"] if last else None,
        champion_is_damaged=serving is not None and model is None,
    )
    if isinstance(plan, Decision):
        return plan
    tests, stored = plan.tests, plan.tests.to_parquet(compression="zstd")
    counts = {"n_samples": int(tests["sample_key"].nunique()), "n_tests": len(tests)}
    with warehouse.transaction(site.database) as db:
        models.add_snapshot(db, plan.data_hash, **counts, tests=stored)
    return Snapshot(plan, revision, serving["model_id"] if serving else None, model)


def apply_gate(run: Run, snapshot: Snapshot, tournament: Tournament) -> Decision:
    """Judge the tournament, then store the model, the decision and any promotion as one."""
    site, training = run.site, run.site.settings.training
    verdict = judge(tournament, snapshot.champion)
    content = verdict.model.to_bytes() if verdict.model else b""
    # Results that came in meanwhile are scored by the champion that stood when they came.
    with suppress(champion.DamagedModel):
        score_new_results(site)
    with warehouse.transaction(site.database) as db:
        serving = models.champion(db)
        if overtaken := _overtaken(db, snapshot, serving):
            models.add_decision(db, run.run_id, overtaken.decision, overtaken.reason)
            return overtaken
        decision, model_id = Decision(verdict.decision, verdict.reason), None
        if model := verdict.model:
            model_id = models.add_model(
                db,
                content,
                recipe=model.recipe,
                rmse_mpa=model.rmse_mpa,
                r2=model.r2,
                inputs=site.settings.inputs,
                data_hash=snapshot.plan.data_hash,
                revision=snapshot.revision,
            )
            decision = _ship(db, site, model_id, verdict, serving)
        models.add_decision(
            db,
            run.run_id,
            decision.decision,
            decision.reason,
            champion_id=snapshot.champion_id,
            model_id=model_id,
            data_hash=snapshot.plan.data_hash,
            fingerprint=snapshot.plan.fingerprint,
            seed=training.seed,
            settings=training.model_dump() | {"inputs": site.settings.inputs},
            versions=library_versions(),
            candidates=_candidates(tournament),
            evidence=verdict.evidence,
        )
    return decision


def record_without_tournament(run: Run, decision: Decision) -> Decision:
    with warehouse.transaction(run.site.database) as db:
        serving = models.champion(db)
        champion_id = serving["model_id"] if serving else None
        models.add_decision(
            db, run.run_id, decision.decision, decision.reason, champion_id=champion_id
        )
    return decision


def _overtaken(db: Db, snapshot: Snapshot, serving: Row | None) -> Decision | None:
    """Entry and review go on during a tournament, and what they did outranks it."""
    if alarms.open_alarms(db) and not snapshot.champion_is_damaged:
        return Decision("hold", "An alarm was raised during training. QA must answer it first.")
    if (serving["model_id"] if serving else None) != snapshot.champion_id:
        return Decision("keep", "QA changed the champion during training, and that choice stands.")
    return None


def _ship(db: Db, site: Site, model_id: int, verdict: Verdict, serving: Row | None) -> Decision:
    pinned = bool(serving and serving["pinned"])
    if pinned or site.settings.training.require_approval:
        why = "the champion is pinned" if pinned else "this site requires QA's approval"
        reason = f"Model {model_id} passed the gate but waits, because {why}. {verdict.reason}"
        notices.queue(db, "promotion", f"Model {model_id} awaits approval", reason)
        return Decision("keep", reason)
    models.serve(db, model_id, how=verdict.decision, who="gate", reason=verdict.reason)
    # A refresh happens most nights, and mail that comes nightly is not read.
    if verdict.decision != "refresh":
        notices.queue(db, "promotion", f"Model {model_id} now serves", verdict.reason)
    return Decision(verdict.decision, verdict.reason)


def _candidates(tournament: Tournament) -> list[Row]:
    def picked(source: object, *names: str) -> Row:
        return {name: getattr(source, name) for name in names} if source else {}

    ran = [
        picked(entry, "recipe", "rmse_mpa", "mae_mpa", "r2", "weights")
        | picked(entry.tuned, "inputs", "params", "elimination", "convergence")
        for entry in tournament.candidates
    ]
    return ran + [{"recipe": entry.recipe, "failed": entry.reason} for entry in tournament.failed]
