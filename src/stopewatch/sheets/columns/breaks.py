"""The columns of one break as rows: a row per specimen, or one for a break that has no value."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from stopewatch.domain.questions import OpenQuestions, Question
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.contents import Array
from stopewatch.sheets.cells.numbers import read_numbers
from stopewatch.sheets.columns.records import Record, as_frame
from stopewatch.sheets.columns.specimens import read_specimen, were_cancelled
from stopewatch.sheets.columns.strengths import Test
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH
from stopewatch.sheets.headers.targets import not_used
from stopewatch.sheets.tables.table import SheetColumn, Table, said

_OFTEN = 1 / 3


def read_breaks(
    table: Table, test: Test, records: list[Record], is_remarked: Array, context: ReadingContext
) -> Iterator[pd.DataFrame]:
    """Yield each specimen column's values, indexed by their row's position in the table."""
    specimens, is_cancelled = [], np.zeros(len(table.rows), dtype=bool)
    for column in test.specimens:
        scopes = [(a, n) for a in (None, test.age_days) for n in (None, said(column).number)]
        own = {r.field.name: r for scope in scopes for r in records if r.scope == scope}
        about = {name: record.values for name, record in own.items()}
        if test.age_days is not None:
            _check_age(table, column, own.get("age_days"))
            about["planned_age_days"] = np.full(len(table.rows), test.age_days)
        if test.shape:
            about["specimen_shape"] = np.full(len(table.rows), test.shape, dtype=object)
            context.fields["specimen_shape"] = FIELDS["specimen_shape"]
        load = own[LOAD].column if LOAD in own else None
        specimens.append((column, about, *read_specimen(table, column, load, about, context)))
        is_cancelled |= were_cancelled(column, load)
    is_blank = np.all([np.isnan(mpa) & ~soft for *_, mpa, soft, _ in specimens], axis=0)
    any_lost = np.any([lost for *_, lost in specimens], axis=0)
    without_value = np.select([is_cancelled, any_lost], ["cancelled", "lost"], "pending")
    mean = _mean(test, context) if test.mean else None

    for position, (column, about, mpa, is_soft, is_lost) in enumerate(specimens):
        is_soft = is_soft | (is_remarked & (mpa == 0))
        source = np.full(len(mpa), column.label, dtype=object)
        has_row = ~np.isnan(mpa) | is_soft
        if position == 0:
            has_row |= is_blank
            is_soft = is_soft | (is_blank & is_remarked & ~any_lost)
        if position == 0 and test.mean and mean is not None and (is_blank & (mean > 0)).any():
            context.note(table, f"Where only {test.mean.label!r} is filled in, it is the value.")
            mpa = np.where(is_blank, mean, mpa)
            source[is_blank & (mean > 0)] = test.mean.label
        if is_lost.any():
            rows = listed([str(row) for row in table.rows[is_lost]])
            context.note(
                table, f"{column.label!r} has no value, being lost or untested, in row {rows}."
            )
        state = np.where(is_soft, "too_soft", np.where(np.isnan(mpa), without_value, "measured"))
        arrays = about | {STRENGTH: np.where(is_soft, np.nan, mpa), "state": state.astype(object)}
        arrays |= {} if mean is None else {"stated_mean_mpa": mean}
        arrays["source_sheet"] = np.full(len(mpa), table.grid.sheet, dtype=object)
        arrays |= {"source_row": table.rows, "source_column": source}
        yield as_frame(arrays, len(mpa))[has_row]


def one_row_for_each_open_break(frame: pd.DataFrame) -> pd.DataFrame:
    """Where a row has cubes and cylinders of one age, blank cylinders are no pending break."""
    place = [frame["source_row"], frame.get("planned_age_days", frame["source_row"])]
    is_pending = frame["state"] == "pending"
    is_open = is_pending.groupby(place).transform("all")
    is_first = frame.groupby(place).cumcount() == 0
    return frame[~is_pending | (is_open & is_first)]


def without_unplanned_breaks(frame: pd.DataFrame) -> pd.DataFrame:
    """In a register of 28-day and 56-day mixes, the 56-day columns are only for the latter.

    A blank past a row's own target age is a break only if it has a date, or if rows with that
    target age often have it.
    """
    planned, target_age = frame["planned_age_days"], frame["target_age_days"]
    is_blank = (frame["state"] == "pending") & frame.reindex(columns=["test_date"])[
        "test_date"
    ].isna()
    once = ~frame.duplicated(["source_row", "planned_age_days"])
    share_blank = (
        is_blank.where(once).astype(float).groupby([planned, target_age]).transform("mean")
    )
    return frame[~(is_blank & (planned > target_age) & (share_blank > 1 - _OFTEN))]


def _mean(test: Test, context: ReadingContext) -> Array:
    assert test.mean
    cells = test.mean.cells
    # Words in a column that is only a cross-check are no reason to refuse the file.
    cells = cells.without(cells.words(lambda _: True))
    context.columns[test.mean.label] = "stated_mean_mpa"
    context.meanings[test.mean.label] = replace(said(test.mean), statistic="mean")
    mean = read_numbers(cells, FIELDS[STRENGTH], said(test.mean).unit, context.notation)
    return np.where(mean > 0, mean, np.nan)


def _check_age(table: Table, column: SheetColumn, ages: Record | None) -> None:
    """Beside `UCS 28d`, an age of 29 is a late break, but one of 7 contradicts the header."""
    if ages is None or ages.scope[0] is not None:
        return
    expected = said(column).age_days or 0
    if (differs := (ages.values < expected / 2) | (ages.values > 2 * expected)).any():
        text = (
            f"In row {table.rows[differs][0]} the age is {ages.values[differs][0]:g} days, but the "
            f"header {column.label!r} says {expected:g}. Take the age out of that header. Or is "
            f"{ages.column.label!r} not the age of these specimens?"
        )
        raise OpenQuestions(table.place, [Question(text, (not_used(ages.column.label),))])
