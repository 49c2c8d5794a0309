"""Backing a site up, restoring it, and the nightly set."""

from pathlib import Path

from stopewatch import warehouse
from stopewatch.actions.operate import report_files
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import DATABASE_FILE, Site
from stopewatch.system.files import write_whole
from stopewatch.warehouse.storage import backup


def back_up(site: Site, out: Path) -> None:
    if out.exists() and out.stat().st_size and not backup.is_backup(out):
        raise StopewatchError(f"{out} exists and is not a backup. Choose another name.")
    with backup.scratch() as folder:
        with warehouse.reading(site.database) as db:
            backup.stage(db, site.database, folder)
        backup.pack(folder, out)


def rotate(site: Site) -> Path | None:
    """Write today's backup, and only then drop the oldest."""
    if keep := site.settings.retention.backups:
        folder = site.root / backup.FOLDER
        today = folder / f"nightly-{site.today()}.zip"
        if today.exists() and not backup.is_backup(today):
            today.unlink()
        back_up(site, today)
        # After a clock was wrongly set ahead, today's is not the last by name.
        others = sorted(set(folder.glob("nightly-????-??-??.zip")) - {today}, reverse=True)
        for path in others[keep - 1 :]:
            path.unlink(missing_ok=True)
        return today
    return None


def restore(path: Path, folder: Path) -> Site:
    """Make a site from a backup, which is checked before anything is put in place."""
    for name in (*backup.MEMBERS, f"{DATABASE_FILE}.wal"):
        if (folder / name).exists():
            raise StopewatchError(
                f"{folder.resolve()} already holds a site ({name}), and a restore never overwrites "
                "one. Name an empty folder with --site."
            )
    with backup.scratch() as unpacked:
        backup.unpack(path, unpacked)
        trial = Site.open(unpacked)
        # Refuses a newer format, and upgrades an older one.
        with warehouse.reading(trial.database):
            pass
        for name in backup.MEMBERS:
            write_whole(folder / name, (trial.root / name).read_bytes())
    site = Site.open(folder)
    site.inbox.mkdir(exist_ok=True)
    report_files.rewrite_signed(site)
    return site
