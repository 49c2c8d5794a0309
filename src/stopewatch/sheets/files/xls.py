"""The formats of an xls workbook."""

import io
import struct
from collections.abc import Iterator

from stopewatch.sheets.files.formats import EPOCH, EPOCH_1904, Formats, Position, is_percent
from stopewatch.sheets.files.limits import Extent

# Record types of the file format. Only Excel writes the id of the engine that last calculated.
_BOF, _FORMULA, _RECALC_ID = 0x0809, 0x0006, 0x01C1
_WORKSHEET = b"\x10\x00"
_ZERO, _EMPTY_TEXT = bytes(8), b"\x03" + bytes(5) + b"\xff\xff"


def xls_formats(content: bytes, extent: Extent) -> Iterator[tuple[str, Formats]]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    percent = [is_percent(book.format_map[xf.format_key].format_str or "") for xf in book.xf_list]
    uncomputed = _uncomputed(content)
    for index, sheet in enumerate(book.sheets()):
        cells = [(r, c) for r in range(sheet.nrows) for c in range(sheet.row_len(r))]
        filled = [(r, c) for r, c in cells if sheet.cell_value(r, c) != ""]
        extent.add(*(max((cell[axis] + 1 for cell in filled), default=0) for axis in (0, 1)))
        yield (
            sheet.name,
            Formats(
                EPOCH_1904 if book.datemode else EPOCH,
                [cell for cell in filled if percent[sheet.cell_xf_index(*cell)]],
                uncomputed.get(index, []),
                [row for row, about in sheet.rowinfo_map.items() if about.hidden],
            ),
        )


def _uncomputed(content: bytes) -> dict[int, list[Position]]:
    """Return each sheet's formulas, if none in the workbook has a result and Excel never saved it.

    xlrd does not say which cells are formulas, so this walks the records itself.
    """
    from xlrd.compdoc import CompDoc

    document = CompDoc(content, logfile=io.StringIO())
    stream = document.get_named_stream("Workbook") or document.get_named_stream("Book")
    formulas: dict[int, list[Position]] = {}
    at, sheet = 0, -1
    while at + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, at)
        record, at = stream[at + 4 : at + 4 + length], at + 4 + length
        if kind == _RECALC_ID or (kind == _FORMULA and record[6:14] not in (_ZERO, _EMPTY_TEXT)):
            return {}
        if kind == _BOF and record[2:4] == _WORKSHEET:
            sheet += 1
        elif kind == _FORMULA:
            formulas.setdefault(sheet, []).append(struct.unpack_from("<HH", record))
    return formulas
