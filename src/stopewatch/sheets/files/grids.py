"""A file's bytes as grids of cells, one per sheet."""

import csv
import datetime as dt
import io
import itertools
import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Choice, OpenQuestions, Question
from stopewatch.domain.settings.reading import Reading
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.contents import (
    UNCOMPUTED,
    Array,
    Cell,
    Cells,
    Percent,
    look_of,
    text_of,
    tidy,
)
from stopewatch.sheets.cells.words import key
from stopewatch.sheets.files.formats import EPOCH, Formats, Merge
from stopewatch.sheets.files.limits import MAX_ROWS, MAX_UNPACKED_BYTES, Extent, check_size
from stopewatch.sheets.files.ods import ods_formats
from stopewatch.sheets.files.xls import xls_formats
from stopewatch.sheets.files.xlsx import xlsx_formats

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = re.compile(rb"%PDF|\x89PNG|\xff\xd8\xff|\x1f\x8b|\s*<(?i:html|\?xml|!doct|table)")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_SAVE_AS = "Save it again as .xlsx or .csv."
HEADER_WITHIN_ROWS = 100
ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}


@dataclass
class Grid:
    """`pool[codes[row, column]]` is a cell, counting from zero. Code 0 is the blank cell."""

    name: str
    sheet: str
    pool: list[Cell]
    pool_looks: Array
    codes: Array
    row_lengths: Array
    delimiter: str = ""
    # Why the sheet is not to be read, if it is not.
    left_out: str = ""
    merges: Sequence[Merge] = ()
    hidden_rows: Sequence[int] = ()
    epoch: dt.date = EPOCH

    @property
    def place(self) -> str:
        return f"{self.name}, sheet {self.sheet!r}" if self.sheet else self.name

    def texts(self, row: int) -> list[str]:
        return [text_of(self.pool[code]) for code in self.codes[row]]

    def cells(self, header: str, rows: Array, codes: Array) -> Cells:
        local, used = pd.factorize(codes)
        distinct = [self.pool[code] for code in used]
        looks = self.pool_looks[used]
        return Cells(self.place, header, rows + 1, local, distinct, looks, self.epoch)


def read_grids(
    content: bytes, name: str, reading: Reading, is_known: Callable[[str], bool]
) -> list[Grid]:
    """Go by the content, not the extension. `is_known` says whether a text is a known header."""
    check_size(len(content), name)
    if _OTHER_FORMATS.match(content):
        raise StopewatchError(f"{name} is not delimited text, xlsx, xls or ods. {_SAVE_AS}")
    grids = []
    if content.startswith(_WORKBOOK_STARTS):
        grids = _workbook(content, name, reading)
    elif content:
        grids = [_delimited(content, name, reading, is_known)]
    if not any(grid.codes.any() for grid in grids):
        raise StopewatchError(f"{name} is empty. Save it again with a header row and results.")
    return grids


def _grid(extent: Extent, sheet: str, rows: Iterable[Sequence[Any]]) -> Grid:
    raw: defaultdict[Cell, int] = defaultdict(itertools.count().__next__)
    flat, lengths = array("i"), array("i")
    for row in itertools.islice(rows, 2 * MAX_ROWS):
        flat.extend(map(raw.__getitem__, row))
        lengths.append(len(row))
    row_lengths = np.array(lengths, dtype=int)
    width = int(row_lengths.max(initial=0))
    extent.add(int(np.flatnonzero(row_lengths).max(initial=0)) + 1, width)
    pool: dict[Cell, int] = {"": 0}
    tidied = np.array([pool.setdefault(tidy(cell), len(pool)) for cell in raw], dtype=np.int32)
    codes = np.zeros((len(row_lengths), width), dtype=np.int32)
    codes[np.arange(width) < row_lengths[:, None]] = tidied[np.array(flat, dtype=np.int32)]
    looks = np.array([look_of(cell) for cell in pool], dtype=np.int8)
    return Grid(extent.name, sheet, list(pool), looks, codes, row_lengths)


