"""What all commands share: `--site`, `--json`, exit status and error messages."""

import contextlib
import functools
import getpass
import json
import logging
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stopewatch.domain.errors import StopewatchError

if TYPE_CHECKING:
    from stopewatch.domain.site import Site

F = TypeVar("F", bound=Callable[..., Any])

# Existence is checked by the reader: a missing file is a refusal (1), not wrong usage (2).
FILE = click.Path(path_type=Path, readable=False)


@dataclass(frozen=True)
class Reply:
    """A command's result, for a person and for `--json`."""

    text: str
    data: Mapping[str, Any]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="stopewatch")
def app() -> None:
    """Keep a mine's backfill strength model current, and say when the fill has gone wrong."""


def command(name: str | None = None) -> Callable[[Callable[..., Reply]], click.Command]:
    """Register a function that takes the site's folder first and returns a Reply."""

    def register(function: Callable[..., Reply]) -> click.Command:
        @functools.wraps(function)
        def run(folder: Path, as_json: bool, **options: Any) -> None:
            logging.basicConfig(format="%(message)s", level=logging.WARNING)
            try:
                _protect_records(options.get("out"), options.get("file"))
                # Whatever a library prints must not end up inside the JSON.
                with contextlib.redirect_stdout(sys.stderr):
                    reply = function(folder, **options)
            except (StopewatchError, OSError) as error:
                message = _explain(error)
                if as_json:
                    click.echo(json.dumps({"error": message, **getattr(error, "details", {})}))
                raise click.ClickException(message) from None
            click.echo(_as_json(reply.data) if as_json else reply.text)

        site = click.option(
            "--site", "folder", type=FILE, default=".", metavar="DIR", help="The site's folder."
        )
        as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
        return app.command(name)(as_json(site(run)))

    return register


def on_record(function: F) -> F:
    """Add `--by` and `--reason`, for an action that goes in the audit trail."""
    who = click.option("--by", "who", default=getpass.getuser, help="Your name (default: login).")
    reason = click.option("--reason", required=True, help="Why, for the audit trail.")
    return who(reason(function))


def open_site(folder: Path) -> "Site":
    from stopewatch.domain.site import Site

    return Site.open(folder)


def _protect_records(out: Path | None, source: Path | None) -> None:
    if out is None or not out.exists():
        return
    from stopewatch.domain.site import DATABASE_FILE, SETTINGS_FILE

    is_source = source is not None and source.exists() and source.samefile(out)
    if is_source or out.resolve().name in (DATABASE_FILE, SETTINGS_FILE):
        raise StopewatchError(f"--out would overwrite {out}. Name another file.")


def _explain(error: Exception) -> str:
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}. Check the path, its permissions and free space."
    from stopewatch.cli.lab.questions import refusal_text
    from stopewatch.domain.questions import OpenQuestions

    return refusal_text(error) if isinstance(error, OpenQuestions) else str(error)


def _as_json(data: Mapping[str, Any]) -> str:
    from pydantic_core import to_json

    # `item` turns a NumPy scalar into Python's own.
    return to_json(data, inf_nan_mode="null", fallback=lambda value: value.item()).decode()
