"""Monitoring, and QA's answers to it."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from stopewatch.cli.app import Reply, command, on_record, open_site
from stopewatch.cli.flows import run_flow, showing_progress

if TYPE_CHECKING:
    from stopewatch.actions.monitor.monitoring_status import MonitoringStatus

_DAY = click.DateTime(["%Y-%m-%d"])
_ANSWERED = {
    "learn": "New fill stays at the lower level, and the next retrain learns from its samples.",
    "exclude": (
        "New fill is predicted as before, and its samples stay out of training. The fill already "
        "placed stays weak. If the loss goes on, it will ring again."
    ),
    "reopen": "It is open again, and retraining waits for an answer.",
}


@command()
def monitor(folder: Path) -> Reply:
    """Check the latest results for drift and for a loss of strength."""
    return monitor_reply(run_flow(open_site(folder), "monitor"))


def monitor_reply(standing: "MonitoringStatus") -> Reply:
    lines = [f"Status: {standing.status}"]
    lines += [f"Alarm {alarm['alarm_id']}: {alarm['message']}" for alarm in standing.alarms]
    lines += [*standing.reasons, *standing.notes, f"Report: {standing.report}"]
    return Reply("\n".join(lines), vars(standing))


@command("alarms")
def list_alarms(folder: Path) -> Reply:
    """List every alarm with its answer, newest first."""
    from stopewatch.actions.views.alarms import alarm_list

    rows = alarm_list(open_site(folder)).summaries
    lines = [f"Alarm {r['alarm_id']} ({_state(r)}): {r['message']}" for r in rows]
    return Reply("\n".join(lines) or "No alarm has been raised.", {"alarms": rows})


def _state(alarm: dict[str, Any]) -> str:
    return str(alarm["answer"] or ("open" if alarm["kind"] == "strength_loss" else "a gain"))


@command()
@click.argument("alarm_id", type=click.IntRange(1, 10**9))
@click.argument("answer", type=click.Choice(list(_ANSWERED)))
@on_record
def answer(
    folder: Path,
    alarm_id: int,
    answer: Literal["learn", "exclude", "reopen"],
    who: str,
    reason: str,
) -> Reply:
    """Answer an alarm: `learn` a changed process, `exclude` a bad lot or lab fault, or `reopen`."""
    from stopewatch.actions.monitor import alarms

    alarms.answer(open_site(folder), alarm_id, answer, who=who, reason=reason)
    text = f"Alarm {alarm_id}: {answer}. {_ANSWERED[answer]}"
    return Reply(text, {"alarm_id": alarm_id, "answer": answer})


@command("accept-reference")
@click.option("--from", "since", type=_DAY, help="First cast date (default: 120 samples back).")
@click.option("--to", "until", type=_DAY, help="Last cast date (default: the latest sample).")
@on_record
def accept_reference(
    folder: Path, since: datetime | None, until: datetime | None, who: str, reason: str
) -> Reply:
    """Accept a period as normal; later samples are checked for drift against it."""
    from stopewatch.actions.monitor import alarms

    days = since and since.date(), until and until.date()
    count = alarms.accept_reference(open_site(folder), *days, who=who, reason=reason)
    text = f"The reference now holds {count} samples. Later ones are compared with them."
    return Reply(text, {"samples": count})


@command()
@click.option(
    "--retrain-every",
    "every_days",
    type=click.IntRange(1, 3650),
    default=30,
    metavar="DAYS",
    help="Days between retrains (default: 30).",
)
@click.option("--recipes", default="", metavar="A,B", help="Instead of the site's own recipes.")
def replay(folder: Path, every_days: int, recipes: str) -> Reply:
    """Rerun the stored history in date order, changing nothing."""
    from stopewatch.actions.monitor.replay import replay

    with showing_progress("Loading the history"):
        done = replay(open_site(folder), every_days, recipes.replace(",", " ").split())
    lines = [f"{alarm['date']}  {alarm['title']}" for alarm in done.alarms]
    lines.append(f"Alarms: {len(done.alarms)}. Retraining nights: {len(done.decisions)}.")
    return Reply("\n".join([*lines, f"Report: {done.report}"]), vars(done))
