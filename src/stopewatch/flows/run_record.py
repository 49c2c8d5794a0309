"""What surrounds every flow: its record in the warehouse, its notices, and its artifact."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import httpx
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from stopewatch.actions.operate import notify
from stopewatch.actions.operate.runs import Run, recorded
from stopewatch.domain.site import Site
from stopewatch.tasks.step import log

# Off where a slow mail server would hold up the next entry, and another process sends them.
sends_alerts: ContextVar[bool] = ContextVar("sends_alerts", default=True)
_current: ContextVar[Run | None] = ContextVar("run", default=None)


@contextmanager
def site_run(folder: str, kind: str) -> Iterator[Run]:
    """Record a flow's run. A subflow joins its parent's, so that a night is one run."""
    if parent := _current.get():
        yield parent
        return
    site = Site.open(folder)
    try:
        with recorded(site, kind, flow_run.id) as run:
            token = _current.set(run)
            try:
                yield run
            finally:
                _current.reset(token)
            log(" ".join(run.notes) or "There was nothing to do.")
    finally:
        if sends_alerts.get():
            notify.deliver(site)


def leave_summary(key: str, description: str, rows: Iterable[tuple[str, object]]) -> None:
    """Leave a table on the flow run's page in Prefect. A table, so that users' text stays text."""
    table = [{"What": what, "Result": str(result)} for what, result in rows]
    # The work is stored by now, and must not be called failed because Prefect is restarting.
    with suppress(httpx.HTTPError):
        create_table_artifact(table, key=key, description=description)
