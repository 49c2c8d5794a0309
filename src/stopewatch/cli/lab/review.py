"""QA's answers to validation: `held`, `release`, `correct`, `reject` and `trace`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import Reply, command, on_record, open_site
from stopewatch.domain.errors import StopewatchError

if TYPE_CHECKING:
    from stopewatch.domain.site import Site

_SHOWN = (
    *("value_id", "query", "state", "status", "file_id", "source_file", "source_sheet"),
    *("source_row", "source_column", "cells", "changes", "findings"),
)


def _chosen_values(function: Callable[..., Reply]) -> Callable[..., Reply]:
    ids = click.argument("value_ids", metavar="[VALUE_ID]...", nargs=-1, type=int)
    file = click.option(
        "--file", "file_id", type=click.IntRange(1, 2**31 - 1), help="All that wait from this file."
    )
    return ids(file(function))


@command()
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, help="How many to list.")
@click.option("--offset", type=click.IntRange(0, 10**9), default=0, help="How many to skip.")
def held(folder: Path, limit: int, offset: int) -> Reply:
    """List what waits for QA: held values, corrections, vanished rows and too-soft specimens."""
    from stopewatch.actions.views.review import queue

    listed = queue(open_site(folder), limit=limit, offset=offset)
    rows, waiting = listed.rows, listed.total
    ending = f"{len(rows):,} of {waiting:,} shown. Answer with `release`, `correct` or `reject`."
    lines = [*(_described(row) for row in rows), ending if waiting else "Nothing waits for QA."]
    values = [{key: row[key] for key in _SHOWN} for row in rows]
    return Reply("\n".join(lines), {"to_review": waiting, "values": values})


@command()
@_chosen_values
@click.option("--keep-both", is_flag=True, help="It is no correction, but a further specimen.")
@on_record
def release(
    folder: Path,
    value_ids: tuple[int, ...],
    file_id: int | None,
    keep_both: bool,
    who: str,
    reason: str,
) -> Reply:
    """Put held values to use, confirm corrections, or keep vanished rows."""
    from stopewatch.actions.ingest import review

    site = open_site(folder)
    chosen = _chosen(site, value_ids, file_id)
    review.release(site, chosen, who=who, reason=reason, keep_both=keep_both)
    return Reply(f"Released {len(chosen):,}.", {"released": chosen})


@command()
@_chosen_values
@on_record
def reject(
    folder: Path, value_ids: tuple[int, ...], file_id: int | None, who: str, reason: str
) -> Reply:
    """Take values out of use, turn down corrections, or cancel pending breaks."""
    from stopewatch.actions.ingest import review

    site = open_site(folder)
    chosen = _chosen(site, value_ids, file_id)
    review.reject(site, chosen, who=who, reason=reason)
    return Reply(f"Rejected {len(chosen):,}.", {"rejected": chosen})


@command()
@click.argument("value_id", type=int)
@click.argument("cells", metavar="COLUMN=VALUE...", nargs=-1, required=True)
@click.option("--whole-sample", is_flag=True, help="Change every value of its sample alike.")
@on_record
def correct(
    folder: Path, value_id: int, cells: tuple[str, ...], whole_sample: bool, who: str, reason: str
) -> Reply:
    """Store a new version of a value, as in `correct 12 ucs_mpa=0.85`."""
    from stopewatch.actions.ingest import review

    if any("=" not in cell for cell in cells):
        raise click.UsageError("Give each change as COLUMN=VALUE, such as ucs_mpa=0.85.")
    changes = {name: text for name, _, text in (cell.partition("=") for cell in cells)}
    new_id = review.correct(
        open_site(folder), value_id, changes, who=who, reason=reason, whole_sample=whole_sample
    )
    return Reply(f"Value {new_id} now stands in place of {value_id}.", {"value_id": new_id})


@command()
@click.argument("value_id", type=int)
def trace(folder: Path, value_id: int) -> Reply:
    """Show where a value came from, and every version and decision since."""
    from stopewatch.actions.ingest import review

    site = open_site(folder)
    versions = review.history(site, value_id)
    lines = []
    for version in versions:
        lines.append(_described(version))
        for event in version["events"]:
            when = f"{site.local(event['made_at']):%Y-%m-%d %H:%M}"
            lines.append(f"    {when} {event['action']}, {event['who']}: {event['reason']}")
    data = [{key: version[key] for key in (*_SHOWN, "events")} for version in versions]
    return Reply("\n".join(lines), {"versions": data})


def _chosen(site: "Site", value_ids: tuple[int, ...], file_id: int | None) -> list[int]:
    from stopewatch.actions.ingest import review

    from_file = [] if file_id is None else review.held_from(site, file_id)
    if file_id is not None and not from_file:
        raise StopewatchError(f"Nothing from file {file_id} waits for QA. See `stopewatch held`.")
    return sorted({*value_ids, *from_file})


def _described(row: dict[str, Any]) -> str:
    from stopewatch.domain.record.cells import shown

    sheet = f", sheet {row['source_sheet']}" if row["source_sheet"] else ""
    source = f"{row['source_file']} (file {row['file_id']}){sheet}, row {row['source_row']}"
    kind = (row["query"] or row["status"]).replace("_", " ")
    cells = " ".join(f"{name}={shown(cell)}" for name, cell in row["cells"].items())
    found = [f"{finding['rule']}: {finding['message']}" for finding in row["findings"]]
    return "\n    ".join([f"{row['value_id']} {kind}: {source}", cells, *found])
