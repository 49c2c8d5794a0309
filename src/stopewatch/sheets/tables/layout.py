"""Where the tables are on a sheet, and what stands above each of their columns."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stopewatch.domain.vocabulary import MATERIALS
from stopewatch.sheets.cells.contents import Array, Look
from stopewatch.sheets.cells.words import UNIT_KEYS, key
from stopewatch.sheets.files.grids import HEADER_WITHIN_ROWS, Grid
from stopewatch.sheets.files.xlsx import column_letters
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.meaning import BINDER, LOAD, STRENGTH, Meaning, is_another_measure

_MOST_LATER_HEADERS = 20_000
_CUSTOMARY_AGES = {
    str(days)
    for days in (*range(1, 11), 14, 21, 28, 30, 42, 56, 60, 90, 91, 112, 120, 180, 360, 365)
}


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
    # The row that was recognised, which `header_rows` widens to the groups and units around it.
    main_row: int


def find_blocks(grid: Grid, lexicon: Lexicon) -> list[Block]:
    """Start a block at every header, since a header repeated lower down may be in another order."""
    looks = grid.pool_looks[grid.codes]
    filled = np.flatnonzero(looks.any(axis=1))
    bands: list[range] = []
    main_rows = {}
    for row in _header_rows(grid, looks, filled, lexicon):
        if not bands or row >= bands[-1].stop:
            bands.append(_band(grid, looks, row, bands[-1].stop if bands else 0, lexicon))
            main_rows[bands[-1]] = row
    blocks: list[Block] = []
    for band, following in itertools.zip_longest(bands, bands[1:]):
        end = following.start if following else len(looks)
        above = range(max(band.start - 2, bands[0].stop) if blocks else 0, band.start)
        titles = [title for row in above if (title := _title(grid, looks, row))]
        rows = filled[filled.searchsorted(band.stop) : filled.searchsorted(end)]
        blocks.append(
            Block(grid, band, _headings(grid, band, lexicon), rows, titles, main_rows[band])
        )
    return blocks


def _title(grid: Grid, looks: Array, row: int) -> str:
    """A row of several cells with figures in it is a result or a form, not a title."""
    texts = [text for text in grid.texts(row) if text]
    return " ".join(texts) if len(texts) == 1 or (looks[row] < Look.NUMBER).all() else ""


def _header_rows(grid: Grid, looks: Array, filled: Array, lexicon: Lexicon) -> list[int]:
    top = {int(row): _score(grid, looks, row, lexicon) for row in filled[:HEADER_WITHIN_ROWS]}
    first = _pointed_out(grid, top, lexicon)
    if first is None:
        first = next((r for r, score in top.items() if score.known >= 2 and score.has_break), None)
    if first is None:
        best = max(top, key=lambda row: top[row].known, default=None)
        known = [best] if best is not None and top[best].known else []
        is_a_row = known and top[known[0]].known >= 2
        return known if is_a_row else _by_shape(looks, list(top)) or known
    is_word = looks == Look.WORDS
    numeric = (looks >= Look.NUMBER).sum(axis=0) > is_word.sum(axis=0)
    is_same = grid.codes == grid.codes[first]
    is_likely = (is_word[:, numeric].sum(axis=1) >= 2) | (is_same & is_word).any(axis=1)
    is_likely[list(top)] = True
    later = (np.flatnonzero(is_likely[first + 1 :]) + first + 1)[:_MOST_LATER_HEADERS].tolist()
    return [first] + [
        row
        for row in later
        if is_same[row].all()
        or ((score := _score(grid, looks, row, lexicon)).is_certain and score.has_break)
    ]


def _pointed_out(grid: Grid, top: Iterable[int], lexicon: Lexicon) -> int | None:
    number = lexicon.settings.reading.header_row
    if number and number <= len(grid.codes) and grid.codes[number - 1].any():
        return number - 1
    rows = top if lexicon.settings.reading.layouts else ()
    return next((row for row in rows if lexicon.layout(grid.texts(row))), None)


def _by_shape(looks: Array, top: list[int]) -> list[int]:
    """In any language, a header is the first row of words as wide as the figures below it."""
    words, figures = (
        (looks[top] == Look.WORDS).sum(axis=1),
        (looks[top] >= Look.NUMBER).sum(axis=1),
    )
    filled = (looks[top] > Look.BLANK).sum(axis=1)
    usual = np.median(filled[figures > 0]) if figures.any() else np.inf
    for at, row in enumerate(top):
        is_wide = filled[at] >= max(2, 0.7 * usual) and words[at] > figures[at]
        if is_wide and (figures[at + 1 : at + 4] > figures[at]).any():
            return [row]
    return []


class _Score(NamedTuple):
    known: int = 0
    has_break: bool = False
    # Below the first header, `OPC, 7, 28` is likelier a result than another header.
    is_certain: bool = False


def _score(grid: Grid, looks: Array, row: int, lexicon: Lexicon) -> _Score:
    """Count a row's recognised headers, and say whether one is a strength or an age."""
    texts, looks = grid.texts(row), looks[row]
    filled = np.flatnonzero(looks > Look.MISSING)
    read = {i: m for i in filled if looks[i] != Look.MOMENT and (m := lexicon.meaning(texts[i]))}
    said = {i: m for i, m in read.items() if m.is_mapped or m.age_days or looks[i] == Look.WORDS}
    named = [m for m in said.values() if m.unit or not m.is_implied]
    has_ages = len({m.age_days for m in said.values()} - {None}) >= 2
    if not named and not has_ages:
        return _Score()
    values = [i for i in filled if looks[i] >= Look.NUMBER and i not in said]
    is_firm = has_ages or any(m.quantity not in (*MATERIALS, BINDER) or m.unit for m in named)
    is_certain = is_firm and not values and len(said) >= 2
    ages = [i for i in values if texts[i] in _CUSTOMARY_AGES]
    if len(ages) >= 2 and all(int(texts[i]) < int(texts[j]) for i, j in itertools.pairwise(ages)):
        said |= {i: read[i] for i in ages}
    has_break = any(m.quantity in (STRENGTH, LOAD, "age_days") for m in said.values())
    n_values = len(set(values) - set(said))
    return _Score(len(said) if len(said) > 2 * n_values else 0, has_break, is_certain)


