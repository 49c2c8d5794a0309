"""The formats of an xlsx workbook, searched for in its XML: parsing takes ten times as long."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from stopewatch.sheets.files.formats import EPOCH, EPOCH_1904, Formats, Position, is_percent
from stopewatch.sheets.files.limits import Extent

_CELL = rb'<c (?=[^>]*\br="([A-Z]+)(\d+)")'
_FORMULA = rb"[^>]*>\s*<f(?: [^>]*)?(?:/>|>[^<]*</f>)\s*"
_EMPTY = rb"(?:<v ?/>|<v></v>)?\s*</c>"
# Text that is saved as empty is a result: that of IF(A1="", "", ...).
_NO_RESULT = rb'(?:(?![^>]*t="str")%b%b|%b</c>)' % (_FORMULA, _EMPTY, _FORMULA)
# A program that cannot calculate saves 0 or nothing, and asks the spreadsheet to do it on opening.
_PLACEHOLDER = _FORMULA + rb"(?:<v>0(?:\.0)?</v>)?" + _EMPTY
_HIDDEN_ROW = re.compile(rb'<row (?=[^>]*\bhidden="(?:1|true)")[^>]*\br="(\d+)"')
_UNNUMBERED = re.compile(rb'<(?:c|row)(?:>|/>| (?![^>]*\br="))')
_BUILT_IN_PERCENT = {"9", "10"}


def xlsx_formats(archive: zipfile.ZipFile, extent: Extent) -> Iterator[tuple[str, Formats]]:
    def elements(member: str, path: str) -> list[dict[str, str]]:
        return [node.attrib for node in ElementTree.fromstring(archive.read(member)).findall(path)]

    def is_set(path: str, flag: str) -> bool:
        return any(node.get(flag) in ("1", "true") for node in elements("xl/workbook.xml", path))

    styles = []
    if "xl/styles.xml" in archive.namelist():
        own = elements("xl/styles.xml", "{*}numFmts/*")
        ids = _BUILT_IN_PERCENT | {f["numFmtId"] for f in own if is_percent(f["formatCode"])}
        used = elements("xl/styles.xml", "{*}cellXfs/*")
        styles = [b"%d" % i for i, style in enumerate(used) if style.get("numFmtId") in ids]
    epoch = EPOCH_1904 if is_set("{*}workbookPr", "date1904") else EPOCH
    uncomputed = _PLACEHOLDER if is_set("{*}calcPr", "fullCalcOnLoad") else _NO_RESULT
    paths = {link["Id"]: link["Target"] for link in elements("xl/_rels/workbook.xml.rels", "*")}
    for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
        path = paths[next(value for k, value in sheet.items() if k.endswith("}id"))]
        xml = _as_excel_writes(archive.read(path[1:] if path.startswith("/") else f"xl/{path}"))
        extent.add(*_span(xml))
        formats = Formats(epoch)
        if styles:
            formats.percents = _positions(xml, rb'[^>]*\bs="(?:%b)"' % b"|".join(styles))
        if b"<f" in xml:
            formats.uncomputed = _positions(xml, uncomputed)
        if b'hidden="' in xml:
            formats.hidden_rows = [int(row) - 1 for row in _HIDDEN_ROW.findall(xml)]
        yield sheet["name"], formats


def _as_excel_writes(xml: bytes) -> bytes:
    """Other programs may put a prefix on every tag, and leave out the addresses of cells."""
    if root := re.search(rb"<(\w+:)worksheet\b", xml[:1000]):
        xml = xml.replace(b"<" + root[1], b"<").replace(b"</" + root[1], b"</")
    if not _UNNUMBERED.search(xml, 0, 100_000):
        return xml
    row = column = 0

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = re.search(rb'\br="([A-Z]*)(\d+)"', tag[2])
        if tag[1] == b"row":
            row, column = int(given[2]) if given else row + 1, -1
        else:
            column = _column(given[1]) if given else column + 1
        letters = b"" if tag[1] == b"row" else column_letters(column).encode()
        return tag[0] if given else b'<%b r="%b%d"%b>' % (tag[1], letters, row, tag[2])

    return re.sub(rb"<(c|row)\b([^>]*)>", addressed, xml)


def _span(xml: bytes) -> tuple[int, int]:
    # Calamine allocates the whole rectangle that the filled cells span. The declared dimension is
    # no guide, since formatting alone can extend it to the sheet's last row.
    last_filled = xml.rfind(b"<c ", 0, max(xml.rfind(b"</v>"), xml.rfind(b"</is>"), 0))
    last = re.compile(_CELL).match(xml, max(last_filled, 0))
    far = set(re.findall(rb'<c (?:[^>]* )?r="([A-Z]{2,3})\d+"[^>/]*>', xml))
    return (int(last[2]), max(map(_column, far), default=0) + 1) if last else (0, 0)


def _positions(xml: bytes, pattern: bytes) -> list[Position]:
    return [(int(row) - 1, _column(letters)) for letters, row in re.findall(_CELL + pattern, xml)]


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)
