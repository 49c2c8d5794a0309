"""A calendar month."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from stopewatch.domain.errors import StopewatchError


@dataclass(frozen=True, order=True)
class Month:
    first_day: date

    @classmethod
    def of(cls, day: date) -> "Month":
        return cls(day.replace(day=1))

    @classmethod
    def parse(cls, text: str) -> "Month":
        try:
            return cls(datetime.strptime(text.strip(), "%Y-%m").date())
        except ValueError:
            raise StopewatchError(f"{text!r} is not a month. Give one such as 2026-03.") from None

    @property
    def last_day(self) -> date:
        return self.first_day.replace(day=monthrange(self.first_day.year, self.first_day.month)[1])

    @property
    def before(self) -> "Month":
        return Month.of(self.first_day - timedelta(days=1))

    @property
    def name(self) -> str:
        return f"{self.first_day:%B %Y}"

    def __contains__(self, day: date | None) -> bool:
        return day is not None and self.first_day <= day <= self.last_day

    def __str__(self) -> str:
        return self.first_day.isoformat()[:7]
