"""A rule, and what is found where a row breaks it."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["hold", "warn"]


@dataclass(frozen=True)
class Rule:
    """The column `checked` lies from `low` to `high`; with neither, it is not blank.

    A finding points at `column`. `message` may name any column of the checked table in braces.
    """

    name: str
    severity: Severity
    column: str
    checked: str
    message: str
    remedy: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Finding:
    position: int
    severity: Severity
    rule: str
    column: str
    value: str
    message: str
    remedy: str
