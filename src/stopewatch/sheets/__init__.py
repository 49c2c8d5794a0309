"""A lab's file, as the lab keeps it, read into a canonical table.

The packages follow the order in which a file is read: `files`, `cells`, `headers`, `tables` and
`columns`. `context` keeps the notes and questions that come up on the way.
"""

from stopewatch.sheets.columns.undeclared import read_undeclared
from stopewatch.sheets.files.limits import MAX_BYTES, check_size, file_bytes
from stopewatch.sheets.materials import is_materials, read_materials
from stopewatch.sheets.mixes import MixSheet, read_mixes
from stopewatch.sheets.results import Sheet, read_results
from stopewatch.sheets.survey import ColumnReading, Survey, read_file, survey

__all__ = [
    "MAX_BYTES",
    "ColumnReading",
    "MixSheet",
    "Sheet",
    "Survey",
    "check_size",
    "file_bytes",
    "is_materials",
    "read_file",
    "read_materials",
    "read_mixes",
    "read_results",
    "read_undeclared",
    "survey",
]
