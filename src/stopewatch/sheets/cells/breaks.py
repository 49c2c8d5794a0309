"""What a technician writes in a strength cell when there is no number to write."""

import re

from stopewatch.sheets.cells.contents import Cell
from stopewatch.sheets.cells.words import key, keys, phrases

_TOO_SOFT = keys(
    "too soft|too weak|not set|did not set|didn't set|not hardened|unset|no set|muy blando|"
    "muy blanda|demasiado blando|demasiado blanda|no fraguo|sin fraguar|trop mou|trop molle|"
    "no strength|uncured|not cured|pas de prise|太软|过软|未凝固|未凝结|未成型|无强度"
)
_TOO_SOFT_ALONE = keys("soft|very soft|tst|tstt|blando|blanda|mou|molle")
_CANCELLED = keys(
    "cancelled|canceled|not tested|no test|nt|not required|not cast|anulada|anulado|cancelada|"
    "no ensayado|annule|annulee|non teste|取消"
)
_LOST = _CANCELLED | keys(
    "lost|broken|damaged|dropped|discarded|void|voided|no sample|perdida|perdido|rota|roto|danada|"
    "perdu|perdue|casse|cassee|损坏|丢失|作废|破损"
)
_ALONE = keys("nt|void|rota|roto|casse")
_BELOW_DETECTION = re.compile(r"[<≤＜]=? ?\d")


def says_too_soft(cell: Cell) -> bool:
    return isinstance(cell, str) and (
        key(cell) in _TOO_SOFT_ALONE or bool(phrases(cell) & _TOO_SOFT)
    )


def says_lost(cell: Cell) -> bool:
    """`Broken in transit` is; `Broken at 0.4` and `Broken by: Ann` are not."""
    is_brief = isinstance(cell, str) and len(cell.split()) <= 4 and not re.search(r"[\d:：]", cell)
    return is_brief and (key(str(cell)) in _LOST or bool(phrases(str(cell)) & _LOST - _ALONE))


def says_cancelled(cell: Cell) -> bool:
    """Of the cells that say lost, these say that nobody meant to make the break."""
    return says_lost(cell) and bool(phrases(str(cell)) & _CANCELLED)


def says_below_detection(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_BELOW_DETECTION.match(cell))


def is_outcome(cell: Cell) -> bool:
    return says_too_soft(cell) or says_lost(cell) or says_below_detection(cell)
