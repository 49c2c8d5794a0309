"""The outcome of a retrain, and its page."""

from dataclasses import dataclass
from pathlib import Path

from stopewatch import warehouse
from stopewatch.actions.operate import report_files
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.explain import explain
from stopewatch.modelling.gate.checks import probe_rows
from stopewatch.modelling.gate.odd_tests import discounted
from stopewatch.monitoring.night import Decision
from stopewatch.warehouse import Row, models


@dataclass(frozen=True)
class Retrained:
    decision: str
    reason: str
    champion: Row | None
    candidates: list[Row]
    report: Path | None


def publish(run: Run, decision: Decision) -> Path:
    """Write the page with the decision and SHAP, unless the last one still says it all."""
    site = run.site
    with warehouse.reading(site.database) as db:
        serving = models.champion(db)
        shown = models.awaiting_approval(db) or serving
        # After a rollback or a decline, the last tournament is about some other model.
        made = shown and models.tournament_that_made(db, shown["model_id"])
        tournament = models.stopped_by_gate(db) or made
    basis = str(
        [
            tournament and tournament["decision_id"],
            shown and (shown["model_id"], shown is serving),
            # A quiet night leaves the page of the night before, which has the real decision.
            decision.reason if decision.decision == "hold" or not tournament else None,
        ]
    )
    return report_files.latest(site, "model", basis) or run.publish(
        "model", _page(site, decision, tournament, shown, serves=shown is serving), basis
    )


def outcome(run: Run, decision: Decision, report: Path | None) -> Retrained:
    with warehouse.reading(run.site.database) as db:
        serving, tournament = models.champion(db), models.last_tournament(db)
    ran = tournament["candidates"] if tournament and tournament["run_id"] == run.run_id else []
    return Retrained(
        decision.decision,
        decision.reason,
        serving and models.summary(serving),
        [
            {key: entry[key] for key in ("recipe", "rmse_mpa")}
            for entry in ran
            if "failed" not in entry
        ],
        report,
    )


def _page(
    site: Site, decision: Decision, tournament: Row | None, shown: Row | None, *, serves: bool
) -> str:
    from stopewatch.reports.model import decision_page, model_page

    if shown is None:
        return decision_page(site, decision.decision, decision.reason, tournament)
    model = champion.load(site, shown["model_id"])
    explanation = explain(model, probe_rows(model).drop(columns="cast_date", errors="ignore"))
    return model_page(
        site,
        decision.decision,
        decision.reason,
        tournament,
        model=shown,
        serves=serves,
        held_out=model.held_out,
        discounted=discounted(model),
        explanation=explanation,
    )
