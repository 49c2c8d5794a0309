"""A lab's file, as the lab keeps it, read into a canonical table.

Bytes become `grids` of cells. `layout` finds the headers and `tables` the rows below them.
`headers` and `lexicon` say what each header means alone, `quantities` and `strengths` what it
means among the others. `records` reads the cells, and `values` gives one row per specimen.
"""

from stopewatch.sheets.kept import read_kept
from stopewatch.sheets.limits import MAX_BYTES, check_size, file_bytes
from stopewatch.sheets.materials import is_materials, read_materials
from stopewatch.sheets.mixes import Mixes, read_mixes
from stopewatch.sheets.results import Sheet, read_results

__all__ = [
    "MAX_BYTES",
    "Mixes",
    "Sheet",
    "check_size",
    "file_bytes",
    "is_materials",
    "read_kept",
    "read_materials",
    "read_mixes",
    "read_results",
]
