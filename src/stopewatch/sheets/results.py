"""A file of strength results: which of its tables to read, and how they were understood."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import DateOrder
from stopewatch.domain.vocabulary import FIELDS, RESERVED, Field
from stopewatch.sheets.cells.contents import label_of
from stopewatch.sheets.cells.words import keys, listed, phrases, tokens
from stopewatch.sheets.columns.quantities import unit_choices
from stopewatch.sheets.columns.strengths import has_own_age, with_ages
from stopewatch.sheets.columns.values import read_values
from stopewatch.sheets.context import LAYOUTS, ReadingContext, open_tables
from stopewatch.sheets.headers.lexicon import how_to_map
from stopewatch.sheets.headers.meaning import LOAD, MEANS, PER_BREAK, STRENGTH, is_another_test
from stopewatch.sheets.tables.table import SheetColumn, Table, said

_DERIVED_SHEETS = keys(
    "summary|averages|means|pivot|chart|charts|graph|graphs|plot|plots|dashboard|example|"
    "resumen|grafico|graficos|ejemplo|resume|synthese|graphique|exemple|汇总|示例|"
    "target|targets|spec|specs|specification|criteria|predictions|forecast"
)
_CHOOSE_SHEETS = (
    "Give --sheet NAME for each sheet to read, or set sheets under [reading] in site.toml."
)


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
    questions: tuple[str, ...] = ()
    learned_headers: dict[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None


def read_results(content: bytes, name: str, settings: Settings) -> Sheet:
    found, context = open_tables(content, name, settings)
    found = [with_ages(table) for table in found]
    tables = _with_results(name, found, context)
    others = [table for table in found if not any(table is chosen for chosen in tables)]
    tables = [_with_register(table, others, context) for table in tables]
    context.study(tables)
    frames, unused = [], []
    for table in tables:
        for note in table.notes:
            context.note(table, note)
        frame, left = read_values(table, context)
        frames.append(frame)
        unused += left
    values = pd.concat(frames, ignore_index=True)
    if values.empty:
        raise StopewatchError(f"{name} has headers but no results. Fill in at least one row.")
    _refuse_repeated_sheets(name, values)
    canonical = [n for n in dict.fromkeys([*FIELDS, *context.fields]) if n in values]
    rest = sorted((n for n in values if n not in canonical), key=lambda n: n in RESERVED)
    return Sheet(
        values[canonical + rest],
        context.columns,
        tuple(label for label in dict.fromkeys(unused) if label not in context.columns),
        tuple(dict.fromkeys(context.notes)),
        tuple(dict.fromkeys(column.label for table in found for column in table.columns)),
        context.fields,
        tuple(dict.fromkeys(context.questions)),
        context.learned,
        context.date_order,
    )


def strength_columns(table: Table) -> list[SheetColumn]:
    return [c for c in table.having(STRENGTH, LOAD) if said(c).statistic != "spread"]


def _with_results(name: str, tables: list[Table], context: ReadingContext) -> list[Table]:
    """Prefer tables of specimens to the summaries that are made from them."""
    with_strength = [table for table in tables if strength_columns(table)]
    if all(len(table.columns) < 2 and not len(table.rows) for table in tables):
        # One long header with nothing below it is a line that was never split.
        raise _no_strength(name, [])
    if not with_strength:
        raise _no_strength(name, tables)
    chosen = [table for table in with_strength if len(table.rows)]
    if not chosen:
        raise StopewatchError(
            f"{name} has headers but no results below them. Fill in at least one row. {LAYOUTS}"
        )
    reasons = {
        id(table): "it has no strength column" for table in tables if not strength_columns(table)
    }
    if not context.settings.reading.sheets:
        for reason, is_lesser in (
            ("its name marks it as a summary", lambda t: phrases(t.grid.sheet) & _DERIVED_SHEETS),
            ("it is titled as another test", _is_of_another_test),
            ("it is titled as means", lambda t: _is_titled_as_means(t, tables)),
            ("it has no plain strength column", _has_no_plain_strength),
            ("it has only means", _has_only_means),
        ):
            lesser = [table for table in chosen if is_lesser(table)]
            if len(lesser) < len(chosen):
                reasons |= {id(table): reason for table in lesser}
                chosen = [table for table in chosen if id(table) not in reasons]
    for table in tables:
        if id(table) in reasons and len(table.rows):
            context.note(
                table, f"The table at row {table.header_row} gave no results: {reasons[id(table)]}."
            )
    return chosen


def _is_of_another_test(table: Table) -> bool:
    labels = [column.label for column in strength_columns(table)]
    return is_another_test(" ".join([table.grid.sheet, *table.titles, *labels]))


def _is_titled_as_means(table: Table, tables: list[Table]) -> bool:
    """A sheet's own title may say anything, so only that of a later table counts."""
    first = next(other for other in tables if other.grid is table.grid)
    words = [tokens(title) for title in table.titles[:1] if title not in first.titles]
    return any(word.removesuffix("s") in MEANS for title in words for word in title[:2])


def _has_no_plain_strength(table: Table) -> bool:
    meanings = [said(column) for column in strength_columns(table)]
    return not has_own_age(table) and all(m.is_implied and m.age_days is None for m in meanings)


def _has_only_means(table: Table) -> bool:
    return all(said(column).statistic for column in strength_columns(table))


def _no_strength(name: str, tables: list[Table]) -> StopewatchError:
    if not tables:
        return StopewatchError(
            f"{name} has no header row that names a strength (ucs_mpa) or an age (age_days). "
            f"Text must be separated by commas, semicolons or tabs. {LAYOUTS} For headers in other "
            f"words: {how_to_map('HEADER', *unit_choices(STRENGTH))}"
        )
    table = max(tables, key=lambda table: len(table.rows))
    unknown = [c.label for c in table.columns if not c.meaning and not c.heading.is_blank]
    seen = f" Not recognised: {listed([repr(label) for label in unknown], 20)}." if unknown else ""
    return StopewatchError(
        f"{table.place} has no strength column (ucs_mpa) in row {table.header_row}.{seen} Add one, "
        f"or say which header it is. {how_to_map('HEADER', *unit_choices(STRENGTH))} {LAYOUTS}"
    )


def _with_register(table: Table, others: list[Table], context: ReadingContext) -> Table:
    """Join on the mixes and cast dates that another sheet lists once for each sample."""
    for register in others if table.having("sample_id") else ():
        if strength_columns(register) or not register.having("sample_id"):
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


def _refuse_repeated_sheets(name: str, values: pd.DataFrame) -> None:
    """A copy or a filtered view of a sheet would count its specimens twice."""
    measured = values[values["state"] == "measured"]
    if measured["source_sheet"].nunique() < 2:
        return
    sheets = {
        sheet: rows.dropna(axis=1, how="all")
        for sheet, rows in measured.groupby("source_sheet", sort=False)
    }
    seen: list[tuple[str, pd.DataFrame]] = []
    for sheet, rows in sheets.items():
        for earlier, earlier_rows in seen:
            shared = [n for n in FIELDS if n in rows and n in earlier_rows]
            one, other = (
                set(pd.util.hash_pandas_object(r[shared], index=False))
                for r in (rows, earlier_rows)
            )
            if len(one & other) > max(1, min(len(one), len(other)) / 2) or one == other:
                raise StopewatchError(
                    f"{name}: sheets {earlier!r} and {sheet!r} hold many of the same results, "
                    f"which would be counted twice. {_CHOOSE_SHEETS}"
                )
        seen.append((sheet, rows))
