"""What the lab's pages show: the breaks that are due, and what a form must know.

Entries that are saved but not yet checked count here, or whoever typed one would type it again.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import date

from stopewatch import warehouse
from stopewatch.domain.bench import samples as bench
from stopewatch.domain.record import typed_rows
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.record.entities import Sample
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db
from stopewatch.warehouse.lab import record, search
from stopewatch.warehouse.storage import blobs

DAYS_AHEAD = 7
# The forms suggest the names that this many of the latest samples have used.
_LATEST = 200


@dataclass(frozen=True)
class DueList:
    today: date
    # Each with the entry, if any, in which it has been `saved` and awaits its check.
    due: list[Row]
    counts: Row
    upcoming: list[Row]


@dataclass(frozen=True)
class Namesakes:
    """The samples that have one id: those on record, newest first, and unchecked entries' rows."""

    stored: list[Sample]
    unchecked: list[Row]


@dataclass(frozen=True)
class FormContext:
    # The cells of the samples that were cast last, newest first.
    latest: list[Row]
    usual_ages_days: set[float]
    namesakes: Namesakes
    # The sample that was asked for by its key.
    sample: Sample | None
    # The entry that this very submission has already made.
    saved_as: int | None


def due_list(site: Site, *, limit: int, offset: int = 0) -> DueList:
    today = site.today()
    with warehouse.reading(site.database) as db:
        due, unchecked = search.due(db, today, limit=limit, offset=offset), _unchecked(db)
        counts, upcoming = search.due_counts(db, today), search.upcoming(db, today, days=DAYS_AHEAD)
        waiting = record.samples(db, {row["sample_key"] for row in due}) if unchecked else []
    cells = {sample.key: bench.cells_of(sample) for sample in waiting}
    ending = [row for row in unchecked if "ucs_mpa" in row or "state" in row]
    for each in due:
        own = (row for row in ending if bench.is_of(row, cells[each["sample_key"]]))
        each["saved"] = next((r["file_id"] for r in own if _is_for(r, each["age_days"])), None)
    return DueList(today, due, counts, upcoming)


def namesakes(site: Site, name: str) -> Namesakes:
    """Find a sample by its id, or by the key that stands for it where it has none."""
    with warehouse.reading(site.database) as db:
        found = _namesakes(db, name, _unchecked(db))
        return found if found.stored else Namesakes(record.samples(db, [name]), found.unchecked)


def form_context(
    site: Site, request_key: str, *, sample_id: str = "", key: str = ""
) -> FormContext:
    about = site.settings.site
    with warehouse.reading(site.database) as db:
        unchecked, saved = _unchecked(db), search.file_with_key(db, request_key)
        asked_for = record.samples(db, [key]) if key else []
        return FormContext(
            search.latest_samples(db, site.today(), _LATEST),
            {*about.break_ages_days, about.target_age_days, *search.usual_ages(db)},
            _namesakes(db, sample_id, unchecked) if sample_id else Namesakes([], []),
            bench.with_unchecked(asked_for[0], unchecked) if asked_for else None,
            saved["file_id"] if saved else None,
        )


def entry_like(site: Site, rows: list[Row], key_prefix: str) -> int | None:
    """Where samples have no ids, only its form or its very figures give a repeated entry away."""
    sha256 = hashlib.sha256(typed_rows.encode(rows)).hexdigest()
    with warehouse.reading(site.database) as db:
        return search.entry_like(db, key_prefix, sha256)


def _namesakes(db: Db, name: str, unchecked: list[Row]) -> Namesakes:
    rows = [row for row in unchecked if plain_id(row.get("sample_id", "")) == plain_id(name)]
    stored = reversed(record.samples(db, sample_id=name))
    return Namesakes([bench.with_unchecked(sample, rows) for sample in stored], rows)


def _is_for(row: Row, planned_age_days: float) -> bool:
    if "planned_age_days" in row:
        return bool(row["planned_age_days"] == planned_age_days)
    return bool(takes(planned_age_days, bench.age_of(row) or 0))


def _unchecked(db: Db) -> list[Row]:
    waiting = search.unchecked_entries(db)
    contents = blobs.get_several(db, [file["sha256"] for file in waiting])
    return [
        row
        | {
            name: date.fromisoformat(row[name])
            for name in ("cast_date", "test_date")
            if name in row
        }
        | {"file_id": file["file_id"]}
        for file, content in zip(waiting, contents, strict=True)
        for row in json.loads(content)
    ]
