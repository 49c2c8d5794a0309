"""What a single cell can hold, and a column of them in which each distinct cell is read once."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.numbers import FIGURE, plain
from stopewatch.domain.questions import Choice, OpenQuestions, Question
from stopewatch.sheets.cells.words import UNIT_KEYS, key, keys
from stopewatch.sheets.files.formats import EPOCH

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Percent:
    """A spreadsheet's number as it is shown: 72 where the cell stores 0.72."""

    shown: float


Cell = str | float | Percent | dt.date | dt.time | dt.timedelta

# Stands in for a formula that was saved without its result.
UNCOMPUTED = "(a formula with no saved result)"


class Look(IntEnum):
    BLANK = 0
    MISSING = 1
    WORDS = 2
    NUMBER = 3
    MOMENT = 4  # a date, a time, or a ratio, which spreadsheets take for a time


NUMBER = re.compile(
    FIGURE + r"(?: |-(?=[Dd]ay))?(?:(?:±|\+/-) ?[\d.,]+ ?)?(?P<unit>%|°? ?[^\W\d_][\w/]*)?"
)
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MOMENT = re.compile(
    r"\d+(?:[.,]\d+)? ?(?::|/|to) ?\d|\d{1,4}[-. 年] ?\d{1,2}[-. 月] ?\d"
    r"|(?:\w+,? )?\d{1,2}\w{0,2}[-/ ]?(?:de )?[^\W\d]{3,10}\.?[-/, ]*(?:de )?\d{2}"
    r"|(?:\w+,? )?[^\W\d]{3,10}\.? \d{1,2}\w{0,2},? \d{4}"
)
# A formula over cells that are still blank gives one of these errors.
_NO_NUMBER = keys(
    "n/a|nan|null|none|nil|nd|s/d|s/o|nr|x|missing|unknown|pending|due|tbd|tba|tbc|tbt|awaiting|"
    "not yet|not due|to be tested|to be broken|not broken|not yet broken|not yet tested|"
    "not tested yet|not broken yet|en curado|por ensayar|en cours|en cure|"
    "curing|pendiente|en attente|a venir|无|未测|待测|未到期|#DIV/0!|#VALUE!|#¡VALOR!|#VALEUR!|bdl"
)
_FORMULA = re.compile(r"=[\w($+-]")
_DUE = re.compile(r"(?i)due(?: on|:)? \d")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]")


class UnreadableCell(ValueError):
    """Completes the sentence that starts with the cell's content. A choice would mend it."""

    def __init__(self, problem: str, *choices: Choice) -> None:
        super().__init__(problem)
        self.choices = choices


def tidy(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int) else cell
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    text = " ".join(cell.split())
    # An apostrophe is how a spreadsheet, or an export, says that what follows is not a formula.
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def look_of(cell: Cell) -> Look:
    if not isinstance(cell, str):
        return Look.NUMBER if isinstance(cell, float | Percent) else Look.MOMENT
    if not cell:
        return Look.BLANK
    if _PLAIN_NUMBER.fullmatch(cell):
        return Look.NUMBER
    text = plain(cell)
    if _DUE.match(text):
        return Look.MISSING
    if _MOMENT.match(text):
        return Look.MOMENT
    number = NUMBER.fullmatch(text)
    if number and (not number["unit"] or key(number["unit"]) in UNIT_KEYS):
        return Look.NUMBER
    if not text.strip("-–—_/\\.?*… ") or (not text[-1].isdigit() and key(text) in _NO_NUMBER):
        return Look.MISSING
    return Look.WORDS


