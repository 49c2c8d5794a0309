"""Which rows below a header are data, and which are totals, notes and footers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.sheets.cells.breaks import is_outcome
from stopewatch.sheets.cells.contents import Array, Cell, Look, is_formula, text_of
from stopewatch.sheets.cells.numbers import rough_numbers
from stopewatch.sheets.cells.words import key, keys, tokens
from stopewatch.sheets.files.grids import Grid
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import LOAD, MEANS, SPREADS, STRENGTH
from stopewatch.sheets.tables.layout import Block, Heading

_TOTALS = keys(
    "total|totals|subtotal|grand total|sum|suma|totales|somme|合计|总计|小计|target|design|spec|"
    "specification|required|number of tests|number of samples|no. of tests|no. of samples|overall|"
    "characteristic"
)
_SUMMARIES = (MEANS | SPREADS | _TOTALS) - keys("error|dev")
_DEVIATIONS = keys("std dev|st dev|standard deviation|ecart type|desviacion estandar|标准差")
# Spares a column of ids the full comparison.
_STATISTIC_HINT = re.compile("|".join([*MEANS, "de?s?v", "cart", "标准差"]), re.IGNORECASE)
_EXAMPLES = ("example", "e.g.", "ejemplo", "exemple", "示例")
_MOST_SUMMARY_ROWS = 10
# A real break must not be dropped, so the less odd a row looks, the more its figures must prove.
_BY_CHANCE = (0.0001, 0.002, 0.02, 0.1)
_KEYS = ("sample_id", "specimen_id", "pour_id", "cast_date", "test_date", "age_days")


@dataclass(frozen=True)
class _Body:
    """The cells below a header. The `is_` masks mark columns."""

    grid: Grid
    codes: Array
    looks: Array
    is_figure: Array
    is_strength: Array
    is_key: Array

    @property
    def figures(self) -> Array:
        return np.asarray((self.looks >= Look.NUMBER) & self.is_figure)

    @property
    def has_date(self) -> Array:
        return np.asarray(((self.looks == Look.MOMENT) & self.is_key).any(axis=1))

    def words(self, test: Callable[[str], bool], columns: Array | bool = True) -> Array:
        """Mark the cells of these columns that hold words which pass `test`."""
        among = (self.looks == Look.WORDS) & columns
        passes = np.zeros(len(self.grid.pool), dtype=bool)
        distinct = pd.unique(self.codes[among])
        passes[distinct] = [test(str(self.grid.pool[code])) for code in distinct]
        return np.asarray(among & passes[self.codes])


def data_rows(
    grid: Grid, rows: Array, codes: Array, headings: list[Heading], lexicon: Lexicon
) -> Array:
    if not len(rows) or not headings:
        return np.zeros(len(rows), dtype=bool)
    codes = codes[:, [heading.index for heading in headings]]
    quantities = [heading.meaning.quantity if heading.meaning else "" for heading in headings]
    is_strength = np.isin(quantities, (STRENGTH, LOAD))
    # Until someone says which column is the strength, any may be.
    is_figure = [
        lexicon.kind(heading.meaning) in ("number", "date")
        or not (heading.meaning or is_strength.any())
        for heading in headings
    ]
    body = _Body(
        grid,
        codes,
        grid.pool_looks[codes],
        np.array(is_figure),
        is_strength,
        np.isin(quantities, _KEYS),
    )
    is_summary = _summaries(body)
    is_data = codes.any(axis=1) & ~is_summary & ~_notes(body, rows, is_summary)
    is_data &= ~body.words(lambda text: text.casefold() in _EXAMPLES, body.is_key).any(axis=1)
    is_data[_unused_form_rows(body, is_data)] = False
    is_data[_summaries_by_figures(body, is_data, is_summary)] = False
    return np.asarray(is_data)


def _notes(body: _Body, rows: Array, is_summary: Array) -> Array:
    """Mark remarks and footers. A row that may be a mistyped result stays, and is refused later."""
    outcomes = body.words(lambda text: is_formula(text) or is_outcome(text), body.is_figure)
    has_result = ((body.figures | outcomes) & body.is_strength).any(axis=1)
    n_figures = body.figures.sum(axis=1)
    stray = (body.looks == Look.WORDS) & body.is_figure & ~outcomes
    is_typo = body.words(lambda text: text[0].isdigit() and " " not in text, body.is_figure)
    is_prose = (n_figures == 0) & ~is_typo.any(axis=1)

    solid = np.flatnonzero((has_result | (n_figures >= 2)) & ~is_summary)
    last = solid[-1] if len(solid) else len(rows) - 1
    below = np.arange(len(rows)) - last
    is_after_gap = rows - rows[last] > below
    is_caption = body.words(lambda text: ":" in text, body.is_figure).any(axis=1)
    is_footer = (below > 0) & (
        (is_prose & ~(stray & body.is_strength).any(axis=1))
        | (stray.any(axis=1) & (is_after_gap | is_caption))
    )
    is_remark = is_prose & (~stray.any(axis=1) | ((body.codes > 0).sum(axis=1) == 1))
    return np.asarray(~has_result & (is_remark | is_footer))


def _summaries(body: _Body) -> Array:
    """A row labelled `Total` or `Mean` is a summary, but an operator may be called Max."""
    looks, labels = body.looks, body.words(_is_summary_label)
    ordinary = body.figures.any(axis=1) & ~labels.any(axis=1)
    if not ordinary.any() or not labels.any():
        return np.zeros(len(looks), dtype=bool)
    is_filled = looks > Look.BLANK
    is_numeric = (looks[ordinary] >= Look.NUMBER).mean(axis=0) > 0.5
    leads = (labels & (is_filled.cumsum(axis=1) == 1)).any(axis=1)
    is_below = np.arange(len(looks)) > np.flatnonzero(ordinary)[-1]
    # Totals have no dates, so a last row that has them is a sample called "Design".
    has_date = body.has_date
    is_usual = ~body.is_strength & (is_filled[ordinary].mean(axis=0) > 0.9)
    return np.asarray(
        (labels & (body.is_figure | (is_numeric & ~body.is_key))).any(axis=1)
        | body.words(_is_statistic, body.is_key).any(axis=1)
        | (labels.any(axis=1) & (~is_filled & is_usual & body.is_key).any(axis=1))
        | ((labels & body.is_key).any(axis=1) & (~is_filled & is_usual).any(axis=1) & ~has_date)
        | (leads & is_below & ~has_date)
    )


def _is_statistic(text: str) -> bool:
    if not _STATISTIC_HINT.search(text):
        return False
    words = tokens(text)
    return key(text) in MEANS | _DEVIATIONS or (
        " " in text and bool({*words[:1], *words[-1:]} & MEANS)
    )


def _is_summary_label(text: str) -> bool:
    if _is_statistic(text) or text.endswith(":") or text == "n":
        return True
    if text[-1].isdigit():
        return False
    bare = re.sub(r"\(.*\)| \d+ ?d\w*", "", text)
    return len(bare) < 25 and key(bare) in _SUMMARIES


def _unused_form_rows(body: _Body, is_data: Array) -> Array:
    """Return the identical last rows in which a sheet's formulas wait for a sample, showing 0."""
    data = np.flatnonzero(is_data)
    codes = body.codes[data]
    last = data[np.logical_and.accumulate((codes == codes[-1:]).all(axis=1)[::-1])[::-1]]
    is_entered = (body.is_key | body.is_strength) & (body.looks[last[:1]] > Look.MISSING)
    entries = (text_of(body.grid.pool[code]) for code in body.codes[last[:1]][is_entered])
    # Two zeros below a sample's first may be the rest of its set.
    is_unused = 2 < len(last) < len(data) and not any(text.strip("0.,") for text in entries)
    return last if is_unused else data[:0]


