"""Numbers in any country's spelling, converted to the column's unit."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stopewatch.domain.numbers import AMBIGUOUS, marks_fitting, plain, readings
from stopewatch.domain.questions import Choice
from stopewatch.domain.settings.reading import DecimalMark
from stopewatch.domain.units import UNITS, Unit
from stopewatch.domain.vocabulary import Field
from stopewatch.sheets.cells.breaks import says_below_detection
from stopewatch.sheets.cells.contents import (
    NUMBER,
    Array,
    Cell,
    Cells,
    Percent,
    UnreadableCell,
    text_of,
)
from stopewatch.sheets.cells.words import UNIT_KEYS, key

# A figure that labs write inside a designation: Day 7, P.O 42.5, 150x150x150, Ø50x100.
_WRAPPED = {
    "age_days": re.compile(r"(?i:d|j|day|d[ií]a|jour)[ +-]?(?P<figure>\d+)"),
    "cement_grade": re.compile(r"[^\d]*(?P<figure>[2-6]2[.,]5) ?[NRLnr]?"),
    "side_mm": re.compile(r"(?P<figure>[\d.,]+)(?: ?[x×*X] ?(?P=figure)){1,2}"),
    "diameter_mm": re.compile(r"[ØøΦφ] ?(?P<figure>[\d.,]+)(?: ?[x×*X] ?[\d.,]+)?"),
}
_INCHES = re.compile(r'(?P<whole>\d+(?:\.\d+)?)(?:[ -](?P<over>[1357])/(?P<under>[248]))?"?')
_LARGEST = 1e15
_ORDINARY = re.compile(r"-?\d+(\.\d{1,2}|\.\d{4,})?|0\.\d+")


@dataclass(frozen=True)
class Notation:
    """What is known, beyond one column, of the decimal mark."""

    shown: DecimalMark | None = None
    setting: DecimalMark | None = None
    is_comma_separated: bool = False


def mark_shown(columns: Iterable[Cells]) -> DecimalMark | None:
    """Return the decimal mark that the cells prove, if they prove just one."""
    marks: set[DecimalMark] = set()
    for cells in columns:
        for cell in cells.distinct:
            if isinstance(cell, str) and ("," in cell or ("." in cell and "point" not in marks)):
                match = NUMBER.fullmatch(plain(cell))
                fitting = marks_fitting(match) if match else []
                marks.update(fitting if len(fitting) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def unit_in_cells(cells: Cells) -> Unit | None:
    """Return a unit if every number carries its own, as in `850 kPa`."""
    units = []
    for cell in cells.filled():
        if isinstance(cell, Percent):
            units.append(UNITS["%"])
        elif not isinstance(cell, str):
            return None
        elif match := NUMBER.fullmatch(plain(cell)):
            if key(match["unit"] or "") not in UNIT_KEYS:
                return None
            units.append(UNIT_KEYS[key(match["unit"])])
    return units[0] if units else None


def read_numbers(cells: Cells, field: Field, unit: Unit | None, notation: Notation) -> Array:
    """Return the cells, which are in `unit` unless they say otherwise, in the field's unit."""
    wanted = UNITS.get(field.unit)
    mark = decimal_mark(cells, field, unit, notation)
    if field.unit == "%" and unit in (None, wanted):
        _refuse_bare_fractions(cells, field)

    def read(cell: Cell) -> float:
        if field.role == "material" and says_below_detection(cell):
            return math.nan
        if unit == UNITS["in"] and (match := _INCHES.fullmatch(str(cell))):
            cell = float(match["whole"]) + int(match["over"] or 0) / int(match["under"] or 1)
        value, own = parse_number(figure_within(cell, field.name) or cell, mark)
        if not abs(value) < _LARGEST:
            raise UnreadableCell("is too large to be a measurement. Correct it.")
        return convert(value, own or unit, wanted, field)

    return cells.read(read, float, math.nan)


def figure_within(cell: Cell, quantity: str) -> str | None:
    wrapped = _WRAPPED.get(quantity)
    match = wrapped.fullmatch(plain(cell)) if wrapped and isinstance(cell, str) else None
    return match["figure"] if match else None


