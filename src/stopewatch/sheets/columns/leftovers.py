"""Questions about the columns that would be left unused, though the model might need them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.questions import Choice, Question
from stopewatch.domain.vocabulary import AMOUNTS, BINDERS, MATERIALS, SHARES
from stopewatch.sheets.cells.contents import Look, label_of
from stopewatch.sheets.cells.numbers import rough_numbers
from stopewatch.sheets.cells.words import phrases
from stopewatch.sheets.columns.ages import age_of_column, like_strength
from stopewatch.sheets.columns.quantities import dose_choices, dose_question
from stopewatch.sheets.columns.records import Record, which_date
from stopewatch.sheets.columns.strengths import is_it_a_specimen
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import INPUT, OWN
from stopewatch.sheets.headers.meaning import (
    BINDER,
    MEANS,
    SOME_RATIO,
    SPREADS,
    STRENGTH,
    Meaning,
    abbreviation,
    details,
    is_another_measure,
    is_another_test,
)
from stopewatch.sheets.headers.targets import (
    OWN_BINDER,
    OWN_FILLER,
    as_input,
    label_of_quantity,
    not_used,
    stem_of,
    target,
)
from stopewatch.sheets.tables.table import SheetColumn, Table, said

NO_DOSE = "No binder dose was found, and strength depends on that most."
_RICHEST_PCT = 60
_AMOUNT_DIMENSIONS = ("mass", "dosage", "parts")


def ask_about_leftovers(
    table: Table, unused: list[SheetColumn], records: list[Record], context: ReadingContext
) -> None:
    is_first_file = not context.settings.fields
    has_own_input = any(r.column.quantity == INPUT for r in records)
    lacks_dose = is_first_file and not has_own_input and not any(map(_is_dose, records))
    if lacks_dose:
        context.notes.append(NO_DOSE)
    asked = {question.header for question in context.questions}
    has_dates = any(record.field.kind == "date" for record in records)
    for column in unused:
        if column.label in asked or column.heading.is_blank or not _is_open(column):
            continue
        if like_strength(column, table):
            context.ask(age_of_column(column, table))
        elif _may_be_a_break(column):
            text = f"Column {column.shown} has an age and a unit of stress. Are these strengths?"
            context.ask(replace(is_it_a_specimen(column, text), blocks=""))
        elif column.suspected or _varies_between_mixes(column, table):
            context.ask(_what_is(column, lacks_dose))
        elif _holds_ratios(column):
            question = dose_question(replace(column, meaning=Meaning(SOME_RATIO)), table)
            context.ask(replace(question, blocks="file" if lacks_dose else ""))
        elif not has_dates and column.cells.share(Look.MOMENT) > 0.5 and not column.meaning:
            context.ask(which_date(column, ""))
    for record in records if not is_first_file else ():
        if _is_new_input(record, context) and _varies_between_mixes(record.column, table):
            context.ask(_should_model_use(record.column))
    if is_first_file and table is context.tables[0]:
        _ask_about_ids(table, records, context)


def _is_dose(record: Record) -> bool:
    name = record.field.name
    material = AMOUNTS.get(name) or SHARES.get(name)
    return material in BINDERS or (name in PROPORTIONS and name != "solids_pct")


def _is_open(column: SheetColumn) -> bool:
    meaning = column.meaning
    if meaning is None:
        # Another test's result is known no sooner than the strength, so it is no input.
        return not phrases(column.label) & (MEANS | SPREADS) and not is_another_test(column.label)
    lost_to_a_rival = meaning.quantity == STRENGTH and bool(abbreviation(column.label))
    is_second_dose = meaning.quantity == SOME_RATIO or (
        meaning.quantity == BINDER and bool(meaning.unit and meaning.unit.dimension == "share")
    )
    return (lost_to_a_rival or is_second_dose) and not (meaning.is_mapped or meaning.statistic)


def _may_be_a_break(column: SheetColumn) -> bool:
    said = details(column.label)
    is_stress = said.unit is not None and said.unit.dimension == "stress"
    is_like_one = is_stress and said.age_days is not None and not is_another_measure(column.label)
    return is_like_one and column.cells.share(Look.NUMBER) > 0.5


def _holds_ratios(column: SheetColumn) -> bool:
    """`1:8` and `1:1:6` are; `08:30` is a time of day."""
    examples = column.examples
    return len(examples) > 1 and all(re.match(r"(0?1|0)[:：]\d", text) for text in examples)


def _varies_between_mixes(column: SheetColumn, table: Table) -> bool:
    if column.cells.share(Look.NUMBER) <= 0.5 or details(column.label).age_days is not None:
        return False
    figures = pd.Series(rough_numbers(column.cells))
    known = figures.dropna().to_numpy()
    is_row_number = column is table.columns[0] and len(known) > 1 and (np.diff(known) == 1).all()
    if figures.nunique(dropna=False) < 2 or is_row_number:
        return False
    for ids in table.having("sample_id")[:1]:
        # What differs between a sample's specimens, such as their mass, is not of the mix.
        return bool((figures.groupby(ids.cells.each(label_of)).nunique() <= 1).mean() > 0.8)
    return True


def _what_is(column: SheetColumn, lacks_dose: bool) -> Question:
    label, unit = column.label, details(column.label).unit
    dimension = unit.dimension if unit else ""
    could_be_a_dose = (
        dimension in ("", "share")
        and np.nanmax(rough_numbers(column.cells), initial=0) <= _RICHEST_PCT
    )
    doses = dose_choices(label) if lacks_dose and could_be_a_dose else []
    is_amount = dimension in _AMOUNT_DIMENSIONS or not (unit or doses)
    amounts = [
        Choice.column(
            f"The amount of {label_of_quantity(material).lower()}", label, target(material, unit)
        )
        for material in MATERIALS
        if abbreviation(label) == "".join(word[0] for word in material.split("_"))
        if is_amount or (dimension == "share" and material in SHARES.values())
    ]
    amounts += [
        Choice.column(f"The amount of another {kind}", label, target(stem, unit))
        for kind, stem in (("binder", OWN_BINDER), ("filler", OWN_FILLER))
        if is_amount
    ]
    # In a unit of strength, it may be a result, which as an input would give the answer away.
    is_stress = dimension == "stress" and not is_another_measure(label)
    strengths = [Choice.column("One more specimen's strength", label, target("ucs", unit))]
    likely = strengths * is_stress + (doses + amounts if unit else [])
    choices = [*likely, as_input(label), *([] if unit else doses + amounts)]
    if suspected := column.suspected:
        words = label_of_quantity(suspected.quantity)
        itself = Choice.column(words, label, target(stem_of(suspected), suspected.unit))
        choices += [itself] * all(choice.answers != itself.answers for choice in choices)
        words = words.lower() if words[1:].islower() else words
        text = f"Column {column.shown} might be {words}, but the file does not bear that out."
    else:
        text = f"Column {column.shown} varies between mixes, but the model would not use it."
    # With age as its only input, a model is no use.
    is_likely_dose = lacks_dose and bool(unit and (doses or amounts))
    return Question(
        f"{NO_DOSE} " * is_likely_dose + f"{text} What is it?",
        (*choices, not_used(label)),
        blocks="file" if is_likely_dose else "",
        header=label,
    )


def _is_new_input(record: Record, context: ReadingContext) -> bool:
    """Say whether a later file brings a part of the mix that the site knows nothing of."""
    name, declared = record.field.name, context.settings.fields
    if name in declared or name in PROPORTIONS or record.column.quantity.startswith((INPUT, OWN)):
        return False
    # Amounts may be one more way to state the proportions that the site records.
    is_restated = name in AMOUNTS and not declared.keys() & AMOUNTS.keys()
    return record.field.is_input and record.field.role != "time" and not is_restated


def _should_model_use(column: SheetColumn) -> Question:
    return Question(
        f"Column {column.shown} varies between mixes, but is not among this site's columns. "
        "Should the model use it?",
        tuple(
            Choice.setting(words, inputs={column.label: is_input})
            for words, is_input in (("Yes", True), ("No, only record it", False))
        ),
        blocks="",
        header=column.label,
    )


def _ask_about_ids(table: Table, records: list[Record], context: ReadingContext) -> None:
    """Ids that number specimens would put one batch on both sides of a model's folds."""
    named = {record.field.name: record for record in records}
    ids = named.get("sample_id")
    mix = [name for name, record in named.items() if record.field.role == "mix"]
    if not ids or not said(ids.column).rank or not mix or "cast_date" not in named:
        return
    batches = pd.DataFrame({name: named[name].values for name in (*mix, "cast_date")})
    is_long = "age_days" in named and len(table.having(STRENGTH)) == 1
    if is_long and pd.Index(ids.values).is_unique and batches.duplicated().mean() >= 0.5:
        label = ids.column.label
        choices = (
            Choice.column("Specimens, several to a batch", label, "specimen_id"),
            Choice.column("Samples, each a batch of its own", label, "sample_id"),
        )
        text = f"No two rows share their {label!r}, though they share a mix and a day."
        context.ask(Question(f"{text} What does it name?", choices, blocks="", header=label))
