"""Which columns belong to a sample, and which to one of its specimens."""

from collections.abc import Iterable

from stopewatch.domain.settings import Settings

# With its id, these say which sample a row is of.
IDENTITY = ("sample_id", "cast_date", "origin")
_PLACE = ("pour_id", "pour_type", "stope", "binder_lot")


def fixed_columns(names: Iterable[str], settings: Settings) -> list[str]:
    """Return those that a sample has one value of. A row that gives another is a correction."""
    roles = ("mix", "material", "specification")
    return [name for name in names if name in _PLACE or settings.field(name).role in roles]


def shared_columns(names: Iterable[str], settings: Settings) -> list[str]:
    """Return those that a row takes from its sample where it leaves them blank."""
    names = list(names)
    fixed = fixed_columns(names, settings)
    return [
        name
        for name in names
        if name in (*IDENTITY, "sample_ref", *fixed)
        or settings.field(name).role in ("fresh", "production")
        or (name in settings.inputs and name not in ("age_days", "specimen_shape"))
    ]


def conditions(settings: Settings) -> list[str]:
    """Return the columns, such as a curing temperature, that make two tests of one break."""
    fixed = fixed_columns(settings.inputs, settings)
    own = [name for name in settings.inputs if name not in ("age_days", *fixed)]
    return list(dict.fromkeys(["specimen_shape", *own]))
