"""What a site holds and what needs attention, read without any heavy library."""

from dataclasses import dataclass

from stopewatch import warehouse
from stopewatch.actions.attention import Concern, needs_attention
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, read_standing
from stopewatch.domain.site import Site
from stopewatch.warehouse import Row, models, results, runs, search


@dataclass(frozen=True)
class SiteStatus:
    site: Site
    counts: Row
    champion: Row | None
    monitoring: MonitoringStatus
    last_night: Row | None
    concerns: list[Concern]

    @classmethod
    def of(cls, site: Site) -> "SiteStatus":
        with warehouse.reading(site.database) as db:
            counts, champion = results.counts(db), models.champion(db)
            monitoring, night = read_standing(site, db), runs.latest(db, "nightly")
        return cls(site, counts, champion, monitoring, night, needs_attention(site))

    @property
    def data(self) -> Row:
        """As `status --json` and the API give it."""
        return {
            **self.counts,
            "champion": self.champion and models.summary(self.champion),
            "alarms": self.monitoring.alarms,
            "attention": [concern.sentence for concern in self.concerns],
            "simulated": self.site.settings.site.simulated,
        }


def status(site: Site) -> Row:
    return SiteStatus.of(site).data


def recent_tests(site: Site, *, values: int) -> list[Row]:
    """Return the tests behind the last strength values, with what was predicted of each."""
    with warehouse.reading(site.database) as db:
        return search.recent_tests(db, values=values)
