"""Accounts for the web app, and tokens for its API."""

import getpass
import sys
from pathlib import Path

import click

from stopewatch.cli.app import Reply, command, open_site

_ROLES = click.Choice(["viewer", "lab", "qa"])
_by = click.option("--by", "who", default=getpass.getuser, help="Your name (default: login).")


@command("accounts")
def list_accounts(folder: Path) -> Reply:
    """List the web app's accounts and API tokens."""
    from stopewatch.actions.operate import accounts

    directory = accounts.directory(open_site(folder))
    listed = {
        kind: [{key: row[key] for key in ("name", "role", "made_at", "closed")} for row in rows]
        for kind, rows in (("accounts", directory.accounts), ("tokens", directory.tokens))
    }
    lines = [
        f"{kind[:-1]:8} {row['role']:7} {row['name']}{' (closed)' if row['closed'] else ''}"
        for kind, rows in listed.items()
        for row in rows
    ]
    none = "No accounts: the web app serves this machine only, with no sign-in."
    return Reply("\n".join(lines if directory.accounts else [none, *lines]), listed)


@command("add-account")
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="The first account must be qa.")
@_by
def add_account(folder: Path, name: str, role: str, who: str) -> Reply:
    """Add an account. The password is asked for, or read from standard input."""
    from stopewatch.actions.operate import accounts

    accounts.add(open_site(folder), name, role, _password(), who=who)
    return Reply(f"{name} can now sign in.", {"name": name, "role": role})


@command("change-account")
@click.argument("name")
@click.option("--role", type=_ROLES, help="A new role.")
@click.option("--password", "reset", is_flag=True, help="Ask for a new password.")
@click.option("--close/--reopen", "closed", default=None, help="A closed account cannot sign in.")
@_by
def change_account(
    folder: Path, name: str, role: str | None, reset: bool, closed: bool | None, who: str
) -> Reply:
    """Change an account's role or password, or close it."""
    from stopewatch.actions.operate import accounts

    site = open_site(folder)
    password = _password() if reset else None
    accounts.change(site, name, who=who, role=role, password=password, closed=closed)
    return Reply(f"{name} has been changed.", {"name": name})


@command("add-token")
@click.argument("name")
@click.option(
    "--role", type=click.Choice(["viewer", "lab"]), default="lab", help="A viewer cannot post."
)
@_by
def add_token(folder: Path, name: str, role: str, who: str) -> Reply:
    """Make an API token and print it. It cannot be shown again."""
    from stopewatch.actions.operate import accounts

    secret = accounts.add_token(open_site(folder), name, role, who=who)
    return Reply(secret, {"name": name, "role": role, "token": secret})


@command("revoke-token")
@click.argument("name")
@_by
def revoke_token(folder: Path, name: str, who: str) -> Reply:
    """Stop an API token from working."""
    from stopewatch.actions.operate import accounts

    accounts.revoke_token(open_site(folder), name, who=who)
    return Reply(f"The token {name} no longer works.", {"name": name})


def _password() -> str:
    # Never an option's value, which would show in the process list and the shell's history.
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
