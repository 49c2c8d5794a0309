"""Where a table's ages are: in its headers, a column, its title, or an answer to a question."""

import re
from dataclasses import replace
from pathlib import PurePath

from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.settings.reading import Layout
from stopewatch.sheets.cells.contents import Look
from stopewatch.sheets.cells.words import key
from stopewatch.sheets.columns.abbreviations import LIKE_AGES, likeness_to_ages
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH, Meaning, details
from stopewatch.sheets.headers.targets import not_used, stem_of, target
from stopewatch.sheets.tables.table import SheetColumn, Table, said

STATES_A_TARGET = re.compile(r"\d ?(?i:[mk]pa|psi|n/mm)")
_GRADING_LIKE = re.compile(r"d(10|20|25|30|50|60|75|80|90)")
_OFFERED_AGES_DAYS = (28, 7, 56)
_MOST_COLUMNS_OFFERED = 4


def is_faint(column: SheetColumn) -> bool:
    """`28d` and `Cube 1` say neither that they are strengths nor in what unit."""
    return said(column).is_implied and not said(column).unit


def has_own_age(table: Table) -> bool:
    dates = {column.quantity for column in table.having("cast_date", "test_date", "date")}
    return bool(table.having("age_days", "planned_age_days")) or len(dates) >= 2


def with_ages(table: Table) -> Table:
    """Settle what the rest of the header row says about `UCS 28`, `D90` and a bare `Mean`."""
    has_day_headers = any(
        re.fullmatch(r"d\d+", key(c.label)) and not _GRADING_LIKE.fullmatch(key(c.label))
        for c in table.having(STRENGTH)
    )
    bare = [c for c in table.having(STRENGTH, LOAD) if said(c).age_days is None]
    numbers = {said(column).number or 0 for column in bare} - {0}
    is_counting = numbers <= set(range(1, len(numbers) + 2))
    are_ages = not is_counting and (max(numbers) >= 7 or not has_own_age(table))
    named_ages = {said(c).age_days for c in table.having(STRENGTH, LOAD) if not is_faint(c)} - {
        None
    }
    columns: list[SheetColumn] = []
    for column in table.columns:
        meaning = column.meaning
        if (
            meaning
            and meaning.is_implied
            and meaning.rank
            and is_counting
            and meaning.age_days in numbers
        ):
            # `Age 2` beside `UCS 2` is that specimen's age.
            column = replace(column, meaning=Meaning("age_days", number=meaning.age_days))
        elif meaning and is_faint(column) and meaning.rank and meaning.age_days in named_ages:
            # `Age` beside `UCS`, both under `28 days`, is that break's true age.
            column = replace(column, meaning=Meaning("age_days", age_days=meaning.age_days))
        elif (
            meaning
            and not (meaning.unit or meaning.is_mapped)
            and _GRADING_LIKE.fullmatch(key(column.label))
        ):
            if has_day_headers:
                age = float(key(column.label)[1:])
                column = replace(column, meaning=Meaning(STRENGTH, age_days=age, is_implied=True))
            elif column.quantity == STRENGTH:
                column = replace(column, meaning=None)
        elif meaning and column.quantity in (STRENGTH, LOAD) and meaning.age_days is None:
            left = columns[-1] if columns and columns[-1].quantity == column.quantity else None
            if are_ages and meaning.number is not None:
                column = column.amended(age_days=meaning.number, number=None)
            elif left and (meaning.statistic or column.heading.is_blank):
                column = column.amended(age_days=said(left).age_days)
            elif meaning.statistic and meaning.is_implied and not meaning.unit:
                column = replace(column, meaning=None)
        columns.append(column)
    return replace(table, columns=columns)


def age_in_titles(table: Table) -> float | None:
    """A sheet or a block per age, such as `28 days`, needs no age column."""
    titles = [title for title in table.titles if not STATES_A_TARGET.search(title)]
    ages = {details(text).age_days for text in (table.grid.sheet, *titles)} - {None}
    return ages.pop() if len(ages) == 1 else None


def with_an_age(table: Table, context: ReadingContext) -> Table:
    """Return the table with an age for every strength, or ask for one."""
    strengths = [c for c in table.having(STRENGTH, LOAD) if not said(c).statistic]
    if any(said(c).age_days is not None for c in table.having(STRENGTH, LOAD)):
        for column in strengths if not has_own_age(table) else ():
            if (
                said(column).is_mapped
                and said(column).age_days is None
                and _numbers_in(column.label)
            ):
                context.ask(age_of_column(column, table))
                context.raise_if_stuck(table)
        return table
    if has_own_age(table) or _is_press_log(table, context):
        return table
    likes = [column for column in table.columns if like_strength(column, table)]
    if numbered := _numbered_like_ages(strengths + likes):
        for column in numbered:
            context.ask(age_of_column(column, table))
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


def like_strength(column: SheetColumn, table: Table) -> SheetColumn | None:
    """Return the answered strength whose header differs from this unknown one only in a number."""

    def words(label: str) -> str:
        return re.sub(r"\d+", "#", key(label))

    if column.meaning or len(words(column.label)) <= 4:
        return None
    mapped = (other for other in table.having(STRENGTH) if said(other).is_mapped)
    return next((other for other in mapped if words(other.label) == words(column.label)), None)


def age_of_column(column: SheetColumn, table: Table) -> Question:
    """Ask about a strength whose header has a number in words that are not known."""
    label, meaning = column.label, said(like_strength(column, table) or column)
    stem, numbers = stem_of(meaning), _numbers_in(label)
    choices = [
        Choice.column(f"Strengths at {age:g} days", label, target(stem, meaning.unit, age))
        for age in numbers or _OFFERED_AGES_DAYS
    ]
    another = Choice.column(
        "One more specimen of the same break", label, target(stem, meaning.unit)
    )
    is_counting = not column.meaning and max(numbers, default=0) < 7
    return Question(
        f"What is in column {column.shown}, and of what age?",
        (*[another] * is_counting, *choices, not_used(label)),
        header=label,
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
            shares[c] >= LIKE_AGES or bool(c.suspected and c is ranked[0]),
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
