"""Numbers and ratios as people type them: in a cell, in a form or on the command line."""

import math
import re
import unicodedata

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.reading import DecimalMark

FIGURE = (
    r"(?P<digits>[-+]?(?:\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*[.,]?|[.,]\d+))(?P<power>[eE][-+]?\d+)?"
)
# Such as 1,250, whose mark may part either thousands or decimals.
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}(?!\d)")
_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+)(\.\d*)?"),
    "comma": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(,\d*)?"),
}
_TO_PYTHON = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}
_TERM = r"\d{1,6}(?:[.,]\d+)?"
_RATIO = re.compile(rf"{_TERM}(?: ?(?::|/|to|a|à) ?{_TERM})+")


class NotANumber(StopewatchError):
    """Says what to type instead."""


def plain(text: str) -> str:
    """Turn full-width digits and typographic minus signs into ordinary ones."""
    if text.isascii():
        return text.removeprefix("'")
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("∶", ":")


def marks_fitting(figure: re.Match[str]) -> list[DecimalMark]:
    """Return the decimal marks under which a match of FIGURE is well spelled."""
    digits = figure["digits"]
    if figure["power"] and ("." in digits or "," in digits):
        # Nobody groups thousands before an exponent.
        digits += "0000"
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(digits)]


def readings(figure: re.Match[str], mark: DecimalMark | None) -> list[float]:
    """Return the value of a match of FIGURE: none if misspelled, two if `mark` had to decide."""
    fitting = marks_fitting(figure)
    if mark is not None and mark in fitting:
        fitting = [mark]
    power = figure["power"] or ""
    return sorted({float(figure["digits"].translate(_TO_PYTHON[m]) + power) for m in fitting})


def ratio_terms(text: str) -> list[float] | None:
    """Return the terms of `1:4`, `1 to 4` or `1:1:6`."""
    if not _RATIO.fullmatch(text):
        return None
    return [float(term.replace(",", ".")) for term in re.findall(_TERM, text)]


def parse_typed(text: str, column: str = "") -> float:
    """Read one entry. A point is a decimal point, and a `column` of ratios also takes `1:4`."""
    text = " ".join(plain(text).split())
    is_ratio = column.endswith("_ratio")
    terms = ratio_terms(text) if is_ratio else None
    if terms and len(terms) == 2 and terms[1]:
        return terms[0] / terms[1]
    figure = re.fullmatch(FIGURE, text)
    values = readings(figure, "point" if "." in text else None) if figure else []
    if len(values) > 1:
        either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise NotANumber(f"The comma can be read two ways. Type {either}.")
    if not values or not math.isfinite(values[0]):
        example = "0.25 or 1:4" if is_ratio else "1.25, with no unit"
        raise NotANumber(f"Type a number, such as {example}.")
    return values[0]


def parse_named(text: str, column: str, title: str) -> float:
    """Read an entry that has no box beside which to show the problem."""
    try:
        return parse_typed(text, column)
    except NotANumber as problem:
        raise NotANumber(f"{title}: {text!r} is not a number. {problem}") from None
