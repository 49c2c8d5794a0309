"""What goes on beside Prefect's runner: recovery, the drop folder, events and alert retries."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path

import httpx
from prefect.client.orchestration import get_client
from prefect.runner import Runner

from stopewatch import warehouse
from stopewatch.actions.ingest import inbox
from stopewatch.actions.monitor import monitoring
from stopewatch.actions.operate import notify, schedule
from stopewatch.actions.operate.runs import STOPPED, close_orphans
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.flows.deployments import EVENTS, Deployments, nightly_schedule, unique_name
from stopewatch.service import signal_files
from stopewatch.service.wakeups import SWEEP_SECONDS, Wakeup
from stopewatch.warehouse import runs
from stopewatch.warehouse.schedule import pending_files, unmonitored_change

POLL_SECONDS = 1.0
# Enough that a dropped file is never queued behind retrains, which wait for one another.
MOST_RUNS = 8
log = logging.getLogger(__name__)


async def run_site(folder: Path, *, shared: bool) -> None:
    """Serve the site's deployments until SIGTERM; `shared` is for another's Prefect server."""
    site = Site.open(folder)
    name = unique_name(site) if shared else "site"
    runner = Runner(
        name, POLL_SECONDS, prefetch_seconds=0, limit=MOST_RUNS, pause_on_shutdown=shared
    )
    async with get_client() as client, asyncio.TaskGroup() as group:
        dispatcher = Dispatcher(site, Deployments(name, runner, client))
        await dispatcher.deployments.register(site)
        await dispatcher.recover()
        jobs = [
            (0.25, dispatcher.send_heartbeat),
            (0.25, dispatcher.trigger_flows),
            (0.5, dispatcher.watch_inbox),
            (5.0, dispatcher.follow_settings),
            (5.0, dispatcher.send_alerts),
            (SWEEP_SECONDS, dispatcher.close_dead_runs),
        ]
        tasks = [group.create_task(_every(seconds, job)) for seconds, job in jobs]
        await runner.start()
        for task in tasks:
            task.cancel()


class Dispatcher:
    def __init__(self, site: Site, deployments: Deployments) -> None:
        self.site, self.deployments = site, deployments
        # A second ingest may store new files while the first is still monitoring.
        self._wakeups = {flow: Wakeup(most_running=2 if flow == "ingest" else 1) for flow in EVENTS}
        self._closed_ids: set[str] = set()
        self._last_polled = deployments.runner.last_polled
        self._woken_at = self._next_check = 0.0

    async def recover(self) -> None:
        with warehouse.transaction(self.site.database) as db:
            close_orphans(self.site, db)
            missed = schedule.missed_night(self.site, db)
        await self.deployments.clear_leftovers()
        if missed:
            log.info("Running the night missed at %s.", f"{self.site.local(missed):%d %b %H:%M}")
            nightly = self.deployments.ids["nightly"]
            await self.deployments.client.create_flow_run_from_deployment(nightly)

    async def close_dead_runs(self) -> None:
        """Tell Prefect of dead runs that its runner did not start: entries' and commands'."""
        failed_ids = await asyncio.to_thread(self._failed_flow_runs)
        await self.deployments.close_dead(failed_ids - self._closed_ids)
        self._closed_ids = failed_ids

    async def send_heartbeat(self) -> None:
        if (polled := self.deployments.runner.last_polled) != self._last_polled:
            self._last_polled = polled
            signal_files.heartbeat(self.site).touch()

    async def watch_inbox(self) -> None:
        if received := await asyncio.to_thread(inbox.collect, self.site):
            log.info("Received %d file(s) from the inbox.", len(received))
            signal_files.wake(self.site).touch()

    async def trigger_flows(self) -> None:
        signals = (signal_files.wake, signal_files.stored, signal_files.retrain_request)
        woken_at = max(signal(self.site).touched_at() for signal in signals)
        if woken_at == self._woken_at and time.monotonic() < self._next_check:
            return
        waiting = await asyncio.to_thread(self._waiting_work)
        pause_seconds = 2 * POLL_SECONDS if any(waiting.values()) else SWEEP_SECONDS
        self._woken_at, self._next_check = woken_at, time.monotonic() + pause_seconds
        for flow, work in waiting.items():
            wakeup = self._wakeups[flow]
            if wakeup.is_due(work, time.monotonic()):
                active = await self.deployments.active(flow)
                running = sum(run.state_type == "RUNNING" for run in active)
                if wakeup.has_room(work, starting=len(active) - running, running=running):
                    await self.deployments.emit(flow)
                    wakeup.sent(work, time.monotonic())

    async def follow_settings(self) -> None:
        site = Site.open(self.site.root)
        before, now = nightly_schedule(self.site), nightly_schedule(site)
        if (before.cron, before.timezone) != (now.cron, now.timezone):
            await self.deployments.register_nightly(site)
            log.info("The nightly flow now runs at '%s'.", now.cron)
        self.site = site

    async def send_alerts(self) -> None:
        await asyncio.to_thread(notify.deliver, self.site)

    def _waiting_work(self) -> dict[str, frozenset[object]]:
        # Opened afresh, so that no flow is started only to fail on a mistake in site.toml.
        site = Site.open(self.site.root)
        asked = signal_files.retrain_request(site).touched_at()
        asked_at = datetime.fromtimestamp(asked, UTC).replace(tzinfo=None)
        with warehouse.reading(site.database) as db:
            dropped = pending_files(db, awaited=False)
            # The entry worker has these; what follows from them waits until all are in.
            all_in = not dropped and not pending_files(db, awaited=True)
            changed_at = all_in and unmonitored_change(db, cut_off=STOPPED)
            retrain = all_in and schedule.early_retrain_is_due(site, db, asked_at=asked_at)
        return {
            "ingest": frozenset(dropped),
            "monitor": frozenset([changed_at] if changed_at and monitoring.is_due(site) else []),
            "retrain": frozenset([asked_at] if retrain else []),
        }

    def _failed_flow_runs(self) -> set[str]:
        with warehouse.transaction(self.site.database) as db:
            close_orphans(self.site, db)
            dead = [run for run in runs.recent(db) if run["summary"] == STOPPED]
        return {run["flow_run_id"] for run in dead if run["flow_run_id"]}


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    """Repeat a job through full disks and outages, logging each new problem once."""
    last_problem = None
    while True:
        problem = None
        try:
            await job()
        except (StopewatchError, OSError, httpx.HTTPError) as error:
            problem = str(error) if not isinstance(error, httpx.HTTPError) else "Prefect is down."
            if problem != last_problem:
                log.warning("%s This will be tried again.", problem)
        last_problem = problem
        await asyncio.sleep(max(seconds, 5) if problem else seconds)