def _summaries_by_figures(body: _Body, is_data: Array, is_summary: Array) -> Array:
    """Return the last rows, if they summarise those above under an unknown label or none."""
    data, has_date = np.flatnonzero(is_data), body.has_date
    for start in range(max(len(data) - _MOST_SUMMARY_ROWS, 3), len(data)):
        above, foot = data[:start], data[start:]
        if has_date[foot].any():
            continue
        oddities = _oddities(body, above, foot[0])
        if oddities is None:
            continue
        is_summary_row = (oddities >= 2 and is_summary[above[-1] : foot[0]].any()) or (
            _chance_of_summary(body, above, foot[0], is_odd=oddities > 0) < _BY_CHANCE[oddities]
        )
        if is_summary_row and all(_oddities(body, above, row) for row in foot[1:]):
            return foot
    return data[:0]


def _oddities(body: _Body, above: Array, row: int) -> int | None:
    """Count a label unlike those above it, and gaps where none has one. None if it has an id."""
    pool = body.grid.pool
    shapes = [
        (_shape(pool[body.codes[row, i]]), {_shape(pool[c]) for c in body.codes[above[-50:], i]})
        for i in np.flatnonzero(body.looks[row] == Look.WORDS)
    ]
    if any(shape in usual and "9" in shape for shape, usual in shapes):
        return None
    is_usual = (body.codes[above] > 0).all(axis=0) & ~body.is_strength
    n_gaps = int((is_usual & (body.codes[row] == 0)).sum())
    is_label_odd = any(shape not in usual for shape, usual in shapes)
    return min(n_gaps + is_label_odd, 1 if shapes and not is_label_odd else 3)


