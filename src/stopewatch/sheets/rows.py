"""Which rows below a header are data, and which are totals, notes and footers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.sheets.breaks import is_outcome
from stopewatch.sheets.cells import UNCOMPUTED, Array, Look
from stopewatch.sheets.grids import Grid
from stopewatch.sheets.headers import LOAD, MEANS, SPREADS, STRENGTH
from stopewatch.sheets.layout import Block, Heading
from stopewatch.sheets.lexicon import Lexicon
from stopewatch.sheets.numbers import rough_numbers
from stopewatch.sheets.words import key, keys, tokens

_TOTALS = keys(
    "total|totals|subtotal|grand total|sum|suma|totales|somme|合计|总计|小计|target|design|spec|"
    "specification|required|number of tests|number of samples|no. of tests|no. of samples|overall|"
    "characteristic"
)
_SUMMARIES = (MEANS | SPREADS | _TOTALS) - keys("error|dev")
_DEVIATIONS = keys("std dev|st dev|standard deviation|ecart type|desviacion estandar|标准差")
# Spares a column of ids the full comparison.
_STATISTIC_HINT = re.compile("|".join([*MEANS, "de?s?v", "cart", "标准差"]), re.IGNORECASE)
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
    body = _Body(
        grid,
        codes,
        grid.pool_looks[codes],
        np.array([lexicon.kind(heading.meaning) in ("number", "date") for heading in headings]),
        np.isin(quantities, (STRENGTH, LOAD)),
        np.isin(quantities, _KEYS),
    )
    is_summary = _summaries(body)
    is_data = codes.any(axis=1) & ~is_summary & ~_notes(body, rows, is_summary)
    if is_data.sum() > 3 and _is_unlabelled_summary(grid, codes[is_data], body.is_strength):
        is_data[np.flatnonzero(is_data)[-1]] = False
    return np.asarray(is_data)


def _notes(body: _Body, rows: Array, is_summary: Array) -> Array:
    """Mark remarks and footers. A row that may be a mistyped result stays, and is refused later."""
    outcomes = body.words(lambda text: text == UNCOMPUTED or is_outcome(text), body.is_figure)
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
    is_usual_key = body.is_key & (is_filled[ordinary].mean(axis=0) > 0.9)
    leads = (labels & (is_filled.cumsum(axis=1) == 1)).any(axis=1)
    is_below = np.arange(len(looks)) > np.flatnonzero(ordinary)[-1]
    # Totals have no dates, so a last row that has them is a sample called "Design".
    has_date = ((looks == Look.MOMENT) & body.is_key).any(axis=1)
    return np.asarray(
        (labels & (body.is_figure | (is_numeric & ~body.is_key))).any(axis=1)
        | body.words(_is_statistic, body.is_key).any(axis=1)
        | (labels.any(axis=1) & (~is_filled & is_usual_key).any(axis=1))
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


def _is_unlabelled_summary(grid: Grid, codes: Array, is_strength: Array) -> bool:
    """Say whether the last row holds nothing but the sums, or the means, of the rows above."""
    used = np.flatnonzero(codes[-1])
    if not is_strength[used].any() or (grid.pool_looks[codes[-1, used]] != Look.NUMBER).any():
        return False
    has_gap = bool(((codes[:-1] > 0).all(axis=0) & (codes[-1] == 0)).any())
    # 7 + 7 + 14 days is 28 by chance, so two columns of a few rows prove nothing.
    if not has_gap and len(used) < 3 and len(codes) < 10:
        return False
    for column in used:
        figures = pd.Series(rough_numbers(grid.cells("", np.arange(len(codes)), codes[:, column])))
        above, last = figures.iloc[:-1], figures.iloc[-1]
        summaries = [above.sum(), above.mean()] if has_gap else [above.sum()]
        if above.count() < 3 or last == 0 or not np.isclose(last, summaries, rtol=0.005).any():
            return False
    return True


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
