"""What a file would add to the record: reconciled, completed and validated, but not stored."""

from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from stopewatch import expectations
from stopewatch.actions.ingest import holds
from stopewatch.actions.ingest.results import HISTORY_VALUES, as_declared, blended
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.record.ages import TIMES, is_dated, true_ages
from stopewatch.domain.record.cells import plain_ids, typed
from stopewatch.domain.record.inheritance import (
    contradictions,
    filled,
    joined_to_samples,
    news_for_samples,
    spelled_as_on_record,
)
from stopewatch.domain.record.matching.placement import placed, with_current_keys
from stopewatch.domain.record.matching.reconcile import (
    Arrival,
    MatchKind,
    all_new,
    reconcile,
    reconcile_analyses,
)
from stopewatch.domain.record.ownership import shared_columns
from stopewatch.domain.record.states import BROKEN, LIVE, Origin, State, Status
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.expectations import Finding
from stopewatch.warehouse import Db
from stopewatch.warehouse.lab import files, results, review
from stopewatch.warehouse.lab.record import place_names

_FROM_THE_READER = (
    *("state", "worked_out", "further_specimen", "stated_mean_mpa"),
    *("source_sheet", "source_row", "source_column"),
)
_ENDED = (State.LOST, State.CANCELLED)
_ALWAYS = ("sample_id", "origin", *TIMES, "planned_age_days", "worked_out")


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
    # Two spellings of one stope would give it two verdicts.
    place_names: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class ImportPlan:
    """`rows` are the file's, in order, each with its `match_kind`, `status` and `partner`.

    `added` has the cells that fill blanks on record. Its index, like `vanished`, is of stored rows.
    """

    rows: pd.DataFrame
    findings: list[Finding]
    record: StoredRecord
    added: pd.DataFrame = field(default_factory=pd.DataFrame)
    vanished: list[int] = field(default_factory=list)
    # The workbook of which the file is another edition.
    workbook_id: int | None = None

    @property
    def counts(self) -> dict[str, int]:
        """Strength values, or analyses, by what becomes of them; then the other things to know."""
        state, status, kind = (self.rows[name] for name in ("state", "status", "match_kind"))
        counted, fresh = state.isin([State.MEASURED, State.ANALYSIS]), kind != MatchKind.DUPLICATE
        is_held = status == Status.HELD
        masks = {
            "accepted": counted & fresh & ~is_held,
            "held": counted & fresh & is_held,
            "duplicates": counted & ~fresh,
            "corrections": kind == MatchKind.CORRECTION,
            "pending": fresh & (state == State.PENDING),
            "pending_held": fresh & (state == State.PENDING) & is_held,
            "too_soft": fresh & (state == State.TOO_SOFT),
            "not_made": fresh & state.isin([State.LOST, State.CANCELLED]),
            "analyses": state == State.ANALYSIS,
        }
        return {name: int(mask.sum()) for name, mask in masks.items()} | {
            "vanished": len(self.vanished),
            "warnings": len({f.position for f in self.findings if f.severity == "warn"}),
        }


def as_rows(table: pd.DataFrame, settings: Settings, origin: str | None = None) -> pd.DataFrame:
    """Shape what the reader gave as the warehouse keeps it. `origin` is the whole file's."""
    own = ("material", "analysed_on") if _are_analyses(table) else ()
    extra = table.columns.difference(
        [*_facts(table, settings), *_FROM_THE_READER, *own], sort=False
    )
    rows = table.drop(columns=extra).assign(extras=results.packed(table[extra]))
    rows = typed(rows.reindex(columns=list(dict.fromkeys([*rows, *_ALWAYS]))), settings)
    origins = rows["origin"].str.lower()
    for unknown in set(origins.dropna()) - set(Origin):
        raise StopewatchError(f"The origin {unknown!r} is none of {', '.join(Origin)}.")
    return rows.reset_index(drop=True).assign(
        sample_ref=plain_ids(rows["sample_id"]).array,
        origin=(origins.fillna(origin) if origin else origins).array,
        worked_out=rows["worked_out"].astype("str").array,
    )


def look_up(db: Db, rows: pd.DataFrame, name: str = "", content: bytes = b"") -> StoredRecord:
    """`name` and `content` are those of a file, which may be another edition of a workbook."""
    named_workbook = files.workbook_named(db, name)
    if _are_analyses(rows):
        stored = results.analyses(db)
    else:
        samples = rows[["sample_ref", "cast_date"]].drop_duplicates()
        stored = results.related(db, samples, named_workbook, largest=2 * len(rows) * bool(name))
    return StoredRecord(
        stored,
        results.latest(db, HISTORY_VALUES),
        results.accepted(db, State.ANALYSIS),
        review.known_holds(db),
        named_workbook,
        files.was_stored(db, content),
        pd.DataFrame(place_names(db)),
    )


def no_record() -> StoredRecord:
    """Return what a site with nothing stored would."""
    nothing = pd.DataFrame(columns=[*results.BOOKKEEPING, *results.SEARCHABLE])
    return StoredRecord(nothing, nothing, nothing, set())


def assess(
    rows: pd.DataFrame,
    record: StoredRecord,
    settings: Settings,
    today: date,
    *,
    entry: bool = False,
) -> ImportPlan:
    record = _typed(record, settings)
    if _are_analyses(rows):
        return _judge(
            reconcile_analyses(record.stored, rows, ANALYSED).rows, record, settings, today
        )
    rows = _placed(rows, record, settings, today, entry=entry)
    sizes = record.history.groupby(["sample_key", "planned_age_days"]).size()
    arrival = Arrival(entry, record.named_workbook, int(sizes.median()) if len(sizes) else 1)
    found = reconcile(record.stored, rows, _facts(rows, settings), settings, arrival)
    plan = _judge(found.rows, record, settings, today)
    # An old copy lacks what came after it, which has not vanished.
    vanished = [] if record.seen_before else found.vanished
    return replace(plan, vanished=vanished, workbook_id=found.workbook_id)


