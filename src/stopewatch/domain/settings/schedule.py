"""The `[schedule]` table of `site.toml`."""

import re
from contextlib import suppress
from datetime import datetime

from croniter import croniter
from pydantic import Field, field_validator

from stopewatch.domain.settings.section import Section


class Schedule(Section):
    """When `serve` runs flows."""

    nightly: str = Field(
        "0 2 * * *", description="When the nightly flow runs: a cron line, in the site's time zone."
    )
    retrain_after_samples: int = Field(
        0,
        ge=0,
        description="Retrain early once this many samples have new results; 0 waits for the night.",
    )
    inbox_settle_seconds: float = Field(
        2, gt=0, le=60, description="How long a file in `inbox/` must rest before it is read."
    )

    @field_validator("nightly")
    @classmethod
    def _is_cron(cls, line: str) -> str:
        # A sixth field means seconds, and R a random time, which Prefect refuses.
        if len(line.split()) == 5 and not re.search(r"(?i)\br\b", line):
            with suppress(ValueError):
                # This also raises for a day that never comes, such as 31 February.
                croniter(line, datetime(2000, 1, 1)).get_next()
                return line
        raise ValueError(f"{line!r} is not a cron line, such as '30 2 * * *' for 02:30")
