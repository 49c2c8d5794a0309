"""`backup` and `restore`."""

from pathlib import Path

import click

from stopewatch.cli.app import FILE, Reply, command, open_site


@command()
@click.option("--out", type=FILE, required=True, metavar="FILE", help="The zip file to write.")
def backup(folder: Path, out: Path) -> Reply:
    """Write the site's settings and records to one file, even while it is being served."""
    from stopewatch.actions.operate.backup import back_up

    back_up(open_site(folder), out)
    return Reply(f"Wrote {out}. Keep a copy on another machine.", {"backup": out.resolve()})


@command()
@click.argument("file", type=FILE)
def restore(folder: Path, file: Path) -> Reply:
    """Make a site from a backup, in a folder that holds no site."""
    from stopewatch.actions.operate.backup import restore

    site = restore(file, folder)
    text = (
        f"Restored {site.settings.site.name} in {site.root}.\n"
        "`stopewatch nightly` rebuilds its reports. Alert addresses are not in a backup."
    )
    return Reply(text, {"site": site.root})
