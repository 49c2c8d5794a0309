"""Pairs stored rows with incoming ones, cell by cell. A blank cell agrees with anything."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stopewatch.domain.record.names import plain_id

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Group = tuple[list[int], list[int]]
BLANK = -1
# A spreadsheet saved as text keeps only the decimals on show: 0.3333333 becomes 0.33.
ROUNDING_LIMIT = 0.02


class Matcher:
    """Pairs each incoming row with at most one stored version, and each lineage at most once.

    `anchors` are the columns that say which sample a row is of. Two rows that both say so, but
    by different columns, do not agree merely because each is blank where the other is not.
    """

    def __init__(
        self,
        stored: pd.DataFrame,
        incoming: pd.DataFrame,
        columns: Sequence[str],
        anchors: Collection[str],
    ) -> None:
        self._index = {name: position for position, name in enumerate(dict.fromkeys(columns))}
        self._anchors = set(anchors)
        old, new = (frame.reindex(columns=list(self._index)) for frame in (stored, incoming))
        codes = np.column_stack([cell_codes(old[name], new[name]) for name in self._index])
        self._old, self._new = codes[: len(stored)], codes[len(stored) :]
        self.lineage = pd.factorize(stored["lineage_id"])[0]
        self.partner = np.full(len(incoming), -1)
        self._holder = np.full(len(stored), -1)

    @property
    def free_stored(self) -> Mask:
        return np.asarray(self._holder[self.lineage] < 0)

    @property
    def free_incoming(self) -> Mask:
        return self.partner < 0

    def given(self, name: str) -> tuple[Mask, Mask]:
        """Return where the stored and the incoming rows have this cell."""
        return self._old[:, self._index[name]] != BLANK, self._new[:, self._index[name]] != BLANK

    def said_by(self, versions: Mask, name: str) -> Mask:
        """Return where one of these versions of a row's partner has the same cell as the row."""
        old, new = (codes[:, self._index[name]] for codes in (self._old, self._new))
        width = max(old.max(), new.max()) + 2
        said = (self.lineage * width + old)[versions]
        return np.isin(self.lineage[self.partner] * width + new, said) & ~self.free_incoming

    def differ(self, old: Rows, new: Rows, columns: Iterable[str]) -> Mask:
        at = self._at(columns)
        left, right = self._old[old][:, at], self._new[new][:, at]
        return np.asarray(((left != right) & (left != BLANK) & (right != BLANK)).any(axis=1))

    def link(self, old: int, new: int) -> bool:
        """Pair the two rows unless either is taken."""
        if self.partner[new] >= 0 or self._holder[self.lineage[old]] >= 0:
            return False
        self._take(old, new)
        return True

    def unlink(self, rows: Mask) -> None:
        self._holder[self.lineage[self.partner[rows & ~self.free_incoming]]] = -1
        self.partner[rows] = -1

    def pair(self, columns: Sequence[str], old: Mask, new: Mask) -> list[int]:
        """Pair free rows that agree in `columns`, in order, and return the incoming ones."""
        paired: list[int] = []
        if not ((old & self.free_stored).any() and (new & self.free_incoming).any()):
            return paired
        # Rows with the same blanks go first, which mostly leaves few for the costlier search.
        for search in (self._identical, self.groups):
            for olds, news in search(columns, old & self.free_stored, new & self.free_incoming):
                candidates = iter(olds)
                for row in news:
                    if self.partner[row] < 0 and any(self.link(c, row) for c in candidates):
                        paired.append(row)
        return paired

    def pair_most(self, columns: Sequence[str], old: Mask, new: Mask) -> None:
        """Pair more incoming rows by moving paired ones to other lineages that they also fit.

        After the corrections 1.2 to 1.3 and 1.3 to 1.4, the old workbook's 1.3 must give up the
        first lineage, or its 1.2 would look new.
        """
        if not any(self.groups(columns, old, new & self.free_incoming)):
            return
        groups = list(self.groups(columns, old, new))
        options = defaultdict(list)
        for number, (_, news) in enumerate(groups):
            for row in news:
                options[row].append(number)
        tried: set[int] = set()

        def place(row: int) -> bool:
            for number in options.get(row, ()):
                if number not in tried:
                    tried.add(number)
                    for candidate in groups[number][0]:
                        holder = self._holder[self.lineage[candidate]]
                        if holder < 0 or place(holder):
                            self._take(candidate, row)
                            return True
            return False

        for row in np.flatnonzero(new & self.free_incoming).tolist():
            if place(row):
                tried.clear()

    def groups(self, columns: Sequence[str], old: Mask, new: Mask) -> Iterator[Group]:
        """Yield stored and incoming rows that all agree, those with most cells in common first."""
        if not (old.any() and new.any()):
            return
        at = self._at(columns)
        is_anchor = np.array([name in self._anchors for name in columns])
        olds, news = np.flatnonzero(old), np.flatnonzero(new)
        full = at[(self._old[olds][:, at].min(axis=0) >= 0) & (self._new[news][:, at].min(0) >= 0)]
        olds, news = self._common(olds, news, full)
        blocks = product(_by_blanks(self._old, olds, at), _by_blanks(self._new, news, at))
        for (left, olds), (right, news) in sorted(blocks, key=lambda b: -sum(b[0][0] & b[1][0])):
            shared = left & right
            if left[is_anchor].any() and right[is_anchor].any() and not shared[is_anchor].any():
                continue
            yield from self._agreeing(olds, news, at[shared])

    def _identical(self, columns: Sequence[str], old: Mask, new: Mask) -> Iterator[Group]:
        return self._agreeing(np.flatnonzero(old), np.flatnonzero(new), self._at(columns))

    def _agreeing(self, olds: Rows, news: Rows, at: Rows) -> Iterator[Group]:
        found: dict[int, Group] = defaultdict(lambda: ([], []))
        sides = zip((self._old, self._new), self._common(olds, news, at), strict=True)
        for side, (codes, rows) in enumerate(sides):
            for key, row in zip(_keys(codes, rows, at).tolist(), rows.tolist(), strict=True):
                found[key][side].append(row)
        yield from found.values()

    def _at(self, columns: Iterable[str]) -> Rows:
        return np.array([self._index[name] for name in columns], dtype=np.intp)

    def _common(self, olds: Rows, news: Rows, at: Rows) -> tuple[Rows, Rows]:
        left, right = _keys(self._old, olds, at), _keys(self._new, news, at)
        return olds[np.isin(left, right)], news[np.isin(right, left)]

    def _take(self, old: int, new: int) -> None:
        self.partner[new], self._holder[self.lineage[old]] = old, new


