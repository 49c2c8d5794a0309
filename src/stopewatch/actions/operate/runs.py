"""A run's record: it starts, publishes reports, and ends as done or failed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from stopewatch import warehouse
from stopewatch.actions.operate import report_files
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db, audit, notices, runs

STOPPED = "It was stopped before it finished."


@dataclass
class Run:
    site: Site
    run_id: int
    notes: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.site.reports / f"run-{self.run_id:05d}"

    def note(self, sentence: str) -> None:
        """Add a sentence to the run's line in the index."""
        self.notes.append(sentence)

    @contextmanager
    def drawing(self, what: str) -> Iterator[None]:
        """Let a step that only draws fail alone: QA is told, and the run goes on."""
        try:
            yield
        except Exception as error:
            self.tell_qa(f"{what} could not be drawn", _cause(error))

    def tell_qa(self, title: str, detail: str) -> None:
        """Record a fault that the run gets past."""
        self.note(f"{title}. {detail}")
        with warehouse.transaction(self.site.database) as db:
            notices.queue(db, "failure", f"Run {self.run_id}: {title}", detail)

    def publish(self, kind: str, html: str, basis: str = "") -> Path:
        """Write `<kind>.html` in the run's folder and list it in the index."""
        path = self.folder / f"{kind}.html"
        write_whole(path, html.encode())
        with warehouse.transaction(self.site.database) as db:
            relative = path.relative_to(self.site.reports).as_posix()
            runs.add_report(db, self.run_id, kind, relative, basis)
        return path


@contextmanager
def recorded(site: Site, kind: str, flow_run_id: str | None = None) -> Iterator[Run]:
    """Record a run. A failure is stored, queued as a notice for QA, and raised again."""
    with ExitStack() as alive:
        with warehouse.transaction(site.database) as db:
            close_orphans(site, db)
            run = Run(site, runs.start(db, kind, flow_run_id))
            # Taken before the row is visible, so that nobody mistakes this run for a dead one.
            alive.enter_context(locked(_alive_lock(site, run.run_id)))
            alive.callback(_alive_lock(site, run.run_id).unlink, missing_ok=True)
        try:
            yield run
        except BaseException as error:
            # On a full disk this fails too; the next run then finds this one dead.
            with suppress(StopewatchError, OSError):
                with warehouse.transaction(site.database) as db:
                    _fail(db, run.run_id, kind, " ".join([*run.notes, _cause(error)]))
                report_files.write_index(site)
            raise
        with warehouse.transaction(site.database) as db:
            runs.finish(db, run.run_id, "done", " ".join(run.notes))
    report_files.write_index(site)


def record_retrain_request(site: Site, *, who: str) -> None:
    """A retrain can change the champion, so it matters who started one out of turn."""
    with warehouse.transaction(site.database) as db:
        reason = "Asked for without waiting for the night."
        audit.record(db, who=who, action="retrain now", subject="the model", reason=reason)


def close_orphans(site: Site, db: Db) -> None:
    """Mark as failed the runs whose process has died."""
    for run in runs.unfinished(db):
        lock = _alive_lock(site, run["run_id"])
        with suppress(BlockingIOError), locked(lock, wait=False):
            _fail(db, run["run_id"], run["kind"], STOPPED)
            lock.unlink()


def _cause(error: BaseException) -> str:
    if isinstance(error, StopewatchError | OSError):
        return str(error)
    return repr(error) if isinstance(error, Exception) else STOPPED


def _fail(db: Db, run_id: int, kind: str, cause: str) -> None:
    runs.finish(db, run_id, "failed", cause)
    notices.queue(db, "failure", f"Run {run_id} ({kind}) failed", cause)


def _alive_lock(site: Site, run_id: int) -> Path:
    return site.state / f"run-{run_id}.lock"
