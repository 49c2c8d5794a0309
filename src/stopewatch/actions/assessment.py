"""What a file would add to the record: reconciled, completed and validated, but not stored."""

import json
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from stopewatch import expectations
from stopewatch.actions.results import as_declared, blended, typed
from stopewatch.domain.cells import changes_between, describe_changes, plain_ids
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.reconcile import Plan, reconcile, reconcile_analyses
from stopewatch.domain.samples import sample_keys
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.expectations import Finding
from stopewatch.warehouse import Db, files, results, review

# The site's usual range is that of its latest values, so that it follows the plant.
HISTORY_VALUES = 1500
_OF_THE_SAMPLE = ("cast_date", "pour_id", "stope", "binder_lot", "slump_mm", "target_mpa")
_NOT_EXTRA = (*results.BOOKKEEPING, "material", "analysed_on", "stated_mean_mpa")


@dataclass(frozen=True)
class Record:
    """The part of the warehouse that bears on one file."""

    stored: pd.DataFrame
    history: pd.DataFrame
    analyses: pd.DataFrame
    # The (lineage_id, rule, column) of each hold that QA has been shown.
    known_holds: set[tuple[int, str, str]]
    named_book: int | None = None
    seen_before: bool = False


@dataclass(frozen=True)
class Assessment:
    """`rows` are the file's, in order, each with its `fate`, `status` and `partner`.

    `adds_cells` marks a duplicate that fills blanks in its stored partner.
    """

    rows: pd.DataFrame
    findings: list[Finding]
    record: Record
    plan: Plan

    @property
    def counts(self) -> dict[str, int]:
        """Strength values, or analyses, by what becomes of them; then the other things to know."""
        state, status, fate = (self.rows[name] for name in ("state", "status", "fate"))
        counted, fresh = state.isin(["measured", "analysis"]), fate != "duplicate"
        masks = {
            "accepted": counted & fresh & (status == "accepted"),
            "held": counted & fresh & (status == "held"),
            "duplicates": counted & ~fresh,
            "corrections": fate == "correction",
            "pending": fresh & (state == "pending"),
            "too_soft": fresh & (state == "too_soft"),
            "analyses": state == "analysis",
        }
        return {name: int(mask.sum()) for name, mask in masks.items()} | {
            "vanished": len(self.plan.vanished),
            "warnings": len({f.position for f in self.findings if f.severity == "warn"}),
        }


