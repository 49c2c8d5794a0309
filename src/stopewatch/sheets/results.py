"""A file of strength results: which of its tables to read, and how they were understood."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Choice, OpenQuestions, Question, asked_once
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import DateOrder, Layout
from stopewatch.domain.vocabulary import FIELDS, RESERVED, Field
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.contents import Look, label_of
from stopewatch.sheets.cells.words import keys, phrases, tokens
from stopewatch.sheets.columns.abbreviations import confirm_abbreviations
from stopewatch.sheets.columns.ages import has_own_age, with_ages
from stopewatch.sheets.columns.values import read_values, with_times
from stopewatch.sheets.context import LAYOUTS, ReadingContext, open_tables
from stopewatch.sheets.files.grids import sheet_answer
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import (
    LOAD,
    MEANS,
    PER_BREAK,
    STRENGTH,
    details,
    is_another_test,
)
from stopewatch.sheets.headers.targets import target
from stopewatch.sheets.repeats import refuse_repeated_sheets
from stopewatch.sheets.tables.table import SheetColumn, Table, said

_DERIVED_SHEETS = keys(
    "summary|averages|means|pivot|chart|charts|graph|graphs|plot|plots|dashboard|example|"
    "resumen|grafico|graficos|ejemplo|resume|synthese|graphique|exemple|汇总|示例|"
    "target|targets|spec|specs|specification|criteria|predictions|forecast"
)
_MOST_COLUMNS_OFFERED = 8


@dataclass(frozen=True)
class Sheet:
    """What a file holds, and how it was understood."""

    values: pd.DataFrame
    columns: dict[str, str]
    unused: tuple[str, ...]
    notes: tuple[str, ...]
    # For making a site from this file.
    headers: tuple[str, ...] = ()
    fields: dict[str, Field] = field(default_factory=dict)
    # Those that the file could be read without.
    questions: tuple[Question, ...] = ()
    layouts: tuple[Layout, ...] = ()
    date_order: DateOrder | None = None
    is_of_analyses: bool = False


def read_results(content: bytes, name: str, settings: Settings) -> Sheet:
    return read_in_context(content, name, ReadingContext(Lexicon(settings)))


def read_in_context(content: bytes, name: str, context: ReadingContext) -> Sheet:
    settings = context.settings
    found = open_tables(content, name, context)
    found = [confirm_abbreviations(with_ages(table), settings) for table in found]
    tables = _with_results(name, found, context)
    others = [table for table in found if not strength_columns(table)]
    tables = [_with_register(table, others, context) for table in tables]
    context.study(tables)
    frames, unused = [], []
    for table in tables:
        if settings.reading.header_row == table.header_row:
            context.layouts.append(Layout(headers=table.header_texts))
        for note in table.notes:
            context.note(table, note)
        frame, left = read_values(table, context)
        frames.append(frame)
        unused += left
    values = with_times(pd.concat(frames, ignore_index=True), context)
    if values.empty:
        raise StopewatchError(f"{name} has headers but no results. Fill in at least one row.")
    refuse_repeated_sheets(name, values, settings.reading)
    questions = asked_once(context.questions)
    if open_headers := [repr(q.header) for q in questions if q.header in unused]:
        context.notes.append(f"Not used until someone says what they are: {listed(open_headers)}.")
    canonical = [n for n in dict.fromkeys([*FIELDS, *context.fields]) if n in values]
    rest = sorted((n for n in values if n not in canonical), key=lambda n: n in RESERVED)
    return Sheet(
        values[canonical + rest],
        context.columns,
        tuple(label for label in dict.fromkeys(unused) if label not in context.columns),
        tuple(dict.fromkeys(context.notes)),
        tuple(dict.fromkeys(column.label for table in found for column in table.columns)),
        context.fields,
        questions,
        tuple({layout.headers: layout for layout in context.layouts}.values()),
        context.date_order,
    )


def strength_columns(table: Table) -> list[SheetColumn]:
    return [c for c in table.having(STRENGTH, LOAD) if said(c).statistic != "spread"]


def _with_results(name: str, tables: list[Table], context: ReadingContext) -> list[Table]:
    """Prefer tables of specimens to the summaries that are made from them."""
    with_strength = [table for table in tables if strength_columns(table)]
    context.tables = with_strength or sorted(tables, key=lambda table: -len(table.rows))[:1]
    # One long header with nothing below it is a line that was never split.
    if all(len(table.columns) < 2 and not len(table.rows) for table in tables):
        text = (
            "There is no header row with figures under it. Text must be separated by commas, "
            f"semicolons or tabs. {LAYOUTS}"
        )
        raise OpenQuestions(name, [Question(text, typed=("header_row",))])
    for table in context.tables:
        _refuse_mixes_across(table)
    if not with_strength:
        raise OpenQuestions(context.tables[0].place, [_strength_question(context.tables[0])])
    chosen = [table for table in with_strength if len(table.rows)]
    if not chosen:
        raise StopewatchError(
            f"{name} has headers but no results below them. Fill in at least one row. {LAYOUTS}"
        )
    reasons = {
        id(table): "it has no strength column" for table in tables if not strength_columns(table)
    }
    first_tables = {id(table.grid): table for table in reversed(tables)}
    reading = context.settings.reading
    for reason, is_lesser in (
        ("its name marks it as a summary", lambda t: phrases(t.grid.sheet) & _DERIVED_SHEETS),
        ("it is titled as another test", _is_of_another_test),
        ("it is titled as means", lambda t: _is_titled_as_means(t, first_tables[id(t.grid)])),
        ("it has no plain strength column", _has_no_plain_strength),
        ("it has only means", _has_only_means),
    ):
        lesser = [
            table
            for table in chosen
            # Whoever chose a sheet meant its first table.
            if not (
                sheet_answer(table.grid.sheet, reading) and table is first_tables[id(table.grid)]
            )
            and is_lesser(table)
        ]
        if len(lesser) < len(chosen):
            reasons |= {id(table): reason for table in lesser}
            chosen = [table for table in chosen if id(table) not in reasons]
    read = {table.grid.sheet for table in chosen}
    for table in tables:
        if table.grid.sheet in context.sheets and table.grid.sheet not in read:
            context.sheets[table.grid.sheet] = reasons.get(id(table), "it has no results")
        if id(table) in reasons and len(table.rows):
            context.note(
                table, f"The table at row {table.header_row} gave no results: {reasons[id(table)]}."
            )
    return chosen


def _is_of_another_test(table: Table) -> bool:
    labels = [column.label for column in strength_columns(table)]
    return is_another_test(" ".join([table.grid.sheet, *table.titles, *labels]))


def _is_titled_as_means(table: Table, first: Table) -> bool:
    """A sheet's own title may say anything, so only that of a later table counts."""
    words = [tokens(title) for title in table.titles[:1] if title not in first.titles]
    return any(word.removesuffix("s") in MEANS for title in words for word in title[:2])


