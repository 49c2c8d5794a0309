"""A copy or a filtered view of a sheet, which would count its specimens twice."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable

import pandas as pd

from stopewatch.domain.questions import Choice, OpenQuestions, Question
from stopewatch.domain.settings.reading import Reading
from stopewatch.domain.vocabulary import FIELDS, RESERVED
from stopewatch.sheets.files.grids import sheet_answer

_SHEET, _ROW = "source_sheet", "source_row"


def refuse_repeated_sheets(name: str, values: pd.DataFrame, reading: Reading) -> None:
    """Compare the sheets on the columns that both sheets fill in."""
    measured = values[values["state"] == "measured"]
    if measured[_SHEET].nunique() < 2:
        return
    # With ids, a copy is one even after its remarks were edited.
    has_ids = "sample_id" in measured and measured["sample_id"].notna().all()
    compared = [n for n in measured if (n in FIELDS if has_ids else n not in RESERVED)]
    is_filled = measured[compared].notna().groupby(measured[_SHEET], sort=False).any()
    layouts = {tuple(is_filled.columns[row]) for row in is_filled.to_numpy()}
    pairs = itertools.combinations_with_replacement(sorted(layouts), 2)
    for shared in dict.fromkeys(tuple(n for n in one if n in other) for one, other in pairs):
        has_them = is_filled.index[is_filled[list(shared)].all(axis=1)]
        rows = measured[measured[_SHEET].isin(has_them)]
        for earlier, later in _repeating(rows, list(shared)):
            in_common = (is_filled.loc[earlier] & is_filled.loc[later]).sum()
            are_wanted = sheet_answer(earlier, reading) and sheet_answer(later, reading)
            if in_common == len(shared) and not are_wanted:
                raise OpenQuestions(name, [_which_sheet(earlier, later)])


def _repeating(values: pd.DataFrame, columns: list[str]) -> list[tuple[str, str]]:
    """Return the pairs of sheets that share most of their rows, or nearly all of their values."""
    hashes = pd.util.hash_pandas_object(values[columns], index=False)
    rows = hashes.groupby([values[_SHEET], values[_ROW]], sort=False).sum()
    # A view may leave out an age, or lay the values out another way.
    return _sharing(rows.index.get_level_values(0), rows, 0.5) + _sharing(
        values[_SHEET], hashes, 0.5 if "sample_id" in columns else 0.9
    )


def _sharing(sheets: Iterable[str], hashes: Iterable[int], share: float) -> list[tuple[str, str]]:
    sheets_with: defaultdict[int, list[str]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    shared: Counter[tuple[str, str]] = Counter()
    for sheet, item in dict.fromkeys(zip(sheets, hashes, strict=True)):
        shared.update((earlier, sheet) for earlier in sheets_with[item])
        sheets_with[item].append(sheet)
        sizes[sheet] += 1
    return [
        (one, other)
        for (one, other), n in shared.items()
        if n > max(1, share * min(sizes[one], sizes[other])) or n == sizes[one] == sizes[other]
    ]


def _which_sheet(earlier: str, later: str) -> Question:
    return Question(
        f"Sheets {earlier!r} and {later!r} hold many of the same results, which would be counted "
        "twice. Which is to be read?",
        (
            Choice.setting(f"Only {earlier!r}", use_sheets={later: False}),
            Choice.setting(f"Only {later!r}", use_sheets={earlier: False}),
            Choice.setting(
                "Both: they are other specimens", use_sheets={earlier: True, later: True}
            ),
        ),
    )
