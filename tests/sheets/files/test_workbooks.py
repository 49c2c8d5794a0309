"""What a workbook holds besides its values: formulas, date systems, hidden rows and far cells."""

import datetime as dt
import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from support.sheets import Percent, breaks, column, read, refusal, xlsx

from stopewatch.reports.spreadsheet import xlsx_bytes

HEADER = ["Sample", "Load (kN)", "28d (MPa)"]


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def rewritten(content, change, member="xl/worksheets/sheet1.xml"):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return out.getvalue()


def prefixed(xml):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")


def by_openpyxl():
    return xlsx([HEADER, ["A", 2, "=B2/2"]])


def by_xlsxwriter(*result):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_row(1, 0, ["A", 2])
        sheet.write_formula(1, 2, "=B2/2", None, *result)
    return out.getvalue()


def by_xlwt(hidden=False):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Lab")
    for r, row in enumerate([HEADER, ["A", 2, 1 if hidden else xlwt.Formula("B2/2")]]):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell)
    sheet.row(1).hidden = hidden
    return saved(book)


def by_odfpy(visibility="visible", **result):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Lab")
    for cells in (HEADER, ["A", "2"]):
        row = table.TableRow(visibility="visible" if cells is HEADER else visibility)
        for cell in cells:
            row.addElement(written := table.TableCell(valuetype="string"))
            written.addElement(text.P(text=cell))
        sheet.addElement(row)
    row.addElement(table.TableCell(formula="of:=[.B2]/2", **result))
    book.spreadsheet.addElement(sheet)
    book.write(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        by_openpyxl,
        lambda: rewritten(by_openpyxl(), prefixed),
        lambda: rewritten(by_openpyxl(), lambda xml: re.sub(rb' r="\w+"', b"", xml)),
        by_xlsxwriter,
        by_xlwt,
        by_odfpy,
        lambda: by_odfpy(valuetype="float", value=0),
        lambda: b"Sample,Load (kN),28d (MPa)\nA,2,=B2/2\n",
    ],
    ids=["xlsx", "prefixed", "unaddressed", "zero", "xls", "ods", "ods-zero", "csv"],
)
def test_a_formula_with_no_saved_result_is_neither_a_number_nor_a_pending_break(make):
    assert "row 2, column '28d (MPa)': the formula was never calculated" in refusal(make())


def test_a_formulas_saved_result_is_read():
    assert breaks(by_xlsxwriter(1.0)) == breaks(by_odfpy(valuetype="float", value=1)) == [(28, 1)]


def test_a_zero_that_a_spreadsheet_calculated_is_a_result():
    calculated = rewritten(
        by_xlsxwriter(), lambda xml: xml.replace(b' fullCalcOnLoad="1"', b""), "xl/workbook.xml"
    )
    assert breaks(calculated, side_mm=50) == [(28, 0)]


@pytest.mark.parametrize("header", ["Sample", "Cw", "Cast date"])
def test_an_uncalculated_formula_is_no_id_mix_or_date_either(header):
    assert "never calculated" in refusal(xlsx([[header, "28d (MPa)"], ["=Z1", 1]]))


def test_an_uncalculated_mean_or_remark_is_no_reason_to_refuse():
    rows = [["28d #1 (MPa)", "28d #2 (MPa)", "Mean", "Remark"], [1, 2, "=AVERAGE(A2:B2)", "=A2"]]
    assert breaks(xlsx(rows)) == [(28, 1), (28, 2)]
    assert column(xlsx(rows), "Remark") == [None, None]


def test_percent_cells_are_found_under_prefixed_tags():
    content = rewritten(xlsx([["SO3", "28d (MPa)"], [Percent(0.005), 1]]), prefixed)
    assert column(content, "so3_pct") == [0.5]


def test_a_date_shown_as_a_number_counts_from_its_workbooks_epoch():
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["Cast date", "28d (MPa)"])
    book.active.append([(dt.date(2025, 6, 2) - dt.date(1904, 1, 1)).days, 1])
    assert column(saved(book), "cast_date") == ["2025-06-02"]


def hidden_in_xlsx():
    book = openpyxl.load_workbook(io.BytesIO(xlsx([HEADER, ["A", 2, 1]])))
    book.active.row_dimensions[2].hidden = True
    return saved(book)


@pytest.mark.parametrize(
    "make",
    [
        hidden_in_xlsx,
        lambda: by_xlwt(hidden=True),
        lambda: by_odfpy("filter", valuetype="float", value=1),
    ],
    ids=["xlsx", "xls", "ods"],
)
def test_a_hidden_row_is_read_and_noted(make):
    sheet = read(make())
    assert sheet.values["ucs_mpa"].tolist() == [1]
    assert "Hidden in the workbook, but read like the others: row 2." in sheet.notes[0]


def test_the_limit_on_cells_is_for_all_sheets_together():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        sheet.append(["Age", "UCS (MPa)"])
        sheet["XFD1500"] = 1
    assert "over 25,000,000 cells" in refusal(saved(book))


def test_an_overlong_cell_costs_an_export_nothing_else():
    frame = pd.DataFrame({"remark": ["x" * 40_000], "ucs_mpa": [1.25]})
    remark, ucs_mpa = list(openpyxl.load_workbook(io.BytesIO(xlsx_bytes(frame))).active.values)[1]
    assert (len(remark), remark[-1], ucs_mpa) == (32_767, "…", 1.25)
