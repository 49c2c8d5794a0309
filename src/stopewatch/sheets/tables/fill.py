"""Cells that a lab writes once for several rows: merged, marked as ditto, or left blank."""

import numpy as np

from stopewatch.domain.vocabulary import FIELDS, RESERVED
from stopewatch.sheets.cells.contents import Array
from stopewatch.sheets.files.grids import Grid
from stopewatch.sheets.headers.lexicon import IGNORE, INPUT, OWN, UNUSED
from stopewatch.sheets.headers.meaning import DATE, LOAD, PER_BREAK, STRENGTH
from stopewatch.sheets.tables.layout import Heading

_DITTO = {'"', "''", "〃", "”", "″", "ditto", "Ditto", "idem", "Idem", "同上"}
# Below this share of the rows, blanks are gaps in the record and not the way the sheet is kept.
_HABIT = 0.3


def fill_down(grid: Grid, rows: Array, codes: Array, headings: list[Heading]) -> list[str]:
    """Fill `codes` in place, and return what to tell the user. A strength is never repeated."""
    quantities = {h.index: h.meaning.quantity if h.meaning else "" for h in headings}
    repeatable = [i for i, quantity in quantities.items() if quantity not in (STRENGTH, LOAD)]
    for (top, left), (bottom, _) in grid.merges:
        if bottom > top and left in repeatable and len(rows) and rows[0] <= top <= rows[-1]:
            codes[rows.searchsorted(top) : rows.searchsorted(bottom, "right"), left] = grid.codes[
                top, left
            ]
    dittos = [code for code, cell in enumerate(grid.pool) if cell in _DITTO]
    for i in repeatable if dittos else ():
        codes[:, i] = _from_above(codes[:, i], np.isin(codes[:, i], dittos))

    continues = _continuations(codes, quantities)
    own = [quantity.removeprefix(OWN) for quantity in quantities.values()]
    fewest = 1 if "sample_id" in quantities.values() else 2
    # Canonical headers come from a program, which leaves blank only what it does not know.
    is_written_by_hand = not all(h.label in (*FIELDS, *RESERVED, *own) for h in headings)
    if continues.sum() < max(fewest, _HABIT * len(rows)) or not is_written_by_hand:
        return []
    for i, quantity in quantities.items():
        is_own = quantity == INPUT or quantity.startswith(OWN)
        is_shared = _describes_sample(quantity) or quantity in (
            "age_days",
            "test_date",
            DATE,
            "target_mpa",
        )
        if is_shared or (is_own and not codes[continues, i].any()):
            gaps = continues & (codes[:, i] == 0)
            if quantity in ("test_date", DATE):
                # A later break with no date yet did not happen on the day of the one above it.
                ages = [j for j, other in quantities.items() if other == "age_days"]
                gaps &= _ages_repeat(codes, ages) | (
                    quantity == DATE and not codes[continues, i].any()
                )
            codes[:, i] = _from_above(codes[:, i], gaps)
    return [
        f"{continues.sum():,} rows, from row {rows[continues][0] + 1} on, leave the sample blank "
        "and were read as more specimens of the sample above them."
    ]


def _ages_repeat(codes: Array, ages: list[int]) -> Array:
    own = codes[:, ages]
    return np.asarray(((own == 0) | (own == np.roll(own, 1, axis=0))).all(axis=1))


def _describes_sample(quantity: str) -> bool:
    is_open = quantity in ("", IGNORE, UNUSED, INPUT, *PER_BREAK) or quantity.startswith(OWN)
    return not is_open and (quantity not in FIELDS or FIELDS[quantity].role != "result")


def _continuations(codes: Array, quantities: dict[int, str]) -> Array:
    """Mark the rows that repeat no more of the sample than its id, or all of it but its id."""
    ids = codes[:, [i for i, quantity in quantities.items() if quantity == "sample_id"][:1]]
    rest = codes[:, [i for i, q in quantities.items() if _describes_sample(q) and q != "sample_id"]]
    has_no_id, is_bare = ~ids.any(axis=1), ~rest.any(axis=1)
    continues = is_bare & has_no_id
    if ids.shape[1]:
        named = _from_above(ids[:, 0], ids[:, 0] == 0)
        continues |= is_bare & (named == np.roll(named, 1)) & rest.any()
        continues |= has_no_id & (rest == np.roll(rest, 1, axis=0)).all(axis=1) & ids.any()
    # There must be a sample above to continue.
    has_begun = np.logical_or.accumulate(~(is_bare & has_no_id))
    return np.asarray(continues & has_begun & np.roll(has_begun, 1) & (np.arange(len(codes)) > 0))


def _from_above(column: Array, is_gap: Array) -> Array:
    source = np.maximum.accumulate(np.where(is_gap, 0, np.arange(len(column))))
    return np.asarray(column[source])
