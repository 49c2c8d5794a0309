"""The formats of an OpenDocument workbook."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from stopewatch.sheets.files.formats import EPOCH, Formats, Merge
from stopewatch.sheets.files.limits import MAX_ROWS, Extent

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_SAVED_BY_A_SPREADSHEET = re.compile(rb"generator>[^<]*(?:Office|Calligra|[Gg]numeric)")


def ods_formats(archive: zipfile.ZipFile, extent: Extent) -> Iterator[tuple[str, Formats]]:
    def count(node: ElementTree.Element, what: str) -> int:
        return int(node.get(f"{_TABLE}number-{what}", 1))

    meta = archive.read("meta.xml") if "meta.xml" in archive.namelist() else b""
    is_calculated = bool(_SAVED_BY_A_SPREADSHEET.search(meta))
    merges: list[Merge] = []
    formats = Formats(EPOCH, merges=merges)
    row = height = width = 0
    for _, node in ElementTree.iterparse(archive.open("content.xml")):
        if node.tag == f"{_TABLE}null-date":
            day = node.get(f"{_TABLE}date-value", str(EPOCH))
            formats.epoch = dt.date.fromisoformat(day[:10])
        elif node.tag == f"{_TABLE}table":
            extent.add(height, width)
            yield node.get(f"{_TABLE}name", ""), formats
            formats = Formats(formats.epoch, merges=(merges := []))
            row = height = width = 0
        elif node.tag == f"{_TABLE}table-row":
            column, rows = 0, range(row, row + count(node, "rows-repeated"))
            for cell in node:
                columns = range(column, column + count(cell, "columns-repeated"))
                kind, is_formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula")
                if kind or is_formula:
                    height, width = rows.stop, max(width, columns.stop)
                    extent.check(height, width)
                if is_formula and _has_no_result(cell, is_calculated):
                    formats.uncomputed += [(r, c) for r in rows for c in columns]
                elif kind == "percentage":
                    formats.percents += [(r, c) for r in rows for c in columns]
                down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if 1 < down * across < MAX_ROWS:
                    merges.append(((row, column), (row + down - 1, column + across - 1)))
                column = columns.stop
            if height == rows.stop and node.get(f"{_TABLE}visibility", "visible") != "visible":
                formats.hidden_rows += rows
            row = rows.stop
            node.clear()


def _has_no_result(cell: ElementTree.Element, is_calculated: bool) -> bool:
    """A spreadsheet saves a result's type or its text, even if empty. Other programs may save 0."""
    if is_calculated:
        return not len(cell) and f"{_OFFICE}value-type" not in cell.attrib
    saved = [text for name, text in cell.attrib.items() if re.match(f"{_OFFICE}.*value$", name)]
    return not "".join(saved or cell.itertext()).strip("0. \n")