def _keys(codes: Rows, rows: Rows, at: Rows) -> NDArray[np.uint64]:
    """Hash each row's cells to 64 bits."""
    weights = pd.util.hash_array(np.arange(1, len(at) + 1)) | np.uint64(1)
    return np.asarray(codes[rows][:, at].astype(np.uint64) @ weights)


def _by_blanks(codes: Rows, rows: Rows, at: Rows) -> list[tuple[Mask, Rows]]:
    """Split rows by which of the columns they fill."""
    filled = codes[:, at] != BLANK
    patterns = _keys(filled.astype(np.intp), rows, np.arange(len(at)))
    parts = [rows[patterns == pattern] for pattern in pd.unique(patterns)]
    return [(filled[part[0]], part) for part in parts]


def cell_codes(old: pd.Series, new: pd.Series) -> Rows:
    """Number the distinct cells of both sides alike."""
    present = [side.dropna() for side in (old, new) if side.notna().any()]
    codes = np.full(len(old) + len(new), BLANK)
    if not present:
        return codes
    if all(side.dtype.kind in "fiu" for side in present):
        cells = np.concatenate(_without_rounding([side.to_numpy(float) for side in present]))
    elif all(side.dtype.kind == "M" for side in present):
        cells = pd.concat(present)
    else:
        spelled, spellings = pd.factorize(pd.concat([side.astype("str") for side in present]))
        cells = pd.factorize(np.array([plain_id(text) for text in spellings.tolist()]))[0][spelled]
    codes[np.concatenate([old.notna(), new.notna()])] = pd.factorize(cells)[0]
    return codes


def _without_rounding(sides: list[NDArray[np.float64]]) -> list[NDArray[np.float64]]:
    """Round a long number where the other side has it only with two or more decimals fewer."""
    # The nudge rounds halves up, as spreadsheets do, and absorbs a unit conversion's last bit.
    nudge = 1 + 1e-12
    sides = [(side * nudge).round(9) for side in sides]
    if len(sides) == 1:
        return sides
    result = []
    for side, other in zip(sides, reversed(sides), strict=True):
        numbers, inverse = np.unique(side, return_inverse=True)
        other = np.unique(other)
        settled, short = np.isin(numbers, other), numbers.copy()
        for decimals in range(7, -1, -1):
            rounded = (numbers * nudge).round(decimals)
            fits = ~settled & (numbers.round(decimals + 1) != numbers) & np.isin(rounded, other)
            fits &= np.abs(rounded - numbers) <= ROUNDING_LIMIT * np.abs(numbers)
            short[fits], settled = rounded[fits], settled | fits
        result.append(short[inverse])
    return result
