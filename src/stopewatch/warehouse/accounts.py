"""People's accounts and other systems' tokens."""

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, insert


def accounts(db: Db) -> list[Row]:
    return fetch(db, "FROM accounts ORDER BY closed, lower(name)")


def add_account(db: Db, name: str, role: str, password_hash: str) -> None:
    insert(
        db,
        "accounts",
        name=name,
        role=role,
        password_hash=password_hash,
        made_at=utc_now(),
        closed=False,
    )


def update_account(db: Db, account: Row) -> None:
    db.execute(
        "UPDATE accounts SET role = ?, password_hash = ?, closed = ?, reopened_at = ? "
        "WHERE name = ?",
        [account[key] for key in ("role", "password_hash", "closed", "reopened_at", "name")],
    )


def tokens(db: Db) -> list[Row]:
    return fetch(db, "FROM tokens ORDER BY closed, lower(name)")


def add_token(db: Db, name: str, role: str, sha256: str, who: str) -> None:
    insert(
        db,
        "tokens",
        name=name,
        role=role,
        sha256=sha256,
        made_at=utc_now(),
        made_by=who,
        closed=False,
    )


def close_token(db: Db, name: str) -> None:
    db.execute("UPDATE tokens SET closed = true WHERE name = ?", [name])
