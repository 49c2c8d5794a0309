"""Which rows and columns of a block are its table, and which are totals, notes and footers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.sheets.breaks import is_outcome
from stopewatch.sheets.cells import UNCOMPUTED, Array, Cells, Look
from stopewatch.sheets.fill import fill_down
from stopewatch.sheets.grids import Grid
from stopewatch.sheets.headers import LOAD, MEANS, SPREADS, STRENGTH, Meaning
from stopewatch.sheets.layout import Block, Heading
from stopewatch.sheets.lexicon import Lexicon
from stopewatch.sheets.numbers import rough_numbers
from stopewatch.sheets.words import key, keys, listed, tokens

_SUMMARIES = (MEANS | SPREADS | keys(
    "total|totals|subtotal|grand total|sum|suma|totales|somme|合计|总计|小计|target|design|spec|"
    "specification|required|number of tests|number of samples|overall"
)) - keys("error|range|dev|cv")  # fmt: skip
_MEAN_HINT = re.compile("|".join(MEANS), re.IGNORECASE)
_KEYS = ("sample_id", "specimen_id", "pour_id", "cast_date", "test_date", "age_days")


@dataclass(frozen=True, eq=False)
class Column:
    heading: Heading
    cells: Cells
    meaning: Meaning | None

    @property
    def label(self) -> str:
        return self.heading.label

    @property
    def quantity(self) -> str:
        return self.meaning.quantity if self.meaning else ""

    def amended(self, **changes: Any) -> "Column":
        return replace(self, meaning=replace(said(self), **changes))


def said(column: Column) -> Meaning:
    """Return the meaning of a column that is known to have one."""
    assert column.meaning
    return column.meaning


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` count from one, as the user sees them."""

    grid: Grid
    header_row: int
    columns: list[Column]
    rows: Array
    titles: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return self.grid.place

    def having(self, *quantities: str) -> list[Column]:
        return [column for column in self.columns if column.quantity in quantities]


def read_table(block: Block, lexicon: Lexicon) -> Table:
    grid, rows = block.grid, block.rows
    codes = grid.codes[rows]
    looks = grid.pool_looks[codes]
    headings = [h for h in block.headings if not h.is_blank or looks[:, h.index].any()]
    beside = _side_notes(headings, looks)
    headings = [
        h
        if h not in beside and _fits(h, grid, codes[:, h.index], lexicon)
        else replace(h, meaning=None)
        for h in headings
    ]
    main = [h for h in headings if h.index not in {b.index for b in beside}]
    is_data = _data_rows(grid, rows, codes, main, lexicon)
    notes = []
    in_table = looks[:, [h.index for h in main]].any(axis=1)
    if skipped := [str(row + 1) for row in rows[~is_data & in_table]]:
        notes.append(f"Not read, as totals, notes or rows with no figures: row {listed(skipped)}.")
    if named := [repr(h.label) for h in beside if not h.is_blank]:
        notes.append(f"Not read, as notes beside the table: {listed(named)}.")
    rows, codes = rows[is_data], codes[is_data]
    _check_row_lengths(block, rows, lexicon)
    notes += fill_down(grid, rows, codes, main)
    columns = [
        Column(h, grid.cells(h.label, rows, codes[:, h.index]), h.meaning)
        for h in main
        if not h.is_blank or codes[:, h.index].any()
    ]
    return Table(grid, block.header_rows[-1] + 1, columns, rows + 1, block.titles, notes)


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
        and not all(h.meaning for h in group)
        for heading in group
    ]


def _fits(heading: Heading, grid: Grid, codes: Array, lexicon: Lexicon) -> bool:
    """`Tailings` over names is no amount, and `28d` over due dates is no strength."""
    meaning = heading.meaning
    if not meaning or meaning.is_mapped or lexicon.kind(meaning) not in ("number", "date"):
        return True
    if not meaning.is_implied and (meaning.unit or meaning.rank == 0):
        return True
    sample = [code for code in codes[codes > 0][:200] if not is_outcome(grid.pool[code])]
    looks = grid.pool_looks[sample]
    wrong = (looks == Look.WORDS) | ((looks == Look.MOMENT) & meaning.is_implied)
    is_named_result = (
        meaning.quantity in (STRENGTH, "cast_date", "test_date") and not meaning.is_implied
    )
    return is_named_result or wrong.sum() <= (looks > Look.MISSING).sum() / 2


