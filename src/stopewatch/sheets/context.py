"""What is known so far about the file that is being read."""

from dataclasses import dataclass, field, replace

import numpy as np

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import OpenQuestions, Question
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import DateOrder, Layout
from stopewatch.domain.vocabulary import FIELDS, Field
from stopewatch.sheets.cells.dates import order_shown
from stopewatch.sheets.cells.numbers import Notation, decimal_mark, mark_shown
from stopewatch.sheets.files.grids import read_grids
from stopewatch.sheets.files.limits import check_values
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import LOAD, STRENGTH, Meaning
from stopewatch.sheets.tables.layout import Block, find_blocks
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
    # The tables that are being read, and each sheet with the reason why it is not, if any.
    tables: list[Table] = field(default_factory=list)
    sheets: dict[str, str] = field(default_factory=dict)
    # By header: the name that it is stored under, and how it was understood.
    columns: dict[str, str] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # The header rows that a header row or an age was given for.
    layouts: list[Layout] = field(default_factory=list)
    _problems: list[str] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        return self.lexicon.settings

    @property
    def is_stuck(self) -> bool:
        return bool(self._problems) or any(q.blocks == "file" for q in self.questions)

    def note(self, table: Table, text: str) -> None:
        self.note_on(table.grid.sheet, text)

    def note_on(self, sheet: str, text: str) -> None:
        self.notes.append(f"Sheet {sheet!r}: {text}" if sheet else text)

    def use(self, column: SheetColumn, field: Field) -> None:
        self.columns[column.label] = field.name
        self.meanings[column.label] = said(column)
        self.fields[field.name] = field

    def ask(self, question: Question) -> None:
        self.questions.append(question)

    def object(self, problem: str) -> None:
        """Note a fault that no answer can mend."""
        self._problems.append(problem)

    def raise_if_stuck(self, table: Table) -> None:
        """Refuse with all that is open at once, so that few tries are enough."""
        if any(question.blocks == "file" for question in self.questions):
            raise OpenQuestions(
                table.place, (q for q in self.questions if q.blocks), self._problems
            )
        if self._problems:
            raise StopewatchError(f"{table.place}: " + "\n".join(dict.fromkeys(self._problems)))

    def study(self, tables: list[Table]) -> None:
        """Learn the file's decimal mark and date order from all the tables that will be read."""
        self.tables = tables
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


def open_tables(content: bytes, name: str, context: ReadingContext) -> list[Table]:
    lexicon, blocks = context.lexicon, []
    for grid in read_grids(content, name, context.settings.reading, lexicon.is_known):
        found = [] if grid.left_out else find_blocks(grid, lexicon)
        blocks += found
        if grid.sheet and grid.codes.any():
            context.sheets[grid.sheet] = grid.left_out or ("" if found else "it has no header row")
            if not found:
                context.notes.append(
                    f"Sheet {grid.sheet!r} was not read: {context.sheets[grid.sheet]}."
                )
    check_values(sum(map(_count_values, blocks)), name)
    return [read_table(block, lexicon) for block in blocks]


def _count_values(block: Block) -> int:
    """Count the rows that a block would give: one for each value, and at least one per break."""
    by_age: dict[float | None, list[int]] = {}
    for heading in block.headings:
        meaning = heading.meaning
        if meaning and meaning.quantity in (STRENGTH, LOAD) and not meaning.statistic:
            by_age.setdefault(meaning.age_days, []).append(heading.index)
    codes = block.grid.codes
    return sum(
        max(len(block.rows), int(np.count_nonzero(codes[block.rows[:, None], columns])))
        for columns in by_age.values()
    )
