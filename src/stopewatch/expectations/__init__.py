"""Validation: a frame goes in, plain findings come out. The only importer of Great Expectations."""

from datetime import date

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.expectations import derived, rules
from stopewatch.expectations.finding import Finding

__all__ = ["Finding", "suite_json", "validate", "validate_analyses"]


def validate(
    values: pd.DataFrame,
    settings: Settings,
    history: pd.DataFrame | None = None,
    today: date | None = None,
) -> list[Finding]:
    """Check a values frame. `history` holds accepted values, none of them among `values`."""
    from stopewatch.expectations.engine import run

    if values.empty:
        return []
    past = values.iloc[:0] if history is None else history
    table = derived.for_values(values, past, settings, today)
    return run(rules.for_values(settings, list(values), past), table)


def validate_analyses(analyses: pd.DataFrame, settings: Settings) -> list[Finding]:
    from stopewatch.expectations.engine import run

    return run(rules.for_analyses(settings), derived.for_analyses(analyses))


def suite_json(settings: Settings, history: pd.DataFrame, *, materials: bool = False) -> str:
    """Return the site's suite as Great Expectations saves and loads it."""
    from stopewatch.expectations.engine import as_json

    if materials:
        return as_json("materials", rules.for_analyses(settings))
    return as_json("results", rules.for_values(settings, [], history))
