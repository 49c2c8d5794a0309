"""What a file would add to the record: reconciled, completed and validated, but not stored."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from stopewatch import expectations
from stopewatch.actions.ingest.results import HISTORY_VALUES, as_declared, blended
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.record.cells import changes_between, describe_changes, plain_ids, typed
from stopewatch.domain.record.inheritance import (
    filled,
    joined_to_samples,
    spelled_as_on_record,
    with_ages,
)
from stopewatch.domain.record.reconcile import Reconciliation, reconcile, reconcile_analyses
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.expectations import Finding
from stopewatch.warehouse import Db, files, results, review

_FROM_THE_READER = (
    "state",
    "worked_out",
    "further_specimen",
    "source_sheet",
    "source_row",
    "source_column",
    "stated_mean_mpa",
)


@dataclass(frozen=True)
class StoredRecord:
    """The part of the warehouse that bears on one file."""

    stored: pd.DataFrame
    history: pd.DataFrame
    analyses: pd.DataFrame
    # The (lineage_id, rule, column) of each hold that QA has been shown.
    known_holds: set[tuple[int, str, str]]
    named_workbook: int | None = None
    seen_before: bool = False


@dataclass(frozen=True)
class ImportPlan:
    """`rows` are the file's, in order, each with its `match_kind`, `status` and `partner`.

    `added` has the cells with which duplicates fill blanks in their stored partners.
    """

    rows: pd.DataFrame
    findings: list[Finding]
    record: StoredRecord
    plan: Reconciliation
    added: pd.DataFrame

    @property
    def counts(self) -> dict[str, int]:
        """Strength values, or analyses, by what becomes of them; then the other things to know."""
        state, status, outcome = (self.rows[name] for name in ("state", "status", "match_kind"))
        counted, fresh = state.isin(["measured", "analysis"]), outcome != "duplicate"
        masks = {
            "accepted": counted & fresh & (status == "accepted"),
            "held": counted & fresh & (status == "held"),
            "duplicates": counted & ~fresh,
            "corrections": outcome == "correction",
            "pending": fresh & (state == "pending"),
            "pending_held": fresh & (state == "pending") & (status == "held"),
            "too_soft": fresh & (state == "too_soft"),
            "analyses": state == "analysis",
        }
        return {name: int(mask.sum()) for name, mask in masks.items()} | {
            "vanished": len(self.plan.vanished),
            "warnings": len({f.position for f in self.findings if f.severity == "warn"}),
        }


def as_rows(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Shape what the reader gave as the warehouse keeps it."""
    own = ("material", "analysed_on") if _are_analyses(table) else ()
    extra = table.columns.difference(
        [*_facts(table, settings), *_FROM_THE_READER, *own], sort=False
    )
    rows = table.drop(columns=extra).assign(extras=results.packed(table[extra]))
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, "sample_id", "cast_date", "age_days"])))
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, "planned_age_days", "origin"])))
    rows = rows.assign(sample_ref=plain_ids(rows["sample_id"]))
    return typed(rows.reset_index(drop=True), settings)


def look_up(db: Db, rows: pd.DataFrame, name: str = "", content: bytes = b"") -> StoredRecord:
    named_workbook = files.workbook_named(db, name)
    if _are_analyses(rows):
        stored = results.analyses(db).assign(workbook_size=np.nan)
    else:
        samples = rows[["sample_ref", "cast_date"]].drop_duplicates()
        stored = results.related(db, samples, named_workbook, largest=2 * len(rows))
    return StoredRecord(
        stored,
        results.latest(db, HISTORY_VALUES),
        results.accepted(db, "analysis"),
        review.known_holds(db),
        named_workbook,
        files.was_stored(db, content),
    )


def no_record() -> StoredRecord:
    """Return what a site with nothing stored would."""
    nothing = pd.DataFrame(columns=[*results.BOOKKEEPING, *results.SEARCHABLE, "workbook_size"])
    return StoredRecord(nothing, nothing, nothing, set())


def assess(
    rows: pd.DataFrame,
    record: StoredRecord,
    settings: Settings,
    today: date,
    *,
    entry: bool = False,
) -> ImportPlan:
    stored = as_declared(record.stored, settings)
    facts = _facts(rows, settings)
    if _are_analyses(rows):
        plan = reconcile_analyses(stored, rows, ANALYSED)
    else:
        rows = with_ages(rows, stored)
        plan = reconcile(
            stored, rows, facts, settings.inputs, entry=entry, named_workbook=record.named_workbook
        )
    if record.seen_before:
        # An old copy lacks what came after it, which has not vanished.
        plan = replace(plan, vanished=[])
    return _judge(rows, replace(record, stored=stored), plan, settings, today)


def assess_retyped(
    rows: pd.DataFrame, record: StoredRecord, settings: Settings, today: date
) -> ImportPlan:
    """Assess stored rows that QA has corrected, as if their earlier versions had never been."""
    stored, history = (
        frame[~frame["lineage_id"].isin(rows["lineage_id"])].reset_index(drop=True)
        for frame in (record.stored, record.history)
    )
    record = replace(record, stored=as_declared(stored, settings), history=history)
    plan = Reconciliation(np.full(len(rows), "new", dtype=object), np.full(len(rows), -1))
    return _judge(rows, record, plan, settings, today)


