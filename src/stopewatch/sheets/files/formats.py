"""What a workbook shows that Calamine's values do not.

A cell shown as 72% comes as 0.72, which cannot be told from 0.72% by its size. A formula that no
spreadsheet has calculated comes as a blank or a zero, which would pass for a result.
"""

import datetime as dt
import re
from dataclasses import dataclass, field

Position = tuple[int, int]
Merge = tuple[Position, Position]

# The day from which a spreadsheet counts its dates.
EPOCH, EPOCH_1904 = dt.date(1899, 12, 30), dt.date(1904, 1, 1)


@dataclass
class Formats:
    """Positions on one sheet, as row and column from zero."""

    epoch: dt.date = EPOCH
    percents: list[Position] = field(default_factory=list)
    uncomputed: list[Position] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    # Only for ods: Calamine gives those of the other formats.
    merges: list[Merge] | None = None


def is_percent(number_format: str) -> bool:
    # A quoted or escaped sign is only decoration: that cell holds 72.
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)