def _delimited(
    content: bytes, name: str, reading: Reading, is_known: Callable[[str], bool]
) -> Grid:
    import chardet

    try:
        found = chardet.detect(
            content,
            include_encodings=(*_UNICODE, *reading.encodings),
            no_match_encoding="utf-8",
            max_bytes=len(content),
        )
        text = content.decode(found["encoding"] or "utf-8").removeprefix("\ufeff")
    except ValueError:
        text = f"This is no workbook, nor text that can be read. {_SAVE_AS} Or is it one of these?"
        choices = [
            Choice.setting(words, encodings=[code])
            for code, words in ENCODINGS.items()
            if code not in reading.encodings
        ]
        raise OpenQuestions(name, [Question(text, tuple(choices))]) from None
    lines = io.StringIO(text, newline=None)
    top = list(itertools.islice(lines, HEADER_WITHIN_ROWS))

    def known_headers(delimiter: str) -> tuple[int, int]:
        rows = [line.split(delimiter) for line in top]
        known = (sum(map(is_known, row)) for row in rows if len(row) > 1)
        return max(known, default=0), sum(len(row) > 1 for row in rows)

    # Titles and decimal commas mislead a count of separators, but the lab's headers do not.
    delimiter = max(("\t", ";", ",", "|", "，"), key=known_headers)
    Extent(name).check(text.rstrip().count("\n") + 1, 1)
    lines.seek(0)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        grid = _grid(Extent(name), "", reader)
    except csv.Error as error:
        raise StopewatchError(
            f"{name} has a stray quotation mark or an overlong cell on or before line "
            f"{reader.line_num} ({error}). Mend it, or save the file as .xlsx."
        ) from None
    grid.delimiter = delimiter
    return grid


def _workbook(content: bytes, name: str, reading: Reading) -> list[Grid]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    grids, extent = [], Extent(name)
    try:
        formats = _formats(content, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                own = formats[about.name]
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=own.merges is None)
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                grid = _grid(extent, about.name, _as_shown(rows, own))
                grid.merges = (
                    own.merges if own.merges is not None else sheet.merged_cell_ranges or []
                )
                grid.left_out = _why_left_out(
                    about.name, about.visible != SheetVisibleEnum.Visible, reading
                )
                grid.hidden_rows, grid.epoch = own.hidden_rows, own.epoch
                grids.append(grid)
    except StopewatchError:
        raise
    # A damaged file fails in any of three parsers, each with errors of its own.
    except Exception as error:
        raise StopewatchError(
            f"{name} is damaged, half saved, locked with a password, or not an xlsx, xls or ods "
            f"workbook ({error}). {_SAVE_AS}"
        ) from None
    filled = [grid for grid in grids if grid.codes.any()]
    if len(filled) == 1:
        # An export or a list of mixes has one sheet, whatever the lab's own workbook calls its.
        filled[0].left_out = ""
    elif filled and all(grid.left_out for grid in filled):
        named = (
            f"no sheet {' or '.join(map(repr, reading.sheets))}"
            if reading.sheets
            else "no sheet left to read"
        )
        others = listed([repr(grid.sheet) for grid in filled])
        text = f"There is {named}, only {others}. Which holds the results?"
        choices = (Choice.setting(grid.sheet, use_sheets={grid.sheet: True}) for grid in filled)
        raise OpenQuestions(name, [Question(text, tuple(choices))])
    return grids


def sheet_answer(sheet: str, reading: Reading) -> bool | None:
    """Return whether a person has said to read a sheet or to leave it out, if either."""
    answers = {key(name): use for name, use in reading.use_sheets.items()}
    is_named = key(sheet) in map(key, reading.sheets) if reading.sheets else None
    return answers.get(key(sheet), is_named)


def _why_left_out(sheet: str, is_hidden: bool, reading: Reading) -> str:
    answer = sheet_answer(sheet, reading)
    if answer is None:
        return "it is hidden" if is_hidden else ""
    return "" if answer else "it is not among the chosen sheets"


def _formats(content: bytes, name: str) -> dict[str, Formats]:
    """Return each sheet's formats, after refusing a workbook that is too large to load."""
    extent = Extent(name)
    if not content.startswith(b"PK"):
        return defaultdict(Formats, xls_formats(content, extent))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise StopewatchError(f"{name} unpacks to over 500 MB. Split it into smaller files.")
        read = ods_formats if "content.xml" in archive.namelist() else xlsx_formats
        return defaultdict(Formats, read(archive, extent))


def _as_shown(rows: list[list[Any]], formats: Formats) -> Iterable[list[Cell]]:
    from python_calamine import CellError

    for row, column in formats.percents:
        if row < len(rows) and column < len(rows[row]) and type(rows[row][column]) in (int, float):
            rows[row][column] = Percent(float(f"{100 * rows[row][column]:.15g}"))
    for row, column in formats.uncomputed:
        if row < MAX_ROWS:
            rows += [[] for _ in range(row + 1 - len(rows))]
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = UNCOMPUTED
    # TRUE would otherwise pass for the number 1.
    unusual = {bool, CellError}
    for cells in rows:
        if unusual.isdisjoint(map(type, cells)):
            yield cells
        else:
            yield [str(getattr(c, "value", c)).upper() if type(c) in unusual else c for c in cells]
