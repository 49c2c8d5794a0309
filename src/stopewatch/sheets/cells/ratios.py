"""Ratios such as 1:4 and 1:1:6, also after a spreadsheet has taken them for times of day."""

import datetime as dt
import math
import re

import numpy as np

from stopewatch.domain.numbers import plain, ratio_terms
from stopewatch.domain.questions import Choice
from stopewatch.domain.vocabulary import Field
from stopewatch.sheets.cells.contents import Array, Cell, Cells, Look, UnreadableCell, text_of
from stopewatch.sheets.cells.numbers import Notation, read_numbers
from stopewatch.sheets.headers.meaning import Meaning

# What a spreadsheet adds when it writes its "time" out again.
_CLOCK = re.compile(r"^(?:1899-12-3[01]|1900-01-00|1904-01-01)[ T]| ?[Aa]\.? ?[Mm]\.?$")
_MINUTES_PER_DAY = 1440


def read_ratios(cells: Cells, field: Field, meaning: Meaning, notation: Notation) -> Array:
    def quotient(cell: Cell) -> float:
        if _terms(cell) is None and not isinstance(cell, dt.date):
            return math.nan
        first, second = _exactly(cell, 2, cells.header)
        return first / second if second else math.inf

    written = cells.read(quotient, float, math.nan)
    numeric = cells.without(~np.isnan(written))
    if not meaning.is_mapped:
        _refuse_serial_times(numeric)
    ratios = np.where(
        np.isnan(written), read_numbers(numeric, field, meaning.unit, notation), written
    )
    with np.errstate(divide="ignore"):
        ratios = 1 / ratios if meaning.is_inverted else ratios
    if np.isinf(ratios).any():
        cell = cells.at(np.isinf(ratios).argmax())
        raise cells.refusal(cell, "divides by zero. Correct it, or leave the cell blank.")
    return ratios


def read_parts(cells: Cells, n_parts: int) -> Array:
    """Return one column per material."""
    parts = cells.read(
        lambda cell: _exactly(cell, n_parts, cells.header), float, [math.nan] * n_parts
    )
    return parts.reshape(len(cells.rows), n_parts)


def parts_choices(header: str) -> list[Choice]:
    orders = ("fly_ash:cement:tailings", "cement:fly_ash:tailings", "cement:slag:tailings")
    return [
        Choice.column("Parts of " + o.replace("_", " ").replace(":", " : "), header, o)
        for o in orders
    ]


def _terms(cell: Cell) -> list[float] | None:
    if isinstance(cell, dt.timedelta):
        hours, seconds = divmod(round(cell.total_seconds()), 3600)
        if hours == 0 and cell.microseconds:
            return list(divmod(cell.total_seconds(), 60))
        return [hours, *divmod(seconds, 60)]
    if isinstance(cell, dt.datetime) and cell.year <= 1904:
        cell = cell.time()
    if isinstance(cell, dt.time):
        # 1:4.5 is taken for minutes and seconds.
        if cell.hour == 0 and cell.microsecond:
            return [cell.minute, cell.second + cell.microsecond / 1e6]
        return [cell.hour, cell.minute, cell.second + cell.microsecond / 1e6]
    return ratio_terms(_CLOCK.sub("", plain(cell))) if isinstance(cell, str) else None


def _exactly(cell: Cell, n_terms: int, header: str) -> list[float]:
    terms = _terms(cell)
    if terms is None:
        example = ":".join(["1"] * (n_terms - 1) + ["4"])
        raise UnreadableCell(
            f"is not a ratio such as {example}. If the spreadsheet changed what was typed, format "
            "the column as text and type it again."
        )
    if n_terms == 2 and len(terms) == 3 and terms[2] == 0:
        return terms[:2]
    if n_terms == 2 and len(terms) == 3 and terms[0] == 0 and terms[2] % 1:
        return terms[1:]
    if len(terms) != n_terms:
        raise UnreadableCell(
            f"has {len(terms)} parts where the header names {n_terms}. Correct it, or name the "
            "materials in the header, in order.",
            *(parts_choices(header) if len(terms) == 3 else ()),
        )
    return terms


def _refuse_serial_times(cells: Cells) -> None:
    """With its time format cleared, 1:4 is 0.0444, which would pass for 1:22.5."""
    figures = {}
    for cell, look in zip(cells.distinct, cells.looks, strict=True):
        text = text_of(cell).replace(",", ".")
        if look == Look.NUMBER:
            if not re.fullmatch(r"0\.0[456]\d*", text):
                return
            figures[cell] = float(text)
    minutes = {cell: figure * _MINUTES_PER_DAY for cell, figure in figures.items()}
    if any(abs(count - round(count)) > 0.01 or not 61 <= count <= 90 for count in minutes.values()):
        return
    for cell, figure in figures.items():
        if round(figure, 4) != figure and abs(1 / figure - round(1 / figure)) > 0.01:
            raise cells.refusal(
                cell,
                f"looks like the ratio 1:{round(minutes[cell]) - 60} stored as a time of day. "
                "Format the column as text and type the ratios again.",
                Choice.column("The number is meant", cells.header, "binder_tailings_ratio"),
            )
