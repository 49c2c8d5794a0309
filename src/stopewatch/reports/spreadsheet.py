"""The one way that a table leaves as a spreadsheet, with its text kept as text."""

import io
from typing import Any

import pandas as pd

# A spreadsheet runs a CSV cell that starts like this, unless it is just a signed number.
_FORMULA = r"(?![+-]\d+(?:\.\d+)?$)\s*[=+\-@]|[\t\r]"
_LONGEST_CELL = 32_767


def csv_bytes(frame: pd.DataFrame) -> bytes:
    safe = frame.copy()
    for position, kind in enumerate(frame.dtypes):
        if kind.kind == "O":
            safe.isetitem(position, _defused(frame.iloc[:, position]))
    header = _defused(pd.Series(frame.columns, dtype=object)).tolist()
    text: str = safe.to_csv(index=False, header=header, lineterminator="\n")
    # Without the byte order mark, Excel garbles any text that is not ASCII.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def xlsx_bytes(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    options = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd",
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(out, options) as book:
        sheet = book.add_worksheet()
        # Left to itself, XlsxWriter turns some text into formulas and links.
        sheet.add_write_handler(str, _write_text)
        for position, name in enumerate(frame):
            sheet.set_column(position, position, max(len(str(name)) + 3, 12))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, [str(name) for name in frame], book.add_format({"bold": True}))
        cells = frame.astype(object).where(frame.notna(), None)
        for number, row in enumerate(cells.itertuples(index=False), start=1):
            sheet.write_row(number, 0, row)
    return out.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> Any:
    """Cut what a cell cannot hold, since XlsxWriter would give up on the rest of its row."""
    if len(text) > _LONGEST_CELL:
        text = text[: _LONGEST_CELL - 1] + "…"
    return sheet.write_string(row, column, text, *style)


def _defused(cells: pd.Series) -> pd.Series:
    distinct = pd.Series(cells.dropna().unique(), dtype=object)
    risky = distinct[distinct.map(str).astype(object).str.match(_FORMULA)]
    if risky.empty:
        return cells
    return cells.astype(object).mask(cells.isin(risky), "'" + cells.astype("str"))
