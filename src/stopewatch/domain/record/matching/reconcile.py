"""Which rows are new specimens, which are on record already, and which change the record.

Each row has been placed in its sample and break. Within the break a specimen is known by its id,
else by its strength, else by its place. Rows are compared with every version ever stored, so
nothing that QA has dealt with comes back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd

from stopewatch.domain.record.ages import is_dated
from stopewatch.domain.record.cells import standing
from stopewatch.domain.record.matching import edits
from stopewatch.domain.record.matching.editions import Edition, edition_of
from stopewatch.domain.record.matching.matcher import Mask, Matcher, Rows
from stopewatch.domain.record.matching.pairing import RESULT, Pairing
from stopewatch.domain.record.states import State, Status
from stopewatch.domain.settings import Settings


class MatchKind(StrEnum):
    NEW = "new"
    DUPLICATE = "duplicate"
    # It changes a specimen on record, or may be that one again. QA decides.
    CORRECTION = "correction"
    # It takes the place of a break that was still to come.
    SUCCESSOR = "successor"


@dataclass(frozen=True)
class Arrival:
    """How the rows came. An entry reports what was just broken, and is no edition of anything."""

    is_entry: bool = False
    # The workbook that last arrived under this file's name.
    named_workbook: int | None = None
    # How many specimens the site breaks at one age.
    usual_specimens: int = 1


@dataclass(frozen=True)
class Reconciliation:
    """`rows` gain their `match_kind` and `partner`. That, and `vanished`, are stored positions."""

    rows: pd.DataFrame
    vanished: list[int] = field(default_factory=list)
    workbook_id: int | None = None


def reconcile(
    stored: pd.DataFrame,
    incoming: pd.DataFrame,
    facts: Sequence[str],
    settings: Settings,
    arrival: Arrival,
) -> Reconciliation:
    """Compare the `facts` of two values frames; `stored` is in order of arrival."""
    if stored.empty:
        return Reconciliation(all_new(incoming))
    job = Pairing(stored, incoming, facts, settings)
    _pair_repeats(job)
    uncertain = _weigh_repeats_in_entry(job, arrival) if arrival.is_entry else job.no_rows
    for versions in (job.current & job.live, job.current):
        job.pair_in_break(
            ["specimen_id"], versions & job.old_has_id, job.new_has_id & job.new_broken
        )

    edition = Edition(None, job.no_stored, job.no_stored, job.no_stored, False)
    if not arrival.is_entry:
        edits.pair_edited_column(job)
        counted = job.current & job.live & ~job.absent
        edition = edition_of(stored, incoming, job.partner, counted, arrival.named_workbook)
    edits.pair_edited_in_one_respect(job, edition)
    _pair_restated(job, edition, arrival)
    job.pair_in_break(["specimen_id"], job.open, ~job.new_pending)
    edits.pair_edited_in_two_respects(job, edition)

    in_use = job.current & job.old_broken & (job.status == Status.ACCEPTED) & ~job.absent
    vanished = np.flatnonzero(edition.expected & in_use & job.free_stored).tolist()
    # A blank in the workbook is not due if its result came by another way.
    job.pair_in_break(["specimen_id"], job.current & job.live, job.new_pending)
    return Reconciliation(_classified(job, uncertain), vanished, edition.workbook_id)


def reconcile_analyses(
    stored: pd.DataFrame, incoming: pd.DataFrame, facts: Sequence[str]
) -> Reconciliation:
    """One material has one analysis on one date; other figures for it are a correction."""
    # An undated analysis stands beside the dated ones; it is not one of them with a blank.
    old, new = (
        frame.reindex(columns=[*facts, "lineage_id"]).assign(
            key=[f"{m} {d}" for m, d in frame.reindex(columns=["material", "analysed_on"]).values]
        )
        for frame in (stored, incoming)
    )
    match = Matcher(old, new, ["key", *facts], ())
    current, every = standing(stored) == np.arange(len(stored)), np.ones(len(incoming), dtype=bool)
    kind = np.full(len(incoming), MatchKind.NEW.value, dtype=object)
    for versions in (current, ~current):
        kind[match.pair(["key", *facts], versions, every)] = MatchKind.DUPLICATE.value
    kind[match.pair(["key"], current, every)] = MatchKind.CORRECTION.value
    return Reconciliation(incoming.assign(match_kind=kind, partner=match.partner))


def all_new(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(match_kind=MatchKind.NEW.value, partner=-1)


def _pair_repeats(job: Pairing) -> None:
    """Pair rows with the specimens that have or once had their result, the most alike first."""
    same = ["specimen_id", *RESULT]
    results = job.new_broken & ~job.is_further
    # A blank does not repeat a specimen that has since been broken: its result may be deleted.
    still_unbroken = ~job.old_broken[job.standing]
    for old, new in ((job.old_broken, results), (still_unbroken, ~job.new_broken)):
        for columns in (job.facts, same):
            job.pair_in_break(columns, old & job.current & job.live, new)
            job.pair_in_break(columns, old, new)
        if not job.current[old].all():
            job.pair_most_in_break(same, old, new)


def _weigh_repeats_in_entry(job: Pairing, arrival: Arrival) -> Mask:
    """Return the rows that may as well be further specimens, and unpair those that surely are.

    Two equal strengths in one break are a set typed twice. One alone may be an equal replicate.
    """
    by_strength = job.new_broken & ~job.free_incoming
    by_strength &= ~(job.new_has_id & job.old_has_id[job.partner])
    alone = by_strength & (job.count_new(by_strength)[job.new_break] == 1)
    is_single = job.count_new(job.new_broken)[job.new_break] == 1
    results = job.stored[job.old_broken]
    entered_with = results.groupby([job.old_break[job.old_broken], "file_id"]).transform("size")
    came_singly = (entered_with.reindex(job.stored.index) == 1) & job.stored["workbook_id"].isna()
    job.unlink(alone & is_single & came_singly.to_numpy()[job.partner])
    is_full = (job.count_old(job.open) == 0) & (job.count_old(job.made) >= arrival.usual_specimens)
    return np.asarray(alone & ~job.free_incoming & ~(is_single & is_full[job.new_break]))


def _pair_restated(job: Pairing, edition: Edition, arrival: Arrival) -> None:
    """Pair a break's new strengths with those that it lacks, where the rows give it whole."""
    lacking, is_repeat = job.made & job.free_stored, job.new_broken & ~job.free_incoming
    if arrival.is_entry:
        is_whole = (job.count_new(is_repeat) >= 2)[job.old_break]
    else:
        # A second campaign on the same mixes is new, so something must point to the same sample.
        overflows = job.count_old(lacking) + job.count_new(~job.no_rows) > arrival.usual_specimens
        is_whole = edition.repeated | (job.count_new(is_repeat) > 0)[job.old_break]
        is_whole |= job.stored["workbook_id"].isin([arrival.named_workbook or 0]).to_numpy()
        is_whole |= (job.old_named & overflows[job.old_break]) | (job.status == Status.HELD)
    results = job.new_broken & ~job.is_further
    place = ["specimen_id", "source_sheet", "source_row", "source_column"]
    # A figure typed over one that QA rejected goes back to QA, unless its break is due again.
    rejected = job.current & job.old_broken & (job.count_old(job.open) == 0)[job.old_break]
    job.pair_in_break(place, (lacking | rejected) & edition.repeated, results)

    # Places that are still open are filled first.
    surplus = job.count_new(results & job.free_incoming) - job.count_old(job.open & job.free_stored)
    was, now = (frame["ucs_mpa"].fillna(0).to_numpy() for frame in (job.stored, job.incoming))
    for olds, news in job.groups_in_break(["specimen_id"], lacking & is_whole, results):
        rows: Rows = np.array(news)
        for old in olds:
            rows = rows[job.partner[rows] < 0]
            if len(rows) and surplus[job.new_break[rows[0]]] > 0:
                nearest = rows[np.abs(now[rows] - was[old]).argmin()]
                surplus[job.new_break[nearest]] -= job.link(old, nearest)


