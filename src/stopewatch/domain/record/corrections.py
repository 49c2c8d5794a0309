"""A stored row with some cells typed again, and the cells that follow from those."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.numbers import parse_named
from stopewatch.domain.record.ages import TIMES, complete_times
from stopewatch.domain.record.cells import shown
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS, MATERIALS, title_of


def corrected(
    old: pd.DataFrame,
    changes: Mapping[str, object],
    settings: Settings,
) -> pd.DataFrame:
    """Return the rows with `changes`, which may be given as text."""
    is_analysis = (old["state"] == "analysis").any()
    allowed = ["material", "analysed_on", *ANALYSED] if is_analysis else [*settings.fields, *FIELDS]
    typed = {}
    for name, cell in changes.items():
        if name not in allowed:
            choices = ", ".join(n for n in old.dropna(axis=1, how="all") if n in allowed)
            raise StopewatchError(f"{name!r} is not a column. This row has {choices}.")
        kind = "date" if name == "analysed_on" else settings.field(name).kind
        typed[name] = _parsed(name, cell, kind)
    if typed.get("material", MATERIALS[0]) not in MATERIALS:
        raise StopewatchError(f"The material must be one of {', '.join(MATERIALS)}.")

    rows = old.to_dict("records")
    # A form sends back every cell as it was shown, rounded.
    edits = [{n: c for n, c in typed.items() if shown(c) != shown(row.get(n))} for row in rows]
    if not any(edits):
        raise StopewatchError("That changes nothing. Give a cell a new value, or release the row.")
    for edit in edits:
        if "ucs_mpa" in edit:
            if edit["ucs_mpa"] is None:
                raise StopewatchError("A strength cannot be blank. Reject the value instead.")
            edit["state"] = "measured"
    return pd.DataFrame(
        row | edit | _following(row, edit, row["worked_out"] != "test_date")
        for row, edit in zip(rows, edits, strict=True)
    )


def _following(
    row: Mapping[str, Any], typed: Mapping[str, Any], test_date_given: bool
) -> dict[str, object]:
    """Keep the two dates and the age in step, by moving the one that was only worked out."""
    times = {name: {**row, **typed}[name] for name in TIMES}
    retyped = {name for name in TIMES if typed.get(name) is not None}
    if not retyped or pd.isna(times["cast_date"]) or retyped >= {"test_date", "age_days"}:
        return {}
    dates_lead = "test_date" in retyped or (test_date_given and row["state"] != "pending")
    dates_lead &= pd.notna(times["test_date"]) and "age_days" not in retyped
    moved = "age_days" if dates_lead else "test_date"
    cell = complete_times(pd.DataFrame([times | {moved: None}]))[moved].iloc[0]
    return {moved: cell} if pd.notna(cell) else {}


def _parsed(name: str, cell: object, kind: str) -> object:
    text = "" if cell is None else str(cell).strip()
    if not text or kind not in ("number", "date"):
        return text or None
    if kind == "number":
        return parse_named(text, name, title_of(name))
    try:
        return pd.Timestamp(date.fromisoformat(text.removesuffix(" 00:00:00")))
    except ValueError:
        raise StopewatchError(f"For {name}, {text!r} is not a date such as 2025-03-28.") from None
