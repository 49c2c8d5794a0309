"""A table's columns, other than its strengths, as typed arrays under canonical names."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from stopewatch.domain.mix import PROPORTIONS, proportions
from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.record.cells import respelled
from stopewatch.domain.terms import VALUE_TERMS
from stopewatch.domain.vocabulary import AMOUNTS, FIELDS, Field
from stopewatch.sheets.cells.breaks import is_outcome
from stopewatch.sheets.cells.contents import UNCOMPUTED, Array, Look, label_of
from stopewatch.sheets.cells.dates import read_dates
from stopewatch.sheets.cells.listed import read_listed
from stopewatch.sheets.cells.numbers import read_numbers, rough_numbers
from stopewatch.sheets.cells.ratios import read_parts, read_ratios
from stopewatch.sheets.columns.quantities import are_same
from stopewatch.sheets.columns.rivals import all_of, which_of
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.meaning import DATE, LOAD, PARTS, RATIO, STRENGTH
from stopewatch.sheets.headers.targets import not_used
from stopewatch.sheets.tables.table import SheetColumn, Table, said


@dataclass(frozen=True)
class Record:
    """One quantity for every row. With an age or a number, it is about that break alone."""

    field: Field
    column: SheetColumn
    values: Array

    @property
    def scope(self) -> tuple[float | None, float | None]:
        return said(self.column).age_days, said(self.column).number


def read_records(
    table: Table, settled: list[tuple[SheetColumn, Field]], context: ReadingContext
) -> list[Record]:
    settled = settled + _bare_dates(table, settled, context)
    records = _dates([pair for pair in settled if pair[1].kind == "date"], table, context)
    for column, field in settled:
        if column.quantity == PARTS:
            parts = read_parts(column.cells, len(said(column).parts))
            records += [
                Record(FIELDS[f"{material}_parts"], column, parts[:, i])
                for i, material in enumerate(said(column).parts)
            ]
        elif field.kind != "date":
            records.append(Record(field, column, read_column(column, field, context)))
    alike = defaultdict(list)
    for record in sorted(records, key=lambda record: record.column.heading.index):
        alike[record.field.name, record.scope].append(record)
    return [_one_of(table, rivals, context) for rivals in alike.values()]


def read_column(column: SheetColumn, field: Field, context: ReadingContext) -> Array:
    if field.kind == "date":
        return read_dates([column.cells], context.date_order)[0][0]
    if field.name in (RATIO, "water_binder_ratio"):
        return read_ratios(column.cells, field, said(column), context.notation)
    if field.kind == "number":
        cells = column.cells
        cells = cells.without(cells.words(is_outcome)) if field.name == LOAD else cells
        return read_numbers(cells, field, said(column).unit, context.notation)
    if field.name in VALUE_TERMS:
        return read_listed(column.cells, field)
    if UNCOMPUTED in column.cells.distinct:
        raise column.cells.refusal(UNCOMPUTED, "")
    labels = column.cells.each(label_of)
    if field.names_a_group:
        # A program that saves a column of codes with a gap in it writes 1 as 1.0.
        codes = pd.Series(labels, dtype="str").str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        labels = respelled(codes).to_numpy(dtype=object)
    return labels


def enter(record: Record, context: ReadingContext) -> None:
    context.use(record.column, record.field)
    if parts := said(record.column).parts:
        context.columns[record.column.label] = ":".join(f"{part}_parts" for part in parts)


def as_frame(arrays: dict[str, Array], n_rows: int) -> pd.DataFrame:
    typed = {n: pd.array(a, dtype="str") if a.dtype == object else a for n, a in arrays.items()}
    return pd.DataFrame(typed, index=pd.RangeIndex(n_rows))


def with_site_mix(frame: pd.DataFrame, context: ReadingContext) -> tuple[pd.DataFrame, list[str]]:
    """Derive the site's mix inputs from another way of stating the mix; return any still absent."""
    settings = context.settings
    absent = [n for n in settings.inputs if n not in frame and settings.field(n).role == "mix"]
    if set(absent) & set(PROPORTIONS):
        derived = proportions(frame).dropna(axis=1, how="all")
        frame = frame.assign(**{name: derived[name] for name in absent if name in derived})
    return frame, [name for name in absent if name not in frame]


