"""When two spellings are one name."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=2**15)
def plain_id(label: str) -> str:
    """Undo what typing or saving again does to a name: `North 2.` is `north2`, `007` is `7.0`."""
    text = unicodedata.normalize("NFKC", label).casefold().strip()
    # `B1 2` is not `B12`.
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)|(?<=[^.])\.$", "", text)
    return re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", text)
