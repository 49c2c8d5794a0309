"""QA's answers to held, corrected and vanished values, each with a name and a reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from stopewatch import expectations, warehouse
from stopewatch.actions.ingest import correcting, storing
from stopewatch.actions.ingest.intake import file_state
from stopewatch.actions.ingest.results import HISTORY_VALUES, as_declared
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.cells import changes_between
from stopewatch.domain.record.states import Query, State, Status
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, audit
from stopewatch.warehouse.lab import record_tables, results, review, search


def held(site: Site, limit: int = 50, offset: int = 0) -> list[Row]:
    """Return what awaits QA, oldest first, each with its `cells`, `findings` and `changes`."""
    with warehouse.reading(site.database) as db:
        return held_in(db, limit, offset)


def held_in(db: Db, limit: int = 50, offset: int = 0) -> list[Row]:
    waiting = review.queue(db, limit, offset)
    wanted = set(waiting)
    return [version for version in _described(db, waiting) if version["value_id"] in wanted]


def held_from(site: Site, file_id: int) -> list[int]:
    with warehouse.reading(site.database) as db:
        return review.queued_from(db, file_id)


def findings_table(site: Site, file_id: int) -> pd.DataFrame:
    """Return all of a file's findings, of which its report may show only the first."""
    file_state(site, file_id)
    with warehouse.reading(site.database) as db:
        findings = review.findings_in_file(db, file_id)
    columns = ["source_sheet", "source_row", "sample_id", "header", "value", "severity", "rule"]
    table = pd.DataFrame(findings, columns=[*columns, "message", "remedy", "value_ids"])
    return table.assign(value_ids=[" ".join(map(str, ids)) for ids in table["value_ids"]])


def suite(site: Site, *, materials: bool = False) -> str:
    """Return the suite as JSON, with the usual ranges that the site's results give today."""
    with warehouse.reading(site.database) as db:
        latest = results.latest(db, HISTORY_VALUES)
    history = as_declared(latest, site.settings)
    return expectations.suite_json(site.settings, history, materials=materials)


def history(site: Site, value_id: int) -> list[Row]:
    """Return every version of a value, oldest first, as `held` does and with its `events`."""
    with warehouse.reading(site.database) as db:
        _current(db, [value_id], replaced_too=True)
        versions = _described(db, [value_id])
        events = review.events(db, _ids(versions))
    return [v | {"events": [e for e in events if e["value_id"] == v["value_id"]]} for v in versions]


def release(
    site: Site, value_ids: Sequence[int], *, who: str, reason: str, keep_both: bool = False
) -> None:
    """Put held values to use, confirm corrections, or keep values that were queried.

    Confirming another mix, pour or stope changes the whole sample. With `keep_both`, what looked
    like a correction is a further specimen.
    """
    why = {"who": who, "reason": reason}
    with storing.sole_editor(site), warehouse.transaction(site.database) as db:
        rows, others = _current(db, value_ids)
        for row in rows:
            if row["query"] is None and row["status"] == Status.ACCEPTED:
                raise StopewatchError(f"Value {row['value_id']} is in use and needs no release.")
            if keep_both and row["query"] != Query.CORRECTION:
                raise StopewatchError(f"Value {row['value_id']} is not a correction of another.")
        taken_up = [row for row in rows if row["status"] != Status.ACCEPTED]
        lineages = {row["lineage_id"] for row in taken_up}
        others = [other for other in others if other["lineage_id"] in lineages]
        outdated = [] if keep_both else [o for o in others if o["status"] == Status.ACCEPTED]
        if keep_both:
            _keep_both(db, rows, others, why)
        with_them = correcting.carry_over(
            db, _ids(taken_up), site.settings, may_differ=not keep_both, **why
        )
        review.replace(db, _ids(outdated), **why)
        action = "keep both" if keep_both else "release"
        _answer(db, rows, action, Status.ACCEPTED, why)
        with_them += correcting.settle(db, _ids(taken_up), site.settings, **why)
        _audit(db, action, [*_ids(rows), *with_them], why)
        correcting.conclude(db, _ids([*rows, *outdated]), **why)
        if keep_both:
            # These are no longer versions of the rows, so their samples were not among the above.
            record_tables.refresh(db, review.samples_of(db, _ids(others)))


