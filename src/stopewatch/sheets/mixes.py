"""A file of mixes to predict. Whatever strengths it has are passed through unread."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Question
from stopewatch.domain.record.ages import complete_times
from stopewatch.domain.settings import Settings
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.contents import text_of
from stopewatch.sheets.columns.abbreviations import confirm_abbreviations
from stopewatch.sheets.columns.ages import age_in_titles, has_own_age, with_ages
from stopewatch.sheets.columns.quantities import settle
from stopewatch.sheets.columns.records import (
    as_frame,
    ask_for_absent,
    enter,
    read_records,
    with_site_mix,
)
from stopewatch.sheets.context import ReadingContext, open_tables
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.results import strength_columns
from stopewatch.sheets.tables.table import SheetColumn, Table, said

_SAFE_AS_NUMBER = re.compile(r"|-?(0|[1-9]\d{0,14})(\.\d+)?(e-\d+)?")


@dataclass(frozen=True)
class MixSheet:
    """The same rows twice: as the user wrote them, and canonical. A wide row comes once per age."""

    table: pd.DataFrame
    frame: pd.DataFrame


def read_mixes(content: bytes, name: str, settings: Settings) -> MixSheet:
    context = ReadingContext(Lexicon(settings))
    found = [table for table in open_tables(content, name, context) if len(table.rows)]
    found.sort(key=lambda table: not any(column.meaning for column in table.columns))
    tables = [confirm_abbreviations(with_ages(table), settings) for table in found]
    tables = [t for t in tables if has_own_age(t) or strength_columns(t)] or tables[:1]
    if not tables:
        raise StopewatchError(
            f"{name} has no mixes under a header row. It needs a row per mix, with the columns "
            f"{listed([settings.field(name).title for name in settings.inputs], 30)}."
        )
    context.study(tables)
    written, canonical = zip(*(_read(table, context) for table in tables), strict=True)
    return MixSheet(pd.concat(written, ignore_index=True), pd.concat(canonical, ignore_index=True))


def _read(table: Table, context: ReadingContext) -> tuple[pd.DataFrame, pd.DataFrame]:
    ages = sorted({age for c in strength_columns(table) if (age := said(c).age_days) is not None})
    is_wide = len(ages) > 1 and not table.having("age_days")
    needed = [
        column
        for column in table.columns
        if context.settings.field(column.quantity).role not in ("result", "fresh")
        or column.quantity in context.settings.inputs
        if not column.meaning or (said(column).age_days, said(column).number) == (None, None)
        if not (is_wide and column.quantity == "test_date")
    ]
    settled = settle(replace(table, columns=needed), context)
    records = read_records(
        replace(table, columns=needed + strength_columns(table)), settled, context
    )
    context.raise_if_stuck(table)
    for record in records:
        enter(record, context)
    frame = as_frame({record.field.name: record.values for record in records}, len(table.rows))
    written = _as_written(table, context)
    if not ages and (age := age_in_titles(table)):
        ages = [age]
    if ages and (is_wide or not has_own_age(table)):
        rows, age_days = np.repeat(frame.index, len(ages)), np.tile(ages, len(frame))
        frame, written = (part.loc[rows].assign(age_days=age_days) for part in (frame, written))
    frame, absent = with_site_mix(complete_times(frame.reset_index(drop=True)), context)
    if "age_days" in context.settings.inputs and (
        "age_days" not in frame or frame["age_days"].isna().all()
    ):
        context.ask(Question("There is no age to predict at. Add that column.", wanted="age_days"))
    ask_for_absent(table, absent, context)
    return written, frame


def _as_written(table: Table, context: ReadingContext) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for column in table.columns:
        label = column.label
        while label in columns:
            label += " "
        columns[label] = _series(column, context)
    return pd.DataFrame(columns)


def _series(column: SheetColumn, context: ReadingContext) -> pd.Series:
    """Plain figures stay figures, so that a spreadsheet can calculate with them."""
    texts = pd.Series(column.cells.each(lambda cell: text_of(cell) or None), dtype="str")
    is_label = column.meaning and context.lexicon.kind(column.meaning) != "number"
    if is_label or not all(_SAFE_AS_NUMBER.fullmatch(text_of(c)) for c in column.cells.distinct):
        return texts
    return pd.to_numeric(texts)
