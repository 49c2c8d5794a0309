"""A person's answers as settings: on trial for one reading, and then as the site keeps them."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from stopewatch import sheets
from stopewatch.actions.setup.declaring import columns_to_declare, usual_ages
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Answers
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import Layout
from stopewatch.domain.vocabulary import FIELDS, OWN_MATERIALS
from stopewatch.sheets.headers.lexicon import INPUT, OWN_INPUT, header_key

_OWN_MATERIAL = re.compile(r"own_(?:binder|filler)(?!_\d(?!\w))(?!_\d_)")


def of_one_file(settings: Settings) -> tuple[str, ...]:
    """Return the answers that go with their file, and are not kept as they are for all files.

    A header row and an age are kept for the headers that they were given for.
    """
    return ("header_row", "age_days", *(("sheets", "encodings") if settings.columns else ()))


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


def on_trial(settings: Settings, answers: Answers) -> Settings:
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


def with_answers_kept(settings: Settings, answers: Answers, sheet: sheets.Sheet) -> Settings:
    trial = on_trial(settings, answers).reading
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
    reading = {
        n: getattr(trial, n) for n in answers.given if n not in (*of_one_file(settings), "inputs")
    }
    reading["headers"] = headers
    if "encodings" in answers.given and settings.columns:
        reading["encodings"] = (*dict.fromkeys((*settings.reading.encodings, *answers.encodings)),)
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


def with_own_materials_numbered(answers: Answers, settings: Settings) -> Answers:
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
