"""What was typed in a form, and what is wrong with it, kept together so nothing is retyped."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from starlette.datastructures import FormData, QueryParams, UploadFile

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.numbers import NotANumber, parse_typed
from stopewatch.domain.vocabulary import Field

MAX_TEXT_LENGTH = 2000


class Form:
    """Each reader returns None, and notes why beside the field, where the entry is unusable."""

    def __init__(self, sent: FormData | QueryParams) -> None:
        self.sent = sent
        self.typed = {name: value for name, value in sent.items() if isinstance(value, str)}
        self.errors: dict[str, str] = {}
        self.problem = ""

    @property
    def ok(self) -> bool:
        return not self.errors and not self.problem

    def text(self, name: str, *, required: bool = False) -> str:
        text = self.typed.get(name, "").strip()
        if required and not text:
            self.errors[name] = "This is needed."
        elif len(text) > MAX_TEXT_LENGTH:
            self.errors[name] = f"Use at most {MAX_TEXT_LENGTH:,} characters."
        return text

    def number(self, name: str, *, required: bool = False) -> float | None:
        text = self.text(name, required=required)
        try:
            return parse_typed(text, name) if text else None
        except NotANumber as problem:
            self.errors[name] = str(problem)
            return None

    def day(self, name: str, *, required: bool = False) -> date | None:
        text = self.text(name, required=required)
        try:
            return date.fromisoformat(text) if text else None
        except ValueError:
            self.errors[name] = "Give a date as year-month-day, such as 2026-03-31."
            return None

    def column(self, field: Field, *, required: bool = False) -> float | date | str | None:
        """Read one of the site's columns, refusing what is impossible for it."""
        if field.kind == "date":
            return self.day(field.name, required=required)
        if field.kind != "number":
            return " ".join(self.text(field.name, required=required).split()) or None
        value = self.number(field.name, required=required)
        if value is not None and field.low is not None and value < field.low:
            self.errors[field.name] = (
                f"This cannot be under {field.low:g} {field.unit}".strip() + "."
            )
        if value is not None and field.high is not None and value > field.high:
            most = f"{field.high:g} {field.unit}".strip()
            self.errors[field.name] = f"This cannot be over {most}. Check the unit."
        return value

    def ticked(self, name: str) -> list[str]:
        return [value for value in self.sent.getlist(name) if isinstance(value, str)]

    def file(self, name: str) -> tuple[str, bytes] | None:
        """Return an uploaded file's name and content."""
        upload = self.sent.get(name)
        if not isinstance(upload, UploadFile) or not upload.filename:
            self.errors[name] = "Choose a file."
            return None
        return upload.filename, upload.file.read()

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Show an action's refusal above the form instead of on a page of its own."""
        try:
            yield
        except StopewatchError as error:
            self.problem = str(error)
