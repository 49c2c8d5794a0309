"""Matching a file's columns: what the reader makes of it, and how the answers are kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from pydantic import ValidationError

from stopewatch import sheets
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.declaring import columns_to_declare, usual_ages
from stopewatch.actions.setup.site_changes import Key, change_settings
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Answers, OpenQuestions, Question
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import Layout, Reading
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS, OWN_MATERIALS
from stopewatch.sheets.columns.leftovers import NO_DOSE
from stopewatch.sheets.files.grids import ENCODINGS
from stopewatch.sheets.headers.lexicon import INPUT, OWN_INPUT, UNUSED, header_key
from stopewatch.sheets.headers.targets import catalogue
from stopewatch.warehouse.files import Channel

FIRST_ROWS = 12
# These are kept for the headers that they were given for, not for every file.
_OF_ONE_FILE = ("header_row", "age_days")
_MAY_BE_INPUTS = ("mix", "material", "condition", "fresh", "other")
_OWN_MATERIAL = re.compile(r"own_(?:binder|filler)(?!_\d(?!\w))(?!_\d_)")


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
        return _on_trial(self.before, self.answers).reading.model_copy(update=self.own_answers)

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
        is_known = column.name in (*FIELDS, *self.settings.fields)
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
        shown = (
            *FIELDS,
            *self.settings.fields,
            "material",
            "analysed_on",
            "state",
            "source_sheet",
            "source_row",
        )
        return rows[[name for name in rows if name in shown]]

    @property
    def own_answers(self) -> dict[str, Any]:
        """What is to be stored with this file, whatever is answered about later ones."""
        layouts = self.survey.sheet.layouts if self.survey.sheet else ()
        ages = {layout.age_days for layout in layouts} - {None}
        own = {name: value for name, value in self.answers.given.items() if name in _OF_ONE_FILE}
        return own | ({"age_days": ages.pop()} if len(ages) == 1 else {})

    @property
    def column_changes(self) -> list[str]:
        """What keeping the answers would do to the site's columns, which needs QA."""
        return [
            f"{field.title}: {'a model input' if field.is_input else 'recorded, not a model input'}"
            for name, field in self.settings.fields.items()
            if self.before.columns and self.before.fields.get(name) != field
        ]


def match(content: bytes, name: str, settings: Settings, answers: Answers) -> Matching:
    """Read a file with these answers. What is wrong with the file or the answers is not raised."""
    try:
        answers = _with_own_materials_numbered(answers, settings)
        survey = sheets.survey(content, name, _on_trial(settings, answers))
        if survey.sheet is None:
            return Matching(name, answers, survey, settings, settings)
        strays = _strays(answers, survey.sheet)
        answers = answers.without(strays)
        return Matching(
            name, answers, survey, settings, _keeping(settings, answers, survey.sheet), strays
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
) -> int:
    """Keep the answers, and store the file as pending."""
    matched.settled_sheet()
    site = keep_answers(site, matched, who=who, is_qa=is_qa)
    own = matched.own_answers
    return intake.receive(
        site, content, matched.name, who=who, channel=channel, key=key, answers=own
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


def changed(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    given = settings.model_dump(exclude_unset=True)
    try:
        return Settings.model_validate(
            given | {name: given.get(name, {}) | dict(new) for name, new in sections.items()}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        raise StopewatchError(f"The {problem['loc'][-1]} cannot be used: {message}.") from None


def _on_trial(settings: Settings, answers: Answers) -> Settings:
    # Not validated, since `input` stands for a column that cannot be declared until it is read.
    old = settings.reading
    update = {name: getattr(answers, name) for name in answers.given if name != "inputs"} | {
        "headers": _remapped(old.headers, answers.headers),
        "use_sheets": old.use_sheets | answers.use_sheets,
    }
    return settings.model_copy(update={"reading": old.model_copy(update=update)})


def _remapped(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """A new answer replaces the old one, however that spelled the header."""
    answered = set(map(header_key, new))
    return {header: to for header, to in old.items() if header_key(header) not in answered} | {
        **new
    }


def _keeping(settings: Settings, answers: Answers, sheet: sheets.Sheet) -> Settings:
    trial = _on_trial(settings, answers).reading
    names = {header_key(header): name for header, name in sheet.columns.items()}
    headers, inputs = dict(trial.headers), dict(answers.inputs)
    for header in (
        header for header, target in answers.headers.items() if target in (INPUT, OWN_INPUT)
    ):
        if header_key(header) not in names:
            raise StopewatchError(f"Column {header!r} cannot be a model input. Say what it is.")
        inputs.setdefault(header, True)
        headers[header] = names[header_key(header)]
        if headers[header] in FIELDS:
            # It was recognised, and its header may give another unit than its name.
            del headers[header]
    by_name = {names[key]: use for h, use in inputs.items() if (key := header_key(h)) in names}
    reading = {n: getattr(trial, n) for n in answers.given if n not in (*_OF_ONE_FILE, "inputs")}
    reading["headers"] = headers
    if sheet.layouts:
        reading["layouts"] = _layouts(settings.reading.layouts, sheet.layouts)
    if sheet.is_of_analyses:
        return changed(settings, reading=reading)
    if not settings.columns and sheet.date_order:
        reading.setdefault("date_order", sheet.date_order)
    return changed(
        settings,
        columns=columns_to_declare(sheet, settings, by_name),
        reading=reading,
        site={} if settings.columns else usual_ages(sheet.values),
    )


def _layouts(old: tuple[Layout, ...], new: tuple[Layout, ...]) -> tuple[Layout, ...]:
    """Once files with the same headers have had two ages, each one's age is asked."""
    layouts = {layout.headers: layout for layout in old}
    for layout in new:
        earlier = layouts.setdefault(layout.headers, layout)
        if layout.age_days and earlier.age_days != layout.age_days:
            layouts[layout.headers] = Layout(headers=layout.headers)
    return tuple(layouts.values())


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


def _with_own_materials_numbered(answers: Answers, settings: Settings) -> Answers:
    """Give each header that is said to be `own_binder` the site's next free such material."""
    headers = dict(answers.headers)
    for header, target in answers.headers.items():
        if kind := _OWN_MATERIAL.match(target):
            earlier = settings.reading.headers.get(header, "")
            taken = [*settings.fields, *settings.reading.headers.values(), *headers.values()]
            free = [
                material
                for material in OWN_MATERIALS
                if material.startswith(kind[0])
                if earlier.startswith(material) or not any(n.startswith(material) for n in taken)
            ]
            if not free:
                raise StopewatchError(
                    f"The site has no room for another such material. Take {header!r} as one that "
                    "it has, to which it is then added, or as another property of the mix."
                )
            headers[header] = free[0] + target[kind.end() :]
    return answers | Answers(headers=headers)
