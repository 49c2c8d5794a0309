"""Results typed in a form or posted by a LIMS: storing them, and saying what became of them."""

import csv
import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

import pandas as pd

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest.results import as_declared, blended
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, Row, files, models, results, review, search
from stopewatch.warehouse.storage import blobs

TOO_SOFT = "too soft"
# Of the file that an entry becomes, under its header.
FIRST_ROW = 2
EXPECTED = ["predicted_mpa", "lower_mpa", "upper_mpa", "in_range"]
_COUNTED = ("unchecked", "accepted")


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
class Outcome:
    file: Row
    values: list[Row] = field(default_factory=list)
    # Each with its `specimens`, and with EXPECTED where a model had something to say.
    tests: list[Row] = field(default_factory=list)
    findings: list[Row] = field(default_factory=list)

    @property
    def is_typed(self) -> bool:
        return self.file["channel"] in files.ENTRY_CHANNELS


@dataclass(frozen=True)
class _Entry:
    content: bytes
    key: str
    who: str
    channel: files.Channel
    other_keys: Sequence[str]
    receipt: Future[Receipt]


_waiting: dict[Path, SimpleQueue[_Entry]] = {}
_writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="entries")


def as_file(rows: Sequence[Row]) -> bytes:
    """Write canonical cells as a CSV, so that entries take the same way in as any lab file."""
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted({name for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def checked_file(site: Site, rows: Sequence[Row]) -> bytes:
    """Read the file back now, so that what intake would refuse or skip is not acknowledged."""
    content = as_file(rows)
    values = sheets.read_results(content, "This entry", site.settings).values
    read = values.reindex(columns=["sample_id"])["sample_id"].notna()
    named = dict(zip(values["source_row"] - FIRST_ROW, read, strict=True))
    for index, row in enumerate(rows):
        sample_id = row.get("sample_id")
        if index not in named or (sample_id and not named[index]):
            which = f"Sample {sample_id!r}" if sample_id else f"The row at index {index}"
            raise StopewatchError(
                f"{which} would be taken for a blank or a summary line. Give it another id, "
                "and an age."
            )
    return content


def submit(
    site: Site,
    content: bytes,
    *,
    key: str,
    who: str,
    channel: files.Channel,
    other_keys: Sequence[str] = (),
) -> Receipt:
    """Return once the entry is on disk. The same key and content are stored only once.

    So is the same content under one of `other_keys`, which are free to hold something else.
    """
    entry = _Entry(content, key, who, channel, other_keys, Future())
    _waiting.setdefault(site.database, SimpleQueue()).put(entry)
    _writer.submit(_store_waiting, site.database)
    return entry.receipt.result()


def outcome(site: Site, file_id: int) -> Outcome | None:
    """Return a file's state and, for an entry, its results against what was expected."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
        if file is None:
            return None
        if file["channel"] not in files.ENTRY_CHANNELS:
            return Outcome(file, findings=review.findings_in_file(db, file_id))
        value_ids = search.values_from(db, file_id)
        # A form sends whole rows. The API's may be completed from their sample only at intake.
        unread = file["state"] == "pending" and file["channel"] == "form"
        if not value_ids and not unread:
            return Outcome(file)
        source = blobs.get(db, file["sha256"]) if unread else results.by_id(db, value_ids)
        findings = review.findings_in_file(db, file_id) if value_ids else []
        scored, serving = search.predictions(db, value_ids), models.champion(db)
        analyses = results.accepted(db, "analysis") if search.any_analysis(db) else None

    values = _as_typed(site, source) if unread else as_declared(source, site.settings)
    counted = values[values["status"].isin(_COUNTED)]
    tests = combine_specimens(counted, site.settings.inputs, site.settings.validation.combine)
    rows, specimens = records(tests), records(values)
    in_use = [s for s in specimens if s["status"] in _COUNTED and s["state"] == "measured"]
    unscored = [position for position, row in enumerate(rows) if row["value_id"] not in scored]
    for row in rows:
        said = scored.get(row["value_id"], {})
        row.update({name: said.get(name) for name in EXPECTED})
        test = (row["sample_key"], row["age_days"])
        row["specimens"] = [s for s in in_use if (s["sample_key"], s["age_days"]) == test]
    if serving and unscored:
        mixes = tests.iloc[unscored]
        mixes = blended(mixes, pd.DataFrame() if analyses is None else analyses)
        for position, expected in zip(unscored, _expected(site, serving, mixes), strict=False):
            rows[position].update(expected)
    return Outcome(file, specimens, rows, findings)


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
    name = f"{entry.channel}-entry.csv"
    file_id = files.add(
        db, entry.content, name, who=entry.who, channel=entry.channel, key=entry.key
    )
    return Receipt(file_id, False)


def _as_typed(site: Site, content: bytes) -> pd.DataFrame:
    values = sheets.read_results(content, "entry.csv", site.settings).values
    keys = sample_keys(values, site.settings.inputs)
    return values.assign(sample_key=keys, value_id=None, status="unchecked")


def _expected(site: Site, serving: Row, mixes: pd.DataFrame) -> list[Row]:
    """Ask the champion as it was trained: a weak lot should look weak, alarm or no alarm."""
    try:
        return records(champion.model_of(site, serving).predict(mixes))
    except StopewatchError:
        # The entry is stored, and a damaged model must not make it look lost.
        return []


def records(frame: pd.DataFrame) -> list[Row]:
    names = list(frame)
    return [
        {name: None if pd.isna(cell) else cell for name, cell in zip(names, row, strict=True)}
        for row in frame.to_numpy(dtype=object).tolist()
    ]
