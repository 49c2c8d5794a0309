"""Commands that train, choose and use the model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import FILE, Reply, command, on_record, open_site
from stopewatch.cli.flows import run_flow

if TYPE_CHECKING:
    from stopewatch.actions.train.model_report import Retrained


def describe_model(model: dict[str, Any]) -> str:
    r2 = "" if model["r2"] is None else f", R² {model['r2']:.2f}"
    return f"model {model['id']} ({model['recipe']}), held-out RMSE {model['rmse_mpa']:.3g} MPa{r2}"


def retrain_reply(retrained: "Retrained") -> Reply:
    lines = [f"Decision: {retrained.decision}. {retrained.reason}"]
    lines += [f"  {c['recipe']:<20} RMSE {c['rmse_mpa']:.3g} MPa" for c in retrained.candidates]
    if retrained.champion:
        lines.append(f"Champion: {describe_model(retrained.champion)}")
    lines.append(f"Report: {retrained.report or 'it could not be drawn'}")
    return Reply("\n".join(lines), vars(retrained))


@command()
def retrain(folder: Path) -> Reply:
    """Run RFE, tuning and the strength-curve model, and gate the winner against the champion."""
    return retrain_reply(run_flow(open_site(folder), "retrain"))


@command()
@click.argument("file", type=FILE)
@click.option("--out", type=FILE, required=True, metavar="CSV", help="Where to write the rows.")
def predict(folder: Path, file: Path, out: Path) -> Reply:
    """Predict each row's strength, with a 90% interval for one future test."""
    from stopewatch.actions.train.prediction import predict_file

    made = predict_file(open_site(folder), file, out)
    lines = [f"Model {made.model_id} predicted {made.rows:,} rows into {out}.", made.note]
    if made.out_of_range:
        lines.append(f"{made.out_of_range:,} lie outside what was tested: do not rely on those.")
    if made.impossible:
        lines.append(f"{made.impossible:,} have an impossible input and no number. Check its unit.")
    return Reply("\n".join(filter(None, lines)), vars(made) | {"out": out})


@command()
def models(folder: Path) -> Reply:
    """Show which model served when, and any that awaits approval."""
    from stopewatch.actions.views.models import model_history, summary

    site = open_site(folder)
    stored = model_history(site)
    history, waiting = stored.history, stored.waiting
    lines = [
        f"{site.local(row['since']):%Y-%m-%d %H:%M}  {describe_model(summary(row))}: "
        f"{row['how']} by {row['who']}"
        for row in history
    ]
    if waiting:
        lines.insert(0, f"Awaiting approval: {describe_model(summary(waiting))}")
    lines += [refit["message"] for refit in stored.refits]
    if stored.discounted:
        lines.append("The champion discounts these tests, which verdicts still count in full:")
        lines += [f"  {test['text']}" for test in stored.discounted]
    text = "\n".join(lines) or "No model has been trained yet."
    about = {"refits": stored.refits, "discounted": stored.discounted}
    return Reply(text, {"history": history, "awaiting_approval": waiting} | about)


@command()
@click.argument("model_id", type=click.IntRange(1, 2**31 - 1))
@on_record
def promote(folder: Path, model_id: int, who: str, reason: str) -> Reply:
    """Make a stored model the champion."""
    from stopewatch.actions.train import promotion

    promotion.promote(open_site(folder), model_id, who=who, reason=reason)
    return Reply(f"Model {model_id} now serves.", {"model_id": model_id})


@command()
@click.argument("model_id", type=click.IntRange(1, 2**31 - 1))
@on_record
def decline(folder: Path, model_id: int, who: str, reason: str) -> Reply:
    """Turn down the model that awaits approval."""
    from stopewatch.actions.train import promotion

    promotion.decline(open_site(folder), model_id, who=who, reason=reason)
    return Reply(f"Model {model_id} is declined, and will not serve.", {"model_id": model_id})


@command()
@on_record
def rollback(folder: Path, who: str, reason: str) -> Reply:
    """Go back to the model that served before the champion."""
    from stopewatch.actions.train import promotion

    model_id = promotion.roll_back(open_site(folder), who=who, reason=reason)
    text = f"Model {model_id} now serves. Use `stopewatch pin` to keep it through later nights."
    return Reply(text, {"model_id": model_id})


@command()
@click.option("--off", is_flag=True, help="Let the gate change the champion again.")
@on_record
def pin(folder: Path, off: bool, who: str, reason: str) -> Reply:
    """Keep the champion: a model that passes the gate waits for QA."""
    from stopewatch.actions.train import promotion

    promotion.pin(open_site(folder), not off, who=who, reason=reason)
    return Reply(f"The champion is {'unpinned' if off else 'pinned'}.", {"pinned": not off})
