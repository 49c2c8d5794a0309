"""What surrounds every flow: its record in the warehouse, and the notices that it leaves."""

from collections.abc import Iterator
from contextlib import contextmanager

from prefect.runtime import flow_run

from stopewatch.actions.operate import notify
from stopewatch.actions.operate.runs import Run, recorded
from stopewatch.domain.site import Site


@contextmanager
def site_run(folder: str, kind: str) -> Iterator[Run]:
    site = Site.open(folder)
    try:
        with recorded(site, kind, flow_run.id) as run:
            yield run
    finally:
        notify.deliver(site)
