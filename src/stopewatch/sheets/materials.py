"""A file of materials' analyses: a row per analysis, or a column each as the papers print them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.record.ages import DATE_TYPE
from stopewatch.domain.settings import Settings
from stopewatch.domain.terms import BINDER_TERMS, MATERIAL_TERMS
from stopewatch.domain.vocabulary import MATERIALS, Field
from stopewatch.sheets.cells.contents import Cell, Look, UnreadableCell, text_of
from stopewatch.sheets.cells.dates import read_dates
from stopewatch.sheets.cells.words import key, keys, phrases
from stopewatch.sheets.columns.quantities import settle, unit_question
from stopewatch.sheets.columns.records import as_frame, read_records
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.files.grids import Grid, read_grids
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import parse_header
from stopewatch.sheets.results import strength_columns
from stopewatch.sheets.tables.layout import find_blocks
from stopewatch.sheets.tables.table import SheetColumn, Table, read_table

# No list of analyses is larger, and a file of results is then not parsed twice.
_LARGEST_BYTES = 2**21
_MATERIAL_KEYS = {term: name for name, terms in MATERIAL_TERMS.items() for term in keys(terms)}
_MATERIAL_KEYS |= dict.fromkeys(keys(BINDER_TERMS), "cement")
_NAMED = ", ".join(material.replace("_", " ") for material in MATERIALS)
_MATERIAL_HEADERS = keys("material|materials|raw material|materiau|材料|原料|原材料")
_DATE_WORDS = keys("date|fecha|日期|analysed|analyzed|valid from|since")


def is_materials(content: bytes, name: str, settings: Settings) -> bool:
    try:
        return len(content) < _LARGEST_BYTES and bool(
            _analyses(content, name, ReadingContext(Lexicon(settings)))
        )
    except StopewatchError:
        return False


def read_materials(content: bytes, name: str, settings: Settings) -> pd.DataFrame:
    """Return a row per analysis. One with no date has NaT, and is in force from the start."""
    context = ReadingContext(Lexicon(settings))
    tables = _analyses(content, name, context)
    if not tables:
        raise StopewatchError(
            f"{name} holds no analyses. It needs a row for each, with the columns Material, "
            "Analysed on, and oxides or gradings such as 'SiO2 (%)' and 'D50 (µm)'."
        )
    context.study(tables)
    return pd.concat([_read(table, context) for table in tables], ignore_index=True)


def _analyses(content: bytes, name: str, context: ReadingContext) -> list[Table]:
    lexicon = context.lexicon
    grids = read_grids(content, name, context.settings.reading, lexicon.is_known)
    tables = []
    for grid in (grid for grid in grids if not grid.left_out):
        for block in find_blocks(_upright(grid), lexicon):
            tables.append(table := read_table(block, lexicon))
            if strength_columns(table) or table.having("age_days"):
                return []
    return [t for t in tables if t.having(*ANALYSED) and len(t.rows) and _material_column(t)]


def _upright(grid: Grid) -> Grid:
    """Turn a sheet that has the oxides down the side."""
    top = grid.codes[:60, :4]
    meanings = {code: parse_header(text_of(grid.pool[code])) for code in np.unique(top)}
    is_analysed = np.isin(top, [c for c, m in meanings.items() if m and m.quantity in ANALYSED])
    if not top.size or is_analysed.sum(axis=0).max() < 3:
        return grid
    # Titles would become columns with no header.
    codes = grid.codes * ((grid.codes > 0).sum(axis=1, keepdims=True) > 1)
    return replace(grid, codes=codes.T, row_lengths=np.full(codes.shape[1], len(codes)), merges=[])


def _material(cell: Cell) -> str:
    text = text_of(cell)
    named = {_MATERIAL_KEYS[phrase] for phrase in phrases(text) & _MATERIAL_KEYS.keys()}
    if key(text) not in _MATERIAL_KEYS and len(named) != 1:
        raise UnreadableCell(f"is not a known material. Call it one of {_NAMED}.")
    return _MATERIAL_KEYS.get(key(text)) or named.pop()


def _material_column(table: Table) -> SheetColumn | None:
    def names_materials(column: SheetColumn) -> bool:
        cells = column.cells.filled()
        return (
            sum(bool(phrases(text_of(c)) & _MATERIAL_KEYS.keys()) for c in cells) > len(cells) / 2
        )

    headed = [column for column in table.columns if key(column.label) in _MATERIAL_HEADERS]
    wordy = (column for column in table.columns if column.cells.share(Look.WORDS) > 0.5)
    return headed[0] if headed else next(filter(names_materials, wordy), None)


def _read(table: Table, context: ReadingContext) -> pd.DataFrame:
    analysed = replace(table, columns=table.having(*ANALYSED))
    settled: list[tuple[SheetColumn, Field]] = settle(analysed, context)
    for column in analysed.columns:
        if not column.cells.is_empty and column.heading not in [c.heading for c, _ in settled]:
            context.ask(unit_question([column]))
    records = read_records(analysed, settled, context)
    context.raise_if_stuck(table)
    named = _material_column(table)
    assert named
    materials = named.cells.read(_material, object, None)
    if pd.isna(materials).any():
        raise StopewatchError(
            f"{table.place}, row {table.rows[pd.isna(materials)][0]} names no material. "
            f"Enter one of {_NAMED}."
        )
    dated = [
        column.cells
        for column in table.columns
        if phrases(column.label) & _DATE_WORDS or column.cells.share(Look.MOMENT) > 0.5
    ][:1]
    days = read_dates(dated, context.settings.reading.date_order)[0]
    arrays = {
        "material": materials,
        "analysed_on": days[0] if days else np.full(len(materials), "NaT", DATE_TYPE),
        **{record.field.name: record.values for record in records},
        "source_sheet": np.full(len(materials), table.grid.sheet, dtype=object),
        "source_row": table.rows,
    }
    frame = as_frame(arrays, len(materials))
    _refuse_rivals(table, frame)
    return frame


def _refuse_rivals(table: Table, frame: pd.DataFrame) -> None:
    """Two analyses of one material on one day leave it open which is in force."""
    figures = [name for name in ANALYSED if name in frame]
    counts = frame.groupby(["material", "analysed_on"], dropna=False)[figures].transform("nunique")
    rivals = frame[(counts > 1).any(axis=1)]
    if len(rivals):
        same = rivals[rivals["material"] == rivals["material"].iloc[0]]
        raise StopewatchError(
            f"{table.place}, rows {' and '.join(map(str, same['source_row'][:2]))} are "
            f"different analyses of {same['material'].iloc[0]} with the same date or none. "
            "Give each the date from which it applies, or keep one."
        )
