"""The entries and files that were handed in, and what became of each."""

from dataclasses import dataclass, field

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.ingest import entry
from stopewatch.actions.ingest.results import as_declared, blended
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import models
from stopewatch.warehouse.lab import files, results, review, search
from stopewatch.warehouse.storage import blobs

EXPECTED = ["predicted_mpa", "lower_mpa", "upper_mpa", "in_range"]
_COUNTED = ("unchecked", "accepted")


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


def received(site: Site, *, limit: int, offset: int) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return [_titled(file) for file in search.files(db, limit=limit, offset=offset)]


def received_under(site: Site, key: str) -> int | None:
    """Return the file that an earlier request with this key brought in."""
    with warehouse.reading(site.database) as db:
        earlier = search.file_with_key(db, key)
    return earlier["file_id"] if earlier else None


def progress(site: Site, file_id: int) -> Row | None:
    """Return a file's row alone, which is cheap enough to ask for every second."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
    return file and _titled(file)


def outcome(site: Site, file_id: int) -> Outcome | None:
    """Return a file's state and, for an entry, its results against what was expected."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
        if file is None:
            return None
        file = _titled(file)
        if file["channel"] not in files.ENTRY_CHANNELS:
            return Outcome(file, findings=review.findings_in_file(db, file_id))
        value_ids = search.values_from(db, file_id)
        # A form sends whole rows. The API's may be completed from their sample only at intake.
        unread = file["state"] == "pending" and file["channel"] == "form"
        unread &= file["name"].endswith(typed_rows.SUFFIX)
        if not value_ids and not unread:
            return Outcome(file)
        source = blobs.get(db, file["sha256"]) if unread else results.by_id(db, value_ids)
        findings = review.findings_in_file(db, file_id) if value_ids else []
        serving = models.champion(db)
        analyses = results.accepted(db, "analysis") if search.any_analysis(db) else None

    values = _as_typed(site, source) if unread else as_declared(source, site.settings)
    counted = values[values["status"].isin(_COUNTED)]
    tests = combine_specimens(counted, site.settings.inputs, site.settings.validation.combine)
    rows, specimens = records(tests), records(values)
    in_use = [s for s in specimens if s["status"] in _COUNTED and s["state"] == "measured"]
    for row in rows:
        row.update(dict.fromkeys(EXPECTED))
        test = (row["sample_key"], row["age_days"])
        row["specimens"] = [s for s in in_use if (s["sample_key"], s["age_days"]) == test]
    # Not the prediction stored on arrival: that follows the plant's level, even down.
    if serving and rows:
        mixes = blended(tests, pd.DataFrame() if analyses is None else analyses)
        for row, expected in zip(rows, _expected(site, serving, mixes), strict=False):
            row.update(expected)
    return Outcome(file, specimens, rows, findings)


def _titled(file: Row) -> Row:
    if file["channel"] not in files.ENTRY_CHANNELS:
        return file | {"title": file["name"]}
    return file | {"title": f"Entry {file['file_id']}: {entry.samples_of(file)}".removesuffix(": ")}


def _as_typed(site: Site, content: bytes) -> pd.DataFrame:
    values = typed_rows.decode(content, site.settings)
    keys = sample_keys(values, site.settings.inputs)
    return values.assign(sample_key=keys, value_id=None, status="unchecked")


def _expected(site: Site, serving: Row, mixes: pd.DataFrame) -> list[Row]:
    """Ask what sound fill gives: a weak lot should look weak, alarm or no alarm."""
    try:
        return records(champion.model_of(site, serving).of_sound_fill().predict(mixes))
    except StopewatchError:
        # The entry is stored, and a damaged model must not make it look lost.
        return []


def records(frame: pd.DataFrame) -> list[Row]:
    names = list(frame)
    return [
        {name: None if pd.isna(cell) else cell for name, cell in zip(names, row, strict=True)}
        for row in frame.to_numpy(dtype=object).tolist()
    ]
