"""Results typed in a form or posted by a LIMS, stored before they are acknowledged."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, Row
from stopewatch.warehouse.lab import files, search

_NAMED_SAMPLES = 3


class KeyReused(StopewatchError):
    """A key that has already brought in something else."""

    def __init__(self, file_id: int) -> None:
        super().__init__(f"That key was used for entry {file_id}, which holds other results.")
        self.file_id = file_id


@dataclass(frozen=True)
class Receipt:
    file_id: int
    repeated: bool


@dataclass(frozen=True)
class _Entry:
    content: bytes
    name: str
    key: str
    who: str
    channel: files.Channel
    other_keys: Sequence[str]
    receipt: Future[Receipt]


_waiting: dict[Path, SimpleQueue[_Entry]] = {}
_writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="entries")


def submit(
    site: Site,
    rows: Sequence[Row],
    *,
    key: str,
    who: str,
    channel: files.Channel,
    other_keys: Sequence[str] = (),
) -> Receipt:
    """Return once the entry is on disk. The same key and content are stored only once.

    So is the same content under one of `other_keys`, which are free to hold something else.
    """
    name = f"{_sample_names(rows) or channel + '-entry'}{typed_rows.SUFFIX}"
    entry = _Entry(typed_rows.encode(rows), name, key, who, channel, other_keys, Future())
    _waiting.setdefault(site.database, SimpleQueue()).put(entry)
    _writer.submit(_store_waiting, site.database)
    return entry.receipt.result()


def samples_of(file: Row) -> str:
    """Return the samples after which an entry is named, or nothing where they have no ids."""
    name = file["name"].removesuffix(typed_rows.SUFFIX)
    return "" if name in (file["name"], f"{file['channel']}-entry") else str(name)


def _sample_names(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(row["sample_id"][:40] for row in rows if row.get("sample_id")))
    more = len(names) - _NAMED_SAMPLES
    return ", ".join(names[:_NAMED_SAMPLES]) + (f" and {more} more" if more > 0 else "")


def _store_waiting(database: Path) -> None:
    """Store all who wait in one transaction, so that ten people wait little longer than one."""
    queue = _waiting[database]
    if queue.empty():
        return
    batch = [queue.get()]
    try:
        with warehouse.transaction(database) as db:
            batch += [queue.get() for _ in range(queue.qsize())]
            answers = [_store(db, entry) for entry in batch]
    except Exception as error:
        answers = [error] * len(batch)
    for entry, answer in zip(batch, answers, strict=True):
        if isinstance(answer, Exception):
            entry.receipt.set_exception(answer)
        else:
            entry.receipt.set_result(answer)


def _store(db: Db, entry: _Entry) -> Receipt | Exception:
    sha256 = hashlib.sha256(entry.content).hexdigest()
    for key in (entry.key, *entry.other_keys):
        earlier = search.file_with_key(db, key)
        if earlier and earlier["sha256"] == sha256:
            return Receipt(earlier["file_id"], True)
        if earlier and key == entry.key:
            return KeyReused(earlier["file_id"])
    file_id = files.add(
        db, entry.content, entry.name, who=entry.who, channel=entry.channel, key=entry.key
    )
    return Receipt(file_id, False)
