"""The states in which the parts of the record can be."""

from enum import StrEnum


class State(StrEnum):
    """What a row reports."""

    MEASURED = "measured"
    TOO_SOFT = "too_soft"
    PENDING = "pending"
    LOST = "lost"
    CANCELLED = "cancelled"
    ANALYSIS = "analysis"


class Status(StrEnum):
    """Whether one version of a row counts."""

    ACCEPTED = "accepted"
    HELD = "held"
    REJECTED = "rejected"
    REPLACED = "replaced"


class Query(StrEnum):
    """Why a row waits for QA."""

    HELD = "held"
    CORRECTION = "correction"
    VANISHED = "vanished"
    TOO_SOFT = "too_soft"


class BreakState(StrEnum):
    DUE = "due"
    MADE = "made"
    LOST = "lost"
    CANCELLED = "cancelled"


class Origin(StrEnum):
    """Whose sample it is. Only the plant's own say whether its fill passed."""

    PLANT = "plant"
    TRIAL = "trial"
    CORE = "core"
    EXTERNAL = "external"


BROKEN = (State.MEASURED, State.TOO_SOFT)
LIVE = (Status.ACCEPTED, Status.HELD)
