"""Where a study's jobs run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.study.jobs import Job, work
from stopewatch.modelling.study.splits import Data
from stopewatch.modelling.tuning.tuner import Failed
from stopewatch.modelling.versions import library_versions

# Yields each job's key and result as it finishes.
Workers = Callable[[Sequence[Job]], Iterator[tuple[str, bytes | Failed]]]

CONNECT_SECONDS = 15
_RESUME = "Run the same command again to carry on from where it stopped."


@contextmanager
def on_this_machine(data: Data) -> Iterator[Workers]:
    from joblib import Parallel, delayed

    def run(jobs: Sequence[Job]) -> Iterator[tuple[str, bytes | Failed]]:
        parallel = Parallel(n_jobs=-1, batch_size=1, return_as="generator_unordered")
        try:
            yield from parallel(delayed(work)(job, data) for job in jobs)
        except BrokenExecutor:
            raise StopewatchError(f"A worker was killed, perhaps for memory. {_RESUME}") from None

    yield run


@contextmanager
def on_cluster(data: Data, scheduler: str) -> Iterator[Workers]:
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StopewatchError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:PORT."
        ) from None

    def run(jobs: Sequence[Job]) -> Iterator[tuple[str, bytes | Failed]]:
        # Sent as a task, the data can be sent again if the worker that held it is lost.
        shared = client.submit(lambda: data, pure=False)
        futures = [client.submit(work, job, shared, pure=False) for job in jobs]
        try:
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise StopewatchError(f"The Dask cluster failed ({error}). {_RESUME}") from None

    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise StopewatchError(
                f"The Dask scheduler has no workers. Start some with `dask worker {scheduler}`."
            ) from None
        # Only the standard library goes with the question, so any worker can understand it.
        ask = partial(resolve_name, "stopewatch.modelling.versions:library_versions")
        _check_versions(client.run(lambda: ask()(), on_error="return"))
        yield run


def _check_versions(by_worker: dict[str, dict[str, str] | Exception]) -> None:
    """Other versions would give other results, and the two would end up in one table."""
    here = library_versions()
    for worker, there in by_worker.items():
        if isinstance(there, Exception):
            raise StopewatchError(f"Install Stopewatch on Dask worker {worker} ({there!r}).")
        if unlike := [f"{name} {here[name]}" for name in here if there.get(name) != here[name]]:
            raise StopewatchError(f"Dask worker {worker} needs {', '.join(unlike)}, as here.")
