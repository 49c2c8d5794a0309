"""The plant's level: `level`, `declare-change`, `withdraw-change` and `compare`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from stopewatch.cli.app import Reply, command, on_record, open_site

_DAY = click.DateTime(["%Y-%m-%d"])


@command()
@click.option("--from", "since", type=_DAY, help="First cast date (default: a year back).")
@click.option("--to", "until", type=_DAY, help="Last cast date.")
def level(folder: Path, since: datetime | None, until: datetime | None) -> Reply:
    """Show how far above or below its usual strength the plant has run, and declared changes."""
    from stopewatch.actions.views.level import level_view

    view = level_view(open_site(folder), since and since.date(), until and until.date())
    data = view.data
    last_of_month = {day["cast_date"][:7]: day for day in data["days"]}
    lines = [
        "{cast_date}  {level_pct:+5.0f}%  ({lower_pct:+.0f}% to {upper_pct:+.0f}%)".format(**day)
        for day in last_of_month.values()
    ]
    lines += [
        f"Change {row['change_id']}, from {row['since']} ({row['reason']}): {row['finding'] or ''}"
        for row in view.changes
    ]
    return Reply("\n".join([*lines, view.note]), data)


@command("declare-change")
@click.option("--from", "since", type=_DAY, required=True, help="The first cast date affected.")
@on_record
def declare_change(folder: Path, since: datetime, who: str, reason: str) -> Reply:
    """Declare a change of binder, ore or process, to be told what it does to strength."""
    from stopewatch.actions.monitor import changes

    row = changes.declare(open_site(folder), since.date(), who=who, reason=reason)
    text = (
        f"Change {row['change_id']} is declared from {row['since']}. Monitoring will say what it "
        f"does as results come in, and will ring if it weakens the fill. {row['finding'] or ''}"
    )
    return Reply(text.strip(), row)


@command("withdraw-change")
@click.argument("change_id", type=click.IntRange(1, 10**9))
@on_record
def withdraw_change(folder: Path, change_id: int, who: str, reason: str) -> Reply:
    """Take back a declared change that did not happen, or was given the wrong date."""
    from stopewatch.actions.monitor import changes

    changes.withdraw(open_site(folder), change_id, who=who, reason=reason)
    return Reply(f"Change {change_id} is withdrawn.", {"change_id": change_id})


@command()
@click.option("--by", required=True, metavar="COLUMN", help="A category, such as binder_lot.")
@click.option("--from", "since", type=_DAY, help="First cast date.")
@click.option("--to", "until", type=_DAY, help="Last cast date.")
def compare(folder: Path, by: str, since: datetime | None, until: datetime | None) -> Reply:
    """Compare strength by lot, supplier, crew or any category, allowing for mix, age and pour."""
    from stopewatch.actions.monitor.comparing import compare_by

    found = compare_by(open_site(folder), by, since and since.date(), until and until.date())
    width = max(len(found.label), *(len(group["name"]) for group in found.groups))
    lines = [f"{found.label:<{width}}  Samples  Pours  Against the average  90% interval"]
    lines += [
        f"{g['name']:<{width}}  {g['samples']:>7}  {g['pours']:>5}  {g['effect_pct']:>+18.1f}%  "
        f"{g['lower_pct']:+.1f}% to {g['upper_pct']:+.1f}%"
        for g in found.groups
    ]
    lines.append("By chance alone, about one group in ten has an interval that misses zero.")
    return Reply("\n".join(lines), asdict(found))
