"""Self-contained HTML pages: no script, and nothing loaded from elsewhere."""

import math
from datetime import date, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from stopewatch.domain.site import Site
from stopewatch.reports.verdicts import wording

MISSING = "–"


def number(value: float | None, figures: int = 3) -> str:
    """Round to significant figures, since sites range from 0.01 to 100 MPa."""
    if value is None or not math.isfinite(value):
        return MISSING
    decimals = figures - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 6)}f}"


def percent(fraction: float | None) -> str:
    return MISSING if fraction is None or math.isnan(fraction) else f"{fraction:.0%}"


def day(value: date | None) -> str:
    # NaT is the one date that differs from itself.
    return MISSING if value is None or value != value else f"{value:%Y-%m-%d}"


@pass_context
def moment(context: Context, value_utc: datetime | None) -> str:
    return MISSING if value_utc is None else f"{context['site'].local(value_utc):%Y-%m-%d %H:%M}"


def css_text(text: str) -> str:
    """Write any text for the inside of a CSS string, where HTML's escapes mean nothing."""
    return "".join(f"\\{ord(character):06x}" for character in text)


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("stopewatch.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=number, percent=percent, day=day, moment=moment, css_text=css_text
    )
    templates.filters.update(wording.FILTERS)
    templates.tests["noteworthy"] = wording.is_noteworthy
    return templates


def render(template: str, site: Site, **values: object) -> str:
    return environment().get_template(template).render(site=site, **values)
