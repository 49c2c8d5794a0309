"""A site's deployments: their names, schedule and triggers, and what a hard stop leaves of them."""

import hashlib
import os
import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.events import DeploymentEventTrigger, Event, Resource
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from stopewatch.domain.site import Site
from stopewatch.flows.ingest import ingest
from stopewatch.flows.monitor import monitor
from stopewatch.flows.nightly import nightly
from stopewatch.flows.retrain import retrain

EVENTS = {
    "ingest": "stopewatch.results.received",
    "monitor": "stopewatch.results.changed",
    "retrain": "stopewatch.retrain.due",
}
# Evidently's page takes seconds to draw, so it is left to the night and to runs started by hand.
_EVENT_PARAMETERS = {"monitor": {"with_evidently": False}}
_STARTED = ("PENDING", "RUNNING", "CANCELLING")


def unique_name(site: Site) -> str:
    """Name the site's deployments so that other sites can share their Prefect server."""
    name = site.settings.site.name
    digest = hashlib.sha256(os.fsencode(site.root / name)).hexdigest()[:6]
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower())[:8], digest])


def nightly_schedule(site: Site) -> Schedule:
    return Cron(site.settings.schedule.nightly, timezone=site.settings.site.timezone)


def _give_way(*_: object, **__: object) -> None:
    """Lower a training run's priority, so that entry and review stay quick beside it."""
    os.nice(10)


class Deployments:
    def __init__(self, name: str, runner: Runner, client: PrefectClient) -> None:
        self.name, self.runner, self.client = name, runner, client
        self.resource = {"prefect.resource.id": f"stopewatch.site.{name}"}
        self.ids: dict[str, UUID] = {}

    async def register(self, site: Site) -> None:
        for flow in (ingest, monitor, retrain.with_options(on_running=[_give_way])):
            await self._add(site, flow)
        await self.register_nightly(site)

    async def register_nightly(self, site: Site) -> None:
        await self._add(site, nightly.with_options(on_running=[_give_way]), nightly_schedule(site))

    async def emit(self, flow: str) -> None:
        """Send the event that triggers a flow. Unlike `emit_event`, raise if it is not taken."""
        event = Event(event=EVENTS[flow], resource=Resource(self.resource))
        await self.client.request("POST", "/events", json=[event.model_dump(mode="json")])

    async def active(self, flow: str) -> list[FlowRun]:
        """Return the flow's runs that have started or are due to."""
        return await self._runs([self.ids[flow]], _STARTED) + await self._overdue([self.ids[flow]])

    async def clear_leftovers(self) -> None:
        """Close runs whose process died, and drop overdue ones, which would all fire at once."""
        ours = list(self.ids.values())
        await self.close_dead([run.id for run in await self._runs(ours, _STARTED)])
        while overdue := await self._overdue(ours):
            for run in overdue:
                await self.client.delete_flow_run(run.id)

    async def close_dead(self, run_ids: Collection[UUID | str]) -> None:
        """Mark these runs and their subflows as crashed, where Prefect has them as under way."""
        if not run_ids:
            return
        among = {"any_": list(run_ids)}
        dead = await self._runs(None, _STARTED, id=among)
        for run in dead + await self._runs(None, _STARTED, parent_flow_run_id=among):
            why = "Its process stopped before it finished."
            await self.client.set_flow_run_state(run.id, Crashed(message=why), force=True)

    async def _add(
        self, site: Site, flow: Flow[..., Any], schedule: Schedule | None = None
    ) -> None:
        triggers = [
            DeploymentEventTrigger(
                expect={event}, match=self.resource, parameters=_EVENT_PARAMETERS.get(name)
            )
            for name, event in EVENTS.items()
            if name == flow.name
        ]
        self.ids[flow.name] = await self.runner.aadd_flow(
            flow,
            name=self.name,
            parameters={"site": str(site.root)},
            schedule=schedule,
            triggers=[*triggers],
            tags=["stopewatch"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )

    async def _overdue(self, deployment_ids: list[UUID]) -> list[FlowRun]:
        due = {"before_": datetime.now(UTC)}
        return await self._runs(deployment_ids, ["SCHEDULED"], next_scheduled_start_time=due)

    async def _runs(
        self, deployment_ids: list[UUID] | None, states: Collection[str], **more: object
    ) -> list[FlowRun]:
        criteria = {"deployment_id": {"any_": deployment_ids}, "state": {"type": {"any_": states}}}
        return await self.client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(criteria | more)
        )
