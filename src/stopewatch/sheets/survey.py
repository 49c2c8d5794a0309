"""A file as far as it can be understood, for the person who is to say what the rest of it means."""

from dataclasses import dataclass, replace

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import OpenQuestions, Question
from stopewatch.domain.settings import Settings
from stopewatch.domain.units import UNITS, Unit
from stopewatch.domain.vocabulary import FIELDS, RESERVED
from stopewatch.sheets.columns.quantities import with_unit
from stopewatch.sheets.context import ReadingContext
from stopewatch.sheets.headers.lexicon import IGNORE, UNUSED, Lexicon
from stopewatch.sheets.headers.meaning import canonical, details
from stopewatch.sheets.headers.targets import WITH_AGES, stem_of, units_of
from stopewatch.sheets.materials import is_materials, read_materials
from stopewatch.sheets.results import Sheet, read_in_context
from stopewatch.sheets.tables.table import SheetColumn


@dataclass(frozen=True)
class ColumnReading:
    """One header. `stem` is a key of `targets.catalogue`, and `name` is what it is stored as."""

    header: str
    examples: list[str]
    stem: str
    unit: Unit | None
    age_days: float | None
    name: str

    @property
    def units(self) -> list[Unit]:
        """The units that it could be said to be in: any, while nobody knows what it is."""
        return list(UNITS.values()) if self.stem in ("", UNUSED) else units_of(self.stem)

    @property
    def may_have_age(self) -> bool:
        return self.stem in (UNUSED, *WITH_AGES)


@dataclass(frozen=True)
class Survey:
    """`sheet` is there once the file can be read. `problem` is what no answer would mend."""

    sheet: Sheet | None
    questions: tuple[Question, ...]
    problem: str
    columns: list[ColumnReading]
    # Each sheet that has anything on it, with the reason why it is not read, if any.
    sheets: dict[str, str]
    header_row: int | None
    # The error that reading the file raises.
    refusal: StopewatchError | None

    @classmethod
    def of_nothing(cls, error: StopewatchError) -> "Survey":
        return cls(None, (), str(error), [], {}, None, error)

    def refused(self, error: StopewatchError) -> "Survey":
        return replace(self, sheet=None, questions=(), problem=str(error), refusal=error)


def read_file(content: bytes, name: str, settings: Settings) -> Sheet:
    """Read a file of results, or one of analyses, whose rows are in the state `analysis`."""
    return _read(content, name, ReadingContext(Lexicon(settings)))


def _read(content: bytes, name: str, context: ReadingContext) -> Sheet:
    if not is_materials(content, name, context.settings):
        return read_in_context(content, name, context)
    analyses = read_materials(content, name, context.settings).assign(state="analysis")
    return Sheet(analyses, {}, (), ("It was read as analyses of materials.",), is_of_analyses=True)


def survey(content: bytes, name: str, settings: Settings) -> Survey:
    context = ReadingContext(Lexicon(settings))
    refusal: StopewatchError | None = None
    sheet, problem = None, ""
    try:
        sheet = _read(content, name, context)
        questions = sheet.questions
    except OpenQuestions as error:
        refusal, questions, problem = error, error.questions, "\n".join(error.problems)
    except StopewatchError as error:
        refusal, questions, problem = error, (), str(error)
    columns: dict[str, ColumnReading] = {}
    for table in context.tables:
        for column in table.columns:
            if column.label not in columns and column.label not in RESERVED:
                columns[column.label] = _reading(column, context, is_read=sheet is not None)
    header_row = context.tables[0].header_row if context.tables else None
    return Survey(
        sheet, questions, problem, [*columns.values()], context.sheets, header_row, refusal
    )


def _reading(column: SheetColumn, context: ReadingContext, *, is_read: bool) -> ColumnReading:
    name = context.columns.get(column.label, "")
    meaning = context.meanings.get(column.label) or with_unit(column, context).meaning
    if meaning is None or (is_read and not name and meaning.quantity != IGNORE):
        said = details(column.label)
        return ColumnReading(column.label, column.examples, UNUSED, said.unit, None, "")
    stem = stem_of(meaning)
    if name in FIELDS and not meaning.unit and stem in (stem_of(canonical(name)), ""):
        meaning = replace(meaning, unit=canonical(name).unit)
    if name in FIELDS and FIELDS[name].kind != "number":
        # The rest of the table said what a bare `Date` or `Cube` is.
        stem = name
    # An age that the whole file was given is not this header's.
    own_age = column.meaning.age_days if column.meaning else None
    age_days = own_age if stem in WITH_AGES else None
    return ColumnReading(column.label, column.examples, stem, meaning.unit, age_days, name)
