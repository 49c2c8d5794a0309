"""Headers of up to three letters, which mean other things in other labs: `D` may be a depth."""

import re
from dataclasses import replace

import numpy as np

from stopewatch.domain.materials import GRADINGS
from stopewatch.domain.settings import Settings
from stopewatch.domain.units import UNITS
from stopewatch.domain.vocabulary import FIELDS, MATERIALS, OXIDE_LABELS
from stopewatch.sheets.cells.contents import Array, Look
from stopewatch.sheets.cells.numbers import rough_numbers, unit_in_cells
from stopewatch.sheets.cells.words import key, keys
from stopewatch.sheets.headers.meaning import LOAD, RATIO, STRENGTH, abbreviation, details
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# These have no second meaning in a strength lab, and validation holds any impossible value.
_PLAIN = keys("ucs|age|opc|mpa|kpa|psi|ksi|kn|cao|mgo")
_USUAL_AGES_DAYS = (1, 2, 3, 7, 14, 21, 28, 56, 60, 90, 91, 112, 120, 180, 360, 365)
LIKE_AGES = 0.7
# Wider than any real mix, and narrower than the vocabulary's limits, which are for slips.
_LIKELY = {"water_binder_ratio": (0.15, 40), RATIO: (0.005, 1.5), "solids_pct": (0.2, 99)}


def confirm_abbreviations(table: Table, settings: Settings) -> Table:
    """Leave a short header open unless its values and the columns around it bear it out."""
    unconfirmed = [
        column
        for column in table.columns
        if _is_short(column)
        and not (_values_fit(column) and _is_borne_out(column, table, settings))
    ]
    plain = {column.quantity for column in table.columns if column not in unconfirmed}
    columns = [
        replace(c, meaning=None, suspected=None if c.quantity in plain else c.meaning)
        if c in unconfirmed
        else c
        for c in table.columns
    ]
    return replace(table, columns=columns)


def likeness_to_ages(column: SheetColumn) -> float:
    """Return 1 for a column of ages such as 7, 28 and 57 days, and less for other figures."""
    unit = column.meaning.unit if column.meaning else details(column.label).unit
    if unit and unit.dimension != "time":
        return 0
    days, counts = np.unique(_figures(column) * (unit.size if unit else 1), return_counts=True)
    usual = np.array(_USUAL_AGES_DAYS)
    is_near = np.abs(days[:, None] - usual) <= np.minimum(0.1 * usual, 3)
    # Any small whole numbers are near some usual age, but hardly a lab breaks at neither of these.
    has_a_standard_age = np.isin(days.round(), (7, 28)).any()
    share = counts[is_near.any(axis=1)].sum() / max(counts.sum(), 1)
    return float(share if has_a_standard_age else share / 2)


def _is_short(column: SheetColumn) -> bool:
    meaning = column.meaning
    if not meaning or meaning.is_mapped or meaning.statistic or column.label in FIELDS:
        return False
    is_known = meaning.quantity in (*FIELDS, *MATERIALS)
    letters = abbreviation(column.label)
    return is_known and bool(letters) and letters not in _PLAIN and not column.cells.is_empty


def _figures(column: SheetColumn) -> Array:
    figures = rough_numbers(column.cells)
    return np.asarray(figures[figures > 0])


def _values_fit(column: SheetColumn) -> bool:
    meaning, figures = said(column), _figures(column)
    field = FIELDS.get(meaning.quantity)
    if field is None or not len(figures):
        return True
    if field.kind != "number":
        # `Set` over 4.5 and 5.25 is a setting time.
        return bool((figures % 1 == 0).mean() > 0.5)
    if field.name in (STRENGTH, LOAD):
        # A grade or a design strength is the same in every row.
        return len(figures) < 4 or len(np.unique(figures)) > 1
    if field.name == "age_days":
        return likeness_to_ages(column) >= LIKE_AGES
    if (meaning.unit or unit_in_cells(column.cells)) not in (None, UNITS.get(field.unit)):
        return True
    low, high = _LIKELY.get(field.name, (field.low or 0, field.high or np.inf))
    is_unit_open = field.unit not in ("", "%") and not meaning.unit
    return is_unit_open or bool(((figures >= low) & (figures <= high)).mean() >= 0.5)


def _is_borne_out(column: SheetColumn, table: Table, settings: Settings) -> bool:
    quantity, letters = column.quantity, abbreviation(column.label)
    others = [other for other in table.columns if other is not column]
    beside = {other.quantity for other in others}
    if quantity == "age_days" and len(letters) == 1 and key(column.label) == letters:
        return not any(
            not other.meaning
            and other.cells.share(Look.NUMBER) > 0.5
            and likeness_to_ages(other) >= likeness_to_ages(column)
            for other in others
        )
    if quantity == STRENGTH and not said(column).unit:
        # `FC` may be fines, where an unknown column is more like a measurement.
        unknown = (o for o in others if not o.meaning and o.cells.share(Look.NUMBER) > 0.5)
        return (
            all(len(o.cells.distinct) <= len(column.cells.distinct) for o in unknown)
            or "ucs_mpa" in settings.fields
        )
    if any(name == quantity or name.startswith(f"{quantity}_") for name in settings.fields):
        return True
    if quantity in ("water_binder_ratio", RATIO):
        is_ratio = bool(re.search("[/:]", column.label)) or len(letters) == 3
        # In English, A/C is aggregate to cement, which is never under 1.
        return is_ratio and (letters != "ac" or bool((_figures(column) < 1).all()))
    if quantity == LOAD:
        return len(letters) > 1
    if letters == "fa":
        # It is also fine aggregate, unless the mix has its fines under another header.
        return bool(beside & {"fine_aggregate", "tailings"})
    family = next((f for f in (MATERIALS, OXIDE_LABELS, GRADINGS) if quantity in f), None)
    return family is None or bool(beside & set(family))
