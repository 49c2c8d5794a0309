"""QA's answers to held, corrected and vanished values, each with a name and a reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import pandas as pd

from stopewatch import expectations, warehouse
from stopewatch.actions.ingest import import_plan, storing
from stopewatch.actions.ingest.import_plan import ImportPlan
from stopewatch.actions.ingest.intake import file_state
from stopewatch.actions.ingest.results import HISTORY_VALUES, as_declared
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.cells import changes_between, describe_changes, plain_ids, typed
from stopewatch.domain.record.corrections import corrected
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, audit, record_tables, results, review, search
from stopewatch.warehouse.storage.rows import Row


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

    With `keep_both`, what looked like a correction is a further specimen.
    """
    with storing.sole_editor(site), warehouse.transaction(site.database) as db:
        rows, others = _current(db, value_ids)
        for row in rows:
            if row["query"] is None and row["status"] == "accepted":
                raise StopewatchError(f"Value {row['value_id']} is in use and needs no release.")
            if keep_both and row["query"] != "correction":
                raise StopewatchError(f"Value {row['value_id']} is not a correction of another.")
        taken_up = {row["lineage_id"] for row in rows if row["status"] != "accepted"}
        others = [other for other in others if other["lineage_id"] in taken_up]
        if keep_both:
            review.stand_alone(db, _ids(rows))
            # A held value gave way to its supposed correction, and must now be seen after all.
            before = {other["lineage_id"]: other for other in others}
            settled = {o["lineage_id"] for o in others if o["status"] == "accepted"}
            lost = [o for k, o in before.items() if k not in settled and o["status"] == "replaced"]
            review.change(
                db, _ids(lost), "hold", who=who, reason=reason, status="held", query="held"
            )
        else:
            _replace(db, [o for o in others if o["status"] == "accepted"], who=who, reason=reason)
        _answer(db, rows, "keep both" if keep_both else "release", "accepted", who, reason)
        record_tables.refresh(db, review.samples_of(db, _ids([*rows, *others])))


def reject(site: Site, value_ids: Sequence[int], *, who: str, reason: str) -> None:
    """Take values out of use, turn down corrections, or cancel pending breaks."""
    with storing.sole_editor(site), warehouse.transaction(site.database) as db:
        rows, _ = _current(db, value_ids)
        for row in rows:
            if row["status"] == "rejected":
                raise StopewatchError(f"Value {row['value_id']} is already rejected.")
        _answer(db, rows, "reject", "rejected", who, reason)
        record_tables.refresh(db, review.samples_of(db, _ids(rows)))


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

    With `whole_sample`, the other values and pending breaks of its sample change with it.
    """
    settings = site.settings
    if whole_sample and (own := {"ucs_mpa", "specimen_id", "age_days", "test_date"} & set(changes)):
        raise StopewatchError(f"{min(own)} is one specimen's. Correct it on that value alone.")
    with storing.sole_editor(site):
        with warehouse.reading(site.database) as db:
            siblings = review.same_sample(db, value_id) if whole_sample else []
            rows, others = _current(db, [value_id, *siblings])
            old = as_declared(results.by_id(db, _ids(rows)), settings)
            new = corrected(old, changes, settings)
            new = typed(new.assign(sample_ref=plain_ids(new["sample_id"])), settings)
            record = import_plan.look_up(db, new)
        assessed = import_plan.assess_retyped(new, record, settings, site.today())
        _refuse_holds(assessed, old, changes)
        assessed = replace(assessed, rows=assessed.rows.assign(status="accepted"))
        with warehouse.transaction(site.database) as db:
            new_ids = storing.add_rows(db, assessed, {})["value_id"].tolist()
            live = [other for other in others if other["status"] in ("accepted", "held")]
            _replace(db, [*rows, *live], who=who, reason=reason)
            review.change(db, new_ids, "correct", who=who, reason=reason, query=None)
            at = _ids(rows).index(value_id)
            cells = new.iloc[at].drop(list(results.BOOKKEEPING)).to_dict()
            said = describe_changes(changes_between(old.iloc[at].to_dict(), cells), settings)
            subject = f"{_listed(rows)}: {said}"
            audit.record(
                db, who=who, action="correct", subject=subject, reason=reason, value_ids=new_ids
            )
            results.advance_revision(db)
            record_tables.refresh(db, review.samples_of(db, new_ids))
    return int(new_ids[at])


def _refuse_holds(assessed: ImportPlan, old: pd.DataFrame, changes: Mapping[str, object]) -> None:
    for finding in assessed.findings:
        value_id, lineage_id, status = old.loc[
            finding.position, ["value_id", "lineage_id", "status"]
        ]
        # QA has already accepted whatever a value in use was once held for.
        excused = status == "accepted" and finding.column not in changes
        excused &= (lineage_id, finding.rule, finding.column) in assessed.record.known_holds
        if finding.severity == "hold" and not excused:
            raise StopewatchError(
                f"Nothing was changed, because value {value_id} would be held "
                f"({finding.rule}): {finding.message}"
            )


def _listed(rows: list[Row]) -> str:
    ids = _ids(rows)
    more = f" and {len(ids) - 20:,} more" if ids[20:] else ""
    return f"{'values' if ids[1:] else 'value'} {', '.join(map(str, ids[:20]))}{more}"


def _answer(db: Db, rows: list[Row], action: str, status: str, who: str, reason: str) -> None:
    audit.record(
        db, who=who, action=action, subject=_listed(rows), reason=reason, value_ids=_ids(rows)
    )
    review.change(db, _ids(rows), action, who=who, reason=reason, status=status, query=None)
    if any((row["status"] == "accepted") != (status == "accepted") for row in rows):
        results.advance_revision(db)


def _replace(db: Db, rows: list[Row], *, who: str, reason: str) -> None:
    review.change(db, _ids(rows), "replace", who=who, reason=reason, status="replaced", query=None)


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
        if row["status"] == "replaced" and not replaced_too:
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
        if old is None or old["status"] != "accepted":
            before[version["lineage_id"]] = version
    return versions


def _ids(rows: Sequence[Row]) -> list[int]:
    return [row["value_id"] for row in rows]
