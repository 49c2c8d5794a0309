"""Cells: how they are shown, how they changed, and when two spellings are one id."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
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


def plain_id(label: str) -> str:
    """Undo what typing or saving again does to a name: `North 2.` is `north2`, `007` is `7.0`."""
    text = unicodedata.normalize("NFKC", label).casefold().strip()
    # `B1 2` is not `B12`.
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)|(?<=[^.])\.$", "", text)
    return re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", text)


def plain_ids(cells: pd.Series) -> pd.Series:
    labels = cells.astype("str")
    return labels.map({label: plain_id(label) for label in labels.dropna().unique()}).astype("str")


def respelled(cells: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """Spell each name as it is among the `known`, or else as it first is among the cells."""
    spellings: dict[str, str] = {}
    cells = cells.astype("str")
    labels = (*known, *cells.dropna().unique())
    first = {label: spellings.setdefault(plain_id(label), label) for label in labels}
    return cells.map(first).astype("str")


def changes_between(old: Mapping[str, object], new: Mapping[str, object]) -> Changes:
    """Return how each cell of `new` reads before and after, where that differs."""
    pairs = {name: (shown(old.get(name)), shown(cell)) for name, cell in new.items()}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def describe_changes(changes: Changes, settings: Settings) -> str:
    return "; ".join(
        f"{settings.field(name).title} from {old or 'blank'} to {new or 'blank'}"
        for name, (old, new) in changes.items()
    )
