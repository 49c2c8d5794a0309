"""Cells that name one of a few values, such as a specimen's shape, in any of the lab's words."""

from stopewatch.domain.terms import VALUE_TERMS
from stopewatch.domain.vocabulary import Field
from stopewatch.sheets.cells.contents import Array, Cell, Cells, UnreadableCell, text_of
from stopewatch.sheets.cells.words import key, keys, phrases
from stopewatch.sheets.headers.targets import not_used

_KEYS = {
    column: {term: value for value, terms in values.items() for term in keys(terms)}
    for column, values in VALUE_TERMS.items()
}


def listed_value(cell: Cell, column: str) -> str | None:
    """`150 mm cube` is a cube. A text that names two values names none."""
    known, text = _KEYS[column], text_of(cell)
    named = {known[phrase] for phrase in phrases(text) & known.keys()}
    return known.get(key(text)) or (named.pop() if len(named) == 1 else None)


def read_listed(cells: Cells, field: Field) -> Array:
    def read(cell: Cell) -> str:
        if value := listed_value(cell, field.name):
            return value
        raise UnreadableCell(
            f"is not one of {', '.join(VALUE_TERMS[field.name])}. Correct it.",
            not_used(cells.header),
        )

    return cells.read(read, object, None)
