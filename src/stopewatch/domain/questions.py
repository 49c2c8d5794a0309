"""What the reader asks about a file, and the answers, as data that every way in can show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, ValidationError

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.reading import ReadingOptions

# The answers that are typed as a number, and what each is called.
TYPED = {
    "age_days": "Age of every specimen (days)",
    "diameter_mm": "Cylinder diameter (mm)",
    "side_mm": "Cube side (mm)",
    "header_row": "Header row",
}


class Answers(ReadingOptions):
    """What a person has said about a file. Whatever is left at its default is unanswered."""

    inputs: dict[str, bool] = Field(
        default_factory=dict, description="Whether the model uses the column under each header."
    )

    @classmethod
    def of(cls, given: str | dict[str, Any]) -> "Answers":
        """Check answers that came from outside, as JSON or as plain data."""
        try:
            if isinstance(given, str):
                return cls.model_validate_json(given or "{}")
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else "answers"
            message = problem["msg"].removeprefix("Value error, ")
            raise StopewatchError(f"{TYPED.get(name, name)} cannot be used: {message}.") from None

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def without(self, headers: Iterable[str]) -> "Answers":
        remaining = {header: to for header, to in self.headers.items() if header not in headers}
        return self.model_copy(update={"headers": remaining})

    def __or__(self, later: "Answers") -> "Answers":
        merged = self.given
        for name, value in later.given.items():
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
        return Answers.model_validate(merged)


@dataclass(frozen=True)
class Choice:
    label: str
    answers: Answers

    @classmethod
    def setting(cls, label: str, **answers: Any) -> "Choice":
        return cls(label, Answers(**answers))

    @classmethod
    def column(cls, label: str, header: str, target: str) -> "Choice":
        return cls(label, Answers(headers={header: target}))


@dataclass(frozen=True)
class Question:
    """`text` and the choices' labels are plain words, with no option or internal name in them."""

    text: str
    choices: tuple[Choice, ...] = ()
    # What cannot go ahead unanswered: reading the file, making a site from it, or nothing.
    blocks: Literal["file", "site", ""] = "file"
    # The header that it is about, so that it is asked once however many sheets have it.
    header: str = ""
    # Keys of TYPED that also answer it.
    typed: tuple[str, ...] = ()
    # The column that is wanted, where any of the file's headers could be given as it.
    wanted: str = ""

    @property
    def typed_labels(self) -> dict[str, str]:
        return {name: TYPED[name] for name in self.typed}

    def as_data(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "required": self.blocks == "file",
            "choices": [{"label": c.label, "answers": c.answers.given} for c in self.choices],
            "typed": [{"label": label, "key": key} for key, label in self.typed_labels.items()],
        }


def asked_once(questions: Iterable[Question]) -> tuple[Question, ...]:
    """Drop the repeats, and put first what must be answered."""
    first: dict[str, Question] = {}
    for question in sorted(questions, key=lambda q: ("file", "site", "").index(q.blocks)):
        first.setdefault(question.header or question.text, question)
    return tuple(first.values())


class OpenQuestions(StopewatchError):
    """A file that cannot be read until these are answered. `problems` need the file changed."""

    def __init__(
        self, place: str, questions: Iterable[Question], problems: Iterable[str] = ()
    ) -> None:
        self.place, self.questions = place, asked_once(questions)
        self.problems = tuple(dict.fromkeys(problems))
        texts = [*self.problems, *(question.text for question in self.questions)]
        super().__init__(f"{place}: " + "\n".join(texts))

    @property
    def details(self) -> dict[str, object]:
        return {"questions": [question.as_data() for question in self.questions]}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.place, self.questions, self.problems)
