"""Whether a file is another edition of a workbook on record, and what period it covers.

Only an edition can have had a row edited or deleted. A rolling export, or a workbook whose old
rows were archived, says nothing of what lies before its first row.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.domain.record.ages import is_dated
from stopewatch.domain.record.matching.matcher import Mask, Rows
from stopewatch.domain.record.states import BROKEN

# A file is an edition of a workbook if this share of the smaller of the two is the same.
REPEATS = 0.25
# What it lacks has vanished only if it has more than this share of its own period.
COVERS = 0.5
# Under another name, fewer rows than this are a few sent again, and no edition of the whole.
LEAST_TO_COVER = 4
_OFF_PLAN = pd.Timedelta(days=5)


@dataclass(frozen=True)
class Edition:
    """The masks are over the stored rows."""

    workbook_id: int | None
    # Of a workbook that the file repeats.
    repeated: Mask
    # The file should have them again.
    expected: Mask
    # They may stand in the file with a cell edited, which can be the date that sets its period.
    editable: Mask
    is_sorted_anew: bool


def edition_of(
    stored: pd.DataFrame,
    incoming: pd.DataFrame,
    partner: Rows,
    counted: Mask,
    named_workbook: int | None,
) -> Edition:
    """`partner` pairs rows with what they repeat; `counted` marks the versions in use."""
    new = np.flatnonzero(partner >= 0)
    old = partner[new]
    workbook = stored["workbook_id"].to_numpy(dtype=float, na_value=np.nan)
    is_named = workbook == named_workbook
    again = stored["lineage_id"].isin(stored["lineage_id"].iloc[old]).to_numpy()
    in_period = again | _in_period(stored, incoming, again, is_open_ended=is_named)

    def count(mask: Mask) -> pd.Series:
        return pd.Series(mask & counted & in_period).groupby(workbook).transform("sum")

    broken = stored["state"].isin(BROKEN).to_numpy()
    repeats, size = count(again), count(np.ones(len(stored), dtype=bool))
    repeated = ((repeats > 0) & (repeats >= REPEATS * size.clip(upper=len(incoming)))).to_numpy()
    results = count(again & broken)
    covers = (results > COVERS * count(broken)) | (count(broken) == 0)
    covers &= is_named | (repeats >= LEAST_TO_COVER)
    expected = repeated & covers.to_numpy() & in_period

    was, now = stored["source_row"].iloc[old], incoming["source_row"].to_numpy()[new]
    in_place = (was.to_numpy() == now).sum() > len(old) / 2
    sheets = [stored[name].iloc[old] for name in ("file_id", "source_sheet")]
    return Edition(
        int(workbook[repeats.where(repeated).argmax()]) if repeated.any() else None,
        repeated,
        expected,
        repeated & (in_period | in_place),
        bool((was.groupby(sheets, dropna=False).diff() < 0).any()),
    )


def _in_period(
    stored: pd.DataFrame, incoming: pd.DataFrame, again: Mask, *, is_open_ended: Mask
) -> Mask:
    """An export may be cut by either date. With neither, the order of arrival stands for time."""
    tested = incoming["test_date"][incoming["state"].isin(BROKEN)]
    test = stored["test_date"].where(stored["state"].isin(BROKEN))
    breaks = [stored["sample_key"], stored["planned_age_days"]]
    again_in_break = pd.Series(again, stored.index).groupby(breaks, dropna=False).transform("any")
    is_late, is_early = test > tested.max(), test < tested.min()
    if is_early.any() and not is_dated(incoming).any():
        # It may have been cut by true test dates, of which it gives only the planned ones.
        is_early |= (test < tested.min() + _OFF_PLAN) & ~again_in_break
    if incoming["cast_date"].notna().any():
        time, times = stored["cast_date"], incoming["cast_date"]
    elif tested.notna().any():
        time, times = test, tested
    else:
        time, times = stored["lineage_id"], stored["lineage_id"][again]
    # The file may begin or end between two samples of one day.
    is_present = stored["sample_key"].isin(stored["sample_key"][again])
    is_early |= (time <= times.min()) & ~is_present
    is_late |= (time >= times.max()) & ~is_present
    # One sample missing from the end was deleted. More are what came after an older copy.
    lacking = is_late & ~again & test.notna() & stored["workbook_id"].notna()
    is_open_ended = is_open_ended | (stored["sample_key"][lacking].nunique() == 1)
    inside = ~is_early & (is_open_ended | ~is_late)
    for name in incoming.columns.intersection(["planned_age_days", "stope", "origin"]):
        # A filtered view has only one of them.
        if incoming[name].notna().all() and incoming[name].nunique() == 1:
            inside &= stored[name] == incoming[name].iloc[0]
    return np.asarray(inside)
