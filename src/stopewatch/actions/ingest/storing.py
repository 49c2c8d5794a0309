"""Writing an assessed file into the warehouse. The caller supplies the one transaction."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd

from stopewatch.actions.ingest.import_plan import ImportPlan
from stopewatch.domain.record.cells import shown
from stopewatch.domain.site import Site
from stopewatch.expectations import Finding
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db, record_tables, results, review
from stopewatch.warehouse.storage.rows import next_id

_NOT_STORED = ["match_kind", "partner", "further_specimen", "stated_mean_mpa"]


@contextmanager
def sole_editor(site: Site) -> Iterator[None]:
    """Keep the results still between reading and writing, without shutting out their readers."""
    with locked(site.state / "results.lock"):
        yield


def store(
    db: Db, assessed: ImportPlan, headers: Mapping[str, str], *, who: str, source: str
) -> None:
    """Add the rows, with their `file_id` and `workbook_id`, and note what they say of others."""
    rows, stored = assessed.rows, assessed.record.stored
    earlier = stored[stored["lineage_id"].isin(stored["lineage_id"].reindex(rows["partner"]))]
    fresh = add_rows(db, assessed, headers)

    renewed = earlier[earlier["lineage_id"].isin(fresh["lineage_id"])]
    # An accepted strength stands until QA confirms its correction.
    gives_way = (renewed["status"] == "held") | (
        (renewed["status"] == "accepted") & (renewed["state"] == "pending")
    )
    reason = f"{source} has a newer version."
    review.change(
        db,
        _ids(renewed[gives_way]),
        "replace",
        who=who,
        reason=reason,
        status="replaced",
        query=None,
    )

    fuller = rows[rows.index.isin(assessed.added.index) | _new_extras(assessed)]
    if len(fuller):
        value_ids = _ids(stored.iloc[fuller["partner"]])
        cells = assessed.added.reindex(fuller.index).join(fuller[["extras", "sample_ref"]])
        results.fill_blanks(db, cells.assign(value_id=value_ids))
        review.change(db, value_ids, "complete", who=who, reason=f"{source} fills in blank cells.")

    if not assessed.record.seen_before:
        back = earlier[earlier["absent"].astype(bool) & (earlier["status"] == "accepted")]
        reason = f"{source} has it again."
        review.change(db, _ids(back), "reappear", who=who, reason=reason, absent=False, query=None)
    _query_vanished(db, stored.iloc[assessed.plan.vanished], rows, who=who, source=source)

    in_use = (fresh["status"] == "accepted").any() or not assessed.added.empty
    if in_use or (renewed["status"][gives_way] == "accepted").any():
        results.advance_revision(db)
    touched = pd.concat([fresh, renewed, stored.iloc[fuller["partner"]]]).reindex(
        columns=["sample_key"]
    )
    record_tables.refresh(db, touched["sample_key"].dropna())


def add_rows(db: Db, assessed: ImportPlan, headers: Mapping[str, str]) -> pd.DataFrame:
    """Store every row but the duplicates, with its findings, and return them with their ids."""
    fresh = assessed.rows[assessed.rows["match_kind"] != "duplicate"].copy()
    fresh["value_id"] = next_id(db, "records", "value_id") + np.arange(len(fresh))
    lineage = assessed.record.stored["lineage_id"].reindex(fresh["partner"]).set_axis(fresh.index)
    if "lineage_id" not in fresh:
        fresh["lineage_id"] = lineage.fillna(fresh["value_id"]).astype(int)
    fresh["query"] = (
        fresh["state"]
        .where(fresh["state"] == "too_soft")
        .mask(fresh["status"] == "held", "held")
        .mask(fresh["match_kind"] == "correction", "correction")
    )
    if len(fresh):
        fresh["origin"] = fresh["origin"].fillna("plant")
        results.add(db, fresh.drop(columns=_NOT_STORED, errors="ignore"))
    _add_findings(db, assessed.findings, fresh, headers)
    return fresh


def _new_extras(assessment: ImportPlan) -> pd.Series:
    """Mark the duplicates that bring an undeclared column which their stored partner lacks."""
    rows = assessment.rows
    old = assessment.record.stored["extras"].reindex(rows["partner"]).fillna("{}")
    fuller = [
        new != kept and not json.loads(new).keys() <= json.loads(kept).keys()
        for new, kept in zip(rows["extras"].tolist(), old.tolist(), strict=True)
    ]
    return (rows["match_kind"] == "duplicate") & np.array(fuller, dtype=bool)


def _query_vanished(
    db: Db, gone: pd.DataFrame, rows: pd.DataFrame, *, who: str, source: str
) -> None:
    """A deleted row may be a low break that someone would rather not have, so it stays in use."""
    if gone.empty:
        return
    message = f"An earlier edition had it in this row; {source} no longer has it. It stays in use."
    remedy = "Reject it if it was a mistake, or release it to keep it."
    review.change(db, _ids(gone), "vanish", who=who, reason=message, absent=True, query="vanished")
    findings = [
        Finding(position, "warn", "vanished", "ucs_mpa", shown(ucs_mpa), message, remedy)
        for position, ucs_mpa in gone["ucs_mpa"].items()
    ]
    _add_findings(db, findings, gone.assign(file_id=rows["file_id"].iloc[0]), {})


def _add_findings(
    db: Db, findings: list[Finding], rows: pd.DataFrame, headers: Mapping[str, str]
) -> None:
    if not findings:
        return
    table = pd.DataFrame(map(vars, findings))
    about = rows.reindex(
        index=table.pop("position"), columns=["file_id", "value_id", "source_column"]
    )
    table = table.join(about.reset_index(drop=True))
    strength_header = table.pop("source_column").where(table["column"] == "ucs_mpa")
    header = strength_header.fillna(table["column"].map(headers)).fillna(table["column"])
    review.add_findings(db, table.assign(header=header))


def _ids(rows: pd.DataFrame) -> list[int]:
    return [int(value_id) for value_id in rows["value_id"]]
