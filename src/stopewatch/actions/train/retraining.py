"""One night's retraining, in the steps that the flow runs: snapshot, tournament, gate."""

import hashlib
import json
import platform
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from importlib.metadata import PackageNotFoundError, version

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.alarms import training_set
from stopewatch.actions.monitor.scoring import score_new_results
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.gate.decision import Verdict, judge
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import CARRIED, TooLittleData, Tournament, hold_tournament
from stopewatch.system.progress import progress
from stopewatch.warehouse import Db, Row, alarms, models, notices, results

_LIBRARIES = (
    "stopewatch", "numpy", "scipy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu",
    "lightgbm", "shap", "optuna", "jax",
)  # fmt: skip


@dataclass(frozen=True)
class Decision:
    decision: str
    reason: str


@dataclass(frozen=True)
class Snapshot:
    tests: pd.DataFrame
    level_changes: tuple[date, ...]
    revision: int
    data_hash: str
    # Everything that decides the outcome: an equal fingerprint gives the same model.
    fingerprint: str
    champion_id: int | None
    # None also where the champion is damaged, so that the night replaces it.
    champion: StrengthModel | None


def take_snapshot(site: Site) -> Snapshot | Decision:
    """Record what tonight's tournament will see, or say why there will be none."""
    with warehouse.reading(site.database) as db:
        revision, serving = results.revision(db), models.champion(db)
        last = models.last_tournament(db)
    usable = training_set(site)
    if usable.hold_reason:
        return Decision("hold", usable.hold_reason)
    if usable.tests.empty:
        return Decision("skip", "There are no results to train on. Take some in with `ingest`.")
    model = None
    with suppress(champion.DamagedModel):
        model = champion.load(site, serving["model_id"]) if serving else None

    inputs, training = site.settings.inputs, site.settings.training
    tests = _in_fixed_order(usable.tests, inputs)
    data_hash = _sha256(tests.to_csv(index=False))
    how = [inputs, training.model_dump(exclude={"require_approval"}), list(usable.level_changes)]
    fingerprint = _sha256(json.dumps([data_hash, how], default=str))
    if last and last["fingerprint"] == fingerprint and (model or not serving):
        return Decision("skip", "No result or setting has changed since the last tournament.")

    stored = tests.to_parquet(compression="zstd")
    n_samples = int(tests["sample_key"].nunique())
    with warehouse.transaction(site.database) as db:
        models.add_snapshot(db, data_hash, n_samples=n_samples, n_tests=len(tests), tests=stored)
    champion_id = serving["model_id"] if serving else None
    changes = tuple(usable.level_changes)
    return Snapshot(tests, changes, revision, data_hash, fingerprint, champion_id, model)


def run_tournament(site: Site, snapshot: Snapshot) -> Tournament | Decision:
    try:
        return hold_tournament(
            snapshot.tests,
            site.settings.inputs,
            site.settings.training,
            level_changes=snapshot.level_changes,
            champion_recipe=snapshot.champion.recipe if snapshot.champion else None,
            progress=progress.info,
        )
    except TooLittleData as error:
        return Decision("skip", str(error))


def apply_gate(run: Run, snapshot: Snapshot, tournament: Tournament) -> Decision:
    """Judge the tournament, then store the model, the decision and any promotion as one."""
    progress.info("Comparing with the champion")
    site, training = run.site, run.site.settings.training
    verdict = judge(tournament, snapshot.champion)
    content = verdict.model.to_bytes() if verdict.model else b""
    versions = library_versions()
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
                data_hash=snapshot.data_hash,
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
            data_hash=snapshot.data_hash,
            fingerprint=snapshot.fingerprint,
            seed=training.seed,
            settings=training.model_dump() | {"inputs": site.settings.inputs},
            versions=versions,
            candidates=_candidates(tournament),
            evidence=verdict.evidence,
        )
    return decision


def record_without_tournament(run: Run, decision: Decision) -> None:
    with warehouse.transaction(run.site.database) as db:
        serving = models.champion(db)
        champion_id = serving["model_id"] if serving else None
        models.add_decision(
            db, run.run_id, decision.decision, decision.reason, champion_id=champion_id
        )


def _overtaken(db: Db, snapshot: Snapshot, serving: Row | None) -> Decision | None:
    """Entry and review go on during a tournament, and what they did outranks it."""
    if alarms.open_alarms(db):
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


def _in_fixed_order(tests: pd.DataFrame, inputs: tuple[str, ...]) -> pd.DataFrame:
    """Keep what a model may see, so that neither row order nor a changed remark is new data."""
    recorded = [name for name in (*CARRIED, "age_days") if name in tests]
    kept = tests.reindex(columns=list(dict.fromkeys([*recorded, *inputs])))
    # A mean's last bits depend on the order in which its specimens were added.
    kept = kept.round({"ucs_mpa": 9})
    return kept.sort_values(list(kept), ignore_index=True)


def _candidates(tournament: Tournament) -> list[Row]:
    def picked(source: object, *names: str) -> Row:
        return {name: getattr(source, name) for name in names} if source else {}

    ran = [
        picked(entry, "recipe", "rmse_mpa", "mae_mpa", "r2", "weights")
        | picked(entry.tuned, "inputs", "params", "elimination", "convergence")
        for entry in tournament.candidates
    ]
    return ran + [{"recipe": entry.recipe, "failed": entry.reason} for entry in tournament.failed]


def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
