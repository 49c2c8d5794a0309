"""The flow that watches the drop folder where a work pool takes the place of `serve`."""

from prefect import flow

from stopewatch.actions.ingest import inbox
from stopewatch.actions.ingest.intake import pending_files
from stopewatch.actions.operate import notify
from stopewatch.domain.site import Site
from stopewatch.flows.ingest import ingest
from stopewatch.tasks.ingest import collect_inbox


@flow(persist_result=False)
def sweep(site: str) -> None:
    """Ingest what waits in the inbox or the warehouse; with nothing waiting, record no run."""
    opened = Site.open(site)
    collect_inbox(opened)
    if pending_files(opened):
        ingest(site)
        inbox.file_away(opened)
    else:
        notify.deliver(opened)
