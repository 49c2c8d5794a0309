"""The age of a table that has no age column: from its title, an earlier answer, or a question."""

import re
from dataclasses import replace
from pathlib import PurePath

from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.settings.reading import Layout
from stopewatch.sheets.cells.contents import Look
from stopewatch.sheets.columns.abbreviations import LIKE_AGES, likeness_to_ages
from stopewatch.sheets.columns.strengths import age_in_titles, has_own_age
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH, details
from stopewatch.sheets.headers.targets import not_used, stem_of, target
from stopewatch.sheets.tables.table import SheetColumn, Table, said

_OFFERED_AGES_DAYS = (28, 7, 56)
_MOST_COLUMNS_OFFERED = 4


def with_an_age(table: Table, context: ReadingContext) -> Table:
    """Return the table with an age for every strength, or ask for one."""
    strengths = [c for c in table.having(STRENGTH, LOAD) if not said(c).statistic]
    if any(said(c).age_days is not None for c in table.having(STRENGTH, LOAD)):
        return table
    if has_own_age(table) or _is_press_log(table, context):
        return table
    if numbered := _numbered_like_ages(strengths):
        for column in numbered:
            context.ask(age_of_column(column))
        return table
    if age := age_in_titles(table):
        context.note(table, f"The age, {age:g} days, was taken from the title or the sheet's name.")
    elif age := context.settings.reading.age_days or _answered_before(table, context):
        context.layouts.append(Layout(headers=table.header_texts, age_days=age))
        context.note(table, f"Every specimen was taken as broken at {age:g} days, as answered.")
    else:
        context.ask(_age_question(table))
        return table
    columns = [
        c.amended(age_days=age) if c.quantity in (STRENGTH, LOAD) else c for c in table.columns
    ]
    return replace(table, columns=columns)


def age_of_column(column: SheetColumn) -> Question:
    """Ask about a strength whose header gives its age in words that are not known."""
    meaning = column.meaning or details(column.label)
    stem = stem_of(meaning) or "ucs"
    choices = [
        Choice.column(f"Strengths at {age:g} days", column.label, target(stem, meaning.unit, age))
        for age in _numbers_in(column.label) or _OFFERED_AGES_DAYS
    ]
    return Question(
        f"At what age were the specimens under {column.label!r} broken?",
        (*choices, not_used(column.label)),
        header=column.label,
    )


def _is_press_log(table: Table, context: ReadingContext) -> bool:
    """The sample and the test date give the age, where the record has the cast date."""
    is_log = table.having("sample_id") and table.having("test_date") and not age_in_titles(table)
    return bool(is_log) and "cast_date" in context.settings.fields


def _answered_before(table: Table, context: ReadingContext) -> float | None:
    """An answer holds for files with the same headers, unless the file's name says otherwise."""
    layout = context.lexicon.layout(table.header_texts)
    age = layout.age_days if layout else None
    named = details(PurePath(table.grid.name).stem).age_days
    return age if named in (None, age) else None


def _numbers_in(text: str) -> list[float]:
    return [float(n) for n in dict.fromkeys(re.findall(r"(?<!\d)[1-9]\d{0,2}(?!\d)", text))]


def _numbered_like_ages(strengths: list[SheetColumn]) -> list[SheetColumn]:
    """Columns that differ in numbers which do not count from 1 are of several ages."""
    numbers = [set(_numbers_in(column.label)) for column in strengths]
    differing = set.union(*numbers) - set.intersection(*numbers) if numbers else set()
    return [] if differing <= set(range(1, len(strengths) + 1)) else strengths


def _age_question(table: Table) -> Question:
    columns = [c for c in table.columns if not c.meaning and c.cells.share(Look.NUMBER) > 0.5]
    shares = {column: likeness_to_ages(column) for column in columns}
    ranked = sorted(columns, key=lambda c: (shares[c], bool(c.suspected)), reverse=True)
    offered = [
        (
            shares[c] >= LIKE_AGES,
            Choice.column(f"{c.shown} is the age, in days", c.label, "age_days"),
        )
        for c in ranked[:_MOST_COLUMNS_OFFERED]
        if shares[c] or c.suspected
    ]
    titles = " ".join([*table.titles, *(c.label for c in table.having(STRENGTH))])
    ages = [*(age for age in _numbers_in(titles) if age % 7 == 0)][:2] + list(_OFFERED_AGES_DAYS)
    return Question(
        f"There is no age column in row {table.header_row}, nor both a cast and a test date. "
        "At what age were the specimens broken?",
        (
            *(choice for is_likely, choice in offered if is_likely),
            *(Choice.setting(f"All at {age:g} days", age_days=age) for age in dict.fromkeys(ages)),
            *(choice for is_likely, choice in offered if not is_likely),
        ),
        typed=("age_days",),
        wanted="age_days",
    )
