"""A sample as the lab's forms know it, with the entries that are saved but not yet checked."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from stopewatch.domain.record.breaks import break_for
from stopewatch.domain.record.entities import Break, Sample, Specimen
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.record.states import BROKEN, BreakState, Origin, State, Status
from stopewatch.domain.row import Row

_OWN_COLUMNS = (
    *("sample_id", "origin", "cast_date", "stope", "pour_id", "pour_type", "binder_lot"),
    *("target_mpa", "target_age_days"),
)


def cells_of(sample: Sample) -> Row:
    cells = {name: getattr(sample, name) for name in _OWN_COLUMNS} | dict(sample.cells)
    return {name: cell for name, cell in cells.items() if cell is not None}


def age_of(row: Row) -> float | None:
    if "cast_date" in row and "test_date" in row:
        return float((row["test_date"] - row["cast_date"]).days)
    age: float | None = row.get("age_days", row.get("planned_age_days"))
    return age


def is_of(row: Row, cells: Row) -> bool:
    """Return whether a typed row is of the sample that has these cells."""
    if row.get("origin", Origin.PLANT) != cells.get("origin", Origin.PLANT):
        return False
    if not cells.get("sample_id"):
        return "sample_id" not in row and all(row.get(n, c) == c for n, c in cells.items())
    same_day = row.get("cast_date", cells.get("cast_date")) == cells.get("cast_date")
    return same_day and plain_id(row.get("sample_id", "")) == plain_id(cells["sample_id"])


def with_unchecked(sample: Sample, unchecked: Sequence[Row]) -> Sample:
    """Return the sample as it will be once the entries that are saved have been checked."""
    breaks, cells = {each.planned_age_days: each for each in sample.breaks}, cells_of(sample)
    for row in unchecked:
        age = age_of(row)
        if age is None or not is_of(row, cells):
            continue
        planned = row.get("planned_age_days") or break_for(age, breaks) or age
        each = breaks.get(planned, Break(planned, BreakState.DUE, None, ()))
        state = State(row.get("state", State.MEASURED if "ucs_mpa" in row else State.PENDING))
        if state in BROKEN:
            specimen = Specimen(
                0, 0, row.get("specimen_id"), state, Status.ACCEPTED, None, row.get("test_date"),
                age, row.get("ucs_mpa"), row.get("specimen_shape"), row["file_id"], datetime.min,
            )  # fmt: skip
            each = replace(each, state=BreakState.MADE, specimens=(*each.specimens, specimen))
        elif state is not State.PENDING and each.state is BreakState.DUE:
            each = replace(each, state=BreakState(state))
        breaks[planned] = each
    return replace(sample, breaks=tuple(breaks[age] for age in sorted(breaks)))


def due_breaks(sample: Sample) -> list[Break]:
    return [each for each in sample.breaks if each.state is BreakState.DUE]


def break_offered(sample: Sample, planned_age_days: float | None, today: date) -> Break | None:
    """Return the break to fill the form in for: the one asked for, else today's, if it is due."""
    due = due_breaks(sample)
    if planned_age_days is not None:
        return next((each for each in due if each.planned_age_days == planned_age_days), None)
    if sample.cast_date is None:
        return next(iter(due), None)
    todays = sample.break_taking((today - sample.cast_date).days)
    return todays if todays in due else None


def results_of(each: Break) -> list[Specimen]:
    return [s for s in each.specimens if s.state in BROKEN and s.status is not Status.REJECTED]


def placed(sample: Sample, rows: list[Row]) -> list[Row]:
    """Name the break that one test's rows belong to."""
    each = sample.break_taking(age_of(rows[0]) or 0)
    return [row | {"planned_age_days": each.planned_age_days} for row in rows] if each else rows


def ended(cells: Row, planned_age_days: float, state: State) -> Row:
    """Return the row which says that a planned break will not be made."""
    return cells | {"planned_age_days": planned_age_days, "state": state}
