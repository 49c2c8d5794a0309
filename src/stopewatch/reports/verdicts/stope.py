"""The stope record: one printable page on whether a stope's fill reached its targets."""

from dataclasses import dataclass
from datetime import date

from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.evidence import Evidence, evidence_of
from stopewatch.domain.verdicts.fill import JudgedFill
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.reports.page import render
from stopewatch.reports.verdicts import rows, wording


@dataclass(frozen=True)
class StopeForecast:
    # The pours that are still curing, and the day by which all should be at strength.
    pours: list[Row]
    likely_date: date | None
    likely_note: str
    note: str


@dataclass(frozen=True)
class StopeRecord:
    name: str
    # The day that it is for, and the day on which it was made.
    on: date
    today: date
    # As it stood on that day, if that is past, and as it stands today.
    fill: JudgedFill
    fill_today: JudgedFill
    alarms: list[Row]
    # Answers and acceptances, and QA's rejections and corrections, as `who`, `made_at`, `what`
    # and `reason`.
    decisions: list[Row]
    # Failed samples that name no stope, cast while this one was being filled.
    unassigned: list[JudgedSample]
    # Entries and files that are saved but not yet checked, of whichever stope.
    n_unchecked: int
    forecast: StopeForecast | None

    @property
    def youngest_days(self) -> int | None:
        """The age of the fill that was sampled last."""
        return (self.on - self.fill.last_cast).days if self.fill.last_cast else None

    @property
    def parts(self) -> dict[str | None, JudgedFill]:
        """Plug and main apart, in the order in which they were poured."""
        return JudgedFill(self.fill.counted).by(lambda each: each.sample.pour_type)

    @property
    def data(self) -> Row:
        """As `stope --json` and the API give it."""
        forecast = self.forecast
        return {
            "stope": self.name,
            "on": self.on,
            **rows.of_fill(self.fill),
            "verdict_today": self.fill_today.verdict.value,
            "youngest_age_days": self.youngest_days,
            "pour_types": [{"pour_type": t, **rows.of_fill(f)} for t, f in self.parts.items()],
            "samples": [rows.of_sample(each) for each in self.fill.samples],
            "alarms": [rows.of_alarm(alarm) for alarm in self.alarms],
            "unchecked_entries": self.n_unchecked,
            "forecast": forecast and vars(forecast),
        }

    @property
    def evidence(self) -> Evidence:
        return evidence_of([*self.fill_today.samples, *self.fill_today.strays])

    @property
    def facts(self) -> list[object]:
        """What someone who signs it, or accepts a failure, has seen."""
        alarms = [rows.of_alarm(alarm) for alarm in self.alarms]
        return [self.evidence, alarms, [each.key for each in self.unassigned]]

    @property
    def lines(self) -> list[str]:
        """For the command line."""
        lines = [f"Stope {self.name} on {self.on}: {wording.headline(self.fill)}."]
        if self.on < self.today:
            lines.append(f"Today it is {wording.headline(self.fill_today)}.")
        lines.append(wording.fill_summary(self.fill))
        noted = filter(wording.is_noteworthy, self.fill.samples)
        lines += map(wording.line, [*noted, *self.fill.strays, *self.unassigned])
        lines += [f"Alarm {alarm['alarm_id']}: {alarm['title']}." for alarm in self.alarms]
        if self.n_unchecked:
            lines.append(f"Entries and files not yet checked: {self.n_unchecked}.")
        if self.youngest_days is not None:
            lines.append(f"Age of its youngest fill, in days: {self.youngest_days}.")
        if forecast := self.forecast:
            day = f"at strength by {forecast.likely_date}" if forecast.likely_date else "no date"
            lines.append(f"Forecast, not measured: {day}. {forecast.likely_note or ''}".strip())
        return [*lines, "This is evidence for a decision, not a permit to blast."]

    def page(self, site: Site) -> str:
        return render("stope_record.html", site, record=self)
