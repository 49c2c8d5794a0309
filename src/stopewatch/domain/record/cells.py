"""Cells: their types, how they are shown, how they changed, and when two spellings are one id."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stopewatch.domain.record.ages import DATE_TYPE
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.record.states import Status
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS

Changes = dict[str, tuple[str, str]]


def shown(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.6g}"
    return f"{cell:%Y-%m-%d}" if isinstance(cell, date) else str(cell)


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


def typed(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Give rows every column of `site.toml`, and each column the type of its kind."""
    values = rows.reindex(columns=list(dict.fromkeys([*rows, *settings.fields])))
    for name in values.columns.intersection([*FIELDS, *settings.fields, "analysed_on"]):
        kind = "date" if name == "analysed_on" else settings.field(name).kind
        values[name] = _as_kind(values[name], kind)
    return values


def _as_kind(cells: pd.Series, kind: str) -> pd.Series:
    if kind == "number":
        return pd.to_numeric(cells, errors="coerce").astype(float)
    if kind == "date":
        dates = pd.to_datetime(cells, errors="coerce", format="ISO8601", cache=False)
        return dates.astype(DATE_TYPE)
    if cells.dtype == float:
        # A column of codes that was first declared as a number.
        return cells.map("{:.15g}".format, na_action="ignore").astype("str")
    return cells.astype("str")


def standing(stored: pd.DataFrame) -> NDArray[np.intp]:
    """Return for each version the position of its specimen's accepted one, else held, else last."""
    rank = (stored["status"] == Status.ACCEPTED) * 2 + (stored["status"] == Status.HELD)
    score = pd.Series(rank.to_numpy(int) * len(stored) + np.arange(len(stored)))
    best = score.groupby(stored["lineage_id"].to_numpy()).transform("max")
    return np.asarray(best % max(len(stored), 1), dtype=np.intp)
