"""What a site holds, whether its fill passed and what needs attention, with no heavy library."""

from dataclasses import dataclass
from datetime import date

from stopewatch import warehouse
from stopewatch.actions.attention import Concern, needs_attention
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, read_standing
from stopewatch.actions.verdicts.samples import JudgedSite, judged
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.fill import FillVerdict, JudgedFill
from stopewatch.domain.words import counted, listed
from stopewatch.reports.verdicts import rows
from stopewatch.warehouse import Row, models, runs
from stopewatch.warehouse.lab import results


@dataclass(frozen=True)
class SiteStatus:
    site: Site
    counts: Row
    champion: Row | None
    monitoring: MonitoringStatus
    last_night: Row | None
    concerns: list[Concern]
    verdicts: JudgedSite
    # The samples behind the pass rate, and the day on which the last of them was due.
    lately: JudgedFill
    lately_until: date | None

    @classmethod
    def of(cls, site: Site) -> "SiteStatus":
        with warehouse.reading(site.database) as db:
            counts, champion = results.counts(db), models.champion(db)
            monitoring, night = read_standing(site, db), runs.latest(db, "nightly")
        concerns, verdicts = needs_attention(site), judged(site)
        lately = verdicts.lately(site.settings.compliance.recent_days, site.today())
        return cls(site, counts, champion, monitoring, night, concerns, verdicts, *lately)

    @property
    def stope_counts(self) -> dict[str, int]:
        return rows.count_stopes(self.verdicts.stopes.values())

    @property
    def curing(self) -> dict[str, JudgedFill]:
        """The stopes with fill under its target age, the last begun first."""
        return {name: f for name, f in reversed(self.verdicts.stopes.items()) if f.is_curing}

    @property
    def failed_stopes(self) -> list[str]:
        stopes = reversed(self.verdicts.stopes.items())
        return [name for name, fill in stopes if fill.verdict is FillVerdict.FAILED]

    @property
    def shortfalls(self) -> str:
        """Say what stands failed, though it may need no answer. Blank if nothing does."""
        failed = [each for each in self.verdicts.whole.counted if each.has_failed]
        if not failed:
            return ""
        stand = counted(len(failed), "sample stands", "samples stand")
        where = f", in stope {listed(self.failed_stopes)}" if self.failed_stopes else ""
        return f"{stand} failed on record{where}."

    @property
    def data(self) -> Row:
        """As `status --json` and the API give it."""
        return {
            **self.counts,
            "champion": self.champion and models.summary(self.champion),
            "alarms": self.monitoring.alarms,
            "verdicts": self.verdicts.whole.counts,
            "pass_rate": self.lately.pass_rate,
            "stopes": self.stope_counts,
            "failed_stopes": self.failed_stopes,
            "curing_stopes": list(self.curing),
            "attention": [concern.sentence for concern in self.concerns],
            "simulated": self.site.settings.site.simulated,
        }


def status(site: Site) -> Row:
    return SiteStatus.of(site).data
