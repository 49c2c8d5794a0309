"""The flow that watches the drop folder where a work pool takes the place of `serve`."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from prefect import flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from stopewatch.actions.ingest import inbox
from stopewatch.actions.ingest.intake import pending_files
from stopewatch.actions.operate import notify
from stopewatch.domain.site import Site
from stopewatch.flows.ingest import ingest
from stopewatch.system.locks import locked
from stopewatch.tasks.ingest import collect_inbox

# Long enough for a run that is only starting to have found the lock taken, and ended.
DEAD_AFTER = timedelta(minutes=4)


@flow(persist_result=False)
def sweep(site: str) -> None:
    """Ingest what waits in the inbox or the warehouse; with nothing waiting, record no run."""
    opened = Site.open(site)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(opened.state / "sweep.lock", wait=False))
        except BlockingIOError:
            return
        _free_dead_slots()
        collect_inbox(opened)
        if pending_files(opened):
            ingest(site)
            inbox.file_away(opened)
        else:
            notify.deliver(opened)


def _free_dead_slots() -> None:
    """After a power cut, a dead sweep would keep its share of the concurrency limit for ever."""
    if deployment.id is None:
        return
    others = {
        "id": {"not_any_": [flow_run.id]},
        "deployment_id": {"any_": [deployment.id]},
        "state": {"type": {"any_": ["PENDING", "RUNNING"]}},
    }
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(others)):
            if run.state and datetime.now(UTC) - run.state.timestamp > DEAD_AFTER:
                why = "Its process stopped before it finished."
                client.set_flow_run_state(run.id, Crashed(message=why), force=True)
