"""Cells: how they are shown, how they changed, and when two spellings are one id."""

from collections.abc import Mapping
from datetime import date

import pandas as pd

from stopewatch.domain.settings import Settings

Changes = dict[str, tuple[str, str]]


def shown(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.6g}"
    return f"{cell:%Y-%m-%d}" if isinstance(cell, date) else str(cell)


def plain_ids(cells: pd.Series) -> pd.Series:
    """Undo what saving again does to an id: `007` becomes `7`, `12` becomes `12.0`."""
    text = cells.astype("str").str.strip().str.lower()
    return text.str.replace(r"^0*(\d+)(?:\.0)?$", r"\1", regex=True)


def changes_between(old: Mapping[str, object], new: Mapping[str, object]) -> Changes:
    """Return how each cell of `new` reads before and after, where that differs."""
    pairs = {name: (shown(old.get(name)), shown(cell)) for name, cell in new.items()}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def describe_changes(changes: Changes, settings: Settings) -> str:
    return "; ".join(
        f"{settings.field(name).title} from {old or 'blank'} to {new or 'blank'}"
        for name, (old, new) in changes.items()
    )
