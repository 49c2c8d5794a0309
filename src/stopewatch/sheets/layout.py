"""Where the tables are on a sheet, and what stands above each of their columns."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from stopewatch.sheets.cells import Array, Look
from stopewatch.sheets.grids import HEADER_WITHIN_ROWS, Grid
from stopewatch.sheets.headers import LOAD, STRENGTH, Meaning, is_another_measure
from stopewatch.sheets.lexicon import Lexicon
from stopewatch.sheets.words import UNIT_KEYS, key

_MOST_LATER_HEADERS = 20_000
_OLDEST_BREAK_DAYS = 1000


@dataclass(frozen=True)
class Heading:
    index: int
    label: str
    meaning: Meaning | None = None
    is_blank: bool = False


@dataclass(frozen=True)
class Block:
    """A header, the rows below it, and the titles above it. Rows count from zero."""

    grid: Grid
    header_rows: range
    headings: list[Heading]
    rows: Array
    titles: list[str]


def find_blocks(grid: Grid, lexicon: Lexicon) -> list[Block]:
    """Start a block at every header, since a header repeated lower down may be in another order."""
    looks = grid.pool_looks[grid.codes]
    filled = np.flatnonzero(looks.any(axis=1))
    bands: list[range] = []
    for row in _header_rows(grid, looks, filled, lexicon):
        if not bands or row >= bands[-1].stop:
            bands.append(_band(grid, looks, row, bands[-1].stop if bands else 0, lexicon))
    blocks: list[Block] = []
    for band, following in itertools.zip_longest(bands, bands[1:]):
        end = following.start if following else len(looks)
        above = range(max(band.start - 3, 0) if blocks else 0, band.start)
        titles = [
            " ".join(filter(None, grid.texts(row)))
            for row in above
            if looks[row].any() and (looks[row] >= Look.NUMBER).sum() <= (looks[row] > 0).sum() - 1
            if (looks[row] > 0).sum() <= 2 or not blocks
        ] + [
            grid.texts(row)[0] for row in above if looks[row].sum() == looks[row, 0] == Look.NUMBER
        ]
        rows = filled[filled.searchsorted(band.stop) : filled.searchsorted(end)]
        blocks.append(Block(grid, band, _headings(grid, band, lexicon), rows, titles))
    return blocks


def _header_rows(grid: Grid, looks: Array, filled: Array, lexicon: Lexicon) -> list[int]:
    scores = {int(row): _score(grid, looks, row, lexicon) for row in filled[:HEADER_WITHIN_ROWS]}
    found = [row for row, (score, has_break) in scores.items() if score >= 2 and has_break]
    if not found:
        best = max(scores, key=lambda row: scores[row][0], default=None)
        return [] if best is None or scores[best][0] < 1 else [best]
    numeric = (looks >= Look.NUMBER).sum(axis=0) > (looks == Look.WORDS).sum(axis=0)
    is_wordy = (looks[:, numeric] == Look.WORDS).sum(axis=1) >= 2
    repeats = ((grid.codes == grid.codes[found[0]]) & (looks == Look.WORDS)).any(axis=1)
    later = (row for row in np.flatnonzero(is_wordy | repeats).tolist() if row not in scores)
    for row in itertools.islice(later, _MOST_LATER_HEADERS):
        score, has_break = _score(grid, looks, row, lexicon)
        if score >= 2 and has_break:
            found.append(row)
    return found


def _score(grid: Grid, looks: Array, row: int, lexicon: Lexicon) -> tuple[int, bool]:
    """Count a row's recognised headers, and say whether one is a strength or an age."""
    texts = grid.texts(row)
    meanings = {i: lexicon.meaning(texts[i]) for i in np.flatnonzero(looks[row] > Look.MISSING)}
    said = {i: m for i, m in meanings.items() if m and (m.is_mapped or looks[row, i] == Look.WORDS)}
    aged = {i: m for i, m in meanings.items() if m and m.age_days is not None}
    n_named = sum(not meaning.is_implied for meaning in said.values())
    if len({meaning.age_days for meaning in aged.values()}) >= 2 or n_named >= 2:
        said |= aged
    elif not n_named:
        return 0, False
    bare = {i: m for i, m in meanings.items() if m and i not in said and _is_count(texts[i])}
    ages = [int(texts[i]) for i in bare]
    if len(ages) >= 2 and ages == sorted(ages) and max(bare) - min(bare) < len(bare):
        said |= bare
    n_values = sum(looks[row, i] >= Look.NUMBER for i in meanings if i not in said)
    has_break = any(m.quantity in (STRENGTH, LOAD, "age_days") for m in said.values())
    return (len(said) if len(said) > 2 * n_values else 0), has_break


def _is_count(text: str) -> bool:
    return (
        text.isascii() and text.isdigit() and len(text) < 5 and 0 < int(text) < _OLDEST_BREAK_DAYS
    )