def reject(site: Site, value_ids: Sequence[int], *, who: str, reason: str) -> None:
    """Take values out of use, turn down corrections, or cancel pending breaks.

    A planned break that is left with no result is due again.
    """
    why = {"who": who, "reason": reason}
    with storing.sole_editor(site), warehouse.transaction(site.database) as db:
        rows, _ = _current(db, value_ids)
        for row in rows:
            if row["status"] == Status.REJECTED:
                raise StopewatchError(f"Value {row['value_id']} is already rejected.")
        _audit(db, "reject", _ids(rows), why)
        _answer(db, rows, "reject", Status.REJECTED, why)
        correcting.conclude(db, _ids(rows), **why)


def cancel_due_before(site: Site, day: date, *, who: str, reason: str) -> None:
    """An old workbook can bring hundreds of blank breaks that will never be made."""
    with warehouse.reading(site.database) as db:
        value_ids = search.due_before(db, day)
    if not value_ids:
        raise StopewatchError(f"No break was due before {day}.")
    reject(site, value_ids, who=who, reason=reason)


def correct(
    site: Site,
    value_id: int,
    changes: Mapping[str, object],
    *,
    who: str,
    reason: str,
    whole_sample: bool = False,
) -> int:
    """Store a new version with these cells changed, and return its id. It must pass every hold.

    What its sample owns changes on all the sample's rows. With `whole_sample`, so does any cell.
    """
    with storing.sole_editor(site):
        with warehouse.reading(site.database) as db:
            _current(db, [value_id])
        return correcting.correct(
            site, value_id, changes, whole_sample=whole_sample, who=who, reason=reason
        )


def _keep_both(db: Db, rows: list[Row], others: list[Row], why: dict[str, str]) -> None:
    review.stand_alone(db, _ids(rows))
    # A held value gave way to its supposed correction, and must now be seen after all.
    before = {other["lineage_id"]: other for other in others if other["state"] != State.PENDING}
    in_use = {other["lineage_id"] for other in others if other["status"] == Status.ACCEPTED}
    lost = [o for k, o in before.items() if k not in in_use and o["status"] == Status.REPLACED]
    review.change(db, _ids(lost), "hold", status=Status.HELD.value, query=Query.HELD.value, **why)


def _audit(db: Db, action: str, value_ids: list[int], why: dict[str, str]) -> None:
    audit.record(
        db, action=action, subject=correcting.listed(value_ids), value_ids=value_ids, **why
    )


def _answer(db: Db, rows: list[Row], action: str, status: Status, why: dict[str, str]) -> None:
    review.change(db, _ids(rows), action, status=status.value, query=None, **why)
    if any((row["status"] == Status.ACCEPTED) != (status == Status.ACCEPTED) for row in rows):
        results.advance_revision(db)


def _current(
    db: Db, value_ids: Sequence[int], *, replaced_too: bool = False
) -> tuple[list[Row], list[Row]]:
    """Return these records, and apart from them their other versions."""
    if not value_ids:
        raise StopewatchError("Choose at least one value. `stopewatch held` lists those waiting.")
    wanted = set(value_ids)
    versions = review.versions(db, [value_id for value_id in wanted if 0 < value_id < 2**31])
    rows = [version for version in versions if version["value_id"] in wanted]
    if missing := wanted - set(_ids(rows)):
        raise StopewatchError(f"There is no value {min(missing)}. See `stopewatch held`.")
    seen: dict[int, int] = {}
    for row in rows:
        value_id = row["value_id"]
        if row["status"] == Status.REPLACED and not replaced_too:
            raise StopewatchError(
                f"Value {value_id} has a newer version. See `stopewatch trace {value_id}`."
            )
        if (twin := seen.setdefault(row["lineage_id"], value_id)) != value_id:
            raise StopewatchError(
                f"Values {twin} and {value_id} are versions of one specimen. Answer one at a time."
            )
    return rows, [version for version in versions if version["value_id"] not in wanted]


def _described(db: Db, value_ids: list[int]) -> list[Row]:
    """Return all versions, each with its `changes` from the one that it would replace."""
    versions = review.versions(db, value_ids)
    findings = defaultdict(list)
    for finding in review.findings_of(db, _ids(versions)):
        findings[finding["value_id"]].append(finding)
    before: dict[int, Row] = {}
    for version in versions:
        cells = {name: version[name] for name in results.SEARCHABLE} | version["attributes"]
        version["cells"] = {name: cell for name, cell in cells.items() if cell is not None}
        version["findings"] = findings[version["value_id"]]
        old = before.get(version["lineage_id"])
        version["changes"] = changes_between(old["cells"], version["cells"]) if old else {}
        if old is None or old["status"] != Status.ACCEPTED:
            before[version["lineage_id"]] = version
    return versions


def _ids(rows: Sequence[Row]) -> list[int]:
    return [row["value_id"] for row in rows]
