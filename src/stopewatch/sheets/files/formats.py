"""What a workbook shows that its values do not: percent formats, merges and unsaved results.

Calamine returns a cell shown as 72% as 0.72, which cannot be told from 0.72% by its size.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from stopewatch.domain.errors import StopewatchError
from stopewatch.sheets.files.limits import MAX_ROWS, MAX_UNPACKED_BYTES, check_extent

Position = tuple[int, int]
Merge = tuple[Position, Position]

_CELL = rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")'
_UNCOMPUTED = rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>"
_BUILT_IN_PERCENT = {"9", "10"}
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Formats:
    """Positions on one sheet, as row and column from zero."""

    percents: list[Position] = field(default_factory=list)
    uncomputed: list[Position] = field(default_factory=list)
    # Only for ods: Calamine gives those of the other formats.
    merges: list[Merge] | None = None


def read_formats(content: bytes, name: str) -> dict[str, Formats]:
    """Return each sheet's formats, after refusing a workbook that is too large to unpack."""
    if not content.startswith(b"PK"):
        return defaultdict(Formats, _xls(content))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise StopewatchError(f"{name} unpacks to over 500 MB. Split it into smaller files.")
        is_ods = "content.xml" in archive.namelist()
        return defaultdict(Formats, _ods(archive, name) if is_ods else _xlsx(archive, name))


def _is_percent(number_format: str) -> bool:
    # A quoted or escaped sign is only decoration: that cell holds 72.
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)


def _xls(content: bytes) -> Iterator[tuple[str, Formats]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    percent = [_is_percent(book.format_map[xf.format_key].format_str or "") for xf in book.xf_list]
    for sheet in book.sheets():
        cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.ncols))
        yield sheet.name, Formats([cell for cell in cells if percent[sheet.cell_xf_index(*cell)]])


def _xlsx(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[str, Formats]]:
    """Search the sheets' XML, since a full second parse would take ten times Calamine's."""

    def elements(member: str, path: str) -> list[dict[str, str]]:
        return [node.attrib for node in ElementTree.fromstring(archive.read(member)).findall(path)]

    styles = []
    if "xl/styles.xml" in archive.namelist():
        own = elements("xl/styles.xml", "{*}numFmts/*")
        ids = _BUILT_IN_PERCENT | {f["numFmtId"] for f in own if _is_percent(f["formatCode"])}
        used = elements("xl/styles.xml", "{*}cellXfs/*")
        styles = [b"%d" % i for i, style in enumerate(used) if style.get("numFmtId") in ids]
    paths = {link["Id"]: link["Target"] for link in elements("xl/_rels/workbook.xml.rels", "*")}
    for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
        path = paths[next(value for k, value in sheet.items() if k.endswith("}id"))]
        xml = archive.read(path[1:] if path.startswith("/") else f"xl/{path}")
        _check_xlsx_extent(xml, name)
        formats = Formats()
        if styles:
            formats.percents = _positions(xml, rb'[^>]*\bs="(?:%b)"' % b"|".join(styles))
        if re.search(_UNCOMPUTED, xml):
            formula = rb'(?![^>]*t="str")[^>]*>(?:<f[^>]*>[^<]*)?'
            formats.uncomputed = _positions(xml, formula + _UNCOMPUTED)
        yield sheet["name"], formats


def _positions(xml: bytes, pattern: bytes) -> list[Position]:
    return [(int(row) - 1, _column(letters)) for letters, row in re.findall(_CELL + pattern, xml)]


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _check_xlsx_extent(xml: bytes, name: str) -> None:
    # Calamine allocates the whole rectangle that the filled cells span. The declared dimension is
    # no guide, since formatting alone can extend it to the sheet's last row.
    last_filled = xml.rfind(b"<c ", 0, max(xml.rfind(b"</v>"), xml.rfind(b"</is>"), 0))
    if last := re.compile(_CELL).match(xml, max(last_filled, 0)):
        check_extent(name, int(last[2]), 1)
        far = set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', xml))
        check_extent(name, int(last[2]), max(map(_column, far), default=0) + 1)


def _ods(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[str, Formats]]:
    def count(node: ElementTree.Element, what: str) -> int:
        return int(node.get(f"{_ODS_TABLE}number-{what}", 1))

    percents: list[Position] = []
    merges: list[Merge] = []
    row = width = 0
    for _, node in ElementTree.iterparse(archive.open("content.xml")):
        if node.tag == f"{_ODS_TABLE}table":
            yield node.get(f"{_ODS_TABLE}name", ""), Formats(percents, merges=merges)
            percents, merges, row, width = [], [], 0, 0
        elif node.tag == f"{_ODS_TABLE}table-row":
            column, rows = 0, range(row, row + count(node, "rows-repeated"))
            for cell in node:
                columns = range(column, column + count(cell, "columns-repeated"))
                if kind := cell.get(_ODS_TYPE):
                    width = max(width, columns.stop)
                    check_extent(name, rows.stop, width)
                if kind == "percentage":
                    percents += [(r, c) for r in rows for c in columns]
                down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if 1 < down * across < MAX_ROWS:
                    merges.append(((row, column), (row + down - 1, column + across - 1)))
                column = columns.stop
            row = rows.stop
            node.clear()
