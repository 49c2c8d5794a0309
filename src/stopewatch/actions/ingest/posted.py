"""A program's JSON rows as typed cells. A key names its column and unit, so nothing is guessed."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.loads import strength_from_load_mpa
from stopewatch.domain.mix import proportions
from stopewatch.domain.numbers import parse_typed
from stopewatch.domain.record import typed_rows
from stopewatch.domain.record.states import Origin, State
from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS, Field
from stopewatch.sheets.cells.breaks import says_lost, says_too_soft

Posted = Sequence[Mapping[str, str | float | None]]
_LONGEST_TEXT = 2000
_AGES = ("age_days", "planned_age_days", "test_date")


def results(posted: Posted, settings: Settings) -> list[Row]:
    """Refuse what cannot be understood. What is impossible passes, to be held for QA."""
    rows = _typed(posted, settings)
    names = {name for row in posted for name in row}
    if not names & {"ucs_mpa", "peak_load_kn"}:
        raise StopewatchError("No row has ucs_mpa. Give a strength, or null to plan a break.")
    if not names & set(_AGES):
        raise StopewatchError("No row gives an age. Send age_days, or test_date.")
    for index, row in enumerate(rows):
        if "peak_load_kn" in row and not {"ucs_mpa", "state"} & set(row):
            row["ucs_mpa"] = float(strength_from_load_mpa(row, settings.reading))
            if not math.isfinite(row["ucs_mpa"]):
                raise _fault(index, "a load needs diameter_mm, side_mm or area_mm2.")
        if "ucs_mpa" not in row and not set(_AGES) & set(row):
            raise _fault(index, "a break with no strength needs its age_days.")
    # A break of a sample on record needs only that sample's id.
    if "sample_id" not in names or any(settings.field(name).role == "mix" for name in names):
        _refuse_absent_mix(rows, names, settings)
    return rows


def mixes(posted: Posted, settings: Settings) -> pd.DataFrame:
    rows = _typed(posted, settings)
    frame = typed_rows.decode(typed_rows.encode(rows), settings)
    if "age_days" in settings.inputs and frame["age_days"].isna().all():
        raise StopewatchError("No mix gives an age to predict at. Send age_days.")
    _refuse_absent_mix(rows, {name for row in posted for name in row}, settings)
    return frame


def state_named(text: str) -> State | None:
    """Return what a word in place of a strength says, if it is one that a lab's file may use."""
    if text.strip().casefold() == State.CANCELLED:
        return State.CANCELLED
    return State.TOO_SOFT if says_too_soft(text) else State.LOST if says_lost(text) else None


def _typed(posted: Posted, settings: Settings) -> list[Row]:
    # An unknown key is a mistake in the program, which must not be kept silently as a remark.
    if unknown := sorted({name for row in posted for name in row} - {*FIELDS, *settings.fields}):
        named = ", ".join(repr(name[:80]) for name in unknown[:10])
        raise StopewatchError(f"{named} is not a column. GET /api/v1/columns lists this site's.")
    rows: list[Row] = [{} for _ in posted]
    for index, (row, given) in enumerate(zip(rows, posted, strict=True)):
        for name, cell in given.items():
            if cell is None or not str(cell).strip():
                continue
            if name == "ucs_mpa" and isinstance(cell, str) and (state := state_named(cell)):
                row["state"] = state
                continue
            try:
                row[name] = _cell(cell, settings.field(name))
            except StopewatchError as problem:
                raise _fault(index, f"{name} is {str(cell)[:80]!r}. {problem}") from None
        if not row:
            raise _fault(index, "it is empty.")
    return rows


def _cell(cell: str | float, field: Field) -> object:
    # A lone surrogate is valid JSON, but cannot be stored.
    text = " ".join(str(cell).encode(errors="replace").decode().split())
    if len(text) > _LONGEST_TEXT:
        raise StopewatchError(f"Use at most {_LONGEST_TEXT:,} characters.")
    if field.kind == "number":
        return parse_typed(text, field.name)
    if field.kind == "date":
        try:
            return datetime.fromisoformat(text).date()
        except ValueError:
            raise StopewatchError("Give a date as YYYY-MM-DD.") from None
    if field.name == "origin":
        if text.casefold() not in list(Origin):
            raise StopewatchError(f"Choose from {', '.join(Origin)}.")
        return text.casefold()
    return text.removesuffix(".0") if isinstance(cell, float) else text


def _refuse_absent_mix(rows: list[Row], names: set[str], settings: Settings) -> None:
    given = {*names, *proportions(pd.DataFrame(rows)).dropna(axis="columns", how="all")}
    if absent := [n for n in settings.inputs if settings.field(n).role == "mix" and n not in given]:
        raise StopewatchError(
            f"No row has {', '.join(absent)}, which this site's model uses. Send it, with 0 for a "
            "material that was not used."
        )


def _fault(index: int, problem: str) -> StopewatchError:
    return StopewatchError(f"In the row at index {index}, {problem}")
