"""The warehouse's format version, and the numbered SQL migrations that reach it."""

from functools import cache
from pathlib import Path

import duckdb

from stopewatch.domain.errors import StopewatchError
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.lab import record_tables
from stopewatch.warehouse.storage import backup

MIGRATIONS = Path(__file__).with_name("migrations")


@cache
def migrations() -> dict[int, Path]:
    return {int(path.name[:4]): path for path in sorted(MIGRATIONS.glob("*.sql"))}


def format_version(db: duckdb.DuckDBPyConnection) -> int:
    try:
        [(version,)] = db.execute("SELECT max(version) FROM migrations").fetchall()
    except duckdb.CatalogException:
        return 0
    return int(version)


def is_current(db: duckdb.DuckDBPyConnection) -> bool:
    found, newest = format_version(db), max(migrations())
    if found > newest:
        raise StopewatchError(
            f"This site has format {found}, but this Stopewatch reads up to {newest}. "
            "Upgrade Stopewatch; the site is unchanged."
        )
    return found == newest


def migrate(db: duckdb.DuckDBPyConnection, database: Path) -> None:
    """Apply every missing migration in one transaction, after a backup of the older format."""
    if is_current(db):
        return
    if found := format_version(db):
        backups = database.with_name(backup.FOLDER)
        with backup.scratch() as folder:
            backup.stage(db, database, folder)
            backup.pack(folder, backups / f"before-upgrade-from-format-{found}.zip")
    db.begin()
    db.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER, applied_at TIMESTAMP)")
    for version, path in migrations().items():
        if version > found:
            db.execute(path.read_text(encoding="utf-8"))
            db.execute("INSERT INTO migrations VALUES (?, ?)", [version, utc_now()])
    record_tables.refresh(db)
    db.commit()
    db.execute("CHECKPOINT")
