"""Writing an assessed file into the warehouse. The caller supplies the one transaction."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd

from stopewatch.actions.ingest.import_plan import ImportPlan
from stopewatch.domain.record.cells import shown
from stopewatch.domain.record.matching.reconcile import MatchKind
from stopewatch.domain.record.states import BROKEN, Origin, Query, State, Status
from stopewatch.domain.site import Site
from stopewatch.expectations import Finding
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db
from stopewatch.warehouse.lab import record_tables, results, review
from stopewatch.warehouse.storage.rows import next_id

_BREAK = ["sample_key", "planned_age_days"]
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
    replaced = _give_way(db, fresh, assessed, who=who, source=source)

    fuller = _fuller(assessed)
    if len(fuller):
        results.fill_blanks(db, fuller)
        reason = f"{source} fills in blank cells."
        review.change(db, _ids(fuller), "complete", who=who, reason=reason)

    if not assessed.record.seen_before:
        back = earlier[earlier["absent"].astype(bool) & (earlier["status"] == Status.ACCEPTED)]
        reason = f"{source} has it again."
        review.change(db, _ids(back), "reappear", who=who, reason=reason, absent=False, query=None)
    _query_vanished(db, stored.iloc[assessed.vanished], rows, who=who, source=source)

    if Status.ACCEPTED in {*fresh["status"], *replaced["status"]} or not assessed.added.empty:
        results.advance_revision(db)
    touched = pd.concat([fresh, replaced, fuller, stored.loc[fuller.index]])
    record_tables.refresh(db, touched["sample_key"].dropna())


def add_rows(db: Db, assessed: ImportPlan, headers: Mapping[str, str]) -> pd.DataFrame:
    """Store every row but the duplicates, with its findings, and return them with their ids."""
    fresh = assessed.rows[assessed.rows["match_kind"] != MatchKind.DUPLICATE].copy()
    fresh["value_id"] = next_id(db, "records", "value_id") + np.arange(len(fresh))
    lineage = assessed.record.stored["lineage_id"].reindex(fresh["partner"]).set_axis(fresh.index)
    if "lineage_id" not in fresh:
        fresh["lineage_id"] = lineage.fillna(fresh["value_id"]).astype(int)
        fresh["query"] = (
            fresh["state"]
            .where(fresh["state"] == State.TOO_SOFT)
            .mask(fresh["status"] == Status.HELD, Query.HELD.value)
            .mask(fresh["match_kind"] == MatchKind.CORRECTION, Query.CORRECTION.value)
        )
    if len(fresh):
        fresh["origin"] = fresh["origin"].fillna(Origin.PLANT.value)
        results.add(db, fresh.drop(columns=_NOT_STORED, errors="ignore"))
    _add_findings(db, assessed.findings, fresh, headers)
    return fresh


def _give_way(
    db: Db, fresh: pd.DataFrame, assessed: ImportPlan, *, who: str, source: str
) -> pd.DataFrame:
    """Replace the versions that `fresh` outdates, and return them."""
    stored = assessed.record.stored
    newer = fresh.set_index("lineage_id").reindex(stored["lineage_id"]).set_axis(stored.index)
    is_held, is_accepted = (stored["status"] == status for status in (Status.HELD, Status.ACCEPTED))
    # An accepted strength stands until QA confirms its correction, and so does a plan.
    is_result = newer["state"].isin(BROKEN) & (newer.get("sample_key") == stored["sample_key"])
    is_open = is_accepted & ~stored["state"].isin([*BROKEN, State.ANALYSIS])
    gives_way = is_open & (is_result | (newer["status"] == Status.ACCEPTED))
    # A result does not answer what its planned break had put to QA about the sample.
    still_asks = (stored["query"] == Query.CORRECTION) & (stored["state"] == State.PENDING)
    still_asks &= newer["state"].isin(BROKEN) & (newer["status"] == Status.ACCEPTED)
    review.stand_alone(db, _ids(stored[still_asks]))
    gives_way |= is_held & newer["status"].notna() & ~still_asks

    # "Lost", with no specimen named, is said of every one that the file does not list as open.
    ended = fresh[fresh["state"].isin([State.LOST, State.CANCELLED])]
    if len(ended):
        unnamed = ended.reindex(columns=["specimen_id"])["specimen_id"].isna()
        whole = ended[(ended["status"] == Status.ACCEPTED) & unnamed]
        breaks = [pd.MultiIndex.from_frame(frame[_BREAK]) for frame in (stored, whole)]
        unlisted = ~stored.index.isin(assessed.rows["partner"])
        gives_way |= is_open & unlisted & breaks[0].isin(breaks[1])

    reason = f"{source} has a newer version."
    review.replace(db, _ids(stored[gives_way]), who=who, reason=reason)
    return stored[gives_way]


def _fuller(assessed: ImportPlan) -> pd.DataFrame:
    """Return, for stored rows, the cells and undeclared columns that the file adds to them."""
    rows, stored = assessed.rows, assessed.record.stored
    again = rows[rows["match_kind"] == MatchKind.DUPLICATE].set_index("partner")
    brings_more = [
        new != kept and not json.loads(new).keys() <= json.loads(kept).keys()
        for new, kept in zip(again["extras"].tolist(), stored["extras"][again.index], strict=True)
    ]
    fuller = assessed.added.reindex(assessed.added.index.union(again.index[brings_more]))
    if len(named := fuller.reindex(columns=["sample_id"]).dropna().index):
        fuller = fuller.join(again.loc[named, ["sample_ref", "sample_key"]])
    return fuller.assign(
        value_id=stored["value_id"], extras=again["extras"].reindex(fuller.index).fillna("{}")
    ).loc[fuller.index]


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