def _classified(job: Pairing, uncertain: Mask) -> pd.DataFrame:
    """Say what each row is to its partner, and undo in it what QA has since corrected."""
    paired = ~job.free_incoming
    # A row that repeats a change which is held says nothing of the version in use.
    is_held = job.status[job.partner] == Status.HELD
    partner = np.where(paired, np.where(is_held, job.partner, job.standing[job.partner]), -1)
    partners = job.stored.iloc[partner].set_axis(job.incoming.index)
    was_broken = paired & job.old_broken[partner]
    comparable = paired & (was_broken == job.new_broken)
    rows, changed = job.incoming.copy(), job.no_rows.copy()
    new_age = _says_another_age(rows, partners)
    for name in job.facts:
        differs = comparable & job.differ(partner, np.arange(len(rows)), [name])
        if name in ("age_days", "test_date"):
            differs &= new_age
        if not differs.any():
            continue
        is_old_news = job.said_by(~job.no_stored, name)
        changed |= differs & ~is_old_news
        if (corrected := differs & is_old_news & ~job.said_by(job.live, name)).any():
            rows[name] = rows[name].mask(corrected, partners[name])

    # A corrected strength that comes with only its break's name keeps the true age on record.
    keeps = comparable & ~new_age & ~job.was_edited & is_dated(partners)
    for name in ("age_days", "test_date", "worked_out"):
        rows[name] = rows[name].mask(keeps, partners[name])
    rows["sample_key"] = job.sample_keys()
    moved = job.was_edited & (rows["sample_key"] != partners["sample_key"]).to_numpy()
    # A blank cell does not reopen a break that was lost.
    changed &= ~job.new_pending | (partners["state"] == State.PENDING).to_numpy()
    conditions = {
        MatchKind.NEW: ~paired,
        MatchKind.CORRECTION: moved | uncertain | (changed & was_broken),
        MatchKind.SUCCESSOR: changed | (job.new_broken & ~was_broken),
    }
    kinds = [kind.value for kind in conditions]
    kind = np.select(list(conditions.values()), kinds, MatchKind.DUPLICATE.value)
    return rows.assign(match_kind=kind, partner=partner)


def _says_another_age(rows: pd.DataFrame, partners: pd.DataFrame) -> Mask:
    """An age that is just the planned one may be only the break's name, and contradicts nothing."""
    new_dated, old_dated = is_dated(rows), is_dated(partners)
    new_nominal, old_nominal = (
        frame["age_days"] == frame["planned_age_days"] for frame in (rows, partners)
    )
    # A workbook's test date is often a formula, where a form's was typed on the day.
    names_it = new_nominal & (~new_dated | partners["workbook_id"].isna())
    return np.asarray(~names_it & ~(new_dated & old_nominal & ~old_dated))