def _band(grid: Grid, looks: Array, row: int, earliest: int, lexicon: Lexicon) -> range:
    """Widen a header row to the groups above it and the units or ages below it."""
    top, stop = row, row + 1
    while top > max(earliest, row - 2) and _is_group_row(grid, looks, top - 1, row, lexicon):
        top -= 1
    while stop < min(len(looks), row + 4) and _is_sub_header(grid, looks, top, stop, lexicon):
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


def _is_sub_header(grid: Grid, looks: Array, top: int, row: int, lexicon: Lexicon) -> bool:
    filled, texts, above = np.flatnonzero(looks[row]), grid.texts(row), grid.texts(row - 1)
    if not len(filled):
        return False
    if _score(grid, looks, row, lexicon).is_certain:
        return True
    if not (looks[row] >= Look.NUMBER).any():
        units = [texts[i] for i in filled if key(texts[i]) in UNIT_KEYS]
        if all(texts[i] in units or not key(texts[i]) for i in filled) or any(
            len(unit) > 2 or unit == "%" for unit in units
        ):
            return True

    def makes_a_strength(i: int) -> bool:
        group = next((text for text in reversed(above[: i + 1]) if text), "")
        meaning = lexicon.meaning(f"{group} {texts[i]}")
        return meaning is not None and meaning.quantity in (STRENGTH, LOAD)

    # Ages or replicate numbers, some of them under the blank rest of a merged heading.
    figures = [i for i in filled if looks[row, i] >= Look.NUMBER]
    spanned = [i for i in filled if not above[i] or (i > 0 and above[i] == above[i - 1])]
    is_numbering = all(texts[i] in _CUSTOMARY_AGES and {i, i + 1} & {*spanned} for i in figures)
    is_first_blank = not texts[np.flatnonzero(looks[top:row].any(axis=0))[0]]
    return is_numbering and is_first_blank and any(makes_a_strength(int(i)) for i in spanned)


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
        label = f"column {column_letters(index)}"
        meaning = lexicon.meaning(label)
        return Heading(index, label, meaning if meaning and meaning.is_mapped else None, True)
    whole = " ".join(stack)
    for depth in range(len(stack)):
        label = " ".join(stack[depth:])
        meaning = lexicon.meaning(label)
        if not meaning or (meaning.is_loose and lexicon.is_known(" ".join(stack[depth + 1 :]))):
            continue
        # `7d` under `Density` is no strength, nor is `MPa` under `Modulus`.
        is_strength = meaning.quantity in (STRENGTH, LOAD) and not meaning.is_mapped
        if is_strength and is_another_measure(" ".join(stack[:depth])):
            break
        if depth > 0 and key(label) in UNIT_KEYS:
            break
        # Nor may it be under a heading that is not known.
        is_loose = meaning.is_loose or (is_strength and meaning.is_implied and depth > 0)
        return Heading(index, label, replace(meaning, is_loose=is_loose))
    else:
        if len(stack[-1]) > 3 and not stack[-1].startswith(("(", "[")):
            return Heading(index, stack[-1])
    return Heading(index, whole)
