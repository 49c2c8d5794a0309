"""What is known so far about the file that is being read."""

from dataclasses import dataclass, field, replace

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import DateOrder
from stopewatch.domain.vocabulary import FIELDS, Field
from stopewatch.sheets.cells.dates import order_shown
from stopewatch.sheets.cells.numbers import Notation, decimal_mark, mark_shown
from stopewatch.sheets.files.grids import read_grids
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import STRENGTH
from stopewatch.sheets.tables.layout import find_blocks
from stopewatch.sheets.tables.table import SheetColumn, Table, read_table, said

LAYOUTS = (
    "Two layouts are read, each under a header row: long (a row per break, with columns for the "
    "age and the strength) and wide (a row per sample, with a strength column per age, such as "
    "'UCS 7d (MPa)'). Blocks with the mixes across the top are not."
)


@dataclass
class ReadingContext:
    lexicon: Lexicon
    notation: Notation = field(default_factory=Notation)
    date_order: DateOrder | None = None
    columns: dict[str, str] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Columns left unused for want of an answer that a model would miss.
    questions: list[str] = field(default_factory=list)
    # Headers that only this file's figures explained, worth keeping for shorter files.
    learned: dict[str, str] = field(default_factory=dict)
    _problems: list[str] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        return self.lexicon.settings

    def note(self, table: Table, text: str) -> None:
        self.notes.append(f"Sheet {table.grid.sheet!r}: {text}" if table.grid.sheet else text)

    def use(self, column: SheetColumn, field: Field) -> None:
        self.columns[column.label] = field.name
        self.fields[field.name] = field

    def object(self, problem: str) -> None:
        self._problems.append(problem)

    def ask(self, table: Table, question: str, *, is_needed: bool, matters: bool = True) -> None:
        """Refuse the file if the column is needed; otherwise go on without it and say so."""
        if is_needed:
            self.object(question)
        else:
            self.note(table, f"Left unused. {question}")
            self.questions += [question] if matters else []

    def raise_objections(self, table: Table) -> None:
        """Refuse with all that is ambiguous at once, so that one more try is enough."""
        if self._problems:
            raise StopewatchError(
                f"{table.place}: " + "\n".join(dict.fromkeys(self._problems + self.questions))
            )

    def study(self, tables: list[Table]) -> None:
        """Learn the file's decimal mark and date order from all the tables that will be read."""
        kinds = [(self.lexicon.kind(c.meaning), c.cells) for t in tables for c in t.columns]
        reading = self.settings.reading
        self.notation = Notation(
            mark_shown(cells for kind, cells in kinds if kind == "number"),
            reading.decimal_mark,
            tables[0].grid.delimiter == ",",
        )
        # A strength of 1,250 MPa cannot be, which also settles 1.300 in the file's other columns.
        marks = {
            decimal_mark(column.cells, FIELDS[STRENGTH], said(column).unit, self.notation)
            for table in tables
            for column in table.having(STRENGTH)
            if said(column).unit and not self.notation.shown
        } - {None}
        if len(marks) == 1:
            self.notation = replace(self.notation, shown=marks.pop())
        self.date_order = order_shown(
            [c for kind, c in kinds if kind == "date"], reading.date_order
        )


def open_tables(
    content: bytes, name: str, settings: Settings
) -> tuple[list[Table], ReadingContext]:
    context = ReadingContext(Lexicon(settings))
    tables: list[Table] = []
    for grid in read_grids(content, name, settings.reading, context.lexicon.is_known):
        blocks = [] if grid.is_hidden else find_blocks(grid, context.lexicon)
        tables += [read_table(block, context.lexicon) for block in blocks]
        if grid.sheet and not blocks and grid.codes.any():
            why = "it is hidden" if grid.is_hidden else "it has no known header"
            context.notes.append(f"Sheet {grid.sheet!r} was not read: {why}.")
    return tables, context