def _has_no_plain_strength(table: Table) -> bool:
    meanings = [said(column) for column in strength_columns(table)]
    return not has_own_age(table) and all(m.is_implied and m.age_days is None for m in meanings)


def _has_only_means(table: Table) -> bool:
    return all(said(column).statistic for column in strength_columns(table))


def _refuse_mixes_across(table: Table) -> None:
    """With ages down the side under `Strength`, each column is a mix that no cell describes."""
    for column in strength_columns(table):
        texts = [cell for cell in column.cells.filled()[:20] if isinstance(cell, str)]
        if sum(details(text).age_days is not None for text in texts) >= 2:
            raise StopewatchError(
                f"{table.place} has ages, not strengths, under {column.label!r}. {LAYOUTS}"
            )


def _strength_question(table: Table) -> Question:
    units = {column: details(column.label).unit for column in table.columns}
    likely = [
        column
        for column, unit in units.items()
        if not column.meaning and column.cells.share(Look.NUMBER) > 0.5
        if not unit or unit.dimension == "stress"
    ]
    # Results tend to stand to the right of the mix.
    likely.sort(
        key=lambda c: (bool(units[c]), len(c.cells.distinct), c.heading.index), reverse=True
    )
    choices = [
        Choice.column(column.shown, column.label, target("ucs", units[column]))
        for column in likely[:_MOST_COLUMNS_OFFERED]
    ]
    headers = listed([repr(c.label) for c in table.columns if not c.heading.is_blank], 40)
    text = f"There is no strength column that is known in row {table.header_row}: {headers}. "
    ask = "Which holds the compressive strength?" if choices else "Add one."
    return Question(f"{text}{LAYOUTS} {ask}", tuple(choices), wanted="ucs_mpa")


def _with_register(table: Table, others: list[Table], context: ReadingContext) -> Table:
    """Join on the mixes and cast dates that another sheet lists once for each sample."""
    for register in others if table.having("sample_id") else ():
        if not register.having("sample_id"):
            continue
        ids = pd.Index(register.having("sample_id")[0].cells.each(label_of))
        own = table.having("sample_id")[0].cells.each(label_of)
        present = {column.quantity for column in table.columns}
        new = [
            c for c in register.columns if c.meaning and c.quantity not in (*present, *PER_BREAK)
        ]
        if not new or not ids.is_unique or not ids.dropna().isin(own).any():
            continue
        at = np.where(pd.isna(own), -1, ids.get_indexer(own))
        offset = table.columns[-1].heading.index + 2
        joined = [
            replace(
                column,
                heading=replace(column.heading, index=offset + column.heading.index),
                cells=column.cells.taken(at),
            )
            for column in new
        ]
        context.note(table, f"Its samples' details were taken from sheet {register.grid.sheet!r}.")
        table = replace(table, columns=table.columns + joined)
    return table
