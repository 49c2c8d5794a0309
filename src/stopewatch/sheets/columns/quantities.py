"""Which column of the vocabulary each header of a table is, and in which unit."""

from collections import Counter
from dataclasses import replace

import numpy as np

from stopewatch.domain.units import UNITS
from stopewatch.domain.vocabulary import (
    AMOUNTS,
    BINDERS,
    FIELDS,
    FILLERS,
    MATERIALS,
    OXIDE_LABELS,
    Field,
    Kind,
)
from stopewatch.sheets.cells.contents import Array, Look, text_of
from stopewatch.sheets.cells.numbers import rough_numbers, unit_in_cells
from stopewatch.sheets.cells.words import listed
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import IGNORE, INPUT, OWN, how_to_map, own_name
from stopewatch.sheets.headers.meaning import (
    BINDER,
    DATE,
    LOAD,
    PARTS,
    RATIO,
    SOME_RATIO,
    STRENGTH,
    dimensions,
)
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# Labs write these in one unit only, so a header may leave it out.
_TAKEN_FOR_GRANTED = ("days", "%", "°C", "Pa")
# Solids and silica are never under 1%, so figures that small raise the question of fractions.
_NEVER_FRACTIONS = {"solids_pct", "sio2_pct"}
_DOSES = {RATIO, "binder_pct"}
_LEAST_DOSE_PCT = 0.4
_OTHER_UNITS = {
    "%": ("fraction",),
    "mm": ("cm", "in"),
    "µm": ("mm",),
    "MPa": ("kpa", "psi"),
    "kN": ("n", "lbf"),
}


def with_unit(column: SheetColumn, context: ReadingContext) -> SheetColumn:
    """Look for a unit that the header leaves out: in the cells, then in the site's mappings."""
    meaning = column.meaning
    if not meaning or not dimensions(meaning.quantity) or meaning.quantity == RATIO:
        return column
    if not meaning.unit and (unit := unit_in_cells(column.cells)):
        if meaning.quantity == "cement" and unit.dimension == "share":
            meaning = replace(meaning, quantity=BINDER)
        if unit.dimension in dimensions(meaning.quantity):
            meaning = replace(meaning, unit=unit)
    if not meaning.unit or meaning.quantity == BINDER:
        meaning = context.lexicon.precedent(meaning) or meaning
    return replace(column, meaning=meaning)


def settle(table: Table, context: ReadingContext) -> list[tuple[SheetColumn, Field]]:
    """Pair each usable column, but for strengths and bare dates, with its field."""
    columns = [
        with_unit(column, context)
        for column in table.columns
        if column.quantity not in ("", IGNORE, STRENGTH, DATE)
    ]
    columns = _binder_as_cement(table, columns, context)
    settled, open_columns = [], []
    for column in columns:
        if field := field_of(column, columns, context):
            settled.append((column, field))
            _object_to_fractional_dose(column, context)
        elif not column.cells.is_empty:
            open_columns.append(column)
    _ask(table, open_columns, {field.name for _, field in settled}, context)
    return settled


def _object_to_fractional_dose(column: SheetColumn, context: ReadingContext) -> None:
    """Percent cells that a program saves as text become fractions under a header that says %."""
    is_literal = said(column).is_mapped or column.label in FIELDS
    if column.quantity not in _DOSES or said(column).unit != UNITS["%"] or is_literal:
        return
    is_bare = not any(text_of(cell).endswith("%") for cell in column.cells.filled())
    if is_bare and _are_fractions(column, _LEAST_DOSE_PCT):
        name = "binder_fraction_of_" + ("tailings" if column.quantity == RATIO else "solids")
        context.object(
            f"Column {column.label!r} says %, but its figures are so small that they may be "
            "fractions. " + how_to_map(column.label, name, name.replace("fraction", "pct"))
        )


def _binder_as_cement(
    table: Table, columns: list[SheetColumn], context: ReadingContext
) -> list[SheetColumn]:
    """`Binder (kg)` is the total where its parts are listed, and otherwise the only binder."""
    has_parts = any(column.quantity in BINDERS for column in columns)
    remaining = []
    for column in columns:
        meaning = column.meaning
        if meaning and meaning.quantity == BINDER and not _is_share(column):
            if has_parts:
                continue
            if meaning.unit:
                context.note(table, f"{column.label!r} is the only binder, so it counts as cement.")
                column = replace(column, meaning=replace(meaning, quantity="cement"))
        remaining.append(column)
    return remaining


def _is_share(column: SheetColumn) -> bool:
    return bool(column.meaning and column.meaning.unit and column.meaning.unit.dimension == "share")


