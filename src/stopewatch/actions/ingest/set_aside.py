"""A file that cannot be taken in is set aside for QA, so that it holds up no other."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, Row, audit, notices
from stopewatch.warehouse.lab import files, set_aside
from stopewatch.warehouse.storage import blobs

# One death may be a power cut.
MOST_DEATHS = 2


@contextmanager
def attempt(site: Site, file_id: int) -> Iterator[None]:
    """Surround the taking in of one file, under `sole_editor`.

    A killed process can record nothing, so each attempt first leaves a mark, and removes it on
    any other ending. The marks are empty files, which can be removed on a full disk.
    """
    folder = site.state / "attempts"
    folder.mkdir(parents=True, exist_ok=True)
    deaths = list(folder.glob(f"{file_id}.*"))
    if len(deaths) >= MOST_DEATHS:
        cause = f"The process that read it died {len(deaths)} times, perhaps for lack of memory."
        _set_aside(site, file_id, cause)
    mark = folder / f"{file_id}.{len(deaths)}"
    mark.touch()
    try:
        yield
    except (StopewatchError, OSError):
        # The fault is the site's, such as a full disk. It would stop any file, and will pass.
        raise
    except MemoryError:
        _set_aside(site, file_id, "Reading it needed more memory than this machine has.")
    except Exception as error:
        _set_aside(site, file_id, f"Reading it met a fault in Stopewatch ({error!r}).")
    finally:
        mark.unlink(missing_ok=True)
    for death in deaths:
        death.unlink(missing_ok=True)


def waiting(site: Site) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return set_aside.waiting(db)


def content(site: Site, file_id: int) -> tuple[str, bytes]:
    """Return the file's name and bytes, for QA to look at or split up."""
    with warehouse.reading(site.database) as db:
        [file] = _chosen(db, [file_id])
        return file["name"], blobs.get(db, file["sha256"])


def retry(site: Site, file_ids: Sequence[int], *, who: str, reason: str) -> None:
    """Make the files pending again, for the next ingest to take in."""
    with warehouse.transaction(site.database) as db:
        for file in _chosen(db, file_ids):
            set_aside.retry(db, file["file_id"])
            audit.record(db, who=who, action="retry file", subject=_subject(file), reason=reason)


def drop(site: Site, file_ids: Sequence[int], *, who: str, reason: str) -> None:
    """Leave the files refused for good. They stay in the warehouse, as every file does."""
    with warehouse.transaction(site.database) as db:
        for file in _chosen(db, file_ids):
            said = f"{file['name']} could not be taken in, and {who} dropped it: {reason}"
            set_aside.drop(db, file["file_id"], said)
            audit.record(db, who=who, action="drop file", subject=_subject(file), reason=reason)


def _set_aside(site: Site, file_id: int, cause: str) -> None:
    with warehouse.transaction(site.database) as db:
        file = files.get(db, file_id)
        if file is None or file["state"] != "pending":
            return
        name = f"Entry {file_id}" if file["channel"] in files.ENTRY_CHANNELS else file["name"]
        reason = f"{name} was set aside for QA to retry or drop. {cause}"
        set_aside.add(db, file_id, reason)
        notices.queue(db, "failure", f"{name} from {file['who']} was set aside", reason)


def _chosen(db: Db, file_ids: Sequence[int]) -> list[Row]:
    by_id = {file["file_id"]: file for file in set_aside.waiting(db)}
    if others := [file_id for file_id in file_ids if file_id not in by_id]:
        raise StopewatchError(f"File {others[0]} is not among those that are set aside.")
    return [by_id[file_id] for file_id in dict.fromkeys(file_ids)]


def _subject(file: Row) -> str:
    return f"file {file['file_id']} ({file['name']})"
