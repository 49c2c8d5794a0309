"""Reading the form of `matching.html`: a person's answers about a file."""

import json

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import TYPED, Answers
from stopewatch.domain.units import UNITS
from stopewatch.sheets.headers.lexicon import INPUT, UNUSED
from stopewatch.sheets.headers.targets import input_target, target
from stopewatch.web.forms import Form

_CHOSEN = ("date_order", "decimal_mark")


def read_answers(form: Form) -> Answers:
    """Return the answers so far, with whatever the person has changed on the page since.

    An entry that cannot be used is left out, and noted on the form.
    """
    answers = Answers()
    with form.refusals():
        answers = Answers.of(form.typed.get("answers", ""))
        shown = _shown(form)
        for name in TYPED:
            if name in shown and _is_changed(form, shown, name) and not form.text(name):
                answers = answers.model_copy(update={name: None})
        answers |= _from_columns(form, shown)
        answers |= _from_settings(form, shown)
        for name, chosen in form.typed.items():
            if name.startswith("question-") and chosen:
                _, _, typed = name.partition(":")
                answers |= Answers.of({typed: form.number(name)} if typed else chosen)
    for name in [
        name for name in form.errors if name in TYPED or name.startswith(("age-", "question-"))
    ]:
        form.problem = f"{form.typed[name]!r} was not used. {form.errors.pop(name)}"
    return answers


def was_changed(form: Form) -> bool:
    """Say whether the form has answers whose effect the person has not yet been shown."""
    answers = read_answers(form)
    return not form.ok or answers.given != Answers.of(form.typed.get("answers", "")).given


def _shown(form: Form) -> dict[str, str]:
    """Return what each control held when the page was drawn, and the headers and sheets."""
    try:
        return {
            name: str(value) for name, value in json.loads(form.typed.get("shown", "{}")).items()
        }
    except (ValueError, AttributeError):
        raise StopewatchError("That form was incomplete. Upload the file again.") from None


def _is_changed(form: Form, shown: dict[str, str], name: str) -> bool:
    return form.typed.get(name, "").strip() != shown.get(name, "")


def _numbered(shown: dict[str, str], kind: str) -> dict[str, str]:
    return {n.removeprefix(kind): text for n, text in shown.items() if n.startswith(kind)}


def _from_columns(form: Form, shown: dict[str, str]) -> Answers:
    headers, inputs = {}, {}
    for at, header in _numbered(shown, "header-").items():
        stem, is_ticked = form.text(f"taken-{at}"), bool(form.text(f"input-{at}"))
        is_retaken = any(_is_changed(form, shown, f"{n}-{at}") for n in ("taken", "unit", "age"))
        is_reticked = _is_changed(form, shown, f"input-{at}")
        if stem == UNUSED and is_reticked and is_ticked:
            stem, is_retaken = INPUT, True
        elif is_reticked:
            inputs[header] = is_ticked
        if stem == INPUT and is_retaken:
            headers[header] = input_target(header)
        elif stem and is_retaken:
            headers[header] = target(
                stem, UNITS.get(form.text(f"unit-{at}")), form.number(f"age-{at}")
            )
    return Answers(headers=headers, inputs=inputs)


def _from_settings(form: Form, shown: dict[str, str]) -> Answers:
    changed = {name for name in shown if _is_changed(form, shown, name)}
    given: dict[str, object] = {name: form.number(name) for name in TYPED if name in changed}
    given |= {name: form.text(name) or None for name in _CHOSEN if name in changed}
    if "encoding" in changed and form.text("encoding"):
        given["encodings"] = [form.text("encoding")]
    given["use_sheets"] = {
        sheet: bool(form.text(f"use-{at}"))
        for at, sheet in _numbered(shown, "sheet-").items()
        if f"use-{at}" in changed
    }
    return Answers.of(given)
