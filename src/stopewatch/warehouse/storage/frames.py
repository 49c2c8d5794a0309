"""A DataFrame as a table, for the length of a statement or two."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stopewatch.warehouse.storage.connection import Db

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def as_table(db: Db, name: str, frame: "pd.DataFrame") -> Iterator[None]:
    # DuckDB refuses to register anything while the last statement's result is unfetched.
    db.complete()
    db.register(name, frame)
    yield
    db.complete()
    db.unregister(name)
