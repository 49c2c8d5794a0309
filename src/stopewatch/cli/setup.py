"""`init` and `check`."""

from pathlib import Path

import click

from stopewatch.cli.app import FILE, Reply, command


@command()
@click.option("--from", "source", type=FILE, required=True)
def init(folder: Path, source: Path) -> Reply:
    """Make a site from a lab file."""
    from stopewatch.actions.setup import init_from
    from stopewatch.sheets import file_bytes

    sheet = init_from(folder, file_bytes(source), source.name)
    return Reply(str(sheet.columns), {"columns": sheet.columns})
