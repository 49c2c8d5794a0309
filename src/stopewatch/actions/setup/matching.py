"""Matching a file's columns: what the reader makes of it, and how the answers are kept."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.answers import (
    of_one_file,
    on_trial,
    with_answers_kept,
    with_own_materials_numbered,
)
from stopewatch.actions.setup.site_changes import Key, change_settings
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.questions import Answers, OpenQuestions, Question
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import Reading
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.sheets.columns.leftovers import NO_DOSE
from stopewatch.sheets.files.grids import ENCODINGS
from stopewatch.sheets.headers.lexicon import INPUT, OWN, UNUSED, Lexicon, header_key
from stopewatch.sheets.headers.targets import catalogue
from stopewatch.warehouse.lab.files import Channel

FIRST_ROWS = 12
_BESIDE_A_VALUE = ("material", "analysed_on", "state", "source_sheet", "source_row")
_MAY_BE_INPUTS = ("mix", "material", "condition", "fresh", "other")


@dataclass(frozen=True)
class Matching:
    """A file under the answers so far. `settings` are the site's once the answers are kept."""

    name: str
    answers: Answers
    survey: sheets.Survey
    before: Settings
    settings: Settings
    # Answered headers that the file does not have.
    strays: tuple[str, ...] = ()

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.survey.questions

    @property
    def problem(self) -> str:
        return self.survey.problem

    @property
    def columns(self) -> list[sheets.ColumnReading]:
        return self.survey.columns

    @property
    def notes(self) -> tuple[str, ...]:
        return self.survey.sheet.notes if self.survey.sheet else ()

    @property
    def warning(self) -> str:
        return NO_DOSE if NO_DOSE in self.notes else ""

    @property
    def reading(self) -> Reading:
        """The site's reading settings under the answers."""
        return on_trial(self.before, self.answers).reading.model_copy(update=self.own_answers)

    @property
    def catalogue(self) -> dict[str, dict[str, str]]:
        return catalogue(self.before)

    @property
    def encodings(self) -> dict[str, str]:
        return ENCODINGS

    @property
    def understanding(self) -> object:
        """What the person is shown of how the file is read, for noticing that it has changed."""
        columns = [(c.header, c.stem, c.unit and c.unit.symbol, c.age_days) for c in self.columns]
        return [
            columns,
            self.survey.sheets,
            self.reading.model_dump(exclude={"headers", "layouts"}),
        ]

    def words_for(self, column: sheets.ColumnReading) -> str:
        known = {stem: words for group in self.catalogue.values() for stem, words in group.items()}
        own = column.stem.replace("_", " ").replace(":", " : ").capitalize()
        return known.get(column.stem) or own or "Not settled yet"

    def is_input(self, column: sheets.ColumnReading) -> bool | None:
        """Whether the model uses a column, or None where that is not for a person to say."""
        if column.stem in (UNUSED, INPUT):
            return self.answers.inputs.get(column.header, column.stem == INPUT)
        # A proportion that the site does not record may be what its own are derived from.
        is_known = column.name in self.settings.fields or column.name in FIELDS.keys() - PROPORTIONS
        if not is_known or self.settings.field(column.name).role not in _MAY_BE_INPUTS:
            return None
        return column.name in self.settings.inputs

    @property
    def is_settled(self) -> bool:
        """Whether the file can be stored, or with no site yet, a site made from it."""
        return self.survey.sheet is not None and not any(map(self.must_answer, self.questions))

    def must_answer(self, question: Question) -> bool:
        return question.blocks == "file" or (question.blocks == "site" and not self.before.columns)

    @property
    def sheet(self) -> sheets.Sheet:
        """The file as read. Raises the refusal or the questions, if it cannot be."""
        if self.survey.sheet is None:
            raise self.survey.refusal or StopewatchError(self.problem)
        return self.survey.sheet

    def settled_sheet(self) -> sheets.Sheet:
        sheet = self.sheet
        if not self.is_settled:
            raise OpenQuestions(self.name, filter(self.must_answer, self.questions))
        return sheet

    @property
    def first_rows(self) -> pd.DataFrame:
        """The first values as they would be stored, under their canonical names."""
        if self.survey.sheet is None:
            return pd.DataFrame()
        rows = self.sheet.values.head(FIRST_ROWS).dropna(axis="columns", how="all")
        shown = (*FIELDS, *self.settings.fields, *_BESIDE_A_VALUE)
        return rows[[name for name in rows if name in shown]]

    @property
    def own_answers(self) -> dict[str, Any]:
        """What is to be stored with this file, whatever is answered about later ones."""
        layouts = self.survey.sheet.layouts if self.survey.sheet else ()
        ages = {layout.age_days for layout in layouts} - {None}
        own = {
            name: value
            for name, value in self.answers.given.items()
            if name in of_one_file(self.before)
        }
        return own | ({"age_days": ages.pop()} if len(ages) == 1 else {})

    @property
    def column_changes(self) -> list[str]:
        """What keeping the answers would do to the site's columns, which needs QA."""
        if not self.before.columns:
            return []
        changes = [
            f"{field.title}: {'a model input' if field.is_input else 'recorded, not a model input'}"
            for name, field in self.settings.fields.items()
            if self.before.fields.get(name) != field
        ]
        old, new = Lexicon(self.before), Lexicon(self.settings)
        stored = {column.name for column in self.columns}
        for header in self.answers.headers if self.survey.sheet else ():
            was = old.meaning(header)
            name = was.quantity.removeprefix(OWN) if was else ""
            if was and name in self.before.fields and name not in stored:
                changes.append(f"{self.before.field(name).title}: no longer read from {header!r}")
            elif was and was.is_mapped and name != UNUSED and was != new.meaning(header):
                changes.append(f"{header!r}: read in another way than it has been")
        return changes


