"""Who may use the web app and the API."""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.system.files import write_whole
from stopewatch.warehouse import Db, Row, accounts, audit

# Each role may do all that the roles before it may.
ROLES = {"viewer": "Viewer", "lab": "Lab", "qa": "QA"}
TOKEN_ROLES = ("viewer", "lab")
MIN_PASSWORD_LENGTH = 10
MAX_NAME_LENGTH = 60

_hasher = PasswordHasher()


@dataclass(frozen=True)
class Directory:
    accounts: list[Row]
    tokens: list[Row]

    def account(self, name: str) -> Row | None:
        """Return the open account of that name, however it was capitalised or spaced."""
        return _named([row for row in self.accounts if not row["closed"]], name)

    def token(self, secret: str) -> Row | None:
        digest = _digest(secret)
        return next((t for t in self.tokens if t["sha256"] == digest and not t["closed"]), None)


def directory(site: Site) -> Directory:
    """Return accounts and tokens, opening the warehouse only if some process has changed them."""
    marker = _marker(site)
    return _directory(site.database, marker.read_text() if marker.exists() else "")


def any_exist(site: Site) -> bool:
    return bool(directory(site).accounts)


def allows(role: str, needed: str) -> bool:
    return list(ROLES).index(role) >= list(ROLES).index(needed)


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def authenticate(site: Site, name: str, password: str) -> Row | None:
    account = directory(site).account(name)
    try:
        # An unknown name takes as long as a known one, so timing does not reveal who exists.
        _hasher.verify(account["password_hash"] if account else _decoy(), _normal(password))
    except VerificationError:
        return None
    return account


def add(site: Site, name: str, role: str, password: str, *, who: str) -> None:
    password_hash = _hash(password)
    with _changing(site) as db:
        existing = accounts.accounts(db)
        if not existing and role != "qa":
            raise StopewatchError("Give the first account the role QA: it manages the others.")
        name = _new_name(name, existing, "an account")
        accounts.add_account(db, name, _checked(role, tuple(ROLES)), password_hash)
        reason = f"Role: {ROLES[role]}."
        audit.record(db, who=who, action="add account", subject=name, reason=reason)


def change(
    site: Site,
    name: str,
    *,
    who: str,
    role: str | None = None,
    password: str | None = None,
    closed: bool | None = None,
) -> None:
    """Change what is given. A new password, or closing, signs the account out everywhere."""
    changes: Row = {}
    said = []
    if role is not None:
        changes["role"] = _checked(role, tuple(ROLES))
        said.append(f"Role: {ROLES[role]}.")
    if password is not None:
        changes["password_hash"] = _hash(password)
        said.append("New password.")
    if closed is not None:
        changes["closed"] = closed
        said.append("Closed." if closed else "Reopened.")
    if not changes:
        raise StopewatchError("Nothing was changed. Give a new role or password.")
    with _changing(site) as db:
        account = _named(accounts.accounts(db), name)
        if account is None:
            raise StopewatchError(f"There is no account named {name!r}. Check its spelling.")
        if account["closed"] and closed is False:
            changes["reopened_at"] = utc_now()
        accounts.update_account(db, account | changes)
        if not any(row["role"] == "qa" and not row["closed"] for row in accounts.accounts(db)):
            raise StopewatchError(
                f"{account['name']} is the only QA account. Give someone else that role first."
            )
        subject, reason = account["name"], " ".join(said)
        audit.record(db, who=who, action="change account", subject=subject, reason=reason)


def add_token(site: Site, name: str, role: str, *, who: str) -> str:
    """Return the new token. Only its hash is kept, so it cannot be shown again."""
    secret = "sw_" + secrets.token_urlsafe(32)
    with _changing(site) as db:
        # A system keeps its name when its token is replaced.
        in_use = [token for token in accounts.tokens(db) if not token["closed"]]
        name = _new_name(name, in_use, "a token")
        accounts.add_token(db, name, _checked(role, TOKEN_ROLES), _digest(secret), who)
        audit.record(db, who=who, action="add token", subject=name, reason=f"Role: {ROLES[role]}.")
    return secret


def revoke_token(site: Site, name: str, *, who: str) -> None:
    with _changing(site) as db:
        token = _named(accounts.tokens(db), name)
        if token is None or token["closed"]:
            raise StopewatchError(f"No token named {name!r} is in use. Check its spelling.")
        accounts.close_token(db, token["name"])
        audit.record(db, who=who, action="revoke token", subject=token["name"], reason="Revoked.")


@contextmanager
def _changing(site: Site) -> Iterator[Db]:
    with warehouse.transaction(site.database) as db:
        yield db
        # Written under the warehouse's lock: whoever sees it waits, then reads the change.
        write_whole(_marker(site), secrets.token_hex(8).encode())


@lru_cache(maxsize=1)
def _directory(database: Path, marker: str) -> Directory:
    with warehouse.reading(database) as db:
        return Directory(accounts.accounts(db), accounts.tokens(db))


def _marker(site: Site) -> Path:
    return site.state / "accounts-changed"


def _named(rows: list[Row], name: str) -> Row | None:
    return next((row for row in rows if name_key(row["name"]) == name_key(name)), None)


def _new_name(name: str, taken: list[Row], what: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise StopewatchError(f"A name needs 1 to {MAX_NAME_LENGTH} ordinary characters.")
    if _named(taken, name):
        raise StopewatchError(f"There is already {what} named {name!r}. Choose another name.")
    return name


def _checked(role: str, choices: tuple[str, ...]) -> str:
    if role not in choices:
        raise StopewatchError(f"{role!r} is not a role here. Choose from {', '.join(choices)}.")
    return role


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise StopewatchError(
            f"A password needs {MIN_PASSWORD_LENGTH} characters or more. A few words work well."
        )
    return _hasher.hash(_normal(password))


def _normal(password: str) -> str:
    # Keyboards differ in how they compose an accented letter.
    return unicodedata.normalize("NFKC", password)


def _digest(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_hex())