def _data_rows(
    grid: Grid, rows: Array, codes: Array, headings: list[Heading], lexicon: Lexicon
) -> Array:
    if not len(rows) or not headings:
        return np.zeros(len(rows), dtype=bool)
    codes = codes[:, [h.index for h in headings]]
    looks = grid.pool_looks[codes]
    quantities = np.array([h.meaning.quantity if h.meaning else "" for h in headings])
    is_figure = np.array([lexicon.kind(h.meaning) in ("number", "date") for h in headings])
    is_strength = np.isin(quantities, (STRENGTH, LOAD))
    is_word, n_filled = looks == Look.WORDS, (looks > Look.BLANK).sum(axis=1)

    def words_that(test: Callable[[str], bool], columns: Array) -> Array:
        among = is_word & columns
        return among & np.isin(
            codes, [c for c in np.unique(codes[among]) if test(str(grid.pool[c]))]
        )

    outcomes = words_that(lambda cell: cell == UNCOMPUTED or is_outcome(cell), is_figure)
    has_result = (((looks >= Look.NUMBER) | outcomes) & is_strength).any(axis=1)
    n_good = ((looks >= Look.NUMBER) & is_figure).sum(axis=1)
    stray = is_word & is_figure & ~outcomes
    is_typo = words_that(lambda cell: cell[0].isdigit() and " " not in cell, is_figure).any(axis=1)

    is_key = np.isin(quantities, _KEYS)
    is_summary = _summaries(
        looks,
        words_that(_is_summary_label, np.ones_like(is_key)),
        words_that(_says_mean, is_key),
        is_figure,
        is_key,
    )

    solid = np.flatnonzero((has_result | (n_good >= 2)) & ~is_summary)
    last = solid[-1] if len(solid) else len(rows) - 1
    after = np.arange(len(rows)) - last
    is_parted = (after > 0) & (rows - rows[last] > after)
    is_caption = words_that(lambda cell: ":" in cell, is_figure).any(axis=1) & (after > 0)
    is_text = (n_good == 0) & ~is_typo
    is_note = is_text & (~stray.any(axis=1) | (n_filled == 1))
    is_note |= is_text & (after > 0) & ~(stray & is_strength).any(axis=1)
    is_note |= stray.any(axis=1) & (is_parted | is_caption)
    is_data = ~is_summary & (has_result | ~is_note) & (n_filled > 0)
    if is_data.sum() > 3 and _is_unlabelled_summary(grid, codes[is_data], is_strength):
        is_data[np.flatnonzero(is_data)[-1]] = False
    return np.asarray(is_data)


def _summaries(looks: Array, labels: Array, means: Array, is_figure: Array, is_key: Array) -> Array:
    """A row labelled `Total` or `Mean` is a summary, but an operator may be called Max."""
    is_filled = looks > Look.BLANK
    has_figures = ((looks >= Look.NUMBER) & is_figure).any(axis=1)
    ordinary = has_figures & ~labels.any(axis=1)
    if not ordinary.any():
        return np.zeros(len(looks), dtype=bool)
    is_numeric = is_figure | ((looks[ordinary] >= Look.NUMBER).mean(axis=0) > 0.5)
    lacks_a_key = (~is_filled & is_key & (is_filled[ordinary].mean(axis=0) > 0.9)).any(axis=1)
    leads = (labels & (is_filled.cumsum(axis=1) == 1)).any(axis=1)
    is_below = np.arange(len(looks)) > np.flatnonzero(ordinary)[-1]
    # Totals leave out ids and dates, so a last row that has its dates is a sample called "Design".
    has_date = ((looks == Look.MOMENT) & is_key).any(axis=1)
    return np.asarray(
        (labels & is_numeric | means).any(axis=1)
        | (labels.any(axis=1) & lacks_a_key)
        | (leads & is_below & ~has_date)
    )


def _says_mean(text: str) -> bool:
    if not _MEAN_HINT.search(text):
        return False
    words = tokens(text)
    return key(text) in MEANS or (" " in text and bool({words[0], words[-1]} & MEANS))


def _is_summary_label(text: str) -> bool:
    if _says_mean(text) or text.endswith(":"):
        return True
    bare = re.sub(r"\(.*\)| \d+ ?d\w*", "", text)
    return len(bare) < 25 and not bare[-1:].isdigit() and key(bare) in _SUMMARIES


def _is_unlabelled_summary(grid: Grid, codes: Array, is_strength: Array) -> bool:
    """Say whether the last row holds nothing but the sums, or the means, of the rows above."""
    used = np.flatnonzero(codes[-1])
    if not is_strength[used].any() or (grid.pool_looks[codes[-1, used]] != Look.NUMBER).any():
        return False
    has_gap = bool(((codes[:-1] > 0).all(axis=0) & (codes[-1] == 0)).any())
    for column in used:
        figures = pd.Series(rough_numbers(grid.cells("", np.arange(len(codes)), codes[:, column])))
        above, last = figures.iloc[:-1], figures.iloc[-1]
        summaries = [above.sum(), above.mean()] if has_gap else [above.sum()]
        if above.count() < 3 or last == 0 or not np.isclose(last, summaries, rtol=0.005).any():
            return False
    return True


def _check_row_lengths(block: Block, rows: Array, lexicon: Lexicon) -> None:
    """An unquoted 1,25 in a comma-separated file pushes every later cell into the wrong column."""
    grid = block.grid
    width = int(grid.row_lengths[block.header_rows].max())
    long = rows[grid.row_lengths[rows] > width]
    if grid.delimiter != "," or not len(long):
        return
    looks = grid.pool_looks[grid.codes[long]]
    is_shifted = (looks[:, width:] == Look.NUMBER).any(axis=1)
    if lexicon.kind(block.headings[width - 1].meaning) != "number":
        is_last_numeric = (
            len(long) < len(rows)
            and (
                grid.pool_looks[grid.codes[np.setdiff1d(rows, long), width - 1]] == Look.NUMBER
            ).any()
        )
        is_shifted |= (looks[:, width - 1] == Look.NUMBER) & ~np.bool_(is_last_numeric)
    if is_shifted.any():
        row = long[is_shifted][0]
        raise StopewatchError(
            f"{grid.place}, row {row + 1} has {grid.row_lengths[row]} cells under {width} headers, "
            "so a comma inside a number or a text may have split it. Put such cells in quotes, "
            "add the missing header, or save the file as .xlsx."
        )
