"""The reader's questions in a terminal: asked one by one, or printed with the options to give."""

import shlex
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from stopewatch.domain.errors import StopewatchError

if TYPE_CHECKING:
    from stopewatch.actions.setup.matching import Matching
    from stopewatch.domain.questions import Answers, OpenQuestions, Question
    from stopewatch.domain.settings import Settings

_REPEATED = {"sheets": "--sheet", "encodings": "--encoding"}
_WIDEST_LABEL = 54


def as_options(answers: "Answers") -> str:
    words: list[str] = []
    for name, value in answers.given.items():
        if name == "headers":
            words += (w for pair in value.items() for w in ("--column", "=".join(pair)))
        elif name in ("use_sheets", "inputs"):
            yes, no = (
                ("--input", "--no-input") if name == "inputs" else ("--also-sheet", "--skip-sheet")
            )
            words += (w for key, is_used in value.items() for w in (yes if is_used else no, key))
        elif name in _REPEATED:
            words += (w for item in value for w in (_REPEATED[name], item))
        else:
            words += (_option(name), f"{value:g}" if isinstance(value, float) else str(value))
    return shlex.join(words)


def listing(questions: Iterable["Question"]) -> list[str]:
    """Return each question, and under it the options that give each answer."""
    lines = []
    for question in questions:
        ways = [(choice.label, as_options(choice.answers)) for choice in question.choices]
        ways += [(words, f"{_option(n)} NUMBER") for n, words in question.typed_labels.items()]
        if question.wanted:
            ways.append(("Under another header", f"--column 'HEADER={question.wanted}'"))
        width = min(max((len(label) for label, _ in ways), default=0), _WIDEST_LABEL)
        lines += [question.text, *(f"  {label:<{width}}  {options}" for label, options in ways)]
    return lines


def refusal_text(error: "OpenQuestions") -> str:
    lines = [*error.problems, *listing(error.questions)]
    return (
        f"{error.place}: " + "\n".join(lines) + "\nGive the options to `check`, `init` or "
        "`ingest`. The last two keep them under [reading] in site.toml, for every command."
    )


def matched_in_terminal(
    content: bytes, name: str, settings: "Settings", answers: "Answers", *, ask_all: bool = True
) -> "Matching":
    """Match a file, asking whoever is at the terminal until no question is left."""
    from stopewatch.actions.setup.matching import match

    matched = match(content, name, settings, answers)
    strays = matched.strays
    asked: set[str] = set()
    while _is_interactive() and not matched.problem:
        unasked = (q for q in matched.questions if q.text not in asked)
        question = next((q for q in unasked if ask_all or matched.must_answer(q)), None)
        if question is None:
            break
        asked.add(question.text)
        if (answer := _ask(question, matched)) is not None:
            matched = match(content, name, settings, matched.answers | answer)
            strays += matched.strays
        elif matched.must_answer(question):
            break
    return replace(matched, strays=strays)


def refuse_strays(*matched: "Matching") -> None:
    """A header that none of the files has is a slip in an option."""
    for header in set.intersection(*(set(one.strays) for one in matched)):
        raise StopewatchError(
            f"--column names {header!r}, but {matched[0].name} has no such column. It has "
            f"{', '.join(map(repr, matched[0].sheet.headers))}."
        )


def _is_interactive() -> bool:
    return (
        sys.stdin.isatty()
        and sys.__stdout__ is not None
        and sys.__stdout__.isatty()
        and not click.get_current_context().params.get("as_json")
    )


def _ask(question: "Question", matched: "Matching") -> "Answers | None":
    from stopewatch.domain.questions import TYPED, Answers

    labels = [choice.label for choice in question.choices] + [TYPED[n] for n in question.typed]
    headers = [column.header for column in matched.columns] if question.wanted else []
    labels += ["Under another header"] * bool(headers)
    if not labels:
        return None
    click.echo(f"\n{question.text}", err=True)
    picked = _pick(labels, "stop" if matched.must_answer(question) else "decide later")
    if picked is None:
        return None
    if picked < len(question.choices):
        return question.choices[picked].answers
    for name in question.typed[picked - len(question.choices) :][:1]:
        kind: Any = (
            click.IntRange(1) if name == "header_row" else click.FloatRange(0, min_open=True)
        )
        return Answers.of({name: click.prompt(TYPED[name], type=kind, err=True)})
    picked = _pick(headers, "stop")
    return None if picked is None else Answers(headers={headers[picked]: question.wanted})


def _pick(labels: list[str], otherwise: str) -> int | None:
    for number, label in enumerate(labels, start=1):
        click.echo(f"  {number}. {label}", err=True)
    number = click.prompt(
        f"Number, or Enter to {otherwise}",
        type=click.IntRange(0, len(labels)), default=0, show_default=False, err=True,
    )  # fmt: skip
    return number - 1 if number else None


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
