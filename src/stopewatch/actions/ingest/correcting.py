"""QA's corrections. What a sample owns changes on all of its rows, and on nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.ingest import holds, import_plan, storing
from stopewatch.actions.ingest.import_plan import ImportPlan
from stopewatch.actions.ingest.results import as_declared
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import corrections
from stopewatch.domain.record.ages import TIMES
from stopewatch.domain.record.cells import changes_between, describe_changes
from stopewatch.domain.record.inheritance import contradictions
from stopewatch.domain.record.matching.reconcile import all_new
from stopewatch.domain.record.states import LIVE, Query, Status
from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, audit
from stopewatch.warehouse.lab import record, record_tables, results, review

_NOT_CELLS = [*results.BOOKKEEPING, "match_kind", "partner"]


def correct(
    site: Site, value_id: int, changes: Mapping[str, object], *, whole_sample: bool, **why: str
) -> int:
    """Store the new versions, and return the id of the one that stands for `value_id`."""
    settings = site.settings
    with warehouse.reading(site.database) as db:
        old = as_declared(results.of_samples(db, [value_id]), settings).set_index(
            "value_id", drop=False
        )
        row = old.loc[value_id].to_dict()
        cells = corrections.read_changes(row, changes, settings)
        shared = corrections.for_whole_sample(row, cells, settings, asked=whole_sample)
        if cells.get("sample_id") and not whole_sample:
            namesakes = record.samples(db, sample_id=cells["sample_id"])
            cells = corrections.moved_to(row, cells, namesakes, settings)
        new = corrections.corrected(
            old, dict.fromkeys(old.index, shared) | {value_id: cells}, settings
        )
        if new.empty:
            raise StopewatchError(
                "That changes nothing. Give a cell a new value, or release the row."
            )
        # A change that is held for this specimen outlives a correction of its sample alone.
        rivals = [
            version["value_id"]
            for version in review.versions(db, [value_id] if value_id in new.index else [])
            if version["value_id"] != value_id
            and version["status"] in LIVE
            and (cells != shared or version["status"] == Status.ACCEPTED)
        ]
        new = new.drop(index=rivals, errors="ignore")
        found = import_plan.look_up(db, new)
        earlier_findings = review.findings_of(db, new.index.tolist())

    assessed = import_plan.assess_retyped(new.reset_index(drop=True), found, settings, site.today())
    edited = {*cells, *(TIMES if set(cells) & {*TIMES, "planned_age_days"} else ())}
    assessed, kept = _with_statuses(assessed, old, value_id, edited, earlier_findings)
    assessed = _under_the_same_key(assessed, old)
    with warehouse.transaction(site.database) as db:
        new_ids = _rewrite(db, assessed, kept, **why)
        review.replace(db, rivals, **why)
        if (
            value_id not in new_ids
            and row["query"] == Query.HELD
            and row["status"] == Status.ACCEPTED
        ):
            # Its sample now agrees with it, which is all that was asked.
            review.change(db, [value_id], "release", query=None, **why)
        shown = value_id if value_id in new_ids else next(iter(new_ids))
        after = assessed.rows.set_index("value_id").loc[shown].drop(_NOT_CELLS, errors="ignore")
        said = describe_changes(
            changes_between(old.loc[shown].to_dict(), after.to_dict()), settings
        )
        settled = settle(db, list(new_ids.values()), settings, **why)
        subject = f"{listed([*new_ids, *settled])}: {said}"
        audit.record(db, action="correct", subject=subject, value_ids=[*new_ids, *settled], **why)
        results.advance_revision(db)
        conclude(db, [*new_ids, *rivals], **why)
    return new_ids.get(value_id, value_id)


def carry_over(
    db: Db, value_ids: Sequence[int], settings: Settings, *, may_differ: bool, **why: str
) -> list[int]:
    """Make the samples of rows that are being released agree with them; return the rows changed."""
    family = as_declared(results.of_samples(db, value_ids), settings).set_index(
        "value_id", drop=False
    )
    rows = family.loc[list(value_ids)].assign(status=Status.ACCEPTED.value)
    others = family[~family["lineage_id"].isin(rows["lineage_id"])]
    of_samples: dict[str, Row] = {}
    for among in (others.iloc[:0], others):
        for value_id, changes in contradictions(rows, among, settings).items():
            row = rows.loc[value_id]
            if among.empty or not may_differ or row["query"] != Query.CORRECTION:
                raise StopewatchError(
                    f"Value {value_id} would give sample {row['sample_id']} a second mix, pour or "
                    f"stope ({describe_changes(changes, settings)}). Correct that cell or its id."
                )
            of_samples.setdefault(row["sample_key"], {}).update(row[list(changes)])
    cells = {n: of_samples[key] for n, key in others["sample_key"].items() if key in of_samples}
    new = corrections.corrected(others.loc[list(cells)], cells, settings)
    if new.empty:
        return []
    plan = ImportPlan(all_new(new.reset_index(drop=True)), [], import_plan.no_record())
    held = new.index[new["status"] == Status.HELD].tolist()
    return list(_rewrite(db, plan, review.findings_of(db, held), **why).values())


def settle(db: Db, value_ids: Sequence[int], settings: Settings, **why: str) -> list[int]:
    """Accept the rows of these samples that were held only for saying what the sample now says."""
    family = results.of_samples(db, value_ids).set_index("value_id", drop=False)
    asks = (family["query"] == Query.CORRECTION) & (family["status"] == Status.HELD)
    if not asks.any():
        return []
    family = as_declared(family, settings)
    asking, accepted = (
        family[asks],
        family[family["status"] == Status.ACCEPTED],
    )
    has_more = set(contradictions(asking, accepted, settings)) | {
        finding["value_id"]
        for finding in review.findings_of(db, asking.index.tolist())
        if finding["severity"] == "hold" and finding["rule"] != holds.SAMPLE_DIFFERS
    }
    has_sample = asking["sample_key"].isin(accepted["sample_key"])
    settled = asking[has_sample & ~asking.index.isin(has_more)]
    outdated = accepted.index[accepted["lineage_id"].isin(settled["lineage_id"])]
    review.replace(db, outdated.tolist(), **why)
    ids: list[int] = settled.index.tolist()
    review.change(db, ids, "release", status=Status.ACCEPTED.value, query=None, **why)
    return ids


def conclude(db: Db, value_ids: Sequence[int], **why: str) -> None:
    """Bring the record's tables up to date, and make due again what these values have left."""
    keys = review.samples_of(db, value_ids)
    record_tables.refresh(db, keys)
    if review.plan_again(db, review.without_renamed(db, value_ids), **why):
        results.advance_revision(db)
        record_tables.refresh(db, keys)