def ask_for_absent(table: Table, absent: list[str], context: ReadingContext) -> None:
    unused = [
        column
        for column in table.columns
        if column.label not in context.columns and column.cells.share(Look.WORDS) < 0.5
        if not column.cells.is_empty and column.quantity not in (STRENGTH, LOAD)
    ]
    for name in absent:
        text = (
            f"There is no column for {context.settings.field(name).title}, which this site's model "
            "uses. Add it, with 0 for a material that was not used."
        )
        choices = tuple(Choice.column(column.shown, column.label, name) for column in unused[:8])
        context.ask(
            Question(text + " Or is it one of these?" * bool(choices), choices, wanted=name)
        )
    context.raise_if_stuck(table)


def which_date(column: SheetColumn, blocks: Literal["file", "site", ""]) -> Question:
    label = column.label
    choices = (
        Choice.column("The day it was cast", label, "cast_date"),
        Choice.column("The day it was tested", label, "test_date"),
        not_used(label),
    )
    return Question(f"Which date is in column {column.shown}?", choices, blocks, label)


def _dates(
    settled: list[tuple[SheetColumn, Field]], table: Table, context: ReadingContext
) -> list[Record]:
    names = [field.name for _, field in settled]
    ages = [rough_numbers(c.cells) for c in table.having("age_days", "planned_age_days")[:1]]
    spans = [
        (names.index("cast_date"), test, np.asarray(age))
        for test, (column, field) in enumerate(settled)
        if field.name == "test_date" and "cast_date" in names
        for age in (ages if said(column).age_days is None else [said(column).age_days])
    ]
    dates, order = read_dates([column.cells for column, _ in settled], context.date_order, spans)
    if order:
        context.date_order = context.date_order or order
        context.notes.append(f"Dates were read as {order}.")
    return [
        Record(field, column, days) for (column, field), days in zip(settled, dates, strict=True)
    ]


def _bare_dates(
    table: Table, settled: list[tuple[SheetColumn, Field]], context: ReadingContext
) -> list[tuple[SheetColumn, Field]]:
    """Say which date a column headed just `Date` is, where the rest of the table shows it."""
    aged = [c for c in table.having(DATE) if said(c).age_days is not None]
    found = [(column, FIELDS["test_date"]) for column in aged]
    column = next((c for c in table.having(DATE) if c not in aged and not c.cells.is_empty), None)
    known = {field.name for _, field in settled}
    ages = {said(c).age_days for c in table.having(STRENGTH, LOAD)} - {None}
    dated = known & {"cast_date", "test_date"}
    if column is None:
        return found
    if (len(ages) > 1 or aged) and "cast_date" not in known:
        name = "cast_date"
    elif len(dated) == 2 or (dated and (ages or "age_days" in known)):
        return found
    elif dated:
        name = "test_date" if "cast_date" in dated else "cast_date"
    else:
        context.ask(
            which_date(column, "file" if "cast_date" in context.settings.fields else "site")
        )
        return found
    context.note(table, f"{column.label!r} was read as the {FIELDS[name].label.lower()}.")
    return [*found, (column, FIELDS[name])]


def _one_of(table: Table, rivals: list[Record], context: ReadingContext) -> Record:
    """Choose among columns that claim one quantity, or have the user choose."""
    mapped = [record for record in rivals if said(record.column).is_mapped]
    filled = [record for record in rivals if not record.column.cells.is_empty]
    first, *others = sorted(
        mapped or filled or rivals, key=lambda r: (said(r.column).is_implied, said(r.column).rank)
    )
    field = first.field
    if mapped and others and field.name in AMOUNTS:
        context.note(table, f"The columns of {field.label.lower()} were added up.")
        for record in others:
            enter(record, context)
        total = pd.DataFrame([record.values for record in mapped]).sum(min_count=1)
        return replace(first, values=total.to_numpy())
    for other in others:
        one, another = said(first.column), said(other.column)
        # `Sample` is likelier than `Batch`; but two concentrations that differ are a question.
        is_ranked = field.kind != "number" or field.role == "condition"
        if another.is_implied > one.is_implied or (is_ranked and another.rank > one.rank):
            continue
        if field.kind == "number":
            is_same = are_same(first.values, other.values)
        else:
            is_same = pd.Series(first.values).equals(pd.Series(other.values))
        if is_same and field.kind == "number":
            first = replace(
                first, values=np.where(np.isnan(first.values), other.values, first.values)
            )
        elif not is_same and first.column.label == other.column.label:
            context.object(
                f"Two columns are headed {first.column.label!r}, and they differ. Rename or delete "
                "one. Tables that stand side by side must go below each other or on two sheets."
            )
        elif not is_same:
            pair = [first.column, other.column]
            added = [all_of(pair, "Both: add them up")] if field.name in AMOUNTS else []
            context.ask(which_of([[c] for c in pair], f"the {field.label.lower()}", *added))
    return first
