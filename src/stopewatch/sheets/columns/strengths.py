"""Which columns of a table are specimens, at which age and in which unit; and which are means."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.units import UNITS, Unit
from stopewatch.sheets.cells.contents import Array, Look, text_of
from stopewatch.sheets.cells.numbers import rough_numbers, unit_in_cells
from stopewatch.sheets.cells.words import UNIT_KEYS, key, keys, phrases
from stopewatch.sheets.columns.ages import STATES_A_TARGET, has_own_age, is_faint
from stopewatch.sheets.columns.quantities import are_same, unit_question, with_unit
from stopewatch.sheets.columns.rivals import all_of, cubes_and_cylinders, which_of
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import IGNORE, UNUSED
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH, details, is_another_measure
from stopewatch.sheets.headers.targets import not_used, target, unit_choices
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# Real sheets have a few means that were mistyped.
_MOSTLY = 0.7
_UNIT_HEADERS = keys("unit|units|uom|unidad|unite|单位")


@dataclass(frozen=True)
class Test:
    """The columns of one age. An age of None is given by each row."""

    age_days: float | None
    specimens: list[SheetColumn]
    mean: SheetColumn | None = None
    # Given only where cubes and cylinders must be kept apart.
    shape: str = ""


def find_tests(table: Table, context: ReadingContext, *, can_use_loads: bool) -> list[Test]:
    columns = [c for c in table.having(STRENGTH) if said(c).statistic != "spread"]
    columns = _one_layout(table, _with_unit_column(table, columns, context), context)
    columns = _plainest(table, columns, context)
    loads = [with_unit(c, context) for c in table.having(LOAD) if not said(c).statistic]
    shapes = {said(column).shape for column in columns} - {""}
    if len(shapes) > 1 or (shapes and "specimen_shape" in context.settings.fields):
        return [
            replace(test, shape=shape)
            for shape in dict.fromkeys(said(column).shape for column in columns)
            for test in _tests(
                table,
                [column for column in columns if said(column).shape == shape],
                [load for load in loads if said(load).shape == shape],
                context,
                can_use_loads,
            )
        ]
    return _tests(table, columns, loads, context, can_use_loads)


def _tests(
    table: Table,
    columns: list[SheetColumn],
    loads: list[SheetColumn],
    context: ReadingContext,
    can_use_loads: bool,
) -> list[Test]:
    by_age: dict[float | None, list[SheetColumn]] = defaultdict(list)
    for column in columns:
        by_age[said(column).age_days].append(column)
    tests = {age: _test(table, age, group, context) for age, group in by_age.items()}
    for age in dict.fromkeys(said(load).age_days for load in loads):
        test = tests.get(age)
        is_only_mean = test and all(said(c).statistic for c in test.specimens)
        if (test is None and (age is not None or not columns)) or (is_only_mean and can_use_loads):
            own = [load for load in loads if said(load).age_days == age]
            tests[age] = Test(age, own, test.specimens[0] if test and len(own) > 1 else None)
    _ask_about_headless(table, context)
    found = sorted(tests.values(), key=lambda test: test.age_days or 0)
    if any(said(column).number for column in table.having("age_days")):
        found = [Test(None, [column]) for test in found for column in test.specimens]
    return _with_units(table, found, context)


def _with_unit_column(
    table: Table, columns: list[SheetColumn], context: ReadingContext
) -> list[SheetColumn]:
    """A LIMS export gives the unit in a column of its own."""
    for column in table.columns:
        units = (
            {UNIT_KEYS.get(key(text_of(cell))) for cell in column.cells.filled()}
            if key(column.label) in _UNIT_HEADERS
            else set()
        )
        if not any(unit and unit.dimension == "stress" for unit in units) or column.quantity in (
            IGNORE,
            UNUSED,
        ):
            continue
        if len(units | ({said(c).unit for c in columns} - {None})) > 1:
            context.object(
                f"Column {column.label!r} gives several units, or another than the header. Put "
                "the rows of each unit in a sheet of their own, with that unit in the header."
            )
        return [c.amended(unit=said(c).unit or next(iter(units))) for c in columns]
    return columns


def _one_layout(
    table: Table, columns: list[SheetColumn], context: ReadingContext
) -> list[SheetColumn]:
    """Ages come from the headers or from the rows, never from both."""
    aged = [column for column in columns if said(column).age_days is not None]
    plain = [column for column in columns if column not in aged]
    if not aged or not plain:
        return columns
    if all(is_faint(c) or said(c).statistic or said(c).is_loose for c in plain):
        return aged
    if has_own_age(table) and all(map(is_faint, aged)):
        return plain
    mapped = [side for side in (aged, plain) if any(said(c).is_mapped for c in side)]
    if len(mapped) == 1:
        left = plain if mapped[0] is aged else aged
        context.note(table, f"{left[0].label!r} was left unused beside {mapped[0][0].label!r}.")
        return mapped[0]
    context.ask(which_of([aged, plain], "the strength"))
    context.raise_if_stuck(table)
    return plain


def _plainest(
    table: Table, columns: list[SheetColumn], context: ReadingContext
) -> list[SheetColumn]:
    """An unknown word may make a strength a target or a forecast, so it counts only on its own."""
    # Whoever said that `7d` is a strength has said so of the `28d` beside it.
    is_told = any(said(column).is_mapped for column in columns)
    loose = [c for c in columns if said(c).is_loose and not (is_told and said(c).is_implied)]
    firm = [column for column in columns if column not in loose]
    if all(map(is_faint, firm)):
        for column in (column for column in loose if not said(column).is_implied):
            context.note(table, f"{column.label!r} was read as the strength.")
        return columns
    for column in loose:
        has_only_it = rough_numbers(column.cells) > 0
        for other in firm:
            is_alike = said(other).statistic in ("", said(column).statistic)
            if is_alike and said(other).age_days == said(column).age_days:
                has_only_it &= other.cells.looks[other.cells.codes] <= Look.MISSING
        if has_only_it.any():
            text = (
                f"Column {column.label!r} has figures that no plainer strength column has, as in "
                f"row {table.rows[has_only_it][0]}. Were they measured?"
            )
            context.ask(is_it_a_specimen(column, text))
        context.note(table, f"{column.label!r} was left unused beside plainer ones.")
    return firm


def _test(
    table: Table, age: float | None, columns: list[SheetColumn], context: ReadingContext
) -> Test:
    means = [column for column in columns if said(column).statistic]
    numbered = [c for c in columns if c not in means and said(c).number is not None]
    plain = _without_repeats([c for c in columns if c not in means + numbered], context)
    numbers = sorted({said(column).number or 0 for column in numbered})
    numbered = [
        column
        for number in numbers
        for column in _without_repeats([c for c in numbered if said(c).number == number], context)
    ]
    if numbered and (plain or means):
        summary = (plain or means)[0]
        is_first_of_them = plain and (1 not in numbers or numbered[0].label == f"{summary.label}.1")
        is_their_mean = _is_mean(summary, numbered)
        if all(map(is_faint, numbered)) and not is_their_mean:
            # `Cube 1` to `Cube 3` may as well be masses or loads.
            numbered = []
        elif is_first_of_them:
            numbered, plain = plain + numbered, []
        elif plain and not is_their_mean:
            label = summary.label
            choices = (
                Choice.column(
                    "Their mean, with slips in it", label, target("ucs_mean", said(summary).unit)
                ),
                Choice.column(
                    "One more specimen",
                    label,
                    target("ucs", said(summary).unit) + f" #{max(numbers) + 1:g}",
                ),
                not_used(label),
            )
            text = (
                f"Column {label!r} is not the mean of the numbered columns beside it. What is it?"
            )
            context.ask(Question(text, choices, header=label))
        elif is_their_mean and said(summary).unit:
            numbered = [c.amended(unit=said(c).unit or said(summary).unit) for c in numbered]
    if numbered:
        return Test(age, numbered, (plain + means)[0] if plain or means else None)
    if len(plain) > 2 and len(table.rows) > 1 and _ends_in_its_mean(plain):
        return Test(age, plain[:-1], plain[-1])
    if plain:
        return Test(age, plain, means[0] if means and len(plain) > 1 else None)
    return Test(age, _without_repeats(means, context))


def _figures(column: SheetColumn, *, is_scaled: bool) -> Array:
    unit = said(column).unit
    return rough_numbers(column.cells) * (unit.size if unit and is_scaled else 1)


def _is_mean(
    summary: SheetColumn, specimens: list[SheetColumn], share: float = _MOSTLY, within: float = 0.03
) -> bool:
    is_scaled = all(said(column).unit for column in (summary, *specimens))
    figures = pd.DataFrame([_figures(column, is_scaled=is_scaled) for column in specimens])
    stated = _figures(summary, is_scaled=is_scaled)
    # A sheet's formula may give 0 until its specimens are broken.
    stated = np.where(stated > 0, stated, np.nan)
    return are_same(stated, figures.mean().to_numpy(), share, within) or (
        share < 1 and are_same(stated, figures.median().to_numpy(), share, within)
    )


def _ends_in_its_mean(columns: list[SheetColumn]) -> bool:
    """Under one merged heading, the last column may be the mean of the others."""
    first, second = (rough_numbers(column.cells) for column in columns[:2])
    return _is_mean(columns[-1], columns[:-1], 1.0, 0.003) and not are_same(first, second, within=0)


def _without_repeats(columns: list[SheetColumn], context: ReadingContext) -> list[SheetColumn]:
    """Columns for one specimen are replicates if they share a header, else one result twice."""
    mapped = [column for column in columns if said(column).is_mapped]
    named = [column for column in columns if not is_faint(column)]
    blanks = [column for column in mapped if column.heading.is_blank]
    for column in named if mapped and blanks != mapped else ():
        if column not in mapped:
            context.notes.append(f"{column.label!r} was left unused beside {mapped[0].label!r}.")
    columns = columns if blanks == mapped and blanks else mapped or named or columns
    first = [c for c in columns if key(c.label) == key(columns[0].label) or c in blanks]
    others = [column for column in columns if column not in first]
    if all(said(column).unit == said(columns[0]).unit for column in columns) and mapped:
        return columns
    for other in others:
        is_scaled = bool(said(other).unit and said(first[0]).unit)
        figures = _figures(other, is_scaled=is_scaled)
        twins = (_figures(column, is_scaled=is_scaled) for column in first)
        if not any(
            are_same(figures, twin, _MOSTLY) and not (np.isnan(twin) & (figures > 0)).any()
            for twin in twins
        ):
            pair = [first[0], other]
            both = [all_of(pair, "Both, each of its own specimen")] * (
                said(other).unit == said(first[0]).unit
            )
            both += cubes_and_cylinders(*pair)
            context.ask(which_of([[column] for column in pair], "the strength", *both))
            # Its unit is part of that answer.
            return [column.amended(unit=said(column).unit or UNITS["MPa"]) for column in first]
    return first


def _ask_about_headless(table: Table, context: ReadingContext) -> None:
    for left, column in zip(table.columns, table.columns[1:], strict=False):
        is_headless = column.heading.is_blank and not column.meaning
        is_beside = left.quantity == STRENGTH and column.heading.index == left.heading.index + 1
        if is_headless and is_beside:
            n_left, n_own = (
                (c.cells.looks[c.cells.codes] == Look.NUMBER).sum() for c in (left, column)
            )
            if n_own > n_left / 2:
                text = (
                    f"There are figures but no header in {column.label}, beside {left.label!r}. "
                    "Are they strengths too?"
                )
                context.ask(is_it_a_specimen(column, text))


def is_it_a_specimen(column: SheetColumn, text: str) -> Question:
    label, unit = column.label, (column.meaning or details(column.label)).unit
    if unit:
        choices = [Choice.column("Yes, measured strengths", label, target("ucs", unit))]
    else:
        choices = unit_choices(label, STRENGTH, "Yes, measured strengths in")
    return Question(text, (*choices, not_used(label)), header=label)


def _with_units(table: Table, tests: list[Test], context: ReadingContext) -> list[Test]:
    """A strength with no unit takes that of its fellows or of the title, and is never guessed."""
    strengths = [c for test in tests for c in test.specimens if c.quantity == STRENGTH]
    stated = {said(column).unit for column in strengths} - {None}
    shared = next(iter(stated)) if len(stated) == 1 else None if stated else _unit_in_titles(table)

    def settled(column: SheetColumn, fellow: Unit | None) -> SheetColumn:
        if column.quantity == STRENGTH and not said(column).unit:
            column = column.amended(unit=unit_in_cells(column.cells) or fellow)
        return with_unit(column, context)

    done = []
    for test in tests:
        specimens = [settled(column, shared) for column in test.specimens]
        unit = said(specimens[0]).unit if specimens[0].quantity == STRENGTH else None
        mean = settled(test.mean, unit) if test.mean else None
        done.append(Test(test.age_days, specimens, mean if mean and said(mean).unit else None))
    lacking = [c for test in done for c in test.specimens if not said(c).unit]
    if lacking:
        context.ask(unit_question(lacking))
    return done


def _unit_in_titles(table: Table) -> Unit | None:
    units = {
        UNIT_KEYS[phrase]
        for title in table.titles
        if not is_another_measure(title) and not STATES_A_TARGET.search(title)
        for phrase in phrases(title) & UNIT_KEYS.keys()
        if UNIT_KEYS[phrase].dimension == "stress" and UNIT_KEYS[phrase].symbol != "Pa"
    }
    return units.pop() if len(units) == 1 else None
