"""The reports' Jinja environment, with the web app's templates and filters laid over it."""

import hashlib
import json
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader

from stopewatch.domain.record.cells import shown
from stopewatch.reports import page, validation


@cache
def templates() -> Environment:
    folders = sorted(Path(__file__).parent.rglob("templates"))
    loaders = [FileSystemLoader(folders), PackageLoader("stopewatch.reports")]
    environment = page.environment().overlay(loader=ChoiceLoader(loaders), auto_reload=False)
    environment.filters = environment.filters | {
        "cell": lambda value: shown(value) or page.MISSING,
        "digest": digest,
        "in_full": in_full,
        "needs_qa": validation.needs_qa,
        "summary": validation.summary,
    }
    return environment


def digest(facts: object) -> str:
    """Stand for what a page showed, so that its form can say what the person was looking at."""
    return hashlib.sha256(json.dumps(facts, default=str, sort_keys=True).encode()).hexdigest()[:16]


def in_full(value: object) -> str:
    """Write a cell for a form's field, where rounding it would change what is saved."""
    return f"{value:.15g}" if isinstance(value, float) else shown(value)
