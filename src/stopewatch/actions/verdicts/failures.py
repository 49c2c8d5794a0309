"""What stands against fill: failures that need an answer, and alarms."""

from datetime import timedelta

from stopewatch import warehouse
from stopewatch.actions.verdicts.samples import judged
from stopewatch.domain.record.entities import Specimen
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.fill import grouped
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.warehouse import Row, alarms, verdicts


def unanswered(site: Site) -> dict[str | None, list[JudgedSample]]:
    """Return the recent failures that nobody has answered or accepted, by stope.

    A failure is recent by how it arrived, so it stays until it is answered, however long that is.
    """
    failed = [each for each in judged(site).whole.counted if each.has_failed]
    if not failed:
        return {}
    with warehouse.reading(site.database) as db:
        answers, began_at = verdicts.in_force(db, "answer"), verdicts.began_at(db)
        failed = [each for each in failed if (each.key, each.shortfall) not in answers]
        lineages = [specimen.lineage_id for each in failed for specimen in each.failing_specimens]
        arrivals, latest = verdicts.arrivals(db, lineages), verdicts.latest_test_date(db)
    recent = timedelta(days=site.settings.compliance.recent_days)

    def is_recent(specimen: Specimen) -> bool:
        arrival, tested_on = arrivals[specimen.lineage_id], specimen.test_date
        if arrival["arrived_at"] < began_at - recent:
            return False
        if arrival["by_form"] or (tested_on and arrival["arrived_at"].date() - tested_on <= recent):
            return True
        # A lab that is behind with its files is still reporting its newest results.
        is_among_the_newest = not (tested_on and latest) or latest - tested_on <= recent
        return is_among_the_newest and not arrival["is_first"]

    waiting = [each for each in failed if any(map(is_recent, each.failing_specimens))]
    return grouped(waiting, lambda each: each.sample.stope)


def loss_alarms(site: Site) -> list[Row]:
    """Return them oldest first, answered or not: an answer makes no placed fill stronger."""
    with warehouse.reading(site.database) as db:
        return [alarm for alarm in alarms.history(db)[::-1] if alarm["kind"] == "strength_loss"]


def touching(losses: list[Row], samples: list[JudgedSample]) -> list[Row]:
    keys = {each.key for each in samples}
    return [alarm for alarm in losses if not keys.isdisjoint(alarm["details"]["samples"])]
