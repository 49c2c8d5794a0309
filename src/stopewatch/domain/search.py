"""Which results someone is looking for."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class ResultFilter:
    text: str = ""
    cast_from: date | None = None
    cast_to: date | None = None
    age_days: float | None = None
    shown: str = "results"