def _judge(
    rows: pd.DataFrame, record: StoredRecord, plan: Reconciliation, settings: Settings, today: date
) -> ImportPlan:
    """Complete and validate the rows that `plan` would store."""
    stored = record.stored
    partners = stored.reindex(plan.partner).reset_index(drop=True)
    rows = rows.assign(match_kind=plan.outcome, partner=plan.partner, status="accepted")
    added = _added_cells(rows, partners, record, settings)
    repeated, completes = rows["match_kind"] == "duplicate", rows.index.isin(added.index)
    checked = ~repeated | completes
    if not checked.any():
        return ImportPlan(rows, [], record, plan, added)

    if _are_analyses(rows):
        rows = filled(rows, partners[completes], list(ANALYSED))
        found = expectations.validate_analyses(rows[checked], settings)
    else:
        history = pd.concat([as_declared(record.history, settings), stored])
        rows = spelled_as_on_record(rows, history, settings)
        rows = joined_to_samples(rows, partners, stored, settings)
        rows = filled(
            rows, partners[["planned_age_days", "origin"]], ["planned_age_days", "origin"]
        )
        rows["planned_age_days"] = rows["planned_age_days"].fillna(rows["age_days"])
        # Repeated rows count as they stand on record, where QA may have corrected them.
        history = history[~history["lineage_id"].isin(partners["lineage_id"][~repeated])]
        history = history.query("status == 'accepted' and state == 'measured'")
        history = history.drop_duplicates("value_id")
        found = expectations.validate(_with_whole_sets(rows, checked), settings, history, today)
    at = np.flatnonzero(checked).tolist()
    found = [replace(finding, position=at[finding.position]) for finding in found]

    # Filling a blank needs nobody's consent, unless it is what makes the row impossible.
    lineage_id = partners["lineage_id"].to_numpy()
    findings = [
        f
        for f in found
        if not completes[f.position]
        or (
            f.severity == "hold"
            and (lineage_id[f.position], f.rule, f.column) not in record.known_holds
        )
    ]
    held = rows.index.isin([f.position for f in findings if f.severity == "hold"])
    rows.loc[held & completes, "match_kind"] = "correction"
    rows.loc[held | (rows["match_kind"] == "correction"), "status"] = "held"
    findings = sorted(
        [*_corrections(rows, partners, settings), *findings], key=lambda f: f.position
    )
    return ImportPlan(rows, findings, record, plan, added[~held[added.index]])


def _are_analyses(rows: pd.DataFrame) -> bool:
    return bool((rows["state"] == "analysis").any())


def _facts(rows: pd.DataFrame, settings: Settings) -> list[str]:
    return [name for name in rows if name in FIELDS or name in settings.fields]


def _with_whole_sets(rows: pd.DataFrame, checked: pd.Series) -> pd.DataFrame:
    """Return the checked rows; a stated mean says nothing of a part of its specimens."""
    if "stated_mean_mpa" in rows:
        sets = [rows["source_sheet"], rows["source_row"], rows["age_days"]]
        whole = checked.groupby(sets, dropna=False).transform("all")
        rows = rows.assign(stated_mean_mpa=rows["stated_mean_mpa"].where(whole))
    return rows[checked]


def _added_cells(
    rows: pd.DataFrame, partners: pd.DataFrame, record: StoredRecord, settings: Settings
) -> pd.DataFrame:
    in_use = (rows["match_kind"] == "duplicate") & partners["status"].isin(["accepted", "held"])
    names = _facts(rows, settings)
    cells = rows.loc[in_use & (rows["state"] == partners["state"]), names]
    if cells.empty:
        return cells
    # A cell that QA has blanked stays blank, and a figure that an export showed as blended must
    # go on following the analyses.
    known = blended(record.stored, record.analyses).reindex(columns=names).notna()
    ever = known.groupby(record.stored["lineage_id"]).any()
    ever = ever.loc[partners.loc[cells.index, "lineage_id"]].set_axis(cells.index)
    return cells.mask(ever).dropna(how="all")


def _corrections(rows: pd.DataFrame, partners: pd.DataFrame, settings: Settings) -> list[Finding]:
    names = [*_facts(rows, settings), "state"]
    changed = rows["match_kind"] == "correction"
    pairs = zip(
        np.flatnonzero(changed).tolist(),
        partners[changed].to_dict("records"),
        rows.loc[changed, names].to_dict("records"),
        strict=True,
    )
    findings = []
    for position, old, new in pairs:
        changes = changes_between(old, {name: cell for name, cell in new.items() if pd.notna(cell)})
        column = "ucs_mpa" if "ucs_mpa" in changes else next(iter(changes), "ucs_mpa")
        findings.append(
            Finding(
                position,
                "hold",
                "correction",
                column,
                changes.get(column, ("", ""))[1],
                f"It changes value {old['value_id']:.0f}: {describe_changes(changes, settings)}.",
                "Release it to confirm the change, reject it to keep the record as it is, or keep "
                "both if it is a further specimen.",
            )
        )
    return findings
