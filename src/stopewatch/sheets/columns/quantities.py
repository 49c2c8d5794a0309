"""Which column of the vocabulary each header of a table is, and in which unit."""

from collections import Counter
from dataclasses import replace

import numpy as np

from stopewatch.domain.questions import Answers, Choice, Question
from stopewatch.domain.units import UNITS
from stopewatch.domain.vocabulary import (
    AMOUNTS,
    BINDERS,
    FIELDS,
    FILLERS,
    MATERIALS,
    OXIDE_LABELS,
    SHARES,
    Field,
    Kind,
)
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.contents import Array, Look, text_of
from stopewatch.sheets.cells.numbers import rough_numbers, unit_in_cells
from stopewatch.sheets.cells.ratios import parts_choices
from stopewatch.sheets.columns.rivals import likeliest_units
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import IGNORE, INPUT, OWN, UNUSED, own_name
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
from stopewatch.sheets.headers.targets import (
    OF_SOLIDS,
    OF_TAILINGS,
    as_input,
    not_used,
    target,
    unit_choices,
)
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# Labs write these in one unit only, so a header may leave it out.
_TAKEN_FOR_GRANTED = ("days", "%", "°C", "Pa")
# Solids and silica are never under 1%, so figures that small raise the question of fractions.
_NEVER_FRACTIONS = {"solids_pct", "sio2_pct"}
_DOSES = {RATIO, "binder_pct"}
_LEAST_DOSE_PCT = 0.4


def with_unit(column: SheetColumn, context: ReadingContext) -> SheetColumn:
    """Look for a unit that the header leaves out: in the cells, then in the site's mappings."""
    meaning = column.meaning
    if not meaning or not dimensions(meaning.quantity) or meaning.quantity == RATIO:
        return column
    if not meaning.unit and (unit := unit_in_cells(column.cells)):
        if meaning.quantity == "cement" and unit.dimension == "share":
            meaning = replace(meaning, quantity=BINDER)
        elif f"{meaning.quantity}_pct" in SHARES and unit.dimension == "share":
            meaning = replace(meaning, quantity=f"{meaning.quantity}_pct")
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
        if column.quantity not in ("", IGNORE, UNUSED, STRENGTH, DATE)
    ]
    columns = _binder_as_cement(table, columns, context)
    settled, open_columns = [], []
    for column in columns:
        if field := field_of(column, columns, context):
            settled.append((column, field))
            _ask_about_fractional_dose(column, context)
        elif not column.cells.is_empty:
            open_columns.append(column)
    _ask(table, open_columns, {field.name for _, field in settled}, context)
    return settled


def _ask_about_fractional_dose(column: SheetColumn, context: ReadingContext) -> None:
    """Percent cells that a program saves as text become fractions under a header that says %."""
    is_literal = said(column).is_mapped or column.label in FIELDS
    if column.quantity not in _DOSES or said(column).unit != UNITS["%"] or is_literal:
        return
    is_bare = not any(text_of(cell).endswith("%") for cell in column.cells.filled())
    if is_bare and _are_fractions(column, _LEAST_DOSE_PCT):
        stem = OF_TAILINGS if column.quantity == RATIO else OF_SOLIDS
        choices = (
            Choice.column("Fractions: 0.05 is 5%", column.label, target(stem, UNITS["fraction"])),
            Choice.column("Percentages: 0.05 is 0.05%", column.label, target(stem)),
        )
        text = f"Column {column.shown} says %, but its figures are very small. What are they?"
        context.ask(Question(text, choices, header=column.label))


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
        if is_dose:
            question = dose_question(column, table)
        else:
            question = unit_question(bulk if column in bulk else [column])
        # The file can be read without it, but a site made from it would lack part of the mix.
        is_of_the_mix = is_dose or column in bulk
        context.ask(
            replace(question, blocks="file" if is_needed else "site" if is_of_the_mix else "")
        )


def dose_choices(header: str) -> list[Choice]:
    return [
        Choice.column("Binder, in % of all dry solids", header, "binder_pct"),
        Choice.column(
            "Binder, in % of the tailings, soil or aggregate alone", header, target(OF_TAILINGS)
        ),
    ]


def dose_question(column: SheetColumn, table: Table) -> Question:
    label = column.label
    if column.quantity == SOME_RATIO:
        text = f"Column {column.shown} does not say what it is a ratio of. Which is it?"
        choices = [
            Choice.column("Binder to tailings", label, RATIO),
            Choice.column("Tailings to binder", label, "tailings_binder_ratio"),
            Choice.column("Water to binder", label, "water_binder_ratio"),
        ]
        has_three_parts = any(text.count(":") == 2 for text in column.examples)
        choices = parts_choices(label) * has_three_parts + choices
    else:
        text = f"Column {column.shown} does not give the basis of the dose. What is it?"
        choices = dose_choices(label)
        shares = {c.label: f"{SHARES[c.quantity]}_parts" for c in table.having(*SHARES)}
        if any(SHARES[c.quantity] in FILLERS for c in table.having(*SHARES)):
            whole = Answers(headers={label: "cement_parts", **shares})
            choices.insert(0, Choice("Each material is in % of the whole mix", whole))
        if not _is_share(column):
            choices += unit_choices(label, "cement", "Binder, in")
        choices.append(as_input(label))
    return Question(text, (*choices, not_used(label)), header=label)


def unit_question(columns: list[SheetColumn]) -> Question:
    first = columns[0]
    labels = listed([repr(column.label) for column in columns])
    which = (
        f"Which is {first.shown} in? The others then take the same."
        if columns[1:]
        else "Which is it in?"
    )
    return Question(
        f"No unit is given for {labels if columns[1:] else first.shown}. {which}",
        (
            *likeliest_units(first),
            not_used(first.label),
        ),
        header=first.label,
    )


def are_same(one: Array, other: Array, share: float = 1.0, within: float = 0.02) -> bool:
    """Say whether two columns of figures agree, but for rounding, wherever both are filled."""
    both = ~np.isnan(one) & ~np.isnan(other)
    return not both.any() or np.isclose(one[both], other[both], rtol=within).mean() >= share
