"""Running a flow from the command line."""

import importlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from stopewatch.system.progress import progress

if TYPE_CHECKING:
    from stopewatch.domain.site import Site


def run_flow(site: "Site", name: str, *arguments: object) -> Any:
    """Run `flows.<name>.<name>` on the right Prefect server."""
    from stopewatch.service.prefect_api import prefect_api

    with showing_progress("Starting Prefect"), prefect_api(site):
        flow = getattr(importlib.import_module(f"stopewatch.flows.{name}"), name)
        if name == "ingest":
            # Loaded while a temporary server is still starting, and not after.
            importlib.import_module("stopewatch.expectations.engine")
        return flow(str(site.root), *arguments)


@contextmanager
def showing_progress(first: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    line = Progress(
        SpinnerColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task = line.add_task(first)

    class Show(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            line.update(task, description=record.getMessage())

    handler = Show()
    progress.propagate = False
    progress.setLevel(logging.INFO)
    progress.addHandler(handler)
    try:
        with line:
            yield
    finally:
        progress.removeHandler(handler)
