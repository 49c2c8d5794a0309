"""Small lab files, made in memory."""

import io
import textwrap

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from stopewatch import sheets
from stopewatch.cli.lab.questions import listing, refusal_text
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import OpenQuestions
from stopewatch.domain.settings import Settings


def as_bytes(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()


def settings_with(headers=None, columns=None, **reading):
    return Settings(reading={"headers": headers or {}, **reading}, columns=columns or {})


def read(content, headers=None, columns=None, **reading):
    return sheets.read_results(as_bytes(content), "lab", settings_with(headers, columns, **reading))


def column(content, name, *arguments, **reading):
    """One column of the values, with None for what is missing and dates as text."""
    cells = read(content, *arguments, **reading).values[name]
    cells = cells.dt.strftime("%Y-%m-%d") if cells.dtype.kind == "M" else cells
    return cells.astype(object).where(cells.notna(), None).tolist()


def breaks(content, *arguments, **reading):
    """(age, strength or state) for each value."""
    values = read(content, *arguments, **reading).values
    return [
        (row.age_days, row.ucs_mpa if row.state == "measured" else row.state)
        for row in values.itertuples()
    ]


def refusal(content, *arguments, **reading):
    with pytest.raises(StopewatchError) as refused:
        read(content, *arguments, **reading)
    error = refused.value
    return refusal_text(error) if isinstance(error, OpenQuestions) else str(error)


def asked(content, *arguments, **reading):
    """The questions that the file could be read without, as a terminal lists them."""
    return "\n".join(listing(read(content, *arguments, **reading).questions))


class Percent(float):
    """A cell that holds this fraction and shows it as a percentage."""


def xlsx(rows=None, *, merges=(), hidden=(), **named):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in (named or {"Lab": rows}).items():
        sheet = book.create_sheet(name.replace("_", " ").strip())
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for r, row in enumerate(cells, start=1):
            for c, cell in enumerate(row, start=1):
                written = sheet.cell(r, c, float(cell) if isinstance(cell, Percent) else cell)
                if isinstance(cell, Percent):
                    written.number_format = "0.0%"
        for merge in merges:
            sheet.merge_cells(merge)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Lab")
    formats = {"Percent": "0.0%", "date": "yyyy-mm-dd", "time": "h:mm"}
    for r, row in enumerate(rows):
        for c, cell in enumerate(row):
            style = xlwt.easyxf(num_format_str=formats.get(type(cell).__name__, "General"))
            sheet.write(r, c, cell, style)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def ods(rows, spans=None):
    book = opendocument.OpenDocumentSpreadsheet()
    sheet = table.Table(name="Lab")
    for r, row in enumerate(rows):
        line = table.TableRow()
        for c, cell in enumerate(row):
            kind = {
                "Percent": {"valuetype": "percentage", "value": cell},
                "date": {"valuetype": "date", "datevalue": str(cell)},
                "time": {
                    "valuetype": "time",
                    "timevalue": "PT{}H{}M{}S".format(*f"{cell}::".split(":")),
                },
                "str": {"valuetype": "string"},
                "NoneType": {},
            }.get(type(cell).__name__, {"valuetype": "float", "value": cell})
            written = table.TableCell(numberrowsspanned=(spans or {}).get((r, c), 1), **kind)
            written.addElement(text.P(text="" if cell is None else str(cell)))
            line.addElement(written)
        sheet.addElement(line)
    book.spreadsheet.addElement(sheet)
    out = io.BytesIO()
    book.write(out)
    return out.getvalue()
