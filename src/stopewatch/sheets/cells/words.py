"""Text reduced to what it says, whatever its case, accents, spacing or punctuation."""

import re
import unicodedata
from functools import lru_cache

from stopewatch.domain.units import UNITS, Unit

_TOKEN = re.compile(r"\d+(?:[.,]\d+)?|[a-z]+|[\u0430-\u045f]+|%|[^\W\d_]")
_ELISION = re.compile(r"\b[dl]['’]")
_ACCENT = re.compile("[\u0300-\u036f]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def tokens(text: str) -> list[str]:
    """Split into words and numbers. Outside Latin and Cyrillic, each character is a word."""
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text))
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", spaced.casefold()))
    return _TOKEN.findall(_ELISION.sub("", plain).replace("μ", "u").replace("n°", "no "))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    return "".join(tokens(text))


def keys(terms: str) -> frozenset[str]:
    """Return the keys of terms that are separated by `|`."""
    return frozenset(map(key, terms.split("|")))


def phrases(text: str) -> set[str]:
    """Return the key of every run of up to four words, for finding a term within a text."""
    words = tokens(text)
    return {"".join(words[i : i + n]) for i in range(len(words)) for n in (1, 2, 3, 4)}


UNIT_KEYS: dict[str, Unit] = {k: unit for unit in UNITS.values() for k in keys(unit.spellings)}
