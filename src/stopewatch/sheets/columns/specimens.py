"""One specimen column in MPa: as written, or from its load and size, or too soft or lost."""

from dataclasses import replace

import numpy as np

from stopewatch.domain.loads import strength_from_load_mpa
from stopewatch.domain.questions import Choice, OpenQuestions, Question
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.sheets.cells.breaks import (
    says_below_detection,
    says_cancelled,
    says_lost,
    says_too_soft,
)
from stopewatch.sheets.cells.contents import Array, text_of
from stopewatch.sheets.cells.numbers import read_numbers
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# "<0.05" is below what the press can register; "<5" is no result at all.
_LEAST_MEASURABLE = {STRENGTH: 0.2, LOAD: 0.4}


def _outcomes(column: SheetColumn, context: ReadingContext) -> tuple[Array, Array]:
    """Return where a column of strengths or loads says too soft, and where it says lost."""
    cells, field = column.cells, FIELDS[column.quantity]
    limits = cells.without(~cells.words(says_below_detection))
    limits = replace(limits, distinct=[text_of(c).lstrip("<≤＜= ") for c in limits.distinct])
    limit = read_numbers(limits, field, said(column).unit, context.notation)
    if (is_high := limit > _LEAST_MEASURABLE[field.name]).any():
        raise cells.refusal(
            cells.at(is_high.argmax()),
            "is not a number. Enter what was measured, or 'too soft', or leave the cell blank.",
        )
    return cells.words(says_too_soft) | ~np.isnan(limit), cells.words(says_lost)


def were_cancelled(*columns: SheetColumn | None) -> Array:
    return np.asarray(np.any([c.cells.words(says_cancelled) for c in columns if c], axis=0))


def read_specimen(
    table: Table,
    column: SheetColumn,
    load: SheetColumn | None,
    about: dict[str, Array],
    context: ReadingContext,
) -> tuple[Array, Array, Array]:
    """Return a specimen column's strengths in MPa, and where it was too soft or lost."""
    cells, field, unit = column.cells, FIELDS[column.quantity], said(column).unit
    context.use(column, field)
    is_soft, is_lost = _outcomes(column, context)
    figures = read_numbers(cells.without(is_soft | is_lost), field, unit, context.notation)
    if load and column.quantity == STRENGTH:
        # The load's words stand for a strength that is blank, or a formula's 0.
        is_open = ~(figures > 0) & ~is_soft & ~is_lost
        soft_load, lost_load = (is_open & marked for marked in _outcomes(load, context))
        is_soft, is_lost = is_soft | soft_load, is_lost | lost_load
        figures = np.where(is_lost, np.nan, figures)
    load_kn = about.get(LOAD)
    if column.quantity == LOAD:
        load_kn = about[LOAD] = figures
        figures = np.full(len(figures), np.nan)
    if load_kn is None:
        return figures, is_soft, is_lost
    if np.nanmax(load_kn, initial=0) > 0:
        # A formula of load over area shows 0 until there is a load.
        figures = np.where((figures == 0) & np.isnan(load_kn), np.nan, figures)
    from_load = strength_from_load_mpa(about, context.settings.reading)
    is_wanted = np.isnan(figures) & ~np.isnan(load_kn) & ~is_soft & ~is_lost
    if (is_wanted & ~np.isfinite(from_load)).any():
        row = table.rows[is_wanted & ~np.isfinite(from_load)][0]
        text = f"Row {row} has a peak load but no strength or size. What size are such specimens?"
        sizes = (
            *(Choice.setting(f"Cylinders {mm} mm across", diameter_mm=mm) for mm in (50, 75, 100)),
            *(Choice.setting(f"Cubes of {mm} mm", side_mm=mm) for mm in (50, 70.7, 100, 150)),
        )
        raise OpenQuestions(table.place, [Question(text, sizes, typed=("diameter_mm", "side_mm"))])
    return np.where(is_wanted, from_load, figures), is_soft, is_lost
