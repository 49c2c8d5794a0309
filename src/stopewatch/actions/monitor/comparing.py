"""Strength by lot, supplier, crew or any other category, from the stored results."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from stopewatch.actions.monitor.level import timed_values
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import TAKEN
from stopewatch.modelling.level.points import is_plant
from stopewatch.monitoring.effects import compare
from stopewatch.monitoring.scores import broken_tests

# Each of these names one sample or less.
_TOO_FINE = ("sample_id", "specimen_id")


@dataclass(frozen=True)
class GroupComparison:
    by: str
    label: str
    # Weakest first: name, samples, pours, effect_pct, lower_pct and upper_pct.
    groups: list[Row]


def categories(site: Site) -> dict[str, str]:
    """Return the label of each column that has two or more values, undeclared ones included."""
    values, field = timed_values(site), site.settings.field
    texts = values.select_dtypes(["str", "object"]).drop(
        columns=[*TAKEN, *_TOO_FINE], errors="ignore"
    )
    return {
        name: field(name).label
        for name in texts
        if field(name).kind in ("text", "category") and texts[name].nunique() > 1
    }


def compare_by(
    site: Site, by: str, since: date | None = None, until: date | None = None
) -> GroupComparison:
    """`by` is a column's name, its label, or any header that labs use for it."""
    offered = categories(site)
    asked = by.strip().casefold().replace("_", " ")
    matches = [
        name
        for name, label in offered.items()
        if asked
        in (
            n.casefold().replace("_", " ")
            for n in (name, label, *site.settings.field(name).aliases)
        )
    ]
    if not matches:
        choice = f"Choose one of: {', '.join(offered)}." if offered else "This site has none yet."
        raise StopewatchError(f"{by!r} is not a category with two or more values. {choice}")
    column = by if by in offered else matches[0]
    tests = broken_tests(timed_values(site), site.settings.inputs)
    if column != "origin" and is_plant(tests).any():
        tests = tests[is_plant(tests)]
    if since:
        tests = tests[tests["cast_date"] >= pd.Timestamp(since).as_unit("s")]
    if until:
        tests = tests[tests["cast_date"] <= pd.Timestamp(until).as_unit("s")]
    effects = compare(tests, column, site.settings)
    groups = [{"name": name, **effect.summary} for name, effect in effects.items()]
    return GroupComparison(column, offered[column], groups)
