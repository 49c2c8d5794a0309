"""Which results someone is looking for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

SHOWN = {
    "results": "Accepted",
    "pending": "To be broken",
    "missed": "Lost or cancelled",
    "held": "Held",
    "rejected": "Rejected",
}
# Each can be asked for by its whole name, so that stope 14-1 does not bring 14-10.
NAMED = ("sample_id", "specimen_id", "pour_id", "stope", "binder_lot")


@dataclass(frozen=True)
class ResultFilter:
    # Any part of any of NAMED.
    text: str = ""
    cast_from: date | None = None
    cast_to: date | None = None
    # A true age, or that of the break: 28 also finds the 28-day break that was made on day 27.
    age_days: float | None = None
    shown: str = "results"
    names: Mapping[str, str] = field(default_factory=dict)
