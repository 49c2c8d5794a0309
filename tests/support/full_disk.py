"""Run commands on a small disk with ever more room left: `python -m support.full_disk DISK`."""

import shutil
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner
from support.operations import batch, empty_site, store, stored

from stopewatch.actions.operate import backup
from stopewatch.cli import register_commands
from stopewatch.cli.app import app
from stopewatch.domain.site import Site

ROOM_KB = (0, 4, 8, 16, 64, 300, 1200, 20_000)


def succeeds(site, *words):
    arguments = [*map(str, words), "--site", str(site.root)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0 or "free space" in result.stderr, result.output
    return result.exit_code == 0


def fill_and_ingest(disk, template, new_file, count, room_kb):
    site = Site.open(shutil.copytree(template.root, disk / "site"))
    before = stored(template) if template.database.exists() else 0
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room_kb * 1024))
    ingested = succeeds(site, "ingest", new_file)
    backed_up = succeeds(site, "backup", "--out", site.root / "backup.zip")
    (disk / "filler").unlink()

    assert stored(site) in ({before + count} if ingested else {before, before + count})
    assert (site.root / "backup.zip").exists() == backed_up
    if backed_up:
        assert stored(backup.restore(site.root / "backup.zip", site.root / "again")) == stored(site)
    store(site, new_file.read_bytes(), new_file.name)
    assert stored(site) == before + count
    shutil.rmtree(site.root)
    return ingested


def main(disk, elsewhere):
    register_commands()
    content, count = batch(10, 20)
    (elsewhere / "new.csv").write_bytes(content)
    unused, in_use = empty_site(elsewhere / "unused"), empty_site(elsewhere / "in use")
    store(in_use, batch(0, 10)[0])
    for template, rooms_kb in ((unused, ROOM_KB[:4]), (in_use, ROOM_KB)):
        outcomes = [
            fill_and_ingest(disk, template, elsewhere / "new.csv", count, room_kb)
            for room_kb in rooms_kb
        ]
        assert not outcomes[0]
    assert outcomes[-1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
