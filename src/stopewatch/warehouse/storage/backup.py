"""The backup file: a zip of `site.toml` and a consistent copy of the warehouse."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import DATABASE_FILE, SETTINGS_FILE
from stopewatch.system.files import write_whole

FOLDER = "backups"
# In the order in which a restore puts them in place: a folder is a site once it has the second.
MEMBERS = (DATABASE_FILE, SETTINGS_FILE)


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a folder outside the site, whose own disk may be full or read-only."""
    with tempfile.TemporaryDirectory(prefix="stopewatch-") as folder:
        yield Path(folder)


def stage(db: duckdb.DuckDBPyConnection, database: Path, folder: Path) -> None:
    """Copy table by table, so that a damaged warehouse fails here and replaces no good backup."""
    [(name,)] = db.execute("SELECT current_database()").fetchall()
    target = duckdb.ConstantExpression(str(folder / DATABASE_FILE))
    db.execute(f"ATTACH {target} AS copied (READ_WRITE)")
    db.execute(f'COPY FROM DATABASE "{name}" TO copied')
    db.execute("CHECKPOINT copied")
    db.execute("DETACH copied")
    shutil.copyfile(database.with_name(SETTINGS_FILE), folder / SETTINGS_FILE)


def pack(folder: Path, out: Path) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in MEMBERS:
            archive.write(folder / name, name)
    write_whole(out, content.getvalue())


def unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder, MEMBERS)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError):
        raise StopewatchError(
            f"{path} is damaged, or is not a Stopewatch backup. Try another from `{FOLDER}/`."
        ) from None


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(MEMBERS) <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False
