import asyncio
import itertools
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from stopewatch import warehouse
from stopewatch.actions.operate import schedule
from stopewatch.actions.operate.runs import recorded
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import parse_settings
from stopewatch.domain.site import Site
from stopewatch.service.wakeups import LONGEST_REPEAT_SECONDS, Wakeup


def site_with(cron, zone="UTC", root=Path()):
    return Site(root, parse_settings(f"site.timezone = '{zone}'\nschedule.nightly = '{cron}'"))


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize("cron", ["0 2 * * *", "30 1 * * *", "30 2 * * *", "0 0 * * *"])
@pytest.mark.parametrize("zone", ["America/Toronto", "Australia/Sydney", "America/Santiago"])
def test_the_night_runs_once_a_day_across_clock_changes_when_we_expect_it(cron, zone):
    from prefect.server.schemas.schedules import CronSchedule

    from stopewatch.flows.deployments import nightly_schedule

    site = site_with(cron, zone)
    ours = nightly_schedule(site)
    scheduler = CronSchedule(cron=ours.cron, timezone=ours.timezone)
    dates = asyncio.run(scheduler.get_dates(365, start=datetime(2026, 1, 1, 12, tzinfo=UTC)))
    nights = [datetime.fromtimestamp(date.timestamp(), UTC).replace(tzinfo=None) for date in dates]
    days = [site.local(night).date() for night in nights]
    assert days == [days[0] + timedelta(days=n) for n in range(365)]
    for before, night in itertools.pairwise(nights):
        assert schedule.last_due(site, night - timedelta(seconds=1)) == before
        for minutes in (0, 45):
            assert schedule.last_due(site, night + timedelta(minutes=minutes)) == night


@pytest.mark.parametrize(
    "line", ["0 2 */2 * 1-5", "0 2 L * *", "0 2 * * L5", "0 2 * * 5#2", "0 2 1,15 mar-oct fri"]
)
def test_prefect_and_the_check_for_a_missed_night_read_a_cron_line_alike(line):
    from prefect.server.schemas.schedules import CronSchedule

    site, start = site_with(line), datetime(2026, 1, 1, tzinfo=UTC)
    dates = asyncio.run(CronSchedule(cron=line, timezone="UTC").get_dates(40, start=start))
    nights = [datetime.fromtimestamp(date.timestamp(), UTC).replace(tzinfo=None) for date in dates]
    for before, night in itertools.pairwise(nights):
        assert schedule.last_due(site, night - timedelta(seconds=1)) == before


@pytest.mark.parametrize(
    "line", ["02:00", "0 25 * * *", "0 2 31 2 *", "0 0 2 * * *", "0 2 * * 5L", "R 2 * * *"]
)
def test_a_bad_cron_line_is_refused_by_name(line):
    with pytest.raises(StopewatchError, match=r"schedule\.nightly"):
        site_with(line)


def test_a_night_is_owed_only_by_a_site_in_use_until_it_has_run_whole(tmp_path):
    site = site_with("0 2 * * *", root=tmp_path)

    def missed():
        with warehouse.reading(site.database) as db:
            return schedule.missed_night(site, db)

    assert missed() is None
    with recorded(site, "nightly"):
        pass
    assert missed() is None
    with warehouse.transaction(site.database) as db:
        db.execute("UPDATE runs SET started_at = started_at - INTERVAL 3 DAY")
    assert missed().hour == 2
    with pytest.raises(KeyboardInterrupt), recorded(site, "nightly"):
        raise KeyboardInterrupt
    assert missed().hour == 2
    with recorded(site, "nightly"):
        pass
    assert missed() is None


def test_a_lost_event_is_repeated_but_a_failing_flow_is_not_hammered():
    wakeup, work, sent = Wakeup(most_running=2), frozenset([1]), []
    for second in range(86_400):
        if wakeup.is_due(work, second):
            wakeup.sent(work, second)
            sent.append(second)
    assert sent[:3] == [0, 15, 45]
    assert sent[-1] - sent[-2] == LONGEST_REPEAT_SECONDS
    assert wakeup.is_due(work | {2}, sent[-1] + 1)


def test_a_burst_of_entries_starts_no_more_runs_than_can_help():
    wakeup = Wakeup(most_running=2)
    wakeup.sent(frozenset([1]), 0)
    assert not wakeup.has_room(frozenset([1]), starting=0, running=1)
    assert not wakeup.has_room(frozenset([1, 2]), starting=1, running=0)
    assert wakeup.has_room(frozenset([1, 2]), starting=0, running=1)
    assert not wakeup.has_room(frozenset([1, 2]), starting=0, running=2)
