"""One table, long or wide, as one row per strength value."""

import numpy as np
import pandas as pd

from stopewatch.domain.loads import SIZES
from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.record.ages import true_ages
from stopewatch.domain.vocabulary import FIELDS, RESERVED, Field
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.breaks import says_too_soft
from stopewatch.sheets.cells.contents import Array, label_of, text_of
from stopewatch.sheets.cells.lookalikes import lookalike_pair
from stopewatch.sheets.cells.words import key, keys
from stopewatch.sheets.columns.ages import with_an_age
from stopewatch.sheets.columns.breaks import (
    one_row_for_each_open_break,
    read_breaks,
    without_unplanned_breaks,
)
from stopewatch.sheets.columns.leftovers import ask_about_leftovers
from stopewatch.sheets.columns.quantities import settle
from stopewatch.sheets.columns.records import (
    as_frame,
    ask_for_absent,
    enter,
    read_records,
    with_site_mix,
)
from stopewatch.sheets.columns.strengths import Test, find_tests
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import IGNORE, UNUSED
from stopewatch.sheets.headers.meaning import LOAD, is_another_test, is_export
from stopewatch.sheets.tables.table import SheetColumn, Table, said

# A formula of test date less cast date gives 0, or minus the cast date, until both are filled in.
_FORMULA_AGE_DAYS = -20_000
_TEST_KIND_HEADERS = keys(
    "test|test type|type of test|test method|method|analyte|parameter|ensayo|tipo de ensayo|essai|"
    "type d'essai|试验类型|试验项目|检测项目"
)


def read_values(table: Table, context: ReadingContext) -> tuple[pd.DataFrame, list[str]]:
    """Return the values frame and the headers that were left unused."""
    table = with_an_age(table, context)
    _ask_about_lookalikes(table, context)
    _refuse_other_tests(table)
    settled = settle(table, context)
    reading = context.settings.reading
    has_size = bool(
        reading.diameter_mm or reading.side_mm or any(f.name in SIZES for _, f in settled)
    )
    tests = find_tests(table, context, can_use_loads=has_size)
    settled = _that_apply(table, settled, tests, context)
    context.raise_if_stuck(table)
    records = read_records(table, settled, context)
    context.raise_if_stuck(table)

    used = [c for test in tests for c in (*test.specimens, test.mean) if c]
    taken = {c.heading.index for c in (*used, *(record.column for record in records))}
    unused = [column for column in table.columns if column.heading.index not in taken]
    is_own_export = is_export([column.label for column in table.columns])
    is_remarked = _remarked_soft(table, unused, tests)
    unused = [column for column in unused if not (is_own_export and column.label in RESERVED)]
    extras = _extras(unused, context)
    for record in records:
        enter(record, context)
    parts = [
        part for test in tests for part in read_breaks(table, test, records, is_remarked, context)
    ]
    frame = pd.concat(parts).sort_index(kind="stable")
    if any(test.shape for test in tests):
        frame = one_row_for_each_open_break(frame.reset_index()).set_index("index")
    frame = frame.join(as_frame(extras, len(table.rows))).reset_index(drop=True)
    if "planned_age_days" in frame and "target_age_days" in frame and tests[0].age_days is not None:
        frame = without_unplanned_breaks(frame)
    if (
        "target_mpa" in frame
        and "target_age_days" not in frame
        and (age := _target_age(table, context))
    ):
        frame["target_age_days"] = np.where(frame["target_mpa"].notna(), age, np.nan)
    frame, absent = with_site_mix(frame, context)
    has_mix = any(record.field.role == "mix" for record in records)
    # Breaks of samples that are already registered need only their ids.
    if absent and not is_own_export and (has_mix or "sample_id" not in frame):
        ask_for_absent(table, absent, context)
    ask_about_leftovers(table, unused, records, context)
    context.raise_if_stuck(table)
    return frame, [c.label for c in unused if not c.heading.is_blank or c.label in extras]


