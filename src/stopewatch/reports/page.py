"""Self-contained HTML pages: no script, and nothing loaded from elsewhere."""

import math
from datetime import date, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from stopewatch.domain.site import Site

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


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("stopewatch.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=number, percent=percent, day=day, moment=moment)
    return templates


def render(template: str, site: Site, **values: object) -> str:
    return environment().get_template(template).render(site=site, **values)
