"""The standing status, read from the warehouse without charting anything."""

from dataclasses import dataclass
from pathlib import Path

from stopewatch import warehouse
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import Db, Row, alarms, changes, predictions, runs


@dataclass(frozen=True)
class MonitoringStatus:
    # ok, watch, alarm or insufficient.
    status: str
    alarms: list[Row]
    report: Path | None
    # Why it is a watch, or what is lacking.
    reasons: list[str]
    # Where the level stands, and what declared changes have done.
    notes: list[str]


def standing(site: Site) -> MonitoringStatus:
    with warehouse.reading(site.database) as db:
        return read_standing(site, db)


def read_standing(site: Site, db: Db) -> MonitoringStatus:
    last, waiting = alarms.last_standing(db), alarms.open_alarms(db)
    status, reasons = "insufficient", ["Monitoring has not run yet."]
    if last:
        status, reasons = last["status"], last["reasons"]
        if silent := silence(db, last["silent_days"]):
            status, reasons = "watch", [*reasons, silent]
    if waiting:
        status, reasons = "alarm", reasons if status == "watch" else []
    paths = [site.reports / row["path"] for row in runs.reports(db, "drift", limit=1)]
    report = next((path for path in paths if path.exists()), None)
    return MonitoringStatus(status, waiting, report, reasons, last["notes"] if last else [])


@dataclass(frozen=True)
class News:
    """The open alarms and the findings on declared changes, or those that are new."""

    alarms: list[Row]
    findings: list[str]

    @classmethod
    def of(cls, site: Site) -> "News":
        with warehouse.reading(site.database) as db:
            measured = [row for row in changes.in_force(db) if row["effect"]]
            return cls(alarms.open_alarms(db), [finding_of(row) for row in measured])

    def since(self, before: "News") -> "News":
        known = {alarm["alarm_id"] for alarm in before.alarms}
        return News(
            [alarm for alarm in self.alarms if alarm["alarm_id"] not in known],
            [finding for finding in self.findings if finding not in before.findings],
        )


def finding_of(change: Row) -> str:
    return f"The change from {change['since']} ({change['reason']}): {change['finding']}"


def silence(db: Db, silent_days: float | None) -> str | None:
    """Counted from the last arrival, so that old records taken in today are not a silent lab."""
    arrived = predictions.last_arrival(db)
    if silent_days is None or arrived is None or (utc_now() - arrived).days < silent_days:
        return None
    return f"The lab has reported no result since {arrived:%Y-%m-%d}."
