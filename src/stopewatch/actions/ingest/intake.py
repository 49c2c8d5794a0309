"""The one way in. A file is first stored as it came, and later read, validated and taken in."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import pandas as pd

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest import import_plan, storing
from stopewatch.actions.ingest.results import as_table, blended
from stopewatch.actions.operate.runs import Run
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import Site
from stopewatch.expectations import Finding
from stopewatch.reports import validation
from stopewatch.system.files import write_whole
from stopewatch.warehouse import notices
from stopewatch.warehouse.lab import files, review, set_aside
from stopewatch.warehouse.lab.files import Channel
from stopewatch.warehouse.storage import blobs


@dataclass(frozen=True)
class Intake:
    """Counts of strength values (or analyses). `held` includes the `corrections`."""

    accepted: int = 0
    held: int = 0
    duplicates: int = 0
    corrections: int = 0
    pending: int = 0
    pending_held: int = 0
    too_soft: int = 0
    not_made: int = 0
    vanished: int = 0
    warnings: int = 0
    analyses: int = 0
    report: Path | None = None
    refused: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Preview:
    """`table` is the file's strengths as `export` would give them, each with its `finding`."""

    sheet: sheets.Sheet
    findings: list[Finding]
    counts: dict[str, int]
    table: pd.DataFrame
    # The rows that are not on record as they stand, each with its `change`; the held ones first.
    changes: pd.DataFrame


@dataclass(frozen=True, eq=False)
class ReadFile:
    """A pending file that has been read. `file` is its row in the warehouse."""

    file: Row
    content: bytes
    sheet: sheets.Sheet
    rows: pd.DataFrame

    @property
    def is_entry(self) -> bool:
        return self.file["channel"] in files.ENTRY_CHANNELS


class _Refused(StopewatchError):
    """The fault is in the file or the settings, so trying again unchanged cannot help."""


def receive(
    site: Site,
    content: bytes,
    name: str,
    *,
    who: str,
    channel: Channel,
    key: str | None = None,
    origin: str | None = None,
    answers: Mapping[str, object] = {},
) -> int:
    """Store a file durably as pending. Sending it again with the same `key` stores it once.

    `answers` are settings of `[reading]` that hold for this file alone.
    """
    sheets.check_size(len(content), name)
    with warehouse.transaction(site.database) as db:
        return files.add(
            db, content, name, who=who, channel=channel, key=key, origin=origin, answers=answers
        )


def pending_files(site: Site) -> list[int]:
    with warehouse.reading(site.database) as db:
        return files.pending(db)


def file_state(site: Site, file_id: int) -> Row:
    """Return a file's row: its `state`, the `reason` for a refusal, `counts` and `report`."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
    if file is None:
        raise StopewatchError(f"There is no file {file_id}.")
    return file | {"report": file["report"] and site.reports / file["report"]}


def read(settings: Settings, content: bytes, name: str) -> sheets.Sheet:
    if name.endswith(typed_rows.SUFFIX):
        return sheets.Sheet(typed_rows.decode(content, settings), {}, (), ())
    return sheets.read_file(content, name, settings)


def preview(
    settings: Settings,
    content: bytes,
    name: str,
    site: Site | None = None,
    sheet: sheets.Sheet | None = None,
    *,
    origin: str | None = None,
) -> Preview:
    """Say what taking the file in would do, and store nothing. `sheet` saves reading it again."""
    sheet = sheet or read(settings, content, name)
    rows = import_plan.as_rows(sheet.values, settings, origin)
    record = import_plan.no_record()
    if site is not None and site.database.exists():
        with warehouse.reading(site.database) as db:
            record = import_plan.look_up(db, rows, name, content)
    assessed = import_plan.assess(rows, record, settings, site.today() if site else date.today())
    said: dict[int, list[str]] = {}
    for finding in assessed.findings:
        sentence = f"{finding.severity}: {finding.rule}. {finding.message}"
        said.setdefault(finding.position, []).append(sentence)
    shown = assessed.rows[assessed.rows["state"].isin(["measured", "analysis"])]
    table = as_table(blended(shown, record.analyses).assign(source_file=name), settings)
    table = table.assign(finding=[" ".join(said.get(position, ())) for position in table.index])
    return Preview(sheet, assessed.findings, assessed.counts, table, _changes(assessed, settings))


def _changes(assessed: import_plan.ImportPlan, settings: Settings) -> pd.DataFrame:
    rows = assessed.rows[assessed.rows["match_kind"] != "duplicate"]
    is_changed, is_held = rows["match_kind"] == "correction", rows["status"] == "held"
    change = pd.Series("new", rows.index).mask(is_held, "held").mask(is_changed, "changed")
    table = as_table(rows, settings).assign(state=rows["state"], change=change)
    table = table.drop(columns=["value_id", "source_file", "source_column"], errors="ignore")
    return table.sort_values("change", kind="stable")


def refused_file(site: Site, file_id: int) -> tuple[str, bytes]:
    """Return the name and content of a lab's file that was refused."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
        if not file or file["state"] != "refused" or file["channel"] in files.ENTRY_CHANNELS:
            raise StopewatchError(f"There is no refused file {file_id}.")
        # What killed the entry worker would kill the web app.
        if any(waiting["file_id"] == file_id for waiting in set_aside.waiting(db)):
            raise StopewatchError(f"{file['reason']} It cannot be opened here.")
        return file["name"], blobs.get(db, file["sha256"])


