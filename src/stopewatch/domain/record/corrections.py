"""A stored row with some cells typed again, and the cells and rows that follow from those."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.numbers import parse_named
from stopewatch.domain.record.ages import TIMES, complete_times
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.record.cells import shown, typed
from stopewatch.domain.record.entities import Sample
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.record.ownership import IDENTITY, fixed_columns, shared_columns
from stopewatch.domain.record.states import BROKEN, Origin, State
from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS, MATERIALS, title_of

_OF_ONE_SPECIMEN = {"ucs_mpa", "specimen_id", "age_days", "planned_age_days", "test_date"}
# A result goes under the wrong id among the samples of the same few weeks.
_MISTAKEN_WITHIN_DAYS = 31


def read_changes(row: Row, changes: Mapping[str, object], settings: Settings) -> Row:
    """Return the changes, which may be given as text, each as its column's type."""
    is_analysis = row["state"] == State.ANALYSIS
    allowed = ["material", "analysed_on", *ANALYSED] if is_analysis else [*settings.fields, *FIELDS]
    cells = {}
    for name, cell in changes.items():
        if name not in allowed:
            choices = ", ".join(n for n, own in row.items() if n in allowed and pd.notna(own))
            raise StopewatchError(f"{name!r} is not a column. This row has {choices}.")
        kind = "date" if name == "analysed_on" else settings.field(name).kind
        cells[name] = _parsed(name, cell, kind)
    if cells.get("material", MATERIALS[0]) not in MATERIALS:
        raise StopewatchError(f"The material must be one of {', '.join(MATERIALS)}.")
    if "origin" in cells:
        cells["origin"] = str(cells["origin"] or Origin.PLANT).lower()
        if cells["origin"] not in tuple(Origin):
            raise StopewatchError(f"The origin must be one of {', '.join(Origin)}.")
    if "ucs_mpa" in cells and cells["ucs_mpa"] is None and row["state"] == State.MEASURED:
        raise StopewatchError("A strength cannot be blank. Reject the value instead.")
    return cells


def for_whole_sample(row: Row, cells: Row, settings: Settings, *, asked: bool) -> Row:
    """Return those of the changes that apply to every row of the sample."""
    if asked:
        if own := _OF_ONE_SPECIMEN & set(cells):
            raise StopewatchError(f"{min(own)} is one specimen's. Correct it on that value alone.")
        return cells
    # With no id, or with another, the row just leaves its sample.
    if pd.isna(row["sample_ref"]) or _is_edit(row, "sample_id", cells):
        return {}
    shared = [*IDENTITY, *fixed_columns(cells, settings)]
    return {name: cell for name, cell in cells.items() if name in shared}


def moved_to(row: Row, cells: Row, namesakes: Sequence[Sample], settings: Settings) -> Row:
    """Add to a change of id the cells of the sample that it names, if that is on record."""

    def days_apart(sample: Sample) -> float:
        cast = cells.get("cast_date") or row["cast_date"]
        return (
            abs((pd.Timestamp(sample.cast_date) - cast).days)
            if sample.cast_date and pd.notna(cast)
            else 0
        )

    origin = cells.get("origin", row["origin"])
    others = [s for s in namesakes if s.key != row["sample_key"] and s.origin == origin]
    sample = min(others, key=days_apart, default=None)
    if sample is None or days_apart(sample) > (
        0 if "cast_date" in cells else _MISTAKEN_WITHIN_DAYS
    ):
        return cells
    blanks = dict.fromkeys(set(shared_columns(row, settings)) - {*IDENTITY, "sample_ref"})
    return blanks | {"cast_date": sample.cast_date and pd.Timestamp(sample.cast_date)} | cells


def corrected(versions: pd.DataFrame, cells: Mapping[int, Row], settings: Settings) -> pd.DataFrame:
    """Return those of the versions that change, with the `cells` that are given by value id."""
    changed = {}
    for index, row in zip(versions.index, versions.to_dict("records"), strict=True):
        given = cells.get(row["value_id"], {})
        # A form sends back every cell as it was shown, rounded.
        edit = {name: cell for name, cell in given.items() if _is_edit(row, name, given)}
        # An age that is typed to agree with the dates says which break it is, too.
        age, planned = given.get("age_days"), row["planned_age_days"]
        if age is not None and pd.notna(planned) and not takes(planned, age):
            edit.setdefault("planned_age_days", None)
        if edit:
            changed[index] = row | edit | _following(row, edit)
    rows = pd.DataFrame(changed.values(), list(changed), None if changed else versions.columns)
    return typed(rows, settings)


def _is_edit(row: Row, name: str, cells: Row) -> bool:
    return name in cells and shown(cells[name]) != shown(row.get(name))


def _following(row: Mapping[str, Any], edit: Mapping[str, Any]) -> Row:
    """Keep the two dates and the age in step, by moving the one that was only worked out."""
    follows: Row = {}
    if edit.get("ucs_mpa") is not None:
        follows["state"] = State.MEASURED.value
    if "sample_id" in edit:
        follows["sample_ref"] = edit["sample_id"] and plain_id(edit["sample_id"])
    times = {name: {**row, **edit}[name] for name in TIMES}
    retyped = {name for name in TIMES if edit.get(name) is not None}
    is_dated = row["worked_out"] != "test_date" and row["state"] in BROKEN
    if "planned_age_days" in edit and not (is_dated or retyped) and edit["planned_age_days"]:
        times["age_days"] = follows["age_days"] = edit["planned_age_days"]
        retyped = {"age_days"}
    if row["worked_out"] in retyped:
        follows["worked_out"] = None
    if not retyped or pd.isna(times["cast_date"]) or retyped >= {"test_date", "age_days"}:
        return follows
    dates_lead = "test_date" in retyped or is_dated
    dates_lead &= pd.notna(times["test_date"]) and "age_days" not in retyped
    moved = "age_days" if dates_lead else "test_date"
    cell = complete_times(pd.DataFrame([times | {moved: None}]))[moved].iloc[0]
    if pd.notna(cell):
        follows[moved] = cell
    age, planned = follows.get("age_days", times["age_days"]), row["planned_age_days"]
    if "planned_age_days" not in edit and (row["state"] not in BROKEN or not takes(planned, age)):
        # Its break is found afresh.
        follows["planned_age_days"] = planned if age == row["age_days"] else None
    return follows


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