def _shape(cell: Cell) -> str:
    """`PF-012` and `BH-7` have one shape, and `Lowest` has another."""
    text = re.sub(r"[^\W\d]+", lambda run: "w" if len(run[0]) > 3 else "a", text_of(cell))
    return re.sub(r"\d+", "9", text)


def _chance_of_summary(body: _Body, above: Array, row: int, *, is_odd: bool) -> float:
    """Return roughly how often a real row would be one statistic of those above; 1 if it is not."""
    used = np.flatnonzero(body.looks[row] == Look.NUMBER)
    if not body.is_strength[used].any():
        return 1
    fitting = ["sum", "mean", "median", "min", "max", "std", "count"] if is_odd else ["sum"]
    rows, chance = np.append(above, row), 1.0
    for i in used:
        column = pd.Series(rough_numbers(body.grid.cells("", rows, body.codes[rows, i])))
        figures, last = column.iloc[:-1], column.iloc[-1]
        step = 10.0 ** -max(len(f"{x:.6g}".partition(".")[2]) for x in column.tail(4))
        within = 0.51 * step + 1e-5 * abs(last)
        fitting = [name for name in fitting if abs(figures.agg(name) - last) <= within]
        if not fitting or figures.count() < 3:
            return 1
        # Ages and doses take a few set levels, so they agree by design.
        if body.is_strength[i] and (spread := figures.std()) > step / 2:
            chance *= step / (2.5 * spread) / (1 + ((last - figures.mean()) / spread) ** 4)
    return chance


def check_row_lengths(block: Block, rows: Array, lexicon: Lexicon) -> None:
    """An unquoted 1,25 in a comma-separated file pushes every later cell into the wrong column."""
    grid = block.grid
    width = int(grid.row_lengths[block.header_rows].max())
    is_long = grid.row_lengths[rows] > width
    if grid.delimiter != "," or not is_long.any():
        return
    is_number = grid.pool_looks[grid.codes[rows]] == Look.NUMBER
    is_shifted = is_number[:, width:].any(axis=1)
    is_last_numeric = lexicon.kind(block.headings[width - 1].meaning) == "number"
    if not is_last_numeric and not is_number[~is_long, width - 1].any():
        is_shifted |= is_long & is_number[:, width - 1]
    if is_shifted.any():
        row = rows[is_shifted][0]
        raise StopewatchError(
            f"{grid.place}, row {row + 1} has {grid.row_lengths[row]} cells under {width} headers, "
            "so a comma inside a number or a text may have split it. Put such cells in quotes, "
            "add the missing header, or save the file as .xlsx."
        )