def listed(value_ids: Sequence[int]) -> str:
    more = f" and {len(value_ids) - 20:,} more" if value_ids[20:] else ""
    return f"{'values' if value_ids[1:] else 'value'} {', '.join(map(str, value_ids[:20]))}{more}"


def _with_statuses(
    assessed: ImportPlan, old: pd.DataFrame, value_id: int, edited: set[str], findings: list[Row]
) -> tuple[ImportPlan, list[Row]]:
    """Accept the corrected row. Another stays held unless the correction mends all that held it.

    Also returns the earlier findings that still stand.
    """
    rows = assessed.rows
    before = old.loc[rows["value_id"]].set_axis(rows.index)
    is_target = rows["value_id"] == value_id
    waits = (before["status"] == Status.HELD) & ~is_target
    found_again = set()
    for finding in (f for f in assessed.findings if f.severity == "hold"):
        version = before.loc[finding.position]
        found_again.add(version["value_id"])
        # QA has already accepted whatever a value in use was once held for.
        hold = (version["lineage_id"], finding.rule, finding.column)
        excused = hold in assessed.record.known_holds or finding.rule == holds.SAMPLE_DIFFERS
        excused &= version["status"] == Status.ACCEPTED and finding.column not in edited
        excused &= not (is_target[finding.position] and "sample_id" in edited)
        if not (excused or waits[finding.position]):
            raise StopewatchError(
                f"Nothing was changed, because value {version['value_id']} would be held "
                f"({finding.rule}): {finding.message}"
            )
    waiting = set(rows["value_id"][waits])
    mended = {
        f["value_id"]
        for f in findings
        if before["query"][rows["value_id"] == f["value_id"]].eq(Query.HELD).all()
    } - found_again
    mended -= {
        f["value_id"] for f in findings if f["severity"] == "hold" and f["column"] not in edited
    }
    waits &= ~rows["value_id"].isin(mended)
    # A vanished or too-soft specimen still waits for QA to see it.
    query = before["query"].where(waits | ((before["status"] == Status.ACCEPTED) & ~is_target))
    status = waits.map({True: Status.HELD.value, False: Status.ACCEPTED.value})
    still_asked = (waiting - mended) | set(rows["value_id"][query == Query.VANISHED])
    fresh = [f for f in assessed.findings if rows["value_id"][f.position] not in still_asked]
    plan = replace(assessed, rows=rows.assign(status=status, query=query), findings=fresh)
    return plan, [f for f in findings if f["value_id"] in still_asked]


def _under_the_same_key(assessed: ImportPlan, old: pd.DataFrame) -> ImportPlan:
    """A sample that keeps its id keeps its key, to which pages and models refer."""
    rows, stored = assessed.rows, assessed.record.stored
    before = old.loc[rows["value_id"]].set_axis(rows.index)
    same = (rows[["sample_ref", "origin"]] == before[["sample_ref", "origin"]]).all(axis=1)
    joins_another = rows["sample_key"].isin(stored["sample_key"][stored["status"].isin(LIVE)])
    keys = rows["sample_key"].mask(same & ~joins_another, before["sample_key"])
    return replace(assessed, rows=rows.assign(sample_key=keys))


def _rewrite(db: Db, plan: ImportPlan, findings: list[Row], **why: str) -> dict[int, int]:
    """Store rows in place of the versions whose `value_id` they carry; return old id to new."""
    added = storing.add_rows(db, plan, {})
    new_ids = dict(zip(plan.rows["value_id"].tolist(), added["value_id"].tolist(), strict=True))
    review.replace(db, list(new_ids), **why)
    review.copy_findings(db, findings, new_ids)
    review.change(db, list(new_ids.values()), "correct", **why)
    return new_ids