def _band(grid: Grid, looks: Array, row: int, earliest: int, lexicon: Lexicon) -> range:
    """Widen a header row to the groups above it and the units or ages below it."""
    top, stop = row, row + 1
    while top > max(earliest, row - 2) and _is_group_row(grid, looks, top - 1, row, lexicon):
        top -= 1
    while stop < min(len(looks), row + 4) and _is_sub_header(grid, looks, stop, lexicon):
        stop += 1
    return range(top, stop)


def _is_group_row(grid: Grid, looks: Array, row: int, header: int, lexicon: Lexicon) -> bool:
    filled, texts = np.flatnonzero(looks[row]), grid.texts(row)
    meanings = [lexicon.meaning(texts[i]) for i in filled]
    for i, meaning in zip(filled, meanings, strict=True):
        is_value = looks[row, i] != Look.WORDS and not (meaning and meaning.age_days)
        # "Project: North" and "# exported" describe the file, not the columns below.
        if is_value or (not meaning and (":" in texts[i] or texts[i].startswith("#"))):
            return False
    is_title = len(filled) == 1 and (filled[0] <= looks[header].nonzero()[0][0] or not meanings[0])
    return len(filled) > 0 and not is_title


def _is_sub_header(grid: Grid, looks: Array, row: int, lexicon: Lexicon) -> bool:
    filled, texts, above = np.flatnonzero(looks[row]), grid.texts(row), grid.texts(row - 1)
    if not len(filled):
        return False
    if _score(grid, looks, row, lexicon)[0] >= 2:
        return True
    if not (looks[row] >= Look.NUMBER).any():
        has_unit = any(key(texts[i]) in UNIT_KEYS for i in filled if len(texts[i]) > 1)
        if has_unit or all(key(texts[i]) in UNIT_KEYS or not key(texts[i]) for i in filled):
            return True
    # Ages or replicate numbers, of which some stand under the blank rest of a merged heading.
    is_short = all(
        _is_count(texts[i])
        or looks[row, i] in (Look.WORDS, Look.MISSING)
        or ((meaning := lexicon.meaning(texts[i])) and meaning.age_days)
        for i in filled
    )
    spans = sum(not above[i] or (i > 0 and above[i] == above[i - 1]) for i in filled)
    under_strength = any(
        (meaning := lexicon.meaning(f"{above[i]} {texts[i]}"))
        and meaning.quantity in (STRENGTH, LOAD)
        for i in filled
        if above[i]
    )
    is_first_blank = not texts[int(np.flatnonzero(looks[row - 1])[0])] or not above[0]
    return is_short and spans > 0 and under_strength and is_first_blank


def _headings(grid: Grid, band: range, lexicon: Lexicon) -> list[Heading]:
    levels = [[text if key(text) or text == "#" else "" for text in grid.texts(r)] for r in band]
    for (top, left), (_, right) in grid.merges:
        if top in band and left < len(levels[0]):
            level = levels[top - band.start]
            level[left : right + 1] = [level[left]] * len(level[left : right + 1])
    # A CSV keeps a merged heading in its first cell only.
    given = [list(level) for level in levels]
    for depth, level in enumerate(levels[:-1]):
        has_lower = [any(column) for column in zip(*given[depth + 1 :], strict=True)]
        for i in range(1, len(level)):
            is_new_group = any(upper[i] for upper in given[: depth + 1])
            if has_lower[i] and has_lower[i - 1] and not is_new_group:
                level[i] = level[i - 1]
    stacks = [list(dict.fromkeys(filter(None, stack))) for stack in zip(*levels, strict=True)]
    headings = [_heading(index, stack, lexicon) for index, stack in enumerate(stacks)]
    # The same words under two different groups are two things, not replicates.
    shared = Counter(label for label, _ in {(h.label, tuple(stacks[h.index])) for h in headings})
    return [
        replace(h, label=" ".join(stacks[h.index])) if shared[h.label] > 1 else h for h in headings
    ]


def _heading(index: int, stack: list[str], lexicon: Lexicon) -> Heading:
    """Use as much of what stands above a column as makes sense."""
    if not stack:
        label = f"column {_letters(index)}"
        meaning = lexicon.meaning(label)
        return Heading(index, label, meaning if meaning and meaning.is_mapped else None, True)
    whole = " ".join(stack)
    for depth in range(len(stack)):
        label = " ".join(stack[depth:])
        meaning = lexicon.meaning(label)
        if meaning and not (
            meaning.is_loose and depth < len(stack) - 1 and lexicon.is_known(stack[-1])
        ):
            is_strength = meaning.quantity in (STRENGTH, LOAD) and not meaning.is_mapped
            is_foreign = is_strength and is_another_measure(" ".join(stack[:depth]))
            is_only_a_unit = depth > 0 and key(label) in UNIT_KEYS
            return (
                Heading(index, whole)
                if is_foreign or is_only_a_unit
                else Heading(index, label, meaning)
            )
    stands_alone = key(stack[-1]) not in UNIT_KEYS and not stack[-1].startswith(("(", "["))
    return Heading(index, stack[-1] if stands_alone else whole)


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)
