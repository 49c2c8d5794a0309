"""What headers mean at one site: its own mappings and columns first, then the vocabulary."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.reading import Layout
from stopewatch.domain.vocabulary import FIELDS, MATERIALS, OXIDE_LABELS, TAKEN, Kind
from stopewatch.sheets.cells.words import key, tokens
from stopewatch.sheets.headers.meaning import (
    BINDER,
    DATE,
    LOAD,
    PER_BREAK,
    RATIO,
    SOME_RATIO,
    STRENGTH,
    Meaning,
    abbreviation,
    canonical,
    details,
    dimensions,
    parse_header,
)

# What a header may be mapped to besides a column: dropped, stored as text, or an input of its own.
IGNORE, UNUSED, INPUT = "ignore", "unused", "input"
# Unlike `input`, this sets aside what the header seems to mean.
OWN_INPUT = "own_input"
# Marks a column of the site's own, whose name could be any word, even "date".
OWN = "own:"
# Columns that a lab writes in one unit. An admixture often has its own.
_FAMILIES = (
    set(MATERIALS) - {"superplasticizer"},
    set(OXIDE_LABELS),
    {"d10_um", "d50_um", "d90_um"},
)


def header_key(header: str) -> str:
    return key(header) or header.strip()


def _keys_of(headers: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(header_key, headers)))


def _without_age(header: str, age_days: float) -> str | None:
    """Return a header's key with a gap where it gives this age, or None if it does not."""
    words, age = tokens(header), f"{age_days:g}"
    return " ".join("#" if word == age else word for word in words) if age in words else None