def as_rows(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Shape what the reader gave as the warehouse keeps it."""
    extra = [n for n in table if n not in (*FIELDS, *settings.fields, *_NOT_EXTRA)]
    rows = table.drop(columns=extra).assign(extras=results.packed(table[extra]))
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, "sample_id", "cast_date", "age_days"])))
    rows = rows.assign(sample_ref=plain_ids(rows["sample_id"]))
    return typed(rows.reset_index(drop=True), settings)


def look_up(db: Db, rows: pd.DataFrame, name: str = "", content: bytes = b"") -> Record:
    named_book = files.book_named(db, name)
    if (rows["state"] == "analysis").any():
        stored = results.analyses(db).assign(book_size=np.nan)
    else:
        samples = rows[["sample_ref", "cast_date"]].drop_duplicates()
        stored = results.related(db, samples, named_book, largest=2 * len(rows))
    return Record(
        stored,
        results.latest(db, HISTORY_VALUES),
        results.accepted(db, "analysis"),
        review.known_holds(db),
        named_book,
        files.was_stored(db, content),
    )


def no_record() -> Record:
    """Return what a site with nothing stored would."""
    nothing = pd.DataFrame(columns=[*results.BOOKKEEPING, *results.SEARCHABLE, "book_size"])
    return Record(nothing, nothing, nothing, set())


def assess(
    rows: pd.DataFrame, record: Record, settings: Settings, today: date, *, entry: bool = False
) -> Assessment:
    stored = as_declared(record.stored, settings)
    facts = [name for name in rows if name in FIELDS or name in settings.fields]
    if (rows["state"] == "analysis").any():
        plan = reconcile_analyses(stored, rows, ANALYSED)
    else:
        plan = reconcile(
            stored, rows, facts, settings.inputs, entry=entry, named_book=record.named_book
        )
    if record.seen_before:
        # An old copy lacks what came after it, which has not vanished.
        plan = replace(plan, vanished=[])
    return _judge(rows, replace(record, stored=stored), plan, settings, today)


def assess_retyped(
    rows: pd.DataFrame, record: Record, settings: Settings, today: date
) -> Assessment:
    """Assess stored rows that QA has corrected, as if their earlier versions had never been."""
    stored, history = (
        frame[~frame["lineage_id"].isin(rows["lineage_id"])].reset_index(drop=True)
        for frame in (record.stored, record.history)
    )
    record = replace(record, stored=as_declared(stored, settings), history=history)
    plan = Plan(np.full(len(rows), "new", dtype=object), np.full(len(rows), -1))
    return _judge(rows, record, plan, settings, today)


def _judge(
    rows: pd.DataFrame, record: Record, plan: Plan, settings: Settings, today: date
) -> Assessment:
    """Complete and validate the rows that `plan` would store."""
    stored = record.stored
    partners = stored.reindex(plan.partner).reset_index(drop=True)
    rows = rows.assign(fate=plan.fate, partner=plan.partner, status="accepted")
    rows["adds_cells"] = _adds_cells(rows, partners, record.analyses, settings)
    checked = (rows["fate"] != "duplicate") | rows["adds_cells"]
    if not checked.any():
        return Assessment(rows, [], record, plan)

    if (rows["state"] == "analysis").any():
        rows = _filled(rows, partners[rows["adds_cells"]], list(ANALYSED))
        found = expectations.validate_analyses(rows, settings)
    else:
        rows = _joined_to_samples(rows, partners, stored, settings)
        history = pd.concat([as_declared(record.history, settings), stored]).query(
            "status == 'accepted' and state == 'measured'"
        )
        history = history[~history["lineage_id"].isin(partners["lineage_id"])]
        # Repeated rows count as history, as they stand on record: QA may have corrected them.
        repeated = stored[stored["lineage_id"].isin(partners["lineage_id"][~checked])]
        history = pd.concat([history, repeated.query("status == 'accepted'")])
        history = history.drop_duplicates("value_id").dropna(subset="ucs_mpa")
        found = expectations.validate(_with_whole_sets(rows, checked), settings, history, today)
        at = np.flatnonzero(checked).tolist()
        found = [replace(finding, position=at[finding.position]) for finding in found]

    findings = _news(found, rows, partners, record)
    held = rows.index.isin([f.position for f in findings if f.severity == "hold"])
    # Filling a blank needs nobody's consent, unless it makes the row impossible.
    rows.loc[held & rows["adds_cells"], ["fate", "adds_cells"]] = "correction", False
    rows.loc[held | (rows["fate"] == "correction"), "status"] = "held"
    findings = [*_corrections(rows, partners, settings), *findings]
    return Assessment(rows, sorted(findings, key=lambda f: f.position), record, plan)


def _with_whole_sets(rows: pd.DataFrame, checked: pd.Series) -> pd.DataFrame:
    """Return the checked rows; a stated mean says nothing of a part of its specimens."""
    if "stated_mean_mpa" in rows:
        sets = [rows["source_sheet"], rows["source_row"], rows["age_days"]]
        whole = checked.groupby(sets, dropna=False).transform("all")
        rows = rows.assign(stated_mean_mpa=rows["stated_mean_mpa"].where(whole))
    return rows[checked]


def _adds_cells(
    rows: pd.DataFrame, partners: pd.DataFrame, analyses: pd.DataFrame, settings: Settings
) -> pd.Series:
    in_use = (rows["fate"] == "duplicate") & partners["status"].isin(["accepted", "held"])
    in_use &= rows["state"] == partners["state"]
    if not in_use.any():
        return in_use
    names = [name for name in rows if name in FIELDS or name in settings.fields]
    # An export shows blended figures, which must go on following the analyses.
    known = blended(partners[in_use], analyses).reindex(columns=names)
    adds = (rows.loc[in_use, names].notna() & known.isna()).any(axis=1)
    return adds.reindex(rows.index, fill_value=False)


def new_extras(assessment: Assessment) -> pd.Series:
    """Mark the duplicates that bring an undeclared column which their stored partner lacks."""
    rows = assessment.rows
    old = assessment.record.stored["extras"].reindex(rows["partner"]).fillna("{}")
    fuller = [
        new != kept and not json.loads(new).keys() <= json.loads(kept).keys()
        for new, kept in zip(rows["extras"].tolist(), old.tolist(), strict=True)
    ]
    return (rows["fate"] == "duplicate") & np.array(fuller, dtype=bool)


def _joined_to_samples(
    rows: pd.DataFrame, partners: pd.DataFrame, stored: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """Give each row its `sample_key`, and what the record already says of its sample."""
    shared = [*_OF_THE_SAMPLE, *(name for name in settings.inputs if name != "age_days")]
    live = stored[stored["status"].isin(["accepted", "held"])]
    rows = _filled(rows, partners, ["sample_id", "sample_ref", "specimen_id", *shared])
    donors = live.dropna(subset="sample_ref").sort_values("status", ascending=False, kind="stable")
    for by, takers in (
        (["sample_ref", "cast_date"], rows["cast_date"].notna()),
        (["sample_ref"], rows["cast_date"].isna()),
    ):
        if len(donors) and takers.any():
            donor = rows.loc[takers, by].merge(donors.drop_duplicates(by, keep="last"), "left", by)
            rows = _filled(rows, donor.set_axis(rows.index[takers]), shared)
    due = rows["cast_date"] + pd.to_timedelta(rows["age_days"].clip(0, 36_500), unit="D")
    rows = _filled(rows, pd.DataFrame({"test_date": due.dt.normalize()}), ["test_date"])

    same_sample = rows["fate"] == "duplicate"
    both = pd.concat([live, rows.assign(sample_key=partners["sample_key"].where(same_sample))])
    both = both.reset_index(drop=True)
    both["sample_id"] = both.groupby("sample_ref")["sample_id"].transform("first")
    return rows.assign(sample_key=sample_keys(both, settings.inputs).to_numpy()[len(live) :])


def _filled(rows: pd.DataFrame, donors: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    given = {n: donors[n].reindex(rows.index) for n in names if n in donors}
    return rows.assign(
        **{
            name: rows[name].fillna(cells) if name in rows else cells
            for name, cells in given.items()
            if cells.notna().any()
        }
    )


def _news(
    found: list[Finding], rows: pd.DataFrame, partners: pd.DataFrame, record: Record
) -> list[Finding]:
    """Of a duplicate, keep only the holds that its added cells have caused."""
    fate, adds = rows["fate"].to_numpy(), rows["adds_cells"].to_numpy()
    lineage_id = partners["lineage_id"].to_numpy()
    return [
        f
        for f in found
        if fate[f.position] != "duplicate"
        or (
            adds[f.position]
            and f.severity == "hold"
            and (lineage_id[f.position], f.rule, f.column) not in record.known_holds
        )
    ]


def _corrections(rows: pd.DataFrame, partners: pd.DataFrame, settings: Settings) -> list[Finding]:
    names = [n for n in rows if n in FIELDS or n in settings.fields or n == "state"]
    changed = rows["fate"] == "correction"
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