def _refuse_bare_fractions(cells: Cells, field: Field) -> None:
    """A cell that has lost its percent format shows 70% as 0.7."""
    has_sign = cells.each(lambda cell: text_of(cell).endswith("%"), bool)
    if has_sign.any():
        figures = rough_numbers(cells)
        # One that is impossible as it stands is held for QA, like any other.
        for at in np.flatnonzero(~has_sign & (figures > (field.low or 0)) & (figures <= 1)):
            figure = figures[at]
            raise cells.refusal(
                cells.at(at),
                f"stands among percent cells, so it could be {figure:g}% or {100 * figure:g}%. "
                "Type it with its % sign.",
            )


def rough_numbers(cells: Cells) -> Array:
    """Return the figures as written, NaN where unreadable, for comparing columns."""
    mark = mark_shown([cells]) or "point"

    def read(cell: Cell) -> float:
        try:
            return parse_number(cell, mark)[0]
        except UnreadableCell:
            return math.nan

    return cells.read(read, float, math.nan).clip(-_LARGEST, _LARGEST)


def parse_number(cell: Cell, mark: DecimalMark | None) -> tuple[float, Unit | None]:
    if isinstance(cell, float):
        return cell, None
    if isinstance(cell, Percent):
        return cell.shown, UNITS["%"]
    if isinstance(cell, dt.date | dt.time | dt.timedelta):
        raise UnreadableCell(
            "is a date or a time, not a number. The spreadsheet may have changed what was typed: "
            "format the column as numbers and type it again."
        )
    if len(cell) < 30 and _ORDINARY.fullmatch(cell):
        return float(cell), None
    match = NUMBER.fullmatch(plain(cell))
    values = readings(match, mark) if match else []
    if not match or not values or (match["unit"] and key(match["unit"]) not in UNIT_KEYS):
        raise UnreadableCell(
            "is not a number. Enter the number alone, such as 1.25, or leave the cell blank."
        )
    if len(values) > 1:
        digits = match["digits"]
        small, large = digits.replace(",", "."), re.sub("[.,]", "", digits)
        marks = ("comma", "point") if "," in digits else ("point", "comma")
        raise UnreadableCell(
            f"could be {small} or {large}. Which is it?",
            *(
                Choice.setting(f"{figure}: decimals follow a {mark}", decimal_mark=mark)
                for figure, mark in zip((small, large), marks, strict=True)
            ),
        )
    return values[0], UNIT_KEYS[key(match["unit"])] if match["unit"] else None


def convert(value: float, unit: Unit | None, wanted: Unit | None, field: Field) -> float:
    if unit is None or unit == wanted or (field.role == "other" and (not wanted)):
        return value
    if wanted is None and unit.dimension == "share":
        wanted = UNITS["fraction"]
    if wanted is None or unit.dimension.removeprefix("water ") != wanted.dimension:
        what = field.label.lower()
        raise UnreadableCell(f"is in {unit.symbol}, which is no unit of {what}. Correct it.")
    return unit.to(wanted, value)


def decimal_mark(
    cells: Cells, field: Field, unit: Unit | None, notation: Notation
) -> DecimalMark | None:
    """Settle cells such as 1,250 by the nearest evidence. None if there is no need or none."""
    texts = (plain(cell) for cell in cells.distinct if isinstance(cell, str))
    open_cells = [match[0] for text in texts if (match := AMBIGUOUS.match(text))]
    if not open_cells:
        return None
    if mark := mark_shown([cells]) or notation.shown:
        return mark
    signs = {text[-4] for text in open_cells}
    if notation.is_comma_separated and signs == {"."}:
        return "point"
    if notation.setting or len(signs) > 1:
        return notation.setting
    as_decimal: DecimalMark = "comma" if signs == {","} else "point"
    as_thousands: DecimalMark = "point" if signs == {","} else "comma"
    whole = [
        float(c)
        for c in cells.distinct
        if isinstance(c, float) or (isinstance(c, str) and c.isdecimal())
    ]
    # Beside 850 and 920, 1,250 is no smaller than they are.
    if len(whole) >= 2 and np.median(whole) >= 100:
        return as_thousands
    least = min(parse_number(text, as_thousands)[0] for text in open_cells)
    is_possible = (
        field.high is None or convert(least, unit, UNITS.get(field.unit), field) <= field.high
    )
    return None if is_possible else as_decimal