def read_pending(site: Site, file_id: int) -> ReadFile | None:
    """Read a file, unless it is refused or another run has already taken it in."""
    with warehouse.reading(site.database) as db:
        file = files.get(db, file_id)
        if file is None:
            raise StopewatchError(f"There is no file {file_id}.")
        if file["state"] != "pending":
            return None
        content = blobs.get(db, file["sha256"])
    try:
        with _refusing(file["name"]):
            own = (file["reading"] or {}).get("answers", {})
            reading = site.settings.reading.model_copy(update=own)
            sheet = read(
                site.settings.model_copy(update={"reading": reading}), content, file["name"]
            )
            rows = import_plan.as_rows(sheet.values, site.settings, file["origin"])
            return ReadFile(file, content, sheet, rows)
    except _Refused as refusal:
        _refuse(site, file, str(refusal))
        return None


def validate(site: Site, given: ReadFile) -> import_plan.ImportPlan | None:
    """Match the file's rows with the record and check them, unless the file is refused."""
    name = given.file["name"]
    with warehouse.reading(site.database) as db:
        record = import_plan.look_up(db, given.rows, "" if given.is_entry else name, given.content)
    try:
        with _refusing(name):
            return import_plan.assess(
                given.rows, record, site.settings, site.today(), entry=given.is_entry
            )
    except _Refused as refusal:
        _refuse(site, given.file, str(refusal))
        return None


def store(site: Site, given: ReadFile, assessed: import_plan.ImportPlan) -> None:
    file_id, name, sheet = given.file["file_id"], given.file["name"], given.sheet
    counts = assessed.counts
    workbook_id = None if given.is_entry or counts["analyses"] else assessed.workbook_id or file_id
    assessed = replace(
        assessed, rows=assessed.rows.assign(file_id=file_id, workbook_id=workbook_id)
    )
    headers = {canonical: header for header, canonical in sheet.columns.items()}
    reading = {"columns": sheet.columns, "unused": sheet.unused, "notes": sheet.notes}
    with warehouse.transaction(site.database) as db:
        storing.store(db, assessed, headers, who=given.file["who"], source=name)
        files.mark_stored(db, file_id, workbook_id, counts, reading)
        if validation.needs_qa(counts):
            notices.queue(db, "held", f"{name} has results for QA", validation.summary(counts))


def conclude(run: Run, file_ids: Sequence[int]) -> Intake:
    """Add up what became of the files, whoever took them in, and note it on the run."""
    taken = _files(run.site, file_ids)
    totals = _totals(taken)
    refused = {file["file_id"]: file["reason"] for file in taken if file["state"] == "refused"}
    if len(refused) < len(taken):
        names = taken[0]["name"] if len(taken) == 1 else f"{len(taken)} files"
        run.note(f"{names}: {validation.summary(totals)}")
    for reason in refused.values():
        run.note(f"Refused: {reason}")
    return Intake(**totals, report=None, refused=refused)


def findings_by_file(site: Site, file_ids: Sequence[int]) -> dict[int, list[Row]]:
    with warehouse.reading(site.database) as db:
        return {file_id: review.findings_in_file(db, file_id) for file_id in file_ids}


def publish_report(run: Run, file_ids: list[int]) -> Path:
    site, taken = run.site, _files(run.site, file_ids)
    findings = findings_by_file(site, file_ids)
    report = run.publish("validation", validation.page(site, taken, findings, _totals(taken)))
    paths = dict.fromkeys(file_ids, report)
    # Whoever sent one file must not be shown the counts of others that came at the same time.
    for file in taken if len(taken) > 1 else ():
        paths[file["file_id"]] = own = report.with_stem(f"validation-{file['file_id']}")
        write_whole(own, validation.page(site, [file], findings, _totals([file])).encode())
    with warehouse.transaction(site.database) as db:
        for file_id, path in paths.items():
            files.set_report(db, [file_id], path.relative_to(site.reports).as_posix())
    return report


def _files(site: Site, file_ids: Sequence[int]) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return [file for file_id in file_ids if (file := files.get(db, file_id))]


def _totals(taken: list[Row]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for file in taken:
        totals.update(file["counts"] or {})
    return totals


def _refuse(site: Site, file: Row, reason: str) -> None:
    with warehouse.transaction(site.database) as db:
        files.mark_refused(db, file["file_id"], reason)
        if file["channel"] in files.ENTRY_CHANNELS:
            # Whoever typed it has been told that it was saved.
            notices.queue(db, "failure", f"An entry by {file['who']} was refused", reason)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except StopewatchError as error:
        raise _Refused(str(error)) from None
    except (ArithmeticError, LookupError, TypeError, ValueError, RecursionError) as error:
        # Left pending, such a file would stop every later one at each attempt.
        logging.getLogger(__name__).debug("%s could not be taken in", name, exc_info=True)
        raise _Refused(
            f"{name} could not be taken in ({error!r}). Nothing of it is in use, and the file is "
            "kept. Please report this as a fault in Stopewatch."
        ) from error