def assess_retyped(
    rows: pd.DataFrame, record: StoredRecord, settings: Settings, today: date
) -> ImportPlan:
    """Assess stored rows that QA has corrected, as if their earlier versions had never been."""
    stored, history = (
        frame[~frame["lineage_id"].isin(rows["lineage_id"])].reset_index(drop=True)
        for frame in (record.stored, record.history)
    )
    record = _typed(replace(record, stored=stored, history=history), settings)
    if not _are_analyses(rows):
        rows = true_ages(rows.drop(columns="sample_key"))
        rows = _placed(rows, record, settings, today, entry=True)
    return _judge(all_new(rows), record, settings, today)


def _typed(record: StoredRecord, settings: Settings) -> StoredRecord:
    stored, history = (as_declared(frame, settings) for frame in (record.stored, record.history))
    return replace(record, stored=with_current_keys(stored), history=history)


def _placed(
    rows: pd.DataFrame, record: StoredRecord, settings: Settings, today: date, *, entry: bool
) -> pd.DataFrame:
    for known in (record.history, record.place_names, record.stored):
        rows = spelled_as_on_record(rows, known, settings)
    return placed(rows, record.stored, settings, today, entry=entry)


def _judge(rows: pd.DataFrame, record: StoredRecord, settings: Settings, today: date) -> ImportPlan:
    """Complete and validate the rows that would be stored, or would fill in blanks."""
    stored = record.stored
    rows = rows.assign(status=Status.ACCEPTED.value)
    partners = stored.reindex(rows["partner"]).set_axis(rows.index)
    added = _added_cells(rows, partners, record, settings)
    repeated, completes = rows["match_kind"] == MatchKind.DUPLICATE, rows.index.isin(added.index)
    checked = ~repeated | completes
    if not checked.any():
        return ImportPlan(rows, [], record)

    if _are_analyses(rows):
        rows = filled(rows, partners[completes], list(ANALYSED))
        found = expectations.validate_analyses(rows[checked], settings)
    else:
        of_these = stored[stored["sample_key"].isin(rows["sample_key"][checked])]
        rows = joined_to_samples(rows, of_these, settings)
        rows = filled(rows, partners[checked], shared_columns(partners, settings))
        # Which of a break's planned specimens a result is, only the result itself can say.
        alike = partners[checked & (partners["state"].isin(BROKEN) == rows["state"].isin(BROKEN))]
        rows = filled(rows, alike[~rows["state"].isin(_ENDED)[alike.index]], ["specimen_id"])
        rows = filled(rows, partners[checked], ["specimen_shape"])
        # Repeated rows count as they stand on record, where QA may have corrected them.
        history = pd.concat([record.history, stored]).drop_duplicates("value_id")
        history = history[~history["lineage_id"].isin(partners["lineage_id"][~repeated])]
        history = history.query("status == 'accepted' and state == 'measured'")
        found = expectations.validate(_with_whole_sets(rows, checked), settings, history, today)
    at = rows.index[checked].tolist()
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
    impossible = rows.index.isin([f.position for f in findings if f.severity == "hold"])
    rows.loc[impossible, "status"] = Status.HELD.value
    of_samples = contradictions(rows[checked], stored, settings)
    changes = (impossible & completes) | rows.index.isin(of_samples)
    rows.loc[changes, "match_kind"] = MatchKind.CORRECTION.value
    rows.loc[rows["match_kind"] == MatchKind.CORRECTION, "status"] = Status.HELD.value
    asked = holds.for_corrections(rows, partners, _facts(rows, settings), of_samples, settings)

    stands = rows["status"] == Status.ACCEPTED
    added = added[stands[added.index]]
    added = added.set_axis(rows["partner"][added.index])
    if not _are_analyses(rows):
        news = news_for_samples(rows[checked & stands], stored, settings)
        added = added.combine_first(_never_given(news, news.index, record))
    return ImportPlan(rows, sorted([*asked, *findings], key=lambda f: f.position), record, added)


def _are_analyses(rows: pd.DataFrame) -> bool:
    return bool((rows["state"] == State.ANALYSIS).any())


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
    """Return the cells that duplicates are the first to give."""
    again = (rows["match_kind"] == MatchKind.DUPLICATE) & partners["status"].isin(LIVE)
    again &= rows["state"] == partners["state"]
    cells = _never_given(rows.loc[again, _facts(rows, settings)], rows["partner"][again], record)
    # A test date that was only worked out from the planned age gives way to the true one.
    redated = again & rows["state"].isin(BROKEN) & is_dated(rows) & ~is_dated(partners)
    redated &= (rows["age_days"] - partners["age_days"]).abs() >= 1
    redated &= partners["age_days"] == partners["planned_age_days"]
    return (
        rows.loc[redated, ["test_date", "age_days"]].combine_first(cells)
        if redated.any()
        else cells
    )


def _never_given(cells: pd.DataFrame, positions: pd.Index, record: StoredRecord) -> pd.DataFrame:
    """Keep the cells that no version of the stored row at each position has had."""
    if cells.empty:
        return cells
    # A cell that QA has blanked stays blank, and a figure that an export showed as blended must
    # go on following the analyses.
    known = blended(record.stored, record.analyses).reindex(columns=cells.columns).notna()
    stored = record.stored
    ever = known.groupby([stored["lineage_id"], stored["state"].isin(BROKEN)]).transform("any")
    return cells.mask(ever.loc[positions].set_axis(cells.index)).dropna(how="all")