def text_of(cell: Cell) -> str:
    """Return the cell as a person would read it."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, Percent):
        return f"{cell.shown:.15g}%"
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(cell)


def label_of(cell: Cell) -> str | None:
    """Return an id or a category. `NA` and `X` may be names, so only the plainest gaps are gaps."""
    text = text_of(cell)
    is_gap = len(text) < 5 and (not text.strip("-–—/?") or text.lower() in ("n/a", "#n/a"))
    return None if is_gap or text == UNCOMPUTED else text


def is_formula(cell: Cell) -> bool:
    """Say whether a cell is a formula in place of its result, as text files can hold too."""
    return isinstance(cell, str) and (cell == UNCOMPUTED or bool(_FORMULA.match(cell)))


@dataclass(frozen=True, eq=False)
class Cells:
    """One column's cells: `distinct[codes[i]]` is what the user sees in row `rows[i]`."""

    place: str
    header: str
    rows: Array
    codes: Array
    distinct: list[Cell]
    looks: Array
    # The day from which its workbook counts, for a date that is shown as a plain number.
    epoch: dt.date = EPOCH

    def share(self, look: Look) -> float:
        """Return the share of the filled cells that look so."""
        looks = self.looks[self.codes]
        return float((looks == look).sum() / max((looks > Look.MISSING).sum(), 1))

    @property
    def is_empty(self) -> bool:
        return not (self.looks > Look.MISSING).any()

    def at(self, position: SupportsIndex) -> Cell:
        return self.distinct[int(self.codes[position])]

    def filled(self) -> list[Cell]:
        return [c for c, look in zip(self.distinct, self.looks, strict=True) if look > Look.MISSING]

    def without(self, is_out: Array) -> "Cells":
        """Return the column with the marked rows' cells, and all like them, made blank."""
        gone = np.isin(np.arange(len(self.distinct)), self.codes[is_out])
        distinct = ["" if out else c for c, out in zip(self.distinct, gone.tolist(), strict=True)]
        return replace(self, distinct=distinct, looks=np.where(gone, Look.BLANK, self.looks))

    def taken(self, positions: Array) -> "Cells":
        """Return the cells at these positions, with a blank for -1."""
        codes, used = pd.factorize(np.append(self.codes, len(self.distinct))[positions])
        distinct = [*self.distinct, ""]
        return replace(
            self,
            rows=self.rows[positions],
            codes=codes,
            distinct=[distinct[code] for code in used],
            looks=np.append(self.looks, Look.BLANK)[used],
        )

    def read(self, reader: Callable[[Cell], Any], dtype: Any, missing: Any) -> Array:
        """Apply `reader` to the filled cells, and refuse the file at the first that it cannot."""
        readings = []
        for cell, look in zip(self.distinct, self.looks.tolist(), strict=True):
            try:
                readings.append(reader(cell) if look > Look.MISSING else missing)
            except UnreadableCell as problem:
                raise self.refusal(cell, str(problem), *problem.choices) from None
        return np.array(readings, dtype=dtype)[self.codes]

    def words(self, test: Callable[[Cell], bool]) -> Array:
        """Mark the rows whose cell holds words that pass `test`."""
        pairs = zip(self.distinct, (self.looks == Look.WORDS).tolist(), strict=True)
        return np.array([is_words and test(c) for c, is_words in pairs], dtype=bool)[self.codes]

    def each(self, reader: Callable[[Cell], Any], dtype: Any = object) -> Array:
        """Apply `reader` to every cell, blank or not."""
        return np.array([reader(cell) for cell in self.distinct], dtype=dtype)[self.codes]

    def refusal(self, cell: Cell, problem: str, *choices: Choice) -> StopewatchError:
        where = f"row {self.row_of(cell)}, column {self.header!r}"
        if is_formula(cell):
            return StopewatchError(
                f"{self.place}, {where}: the formula was never calculated, so it was saved without "
                "its result. Open the file in a spreadsheet program, recalculate it and save it "
                "again."
            )
        text = f"{where}: {text_of(cell)[:60]!r} {problem}"
        if choices:
            return OpenQuestions(self.place, [Question(f"In {text}", choices)])
        return StopewatchError(f"{self.place}, {text}")

    def row_of(self, cell: Cell) -> int:
        return int(self.rows[np.argmax(self.codes == self.distinct.index(cell))])
