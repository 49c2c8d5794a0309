"""What is owed by the schedule: a night that did not run, monitoring, or an early retrain."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter

from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import Db, schedule


def last_due(site: Site, now_utc: datetime) -> datetime | None:
    """Return when the nightly flow was last due, in UTC."""
    zone = ZoneInfo(site.settings.site.timezone)
    # Counted on the wall clock, as Prefect does: a repeated time is its first occurrence, and a
    # skipped one is an hour later. Starting ahead catches the first during the repeat.
    ahead = site.local(now_utc).replace(tzinfo=None) + timedelta(hours=3)
    walls = croniter(site.settings.schedule.nightly, ahead).all_prev(datetime)
    moments = (wall.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None) for wall in walls)
    return next((moment for moment in moments if moment <= now_utc), None)


def missed_night(site: Site, db: Db, *, grace: timedelta = timedelta(0)) -> datetime | None:
    """Return when a night was due, if the site was in use by then and it has not run since."""
    due = last_due(site, utc_now() - grace)
    return due if due and schedule.owes_night(db, due) else None


def early_retrain_is_due(site: Site, db: Db, *, asked_at: datetime) -> bool:
    """Say whether QA has asked, or enough samples have come in, since the last retrain began."""
    last, wanted = schedule.last_retraining(db), site.settings.schedule.retrain_after_samples
    return asked_at > last or 0 < wanted <= schedule.samples_measured_since(db, last)