def field_of(
    column: SheetColumn, columns: list[SheetColumn], context: ReadingContext
) -> Field | None:
    quantity, unit = column.quantity, column.meaning and column.meaning.unit
    if quantity.startswith(OWN):
        return context.settings.field(quantity.removeprefix(OWN))
    if quantity == INPUT:
        is_number = column.cells.share(Look.NUMBER) > 0.5 or column.cells.is_empty
        kind: Kind = "number" if is_number else "category"
        return Field(own_name(column.label), column.label, "other", kind, is_input=True)
    if quantity == PARTS:
        return FIELDS["cement_parts"]
    if quantity in MATERIALS:
        return FIELDS[f"{quantity}_{_basis(column, columns, context)}"] if unit else None
    field = FIELDS.get(quantity)
    if field is None or unit or not field.unit or quantity in ("cement_grade", "dry_tonnes"):
        return field
    witness = "sio2_pct" if quantity in OXIDE_LABELS else quantity
    if witness in _NEVER_FRACTIONS and any(
        other.quantity == witness and not said(other).unit and _are_fractions(other)
        for other in columns
    ):
        return None
    return field if field.unit in _TAKEN_FOR_GRANTED else None


def _are_fractions(column: SheetColumn, most: float = 1) -> bool:
    figures = rough_numbers(column.cells)
    return bool((figures > 0).any() and not (figures > most).any())


def _basis(column: SheetColumn, columns: list[SheetColumn], context: ReadingContext) -> str:
    """Masses in g and kg must end on one scale, or their proportions would be nonsense."""
    units = {c.label: c.meaning.unit for c in columns if c.quantity in MATERIALS and c.meaning}
    dimension = getattr(units[column.label], "dimension", "").removeprefix("water ")
    if dimension != "mass":
        return "kg_m3" if dimension == "dosage" else "parts"
    declared = [name for name in context.settings.fields if name in AMOUNTS]
    own = [name for name in declared if AMOUNTS[name] == column.quantity]
    scales = [suffix for name in own or declared if (suffix := name.split("_")[-1]) in ("g", "kg")]
    scales = scales or [
        "g" if unit.size == UNITS["g"].size else "kg"
        for unit in units.values()
        if unit and unit.dimension.endswith("mass")
    ]
    return Counter(scales).most_common(1)[0][0]


def _ask(
    table: Table, columns: list[SheetColumn], known: set[str], context: ReadingContext
) -> None:
    """A column is needed where the site records it, or where the mix would be false without it."""
    declared = {AMOUNTS.get(name, name) for name in context.settings.fields}
    weighed = {AMOUNTS[name] for name in known if name in AMOUNTS}
    has_dose = _DOSES & known or (weighed & set(BINDERS) and weighed & set(FILLERS))
    bulk = [c for c in columns if c.quantity in MATERIALS and c.quantity != "superplasticizer"]
    for column in columns:
        quantity = column.quantity
        is_dose = quantity in (BINDER, SOME_RATIO)
        if (is_dose and has_dose) or (quantity == LOAD and table.having(STRENGTH)):
            continue
        if is_dose:
            is_needed = _is_share(column) or bool(declared & _DOSES)
        elif column in bulk:
            is_needed = quantity in declared or bool(weighed)
        else:
            is_needed = quantity in (declared | _NEVER_FRACTIONS) - known - weighed
        question = (
            _dose_question(column)
            if is_dose
            else unit_question(bulk if column in bulk else [column])
        )
        context.ask(table, question, is_needed=is_needed, matters=is_dose or column in bulk)


def _dose_question(column: SheetColumn) -> str:
    label = column.label
    if column.quantity == SOME_RATIO:
        return f"Column {label!r} does not say what it is a ratio of. " + how_to_map(
            label, RATIO, "tailings_binder_ratio", "fly_ash:cement:tailings", IGNORE
        )
    return (
        f"Column {label!r} does not give its basis: a percentage of all dry solids (binder_pct), "
        "or of the tailings alone (binder_pct_of_tailings). If every material has a percentage, "
        "map each to its parts instead (cement_parts, slag_parts). "
        + how_to_map(label, "binder_pct", "binder_pct_of_tailings", "cement_kg_m3", IGNORE)
    )


def unit_question(columns: list[SheetColumn]) -> str:
    return (
        f"No unit is given for {listed([repr(column.label) for column in columns])}. "
        + how_to_map(columns[0].label, *unit_choices(columns[0].quantity), IGNORE)
        + (" The others then take the same unit." if len(columns) > 1 else "")
    )


def unit_choices(quantity: str) -> list[str]:
    if quantity in MATERIALS:
        return [f"{quantity}_{suffix}" for suffix in ("kg_m3", "kg", "g", "parts")]
    stem = quantity.rsplit("_", 1)[0]
    return [quantity, *(f"{stem}_{unit}" for unit in _OTHER_UNITS.get(FIELDS[quantity].unit, ()))]


def are_same(one: Array, other: Array, share: float = 1.0, within: float = 0.02) -> bool:
    """Say whether two columns of figures agree, but for rounding, wherever both are filled."""
    both = ~np.isnan(one) & ~np.isnan(other)
    return not both.any() or np.isclose(one[both], other[both], rtol=within).mean() >= share
