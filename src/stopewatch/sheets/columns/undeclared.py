"""Cells that were stored as text under an unknown header, read once the site declares it."""

import contextlib

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.sheets.cells.contents import Cells, Look, look_of
from stopewatch.sheets.cells.numbers import Notation
from stopewatch.sheets.columns.quantities import field_of, with_unit
from stopewatch.sheets.columns.records import as_frame, read_column
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.tables.layout import Heading
from stopewatch.sheets.tables.table import SheetColumn


def read_undeclared(extras: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return those columns that are now declared. What cannot be read stays missing."""
    read = pd.DataFrame(index=extras.index)
    notation = Notation(
        setting=settings.reading.decimal_mark, is_comma_separated=not settings.reading.decimal_mark
    )
    context = ReadingContext(Lexicon(settings), notation, settings.reading.date_order)
    for header, texts in extras.items():
        meaning = context.lexicon.meaning(header)
        # A result is never made from a stored remark or mean: it has to come through validation.
        if (
            not meaning
            or meaning.parts
            or settings.field(meaning.quantity).role in ("result", "time")
        ):
            continue
        codes, distinct = pd.factorize(texts.fillna(""))
        looks = np.array([look_of(text) for text in distinct])
        cells = Cells("", header, np.arange(len(texts)), codes, list(distinct), looks)
        column = with_unit(SheetColumn(Heading(0, header, meaning), cells, meaning), context)
        field = field_of(column, [column], context)
        if field and field.name in settings.fields:
            if field.kind == "number":
                cells = cells.without(looks[codes] == Look.WORDS)
            with contextlib.suppress(StopewatchError):
                values = read_column(
                    SheetColumn(column.heading, cells, column.meaning), field, context
                )
                found = as_frame({field.name: values}, len(texts))[field.name].set_axis(
                    extras.index
                )
                read[field.name] = read[field.name].fillna(found) if field.name in read else found
    return read