class Lexicon:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._exact = settings.reading.headers
        self._own = {
            header_key(text): name
            for name, field in settings.fields.items()
            if name not in FIELDS
            for text in (field.label, field.title, name)
        }
        self._mapped = {header_key(h): self._read_mapping(h, to) for h, to in self._exact.items()}
        # Whoever said what `Wet 7 days` is has said so of `Wet 28 days`. `X7` says too little.
        self._by_age = {
            pattern: meaning
            for header in self._exact
            if (meaning := self._mapped[header_key(header)]).quantity in (STRENGTH, LOAD)
            if meaning.age_days and (pattern := _without_age(header, meaning.age_days))
            if details(header).age_days or len(re.findall(r"[^\W\d]", header)) >= 3
        }
        self._layouts = {_keys_of(layout.headers): layout for layout in settings.reading.layouts}

    def meaning(self, header: str) -> Meaning | None:
        # The form and the export write canonical names, which no look-alike mapping may bend.
        if header in FIELDS and header not in self._exact:
            return canonical(header)
        if mapped := self._mapped.get(header_key(header)):
            return mapped
        if own := self._own.get(header_key(header)):
            return Meaning(OWN + own)
        for age in map(float, re.findall(r"\d+", header)[:4] if self._by_age else ()):
            if sibling := self._by_age.get(_without_age(header, age) or ""):
                return replace(sibling, age_days=age)
        return parse_header(header)

    def layout(self, texts: Iterable[str]) -> Layout | None:
        """Return what a person said of a header row with these cells."""
        return self._layouts.get(_keys_of(texts)) if self._layouts else None

    def is_known(self, header: str) -> bool:
        meaning = self.meaning(header)
        return meaning is not None and (meaning.is_mapped or not meaning.is_implied)

    def kind(self, meaning: Meaning | None) -> Kind:
        if meaning is None or meaning.quantity in (IGNORE, UNUSED, INPUT):
            return "text"
        if meaning.quantity in FIELDS or meaning.quantity.startswith(OWN):
            return self.settings.field(meaning.quantity.removeprefix(OWN)).kind
        return "date" if meaning.quantity == DATE else "number"

    def precedent(self, meaning: Meaning) -> Meaning | None:
        """Return how the site settled headers that left the same thing open, if all agree.

        Whoever said that `7d` is in kPa, or `Cement` in kg/m³, has said so of `56d` and `Slag`.
        """
        family = next((f for f in _FAMILIES if meaning.quantity in f), {meaning.quantity})
        is_share = meaning.quantity == BINDER and meaning.unit is not None
        answers = {
            (mapped.quantity if is_share else meaning.quantity, mapped.unit)
            for header in self._exact
            if (said := parse_header(header))
            and said.quantity in family
            and said.unit == meaning.unit
            if (mapped := self._mapped[header_key(header)]).unit
            if mapped.quantity in (("binder_pct", RATIO) if is_share else (said.quantity,))
        }
        if len(answers) != 1:
            return None
        quantity, unit = answers.pop()
        return replace(meaning, quantity=quantity, unit=unit)

    def _read_mapping(self, header: str, target: str) -> Meaning:
        said = parse_header(header)
        # `FC` may be fines, whatever it looks like.
        is_result = (
            said and said.quantity in (STRENGTH, LOAD) and abbreviation(header) in ("", "ucs")
        )
        if target in (INPUT, OWN_INPUT) and is_result:
            raise StopewatchError(
                f"Column {header!r} is a result, so as an input it would give the answer away. "
                "Take it as a strength, or leave it unused."
            )
        if target == OWN_INPUT or (target == INPUT and said and said.quantity in (STRENGTH, LOAD)):
            return Meaning(INPUT, is_mapped=True)
        if target == INPUT and said and said.quantity in FIELDS:
            is_settled = said.unit or not FIELDS[said.quantity].unit
            return replace(said if is_settled else Meaning(INPUT), is_mapped=True)
        if target == INPUT and said and said.quantity in MATERIALS and said.unit:
            return replace(said, is_mapped=True)
        if target in self._own.values():
            return Meaning(OWN + target, is_mapped=True)
        if target in (IGNORE, UNUSED, INPUT):
            return Meaning(target, is_mapped=True)
        meant = parse_header(target)
        if not meant or meant.is_loose or meant.quantity in (DATE, SOME_RATIO):
            close = difflib.get_close_matches(target, [*FIELDS, *self._own.values(), INPUT, IGNORE])
            hint = f"Did you mean {' or '.join(close)}? " if close else ""
            raise StopewatchError(
                f"Column {header!r} is mapped to {target!r}, which is not a known name. {hint}"
                "Use a canonical name, one with another unit (ucs_kpa), input, unused or ignore."
            )
        return _with_details(header, meant, said or details(header))


def _with_details(header: str, meant: Meaning, said: Meaning) -> Meaning:
    """A mapping names the quantity; the header still gives the age, replicate and statistic."""
    stated = said.unit if said.unit and said.unit.dimension in dimensions(meant.quantity) else None
    unit = meant.unit
    # A header may say % over what a CSV holds as fractions, so there the mapping has the last word.
    if stated and unit and stated != unit and stated.dimension == unit.dimension != "share":
        raise StopewatchError(
            f"Column {header!r} says {stated.symbol}, but the answer says {unit.symbol}. Name the "
            "unit that the numbers are in (they are converted for you), or correct the header."
        )
    if meant.quantity in (STRENGTH, LOAD):
        meant = replace(
            meant,
            age_days=said.age_days if meant.age_days is None else meant.age_days,
            number=said.number if meant.number is None else meant.number,
            statistic=meant.statistic or said.statistic,
            shape=meant.shape or said.shape,
        )
    elif meant.quantity in PER_BREAK and meant.quantity != "age_days":
        meant = replace(meant, age_days=meant.age_days or said.age_days)
    return replace(meant, unit=meant.unit or stated, is_mapped=True, is_implied=False, rank=0)


def own_name(header: str) -> str:
    """Return a name for a column of the site's own that no other column can have."""
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", header).lower()).strip("_") or "column"
    is_taken = name in (*FIELDS, *TAKEN) or parse_header(name)
    return f"own_{name}" if is_taken else name