def match(content: bytes, name: str, settings: Settings, answers: Answers) -> Matching:
    """Read a file with these answers. What is wrong with the file or the answers is not raised."""
    try:
        answers = with_own_materials_numbered(answers, settings)
        survey = sheets.survey(content, name, on_trial(settings, answers))
        if survey.sheet is None:
            return Matching(name, answers, survey, settings, settings)
        strays = _strays(answers, survey.sheet)
        answers = answers.without(strays)
        return Matching(
            name,
            answers,
            survey,
            settings,
            with_answers_kept(settings, answers, survey.sheet),
            strays,
        )
    except StopewatchError as error:
        # The columns are shown without the answer at fault, so that it can be put right.
        others = answers.without([h for h in answers.headers if repr(h) in str(error)])
        if others == answers:
            return Matching(name, answers, sheets.Survey.of_nothing(error), settings, settings)
        matched = match(content, name, settings, others)
        return replace(matched, survey=matched.survey.refused(error), settings=settings)


def store_matched(
    site: Site,
    matched: Matching,
    content: bytes,
    *,
    who: str,
    is_qa: bool,
    channel: Channel,
    key: str,
    origin: str | None = None,
) -> int:
    """Keep the answers, and store the file as pending."""
    matched.settled_sheet()
    site = keep_answers(site, matched, who=who, is_qa=is_qa)
    own = matched.own_answers
    return intake.receive(
        site, content, matched.name, who=who, channel=channel, key=key, origin=origin, answers=own
    )


def keep_answers(site: Site, matched: Matching, *, who: str, is_qa: bool) -> Site:
    """Write the answers into `site.toml`, so that the next such file needs none."""
    if matched.column_changes and not is_qa:
        raise StopewatchError(
            "These answers would change the site's columns, which needs QA: "
            f"{'; '.join(matched.column_changes)}."
        )
    before, after = (
        side.model_dump(mode="json", include={"reading", "columns"}, exclude_none=True)
        for side in (matched.before, matched.settings)
    )
    changes: dict[Key, Any] = {}
    for table in ("columns", "reading"):
        for name, value in after[table].items():
            old = before[table].get(name)
            if table == "reading" and isinstance(value, dict):
                differing = (key for key in value | old if value.get(key) != old.get(key))
                changes |= {(table, name, key): value.get(key) for key in differing}
            elif value != old:
                changes[table, name] = value
    if not changes:
        return site
    return change_settings(site, changes, who=who, reason=f"Answered about {matched.name}.")


def _strays(answers: Answers, sheet: sheets.Sheet) -> tuple[str, ...]:
    # A header of two rows, such as UCS over 7d, may be named by either.
    return tuple(
        header
        for header in (answers.headers if not sheet.is_of_analyses else ())
        if not any(
            header_key(label) == header_key(header) or f" {header.lower()} " in f" {label.lower()} "
            for label in sheet.headers
        )
    )