def with_times(values: pd.DataFrame, context: ReadingContext) -> pd.DataFrame:
    """Complete the ages and dates of all tables at once, and drop what has no age or strength."""
    timed = true_ages(values)
    lacks_cast = timed["worked_out"] == "cast_date"
    if "planned_age_days" in values and lacks_cast.any():
        # A row of the file has one cast date, though each of its test dates would give another.
        place = [values["source_sheet"], values["source_row"]]
        cast = timed["cast_date"].groupby(place).transform("first")
        is_wide = values["planned_age_days"].notna()
        cast = timed["cast_date"].mask(is_wide, cast)
        timed = true_ages(values.assign(cast_date=cast, worked_out=timed["worked_out"]))
    has_age = (timed["age_days"] > _FORMULA_AGE_DAYS) & (timed["age_days"] != 0)
    is_undated = ~timed["state"].isin(["measured", "too_soft"]) & ~has_age
    for sheet, rows in timed[is_undated].groupby("source_sheet", sort=False)["source_row"]:
        numbers = listed([str(row) for row in rows.unique()])
        context.note_on(
            str(sheet), f"Not read, having neither a strength nor an age: row {numbers}."
        )
    return timed[~is_undated].reset_index(drop=True)


def _ask_about_lookalikes(table: Table, context: ReadingContext) -> None:
    for column in table.columns if not context.settings.reading.lookalikes else ():
        if column.quantity not in (IGNORE, UNUSED) and (pair := lookalike_pair(column.cells)):
            text = (
                f"In column {column.label!r}, {pair[0]!r} and {pair[1]!r} look alike but are typed "
                "in different alphabets. Are such names one and the same?"
            )
            choices = (
                Choice.setting("Yes, the same", lookalikes="same"),
                Choice.setting("No, keep them apart", lookalikes="different"),
            )
            context.ask(Question(text, choices, "file" if column.meaning else ""))


def _refuse_other_tests(table: Table) -> None:
    """A lab's register may list its tensile tests in the same strength column."""
    for column in table.columns:
        if key(column.label) in _TEST_KIND_HEADERS and not column.meaning:
            for cell in column.cells.filled():
                if is_another_test(text_of(cell)):
                    raise column.cells.refusal(
                        cell,
                        "is not a compression test. Move such rows to a file of their own.",
                        Choice.column("They are all compressive strengths", column.label, UNUSED),
                    )


def _that_apply(
    table: Table,
    settled: list[tuple[SheetColumn, Field]],
    tests: list[Test],
    context: ReadingContext,
) -> list[tuple[SheetColumn, Field]]:
    """Drop what cannot be tied to a break, such as one test date for a row with several ages."""
    scopes = [(test.age_days, said(column).number) for test in tests for column in test.specimens]
    names = [field.name for _, field in settled]
    applicable = []
    target_age = _target_age(table, context)
    for column, field in settled:
        age, number = said(column).age_days, said(column).number
        if field.name == "target_mpa":
            # A sample has one target, which goes with all of its breaks.
            if age == target_age:
                applicable.append((column.amended(age_days=None), field))
            continue
        covered = [
            scope for scope in scopes if age in (None, scope[0]) and number in (None, scope[1])
        ]
        if (
            field.name == "specimen_id"
            and len(covered) > 1
            and "sample_id" not in names
            and age is None
        ):
            context.note(table, f"{column.label!r} names several specimens, so it is their sample.")
            field = FIELDS["sample_id"]
        is_per_specimen = field.name in ("specimen_id", LOAD)
        is_per_age = field.name in ("age_days", "planned_age_days", "test_date")
        n_things = (
            len(covered) if is_per_specimen else len({a for a, _ in covered}) if is_per_age else 1
        )
        if covered and n_things == 1:
            applicable.append((column, field))
    return applicable


def _target_age(table: Table, context: ReadingContext) -> float | None:
    """Return the age that a target's header names. Of several, the nearest to the site's own."""
    ages = [said(column).age_days for column in table.having("target_mpa")]
    usual = context.settings.site.target_age_days
    return min(ages, key=lambda age: abs((age or usual) - usual), default=None)


def _extras(unused: list[SheetColumn], context: ReadingContext) -> dict[str, Array]:
    """Keep undeclared columns as text, under headers that no other column has."""
    extras: dict[str, Array] = {}
    for column in unused:
        if column.quantity != IGNORE and not column.heading.is_blank:
            name, n = column.label, 1
            while name in extras or name in (*FIELDS, *RESERVED, *context.settings.fields):
                n += 1
                name = f"{column.label} ({n})"
            extras[name] = column.cells.each(label_of)
    return extras


def _remarked_soft(table: Table, unused: list[SheetColumn], tests: list[Test]) -> Array:
    """In a wide row, a remark does not say which age it is about."""
    remarks = [column.cells.words(says_too_soft) for column in unused if len(tests) == 1]
    return np.asarray(np.any([np.zeros(len(table.rows), dtype=bool), *remarks], axis=0))
