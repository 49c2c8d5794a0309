"""What needs attention in the fill: alarms, pours at risk, watches and declared changes."""

from collections.abc import Iterator
from datetime import timedelta

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.attention.concern import Concern
from stopewatch.actions.monitor.monitoring_status import standing
from stopewatch.domain.site import Site
from stopewatch.domain.words import counted, listed
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import changes

_CHANGE_SHOWN_FOR = timedelta(days=45)


def concerns(site: Site) -> Iterator[Concern]:
    monitoring = standing(site)
    for alarm in monitoring.alarms:
        detail = "Retraining waits for QA's answer. Predictions allow for the loss meanwhile."
        title, address = (
            f"Alarm {alarm['alarm_id']}: {alarm['title']}",
            f"/alarms/{alarm['alarm_id']}",
        )
        yield Concern("alarm", title, detail, address, "See alarm", "monitor")
    if at_risk := advice.pours_at_risk(site):
        names = listed([row["pour_id"] or row["sample_key"] for row in at_risk])
        title = counted(len(at_risk), "pour may miss its", "pours may miss their") + " target"
        detail = f"Weakest first: {names}. A forecast, not a release."
        yield Concern("alarm", title, detail, "/forecast", "See forecast", "forecast")
    if monitoring.status == "watch":
        title, detail = "Monitoring has seen something move", " ".join(monitoring.reasons)
        yield Concern("watch", title, detail, "/alarms", "See more", "monitor")
    with warehouse.reading(site.database) as db:
        declared = changes.in_force(db)
    for row in declared:
        start = max(row["since"], row["declared_at"].date())
        if row["effect"] and utc_now().date() - start < _CHANGE_SHOWN_FOR:
            title = f"The change from {row['since']} ({row['reason']}) has results"
            yield Concern("watch", title, row["finding"], "/level", "See the level", "level")
