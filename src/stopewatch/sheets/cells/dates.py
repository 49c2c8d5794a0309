"""Dates in any common spelling. Day and month are told apart by evidence, never by habit."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from stopewatch.domain.numbers import plain
from stopewatch.domain.questions import Choice
from stopewatch.domain.record.ages import DATE_TYPE
from stopewatch.domain.settings.reading import DateOrder
from stopewatch.sheets.cells.contents import Array, Cell, Cells, UnreadableCell
from stopewatch.sheets.cells.words import key, tokens

_TIME = r"(?:[ T,]+\d{1,2}[:h]\d\d.*)?"
_NUMERIC = re.compile(
    r"(?:[^\W\d]+\.?,? )?(\d{1,4}) ?[-/.年 ] ?(\d{1,2}) ?[-/.月 ] ?(\d{1,4}) ?[日号.]?" + _TIME
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?")
# Days from a spreadsheet's epoch: about 1954 to 2119.
_SERIALS = range(20_000, 80_000)
# A mistyped year, such as 1926, is still a date: validation holds its row.
_YEARS = range(1000, 9000)
_NOT_A_DATE = "is not a date. Write it with its year, such as 2025-03-31."
_ORDERS: dict[DateOrder, str] = {
    "day-first": "day, month, year",
    "month-first": "month, day, year",
    "year-first": "year, month, day",
}
# One typo can contradict the setting; this many different dates mean another habit.
_PROOF_AGAINST_SETTING = 3
# A break that falls on a weekend or a holiday is made up to this many days from its planned age.
_DAYS_OFF = 4


# Spanish and French, beside dateutil's English.
_OTHER_MONTHS = (
    "ene enero janv janvier|febrero fev fevr fevrier|marzo mars|abr abril avr avril|mayo mai|"
    "junio juin|julio juil juill juillet|ago agosto aou aout|set septiembre setiembre septembre|"
    "octubre octobre|noviembre novembre|dic diciembre decembre"
)


class _Months(parser.parserinfo):
    def __init__(self) -> None:
        self.JUMP = [*self.JUMP, "de", "del", "er", "le"]
        pairs: Iterable[tuple[Any, str]] = zip(self.MONTHS, _OTHER_MONTHS.split("|"), strict=True)
        self.MONTHS = [english + tuple(others.split()) for english, others in pairs]
        super().__init__(dayfirst=True)


_NAMED = parser.parser(_Months())


def read_dates(
    columns: Sequence[Cells],
    setting: DateOrder | None,
    spans: Sequence[tuple[int, int, Array]] = (),
) -> tuple[list[Array], DateOrder | None]:
    """Read a table's date columns in one order, and return that order if it mattered.

    Each span is the positions of a cast and a test column, and the ages that should part them.
    """
    open_cells = _open_cells(columns)
    orders = _possible_orders(open_cells, setting)
    readings = {order: [_read(cells, order) for cells in columns] for order in orders}
    if len(orders) > 1:
        agreeing = [order for order in orders if _agreement(readings[order], spans) > 0.9]
        orders = agreeing if len(agreeing) == 1 else orders
    first = readings[orders[0]]
    for order in orders[1:]:
        for cells, one, other in zip(columns, first, readings[order], strict=True):
            if (differs := (one != other) & ~np.isnat(one)).any():
                at = differs.argmax()
                column = columns.index(cells)
                days = {o: f"{pd.Timestamp(readings[o][column][at]):%d %B %Y}" for o in orders}
                raise cells.refusal(
                    cells.at(at),
                    f"could be {' or '.join(dict.fromkeys(days.values()))}. Which is it?",
                    *(
                        Choice.setting(f"{day}: {_ORDERS[o]}", date_order=o)
                        for o, day in days.items()
                    ),
                )
    if open_cells and _agreement(first, spans) < 0.9:
        _refuse_half_converted(columns)
    return first, orders[0] if open_cells and len(orders) == 1 else None


def order_shown(columns: Sequence[Cells], setting: DateOrder | None) -> DateOrder | None:
    """Return the order that a whole file proves, for its sheets that prove none themselves."""
    open_cells = _open_cells(columns)
    orders = _possible_orders(open_cells, setting)
    fits = all(_from_parts(_open_parts(cell) or (), orders[0]) for _, cell in open_cells)
    return orders[0] if open_cells and len(orders) == 1 and fits else setting


def _open_cells(columns: Sequence[Cells]) -> list[tuple[Cells, Cell]]:
    return [(cells, cell) for cells in columns for cell in cells.filled() if _open_parts(cell)]


def _open_parts(cell: Cell) -> tuple[str, ...] | None:
    """Return the three numbers of a date whose order is not plain."""
    match = _NUMERIC.fullmatch(plain(cell)) if isinstance(cell, str) else None
    return match.groups() if match and len(match[1]) <= 2 and "年" not in match[0] else None


def _from_parts(parts: Sequence[str], order: DateOrder) -> dt.date | None:
    places = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}[order]
    year, month, day = (parts[place] for place in places)
    try:
        full_year = dt.datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year
        return dt.date(full_year, int(month), int(day))
    except ValueError:
        return None


def _possible_orders(cells: list[tuple[Cells, Cell]], setting: DateOrder | None) -> list[DateOrder]:
    orders = list(_ORDERS)
    if not cells:
        return orders[:1]
    dates = {o: [_from_parts(_open_parts(cell) or (), o) for _, cell in cells] for o in orders}
    misfits = {
        o: [pair for pair, day in zip(cells, dates[o], strict=True) if not day] for o in orders
    }
    fitting = [order for order in orders if not misfits[order]]
    if stated := _stated_order(cells[0][0].header):
        return [stated]
    if setting and (not fitting or len(misfits[setting]) < _PROOF_AGAINST_SETTING):
        return [setting]
    if len(fitting) > 1 and fitting[-1] == "year-first":
        # Any 24/03/25 fits. It is a live reading only if it makes a shorter campaign.
        days = {o: np.ptp([day.toordinal() for day in dates[o] if day]) for o in fitting}
        if days["year-first"] >= min(days[order] for order in fitting[:-1]):
            fitting.pop()
    if fitting == ["year-first"] and all(len((_open_parts(c) or "000")[2]) == 2 for _, c in cells):
        # A mix of day-first and month-first dates would fit too.
        fitting = []
    return fitting or [min(orders[:2], key=lambda order: len(misfits[order]))]


def _stated_order(header: str) -> DateOrder | None:
    if "ddmm" in key(header) or "jjmm" in key(header):
        return "day-first"
    if "yymmdd" in key(header):
        return "year-first"
    return "month-first" if "mmdd" in key(header) else None


def _read(cells: Cells, order: DateOrder) -> Array:
    return cells.read(lambda cell: _date(cell, order, cells.epoch), "datetime64[D]", None).astype(
        DATE_TYPE
    )


def _date(cell: Cell, order: DateOrder, epoch: dt.date) -> dt.date:
    if parts := _open_parts(cell):
        day = _from_parts(parts, order)
        if day is None:
            raise UnreadableCell(
                f"is not a {order} date, as the others are taken to be. Correct it.",
                *(
                    Choice.setting(f"The dates are in the order {words}", date_order=other)
                    for other, words in _ORDERS.items()
                    if _from_parts(parts, other)
                ),
            )
    elif isinstance(cell, dt.date):
        day = cell.date() if isinstance(cell, dt.datetime) else cell
    else:
        day = _spelled(f"{cell:.15g}" if isinstance(cell, float) else plain(str(cell)), epoch)
    if day is None or day.year not in _YEARS:
        raise UnreadableCell(_NOT_A_DATE)
    return day


def _spelled(text: str, epoch: dt.date) -> dt.date | None:
    if match := _NUMERIC.fullmatch(text) or _COMPACT.fullmatch(text):
        return _from_parts(match.groups(), "year-first")
    if match := re.fullmatch(r"(\d{5})([.,]\d+)?", text):
        return epoch + dt.timedelta(int(match[1])) if int(match[1]) in _SERIALS else None
    words = tokens(re.sub(_TIME + "$", "", text.replace(",", ", ")))[:12]
    if not any(_NAMED.info.month(word) for word in words):
        return None
    try:
        # Two defaults show whether the day or the year was left out.
        one, other = (
            _NAMED.parse(" ".join(words), dt.datetime(year, 1, year - 1999))
            for year in (2000, 2004)
        )
    except (ValueError, OverflowError):
        return None
    return one.date() if one == other else None


def _agreement(dates: list[Array], spans: Sequence[tuple[int, int, Array]]) -> float:
    """Return the share of the rows whose dates lie their age apart."""
    errors = [
        (dates[test] - dates[cast]) / np.timedelta64(1, "D") - age for cast, test, age in spans
    ]
    known = np.concatenate([[], *errors])
    known = known[~np.isnan(known)]
    return float((np.abs(known) <= _DAYS_OFF).mean()) if len(known) else 0.0


def _refuse_half_converted(columns: Sequence[Cells]) -> None:
    """Excel in the wrong locale swaps the dates that it can read and leaves the rest as text."""
    for cells in columns:
        typed = [cell for cell in cells.filled() if isinstance(cell, dt.date)]
        texts = [parts for cell in cells.filled() if (parts := _open_parts(cell))]
        swappable = [day for day in typed if day.day != day.month]
        are_all_low = swappable and all(day.day <= 12 for day in typed)
        if are_all_low and texts and all(max(int(a), int(b)) > 12 for a, b, _ in texts):
            raise cells.refusal(
                swappable[0],
                "may have its day and month swapped: the spreadsheet converted only the dates up "
                "to the 12th and left the rest as text. Check them, and type all as 2025-03-31.",
            )
