"""Files that could not be taken in: `set-aside`, `retry-file` and `drop-file`."""

from dataclasses import asdict
from pathlib import Path

import click

from stopewatch.cli.app import Reply, command, on_record, open_site
from stopewatch.cli.flows import run_flow
from stopewatch.domain.errors import StopewatchError

_file_ids = click.argument("file_ids", metavar="FILE_ID...", nargs=-1, required=True, type=int)


@command("set-aside")
def list_set_aside(folder: Path) -> Reply:
    """List the files and entries that could not be taken in, and wait for QA."""
    from stopewatch.actions.ingest import set_aside

    files = set_aside.waiting(open_site(folder))
    lines = [f"{file['file_id']}  from {file['who']}: {file['reason']}" for file in files]
    ending = "Answer with `retry-file` or `drop-file`." if files else "No file is set aside."
    return Reply("\n".join([*lines, ending]), {"files": files})


@command("retry-file")
@_file_ids
@on_record
def retry_file(folder: Path, file_ids: tuple[int, ...], who: str, reason: str) -> Reply:
    """Try again to take in files that were set aside."""
    from stopewatch.actions.ingest import set_aside
    from stopewatch.reports.validation import summary

    site = open_site(folder)
    set_aside.retry(site, file_ids, who=who, reason=reason)
    taken = asdict(run_flow(site, "ingest", list(file_ids)))
    if refused := taken.pop("refused"):
        raise StopewatchError(" ".join(refused.values()))
    return Reply(summary(taken), taken | {"files": file_ids})


@command("drop-file")
@_file_ids
@on_record
def drop_file(folder: Path, file_ids: tuple[int, ...], who: str, reason: str) -> Reply:
    """Give up on files that were set aside. Their results stay out of the record."""
    from stopewatch.actions.ingest import set_aside

    set_aside.drop(open_site(folder), file_ids, who=who, reason=reason)
    return Reply("Dropped. Nothing in them is among the results.", {"files": file_ids})
