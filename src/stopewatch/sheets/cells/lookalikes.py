"""Names that look the same and are not, such as B20 typed in Latin and in Cyrillic letters."""

import re
import unicodedata

from stopewatch.sheets.cells.contents import Cells

_LATIN = "ABCEHKMOPTXaceopxy"
_CYRILLIC = "АВСЕНКМОРТХасеорху"
_TO_LATIN = str.maketrans(_CYRILLIC + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", _LATIN + "ABEZHIKMNOPTYXo")
_TO_CYRILLIC = str.maketrans(_LATIN, _CYRILLIC)


def in_one_alphabet(text: str) -> str:
    """Write each word in Latin letters if it can be, so that look-alikes become equal."""

    def respelled(word: re.Match[str]) -> str:
        latin = word[0].translate(_TO_LATIN)
        scripts = {unicodedata.name(letter, " ").split(" ")[0] for letter in latin}
        if "CYRILLIC" in scripts:
            return word[0].translate(_TO_CYRILLIC)
        return word[0] if "GREEK" in scripts else latin

    return text if text.isascii() else re.sub(r"[^\W\d_]+", respelled, text)


def lookalike_pair(cells: Cells) -> tuple[str, str] | None:
    texts = [cell for cell in cells.distinct if isinstance(cell, str)]
    seen: dict[str, str] = {}
    for text in () if all(map(str.isascii, texts)) else texts:
        if (other := seen.setdefault(in_one_alphabet(text), text)) != text:
            return other, text
    return None
