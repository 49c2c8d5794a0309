"""Short connections behind one OS lock, because a DuckDB writer shuts out every other process."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import duckdb

from stopewatch.domain.errors import StopewatchError
from stopewatch.system.locks import locked
from stopewatch.warehouse import schema

Db: TypeAlias = duckdb.DuckDBPyConnection

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    # Otherwise a missing table's name is looked up among Python variables. Use `db.register`.
    "python_enable_replacements": False,
    # Fixed, so that upgrading DuckDB never changes the file's format by itself.
    "storage_compatibility_version": "v1.4.0",
    # An engine outlives its site, so it has no folder to spill into; a warehouse fits in memory.
    "temp_directory": "",
}
# A corrupt block raises the base class itself, whose other subclasses are mistakes in our SQL.
_FAULTS_OF_THE_FILE = (
    duckdb.Error,
    duckdb.FatalException,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)
_thread = threading.local()
# By process id, because an engine's threads do not survive a fork.
_idle_engines: defaultdict[int, list[Db]] = defaultdict(list)


@contextmanager
def transaction(database: Path) -> Iterator[Db]:
    """Commit everything or nothing. Never train or render while holding one."""
    with _connection(database, read_only=False) as db:
        schema.migrate(db, database)
        db.begin()
        yield db
        db.commit()


@contextmanager
def reading(database: Path) -> Iterator[Db]:
    """Read beside other readers; a new or older warehouse is brought up to date first."""
    if database.exists():
        with _connection(database, read_only=True) as db:
            if schema.is_current(db):
                yield db
                return
    with transaction(database) as db:
        yield db


@contextmanager
def _connection(database: Path, *, read_only: bool) -> Iterator[Db]:
    if getattr(_thread, "connected", False):
        raise RuntimeError("A second connection would wait for ever on this thread's own lock.")
    _thread.connected = True
    try:
        with locked(database.with_suffix(".lock"), shared=read_only):
            if not database.exists():
                _create(database)
            with _attached(database, read_only=read_only) as db:
                yield db
    except duckdb.Error as error:
        if type(error) not in _FAULTS_OF_THE_FILE:
            raise
        raise StopewatchError(
            f"The warehouse could not be used, and this step stored nothing: {error}. Check free "
            "space and permissions; if the file is damaged, restore a backup."
        ) from error
    finally:
        _thread.connected = False


@contextmanager
def _attached(database: Path, *, read_only: bool) -> Iterator[Db]:
    """Open the file in an idle engine: starting DuckDB takes ten times as long as attaching."""
    idle = _idle_engines[os.getpid()]
    try:
        engine = idle.pop()
    except IndexError:
        engine = duckdb.connect(config=_CONFIG)
    path, access = duckdb.ConstantExpression(str(database)), "ONLY" if read_only else "WRITE"
    with ExitStack() as on_failure:
        on_failure.callback(engine.close)
        engine.execute(f"ATTACH {path} AS site (TYPE duckdb, READ_{access})")
        with engine.cursor() as db:
            yield db.execute("USE site")
        # The commit is safe in the log, even if the checkpoint made here meets a full disk.
        with suppress(duckdb.Error):
            engine.execute("DETACH site")
            on_failure.pop_all()
            idle.append(engine)


def _create(database: Path) -> None:
    # A kill while DuckDB writes its header would leave a file that never opens.
    fresh = database.with_suffix(".new")
    fresh.unlink(missing_ok=True)
    duckdb.connect(fresh, config=_CONFIG).close()
    fresh.replace(database)
