"""What headers mean at one site: its own mappings and columns first, then the vocabulary."""

import difflib
import re
import shlex
import unicodedata
from dataclasses import replace

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS, MATERIALS, OXIDE_LABELS, TAKEN, Kind
from stopewatch.sheets.cells.words import key
from stopewatch.sheets.headers.meaning import (
    BINDER,
    DATE,
    LOAD,
    PER_BREAK,
    RATIO,
    SOME_RATIO,
    STRENGTH,
    Meaning,
    canonical,
    details,
    dimensions,
    parse_header,
)

IGNORE, INPUT = "ignore", "input"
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


def how_to_map(header: str, *choices: str) -> str:
    """Return the option and the setting that say what a header means, for a message."""
    option = shlex.quote(f"{header}={choices[0]}")
    others = f" (or {', '.join(choices[1:])})" if choices[1:] else ""
    quoted = header.replace("\\", "\\\\").replace('"', '\\"')
    return (
        f"Give --column {option}{others} to `init` or `check`, or put "
        f'"{quoted}" = "{choices[0]}" under [reading.headers] in site.toml.'
    )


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

    def meaning(self, header: str) -> Meaning | None:
        # The form and the export write canonical names, which no look-alike mapping may bend.
        if header in FIELDS and header not in self._exact:
            return canonical(header)
        if mapped := self._mapped.get(header_key(header)):
            return mapped
        if own := self._own.get(header_key(header)):
            return Meaning(OWN + own)
        return parse_header(header)

    def is_known(self, header: str) -> bool:
        meaning = self.meaning(header)
        return meaning is not None and (meaning.is_mapped or not meaning.is_implied)

    def kind(self, meaning: Meaning | None) -> Kind:
        if meaning is None or meaning.quantity in (IGNORE, INPUT):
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
            if (mapped := self._mapped[header_key(header)]).quantity not in (IGNORE, INPUT)
            if mapped.quantity in (("binder_pct", RATIO) if is_share else (said.quantity,))
        }
        if len(answers) != 1:
            return None
        quantity, unit = answers.pop()
        return replace(meaning, quantity=quantity, unit=unit)

    def _read_mapping(self, header: str, target: str) -> Meaning:
        said = parse_header(header)
        if target == INPUT and said and said.quantity in (STRENGTH, LOAD):
            raise StopewatchError(
                f"Column {header!r} is a result, so as an input it would give the answer away. "
                "Map it to ucs_mpa or ignore."
            )
        if target == INPUT and said and said.quantity in FIELDS:
            is_settled = said.unit or not FIELDS[said.quantity].unit
            return replace(said if is_settled else Meaning(INPUT), is_mapped=True)
        if target == INPUT and said and said.quantity in MATERIALS and said.unit:
            return replace(said, is_mapped=True)
        if target in (IGNORE, INPUT):
            return Meaning(target, is_mapped=True)
        if target in self._own.values():
            return Meaning(OWN + target, is_mapped=True)
        meant = parse_header(target)
        if not meant or meant.is_loose or meant.quantity in (DATE, SOME_RATIO):
            close = difflib.get_close_matches(target, [*FIELDS, *self._own.values(), INPUT, IGNORE])
            hint = f"Did you mean {' or '.join(close)}? " if close else ""
            raise StopewatchError(
                f"Column {header!r} is mapped to {target!r}, which is not a known name. {hint}"
                "Use a canonical name, one with another unit (ucs_kpa), input or ignore."
            )
        return _with_details(header, target, meant, said or details(header))


def _with_details(header: str, target: str, meant: Meaning, said: Meaning) -> Meaning:
    """A mapping names the quantity; the header still gives the age, replicate and statistic."""
    stated = said.unit if said.unit and said.unit.dimension in dimensions(meant.quantity) else None
    unit = meant.unit
    # A header may say % over what a CSV holds as fractions, so there the mapping has the last word.
    if stated and unit and stated != unit and stated.dimension == unit.dimension != "share":
        raise StopewatchError(
            f"Column {header!r} says {stated.symbol}, but {target} says {unit.symbol}. Name the "
            "unit that the numbers are in, as in ucs_psi (they are converted for you), or correct "
            "the header."
        )
    if meant.quantity in (STRENGTH, LOAD):
        meant = replace(
            meant,
            age_days=said.age_days if meant.age_days is None else meant.age_days,
            number=said.number if meant.number is None else meant.number,
            statistic=meant.statistic or said.statistic,
        )
    elif meant.quantity in PER_BREAK and meant.quantity != "age_days":
        meant = replace(meant, age_days=meant.age_days or said.age_days)
    return replace(meant, unit=meant.unit or stated, is_mapped=True, is_implied=False, rank=0)


def own_name(header: str) -> str:
    """Return a name for a column of the site's own that no other column can have."""
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", header).lower()).strip("_") or "column"
    is_taken = name in (*FIELDS, *TAKEN) or parse_header(name)
    return f"own_{name}" if is_taken else name
