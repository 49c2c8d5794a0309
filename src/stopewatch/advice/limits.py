"""The limits that a design keeps to, and who set each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.design import Limit
from stopewatch.domain.vocabulary import title_of

Source = Literal["site", "asked", "usual"]


@dataclass(frozen=True)
class Bound:
    column: str
    side: Literal["low", "high"]
    value: float
    source: Source


def stated_bounds(site: Mapping[str, Limit], asked: Mapping[str, Limit]) -> tuple[Bound, ...]:
    """Return the site's bounds, each replaced by the asked one on the same side of its column."""
    sources: dict[Source, Mapping[str, Limit]] = {"site": site, "asked": asked}
    bounds = {
        (column, side): Bound(column, side, value, source)
        for source, limits in sources.items()
        for column, limit in limits.items()
        for side, value in limit.sides.items()
    }
    return tuple(bounds.values())


def sides_of(bounds: Sequence[Bound], column: str) -> dict[str, float]:
    return {bound.side: bound.value for bound in bounds if bound.column == column}


def as_limits(bounds: Sequence[Bound], fixed: Mapping[str, float]) -> dict[str, Limit]:
    """Return a limit for each column. One that is fixed has no room either way."""
    limits = {}
    for column in dict.fromkeys([*(bound.column for bound in bounds), *fixed]):
        sides = sides_of(bounds, column)
        limits[column] = limit_of(column, sides.get("low"), sides.get("high"))
        if (value := fixed.get(column)) is None:
            continue
        if not sides.get("low", value) <= value <= sides.get("high", value):
            raise StopewatchError(
                f"{title_of(column)} {value:g} is outside the plant's limits. Give another value, "
                "or other limits."
            )
        limits[column] = Limit(low=value, high=value)
    return limits


def limit_of(column: str, low: float | None, high: float | None) -> Limit:
    if low is not None and high is not None and low > high:
        raise StopewatchError(
            f"{title_of(column)} cannot be at least {low:g} and at most {high:g}. Correct a limit."
        )
    return Limit(low=low, high=high)
