"""A block cut down to its table: the rows of data, and the columns that belong to them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stopewatch.domain.terms import VALUE_TERMS
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.breaks import is_outcome
from stopewatch.sheets.cells.contents import Array, Cells, Look, is_formula, text_of
from stopewatch.sheets.cells.listed import listed_value
from stopewatch.sheets.cells.lookalikes import in_one_alphabet
from stopewatch.sheets.cells.numbers import figure_within
from stopewatch.sheets.files.grids import Grid
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import STRENGTH, Meaning
from stopewatch.sheets.tables.fill import fill_down
from stopewatch.sheets.tables.layout import Block, Heading
from stopewatch.sheets.tables.rows import check_row_lengths, data_rows


@dataclass(frozen=True, eq=False)
class SheetColumn:
    heading: Heading
    cells: Cells
    meaning: Meaning | None
    # What a short header would mean, where the file does not bear that out.
    suspected: Meaning | None = None

    @property
    def label(self) -> str:
        return self.heading.label

    @property
    def examples(self) -> list[str]:
        cells = (round(c, 4) if isinstance(c, float) else c for c in self.cells.filled()[:3])
        return [text_of(cell)[:40] for cell in cells]

    @property
    def shown(self) -> str:
        """The header with a few of its values, by which a person knows the column."""
        return f"{self.label!r} ({'; '.join(self.examples)})" if self.examples else repr(self.label)

    @property
    def quantity(self) -> str:
        return self.meaning.quantity if self.meaning else ""

    def amended(self, **changes: Any) -> "SheetColumn":
        return replace(self, meaning=replace(said(self), **changes))


def said(column: SheetColumn) -> Meaning:
    """Return the meaning of a column that is known to have one."""
    assert column.meaning
    return column.meaning


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` count from one, as the user sees them."""

    grid: Grid
    header_row: int
    columns: list[SheetColumn]
    rows: Array
    titles: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return self.grid.place

    @property
    def header_texts(self) -> tuple[str, ...]:
        return tuple(filter(None, self.grid.texts(self.header_row - 1)))

    def having(self, *quantities: str) -> list[SheetColumn]:
        return [column for column in self.columns if column.quantity in quantities]


def read_table(block: Block, lexicon: Lexicon) -> Table:
    grid, rows = block.grid, block.rows
    codes = grid.codes[rows]
    looks = grid.pool_looks[codes]
    headings = [h for h in block.headings if not h.is_blank or looks[:, h.index].any()]
    beside = _side_notes(headings, looks)
    main = [
        h if _fits(h, grid, codes[:, h.index], lexicon) else replace(h, meaning=None)
        for h in headings
        if h not in beside
    ]
    is_data = data_rows(grid, rows, codes, main, lexicon)
    notes = []
    in_table = looks[:, [h.index for h in main]].any(axis=1)
    if skipped := [str(row + 1) for row in rows[~is_data & in_table]]:
        notes.append(f"Not read, as totals, notes or rows with no figures: row {listed(skipped)}.")
    if named := [repr(h.label) for h in beside if not h.is_blank]:
        notes.append(f"Not read, as notes beside the table: {listed(named)}.")
    # A lone text between the rows is a title for those below it.
    is_band = ~is_data & ((looks > 0).sum(axis=1) == 1) & (rows < rows[is_data].max(initial=0))
    bands = ["".join(grid.texts(row)) for row in rows[is_band]]
    rows, codes = rows[is_data], codes[is_data]
    if hidden := [str(row + 1) for row in np.intersect1d(rows, grid.hidden_rows).astype(int)]:
        notes.append(f"Hidden in the workbook, but read like the others: row {listed(hidden)}.")
    check_row_lengths(block, rows, lexicon)
    notes += fill_down(grid, rows, codes, main)
    columns = [
        SheetColumn(h, grid.cells(h.label, rows, codes[:, h.index]), h.meaning)
        for h in main
        if not h.is_blank or codes[:, h.index].any()
    ]
    if lexicon.settings.reading.lookalikes == "same":
        columns = [replace(column, cells=_in_one_alphabet(column.cells)) for column in columns]
    return Table(grid, block.main_row + 1, columns, rows + 1, block.titles + bands, notes)


def _in_one_alphabet(cells: Cells) -> Cells:
    pairs = zip(cells.distinct, cells.looks.tolist(), strict=True)
    distinct = [in_one_alphabet(str(c)) if look == Look.WORDS else c for c, look in pairs]
    return replace(cells, distinct=distinct)


def _side_notes(headings: list[Heading], looks: Array) -> list[Heading]:
    """Return the thinly filled columns that an empty column parts from the table."""
    groups: list[list[Heading]] = []
    for heading in headings:
        if not groups or heading.index > groups[-1][-1].index + 1:
            groups.append([])
        groups[-1].append(heading)
    depths = [looks[:, [h.index for h in group]].any(axis=1).sum() for group in groups]
    return [
        heading
        for group, depth in zip(groups, depths, strict=True)
        if depth < max(depths) / 2
        and not any(
            h.meaning and (h.meaning.quantity == STRENGTH or h.meaning.is_mapped) for h in group
        )
        and (depth or any(h.is_blank for h in group))
        and not all(h.meaning and not _has_words_for_figures(h, looks) for h in group)
        for heading in group
    ]


def _has_words_for_figures(heading: Heading, looks: Array) -> bool:
    has_unit = heading.meaning and heading.meaning.unit
    return (
        bool(has_unit) and Look.WORDS in (own := looks[:, heading.index]) and Look.NUMBER not in own
    )


def _fits(heading: Heading, grid: Grid, codes: Array, lexicon: Lexicon) -> bool:
    """`Tailings` over names is no amount, and `28d` over due dates is no strength."""
    meaning = heading.meaning
    if meaning and meaning.quantity in VALUE_TERMS and not meaning.is_mapped:
        # `Origin` over names of quarries says nothing of trials and cores.
        filled = [
            grid.pool[code] for code in np.unique(codes) if grid.pool_looks[code] > Look.MISSING
        ]
        values = {listed_value(cell, meaning.quantity) for cell in filled}
        return None not in values or bool(values - {None, "plant"})
    if not meaning or meaning.is_mapped or lexicon.kind(meaning) not in ("number", "date"):
        return True
    is_plain = not meaning.is_implied and not (meaning.is_loose and not meaning.unit)
    if is_plain and (meaning.unit or meaning.rank == 0):
        return True
    sample = [
        code
        for code in codes[codes > 0][:200]
        if not (is_outcome(cell := grid.pool[code]) or is_formula(cell))
        if not figure_within(cell, meaning.quantity)
    ]
    looks = grid.pool_looks[sample]
    wrong = (looks == Look.WORDS) | ((looks == Look.MOMENT) & meaning.is_implied)
    is_named_result = meaning.quantity in (STRENGTH, "cast_date", "test_date") and is_plain
    return is_named_result or wrong.sum() <= (looks > Look.MISSING).sum() / 2
