"""Columns that claim one quantity and differ. The person chooses; the likelier is offered first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stopewatch.domain.questions import Answers, Choice, Question
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.domain.words import listed
from stopewatch.sheets.cells.numbers import rough_numbers
from stopewatch.sheets.headers.lexicon import UNUSED
from stopewatch.sheets.headers.meaning import STRENGTH, abbreviation
from stopewatch.sheets.headers.targets import CUBES, CYLINDERS, stem_of, target, unit_choices
from stopewatch.sheets.tables.table import SheetColumn, said


def which_of(sides: Sequence[Sequence[SheetColumn]], what: str, *also: Choice) -> Question:
    """Each side is a column, or the several that make one wide layout."""
    sides = sorted(sides, key=lambda side: _likelihood(side[0]), reverse=True)
    choices = []
    for side in sides:
        # A short header may be some other quantity, which is asked about next.
        dropped = Answers(
            headers={
                column.label: UNUSED
                for other in sides
                for column in other
                if other is not side and (said(column).is_mapped or not abbreviation(column.label))
            }
        )
        choices += [Choice(c.label, c.answers | dropped) for c in _as_itself(side[0])]
    labels = listed([repr(side[0].label) for side in sides]).replace("', '", "' and '")
    return Question(
        f"Columns {labels} {'both' if len(sides) == 2 else 'all'} look like {what}, and they "
        "differ. Which is it?",
        (*choices, *also),
        header=sides[0][0].label,
    )


def all_of(columns: Sequence[SheetColumn], label: str) -> Choice:
    headers = {c.label: target(stem_of(said(c)), said(c).unit) for c in columns}
    return Choice(label, Answers(headers=headers))


def cubes_and_cylinders(one: SheetColumn, other: SheetColumn) -> list[Choice]:
    """Of one mix, cubes are the stronger."""
    if not said(one).unit or said(one).unit != said(other).unit:
        return []
    cylinders, cubes = sorted((one, other), key=lambda c: pd.Series(rough_numbers(c.cells)).mean())
    headers = {
        c.label: target(stem, said(c).unit) for c, stem in ((cubes, CUBES), (cylinders, CYLINDERS))
    }
    label = f"Both: {cubes.label!r} of cubes and {cylinders.label!r} of cylinders"
    return [Choice(label, Answers(headers=headers))]


def likeliest_units(column: SheetColumn, words: str = "In") -> list[Choice]:
    """Put a quantity's own unit last where the figures are impossible in it."""
    choices, field = unit_choices(column.label, column.quantity, words), FIELDS.get(column.quantity)
    is_too_large = field and (rough_numbers(column.cells) > (field.high or np.inf)).any()
    # A percentage is asked about only where its figures look like fractions.
    return choices[1:] + choices[:1] if is_too_large or (field and field.unit == "%") else choices


def _as_itself(column: SheetColumn) -> list[Choice]:
    meaning = said(column)
    if meaning.quantity == STRENGTH and not meaning.unit:
        return likeliest_units(column, f"{column.shown}, in")
    return [all_of([column], column.shown)]


def _likelihood(column: SheetColumn) -> tuple[int, ...]:
    """What was measured seldom repeats, as a grade or a setting does."""
    meaning, figures = said(column), rough_numbers(column.cells)
    n_distinct = len(np.unique(figures[~np.isnan(figures)]))
    details = (meaning.unit is not None) + (meaning.age_days is not None) - meaning.is_implied
    return n_distinct != 1, not meaning.is_loose, details, n_distinct, -meaning.rank
