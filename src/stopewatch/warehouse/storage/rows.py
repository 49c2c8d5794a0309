"""Plain rows in and out of a connection."""

import json
from collections.abc import Sequence
from typing import Any

from stopewatch.domain.row import Row
from stopewatch.warehouse.storage.connection import Db


def fetch(db: Db, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
    """Return the rows as dicts, with JSON columns parsed."""
    cursor = db.execute(sql, parameters)
    columns = [(name, str(kind) == "JSON") for name, kind, *_ in cursor.description]
    return [
        {
            name: json.loads(cell) if is_json and cell is not None else cell
            for (name, is_json), cell in zip(columns, row, strict=True)
        }
        for row in cursor.fetchall()
    ]


def fetch_one(db: Db, sql: str, parameters: Sequence[object] = ()) -> Row | None:
    return next(iter(fetch(db, sql, parameters)), None)


def scalar(db: Db, sql: str, parameters: Sequence[object] = ()) -> Any:
    # `fetchone` would leave the result open, which blocks `db.register`.
    rows = db.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None


def insert(db: Db, table: str, /, **cells: object) -> None:
    """Add one row; a dict or list goes in as JSON. Only code names `table` and the columns."""
    db.execute(
        f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})",
        [to_json(cell) if isinstance(cell, dict | list) else cell for cell in cells.values()],
    )


def next_id(db: Db, table: str, column: str) -> int:
    """Number rows 1, 2, 3 with no gaps, which is safe because there is one writer at a time."""
    return int(scalar(db, f"SELECT coalesce(max({column}), 0) + 1 FROM {table}"))


def to_json(value: object) -> str:
    return json.dumps(value, default=str)
