"""Finds specimens that a file gives again under another id, date, age or mix."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from stopewatch.domain.record.matching.editions import Edition
from stopewatch.domain.record.matching.matcher import Mask
from stopewatch.domain.record.matching.pairing import PLACE, RESULT, Pairing
from stopewatch.domain.record.states import Status

# So much of a file with its strengths in the same cells is no chance, though a column changed.
SAME_COLUMN_SHARE = 0.8
LEAST_DISTINCT_STRENGTHS = 3
# Equal replicates are paired in order, so an edited one may seem this many rows off.
NEAR_ROWS = 2
# Labs restart their numbering each year.
IDS_RETURN_AFTER = pd.Timedelta(days=300)
_NAMES = ["sample_id", "specimen_id", "pour_id", "stope", "origin"]
_TIME = ["cast_date", "planned_age_days"]


def pair_edited_column(job: Pairing) -> None:
    """Pair a file in which one column was changed throughout, such as solids from 0.74 to 74."""
    old = job.made & job.stored["workbook_id"].notna().to_numpy()
    if (job.new_broken & job.free_incoming).sum() < SAME_COLUMN_SHARE * job.new_broken.sum():
        return
    for respect in _respects(job):
        paired = job.no_rows.copy()
        paired[job.pair([*_all_but(job, respect), *PLACE], old, job.new_broken)] = True
        distinct = job.incoming["ucs_mpa"][paired].nunique()
        enough = paired.sum() >= SAME_COLUMN_SHARE * job.new_broken.sum()
        if enough and distinct >= LEAST_DISTINCT_STRENGTHS:
            job.was_edited |= paired
        else:
            job.unlink(paired)


def pair_edited_in_one_respect(job: Pairing, edition: Edition) -> None:
    # Where its own break has a row to spare, it is the strength that was edited.
    spare = job.count_new(job.free_incoming)[job.old_break] > 0
    old = job.current & job.live & ~job.absent & ~spare
    new = ~job.is_further
    _pair(job, ["sample", "age_days", "specimen_id", *RESULT], old & job.old_broken, new)
    # `A` or `2` is used again at every age; a longer id is one specimen's own.
    own_id = (
        job.incoming.reindex(columns=["specimen_id"])["specimen_id"].astype("str").str.len() > 2
    )
    _pair(job, ["sample", "specimen_id", *RESULT], old & job.made & job.old_has_id, new & own_id)
    named = old & job.made & job.old_named
    _pair_whole_samples(job, _all_but(job, _NAMES), named)
    cast, casts = job.stored["cast_date"], job.incoming["cast_date"]
    is_of_the_season = cast.between(casts.min() - IDS_RETURN_AFTER, casts.max() + IDS_RETURN_AFTER)
    named &= is_of_the_season.to_numpy() | (job.status == Status.HELD)
    _pair_whole_samples(job, _all_but(job, ["cast_date"]), named)

    old &= edition.editable
    # Among rows added at the foot, one may have a deleted row's strength by chance.
    added = np.logical_and.accumulate(job.free_incoming[::-1])[::-1]
    added &= added.sum() > (old & job.free_stored).sum()
    for respect in _respects(job):
        _pair(job, _all_but(job, respect), old, ~added)
    # A sample whose cast date was edited takes its open breaks along.
    renamed = np.isin(job.old_sample, job.old_sample[job.partner[job.was_edited]])
    moving = np.isin(job.new_sample, job.new_sample[job.was_edited])
    moving &= ~np.isin(job.new_sample, job.old_sample)
    _pair(job, ["planned_age_days", "specimen_id", *job.mix], old & job.open & renamed, moving)


def pair_edited_in_two_respects(job: Pairing, edition: Edition) -> None:
    """Pair a row that the file lacks with a like one in its place, or with the only new one.

    QA can keep both if they are two specimens; till then, one is not counted twice.
    """
    old = edition.expected & job.made & ~job.absent & job.free_stored
    new = job.new_broken & job.free_incoming
    if not (old.any() and new.any()):
        return
    respects = [*_respects(job), RESULT]
    if edition.is_sorted_anew:
        for one, other in combinations(respects, 2) if new.sum() <= old.sum() else ():
            _pair(job, _all_but(job, [*one, *other]), old, new)
        return
    was, now = (frame[PLACE].fillna("").to_numpy().tolist() for frame in (job.stored, job.incoming))
    lacking = defaultdict(list)
    for position in np.flatnonzero(old).tolist():
        lacking[tuple(was[position])].append(position)
    near, shift = [], 0
    for row, (sheet, number, column) in enumerate(now):
        if job.partner[row] >= 0:
            # Rows added or removed above it have moved a row as far as its neighbour.
            shift = number - was[job.partner[row]][1]
        elif new[row]:
            for offset in range(-NEAR_ROWS, NEAR_ROWS + 1):
                found = lacking.get((sheet, number - shift + offset, column), ())
                near += [(position, row) for position in found]
    olds, news = np.array(near, dtype=np.intp).reshape(-1, 2).T
    changes = np.sum([job.differ(olds, news, respect) for respect in respects], axis=0)
    for at in np.argsort(changes, kind="stable"):
        if changes[at] <= 2 and job.link(olds[at], news[at]):
            job.was_edited[news[at]] = True


def _pair_whole_samples(job: Pairing, columns: Sequence[str], old: Mask) -> None:
    """Pair a sample all of whose strengths, two or more, are another's that the rows leave out."""
    new = job.new_broken & job.new_named & job.free_incoming & ~job.is_further
    # A bare id of a sample on record says too little to be taken for another's.
    new &= job.given("cast_date")[1] | ~np.isin(job.new_sample, job.old_sample)
    old = old & job.free_stored & ~np.isin(job.old_sample, job.new_sample)
    same: Counter[tuple[float, float]] = Counter()
    for olds, news in job.groups(columns, old, new):
        for theirs, n_old in Counter(job.old_sample[olds]).items():
            for ours, n_new in Counter(job.new_sample[news]).items():
                same[theirs, ours] += min(n_old, n_new)
    sizes = Counter(job.new_sample[job.new_broken])
    whole = [pair for pair, count in same.items() if count >= max(sizes[pair[1]], 2)]
    theirs, ours = np.array(whole).reshape(-1, 2).T
    _pair(job, columns, old & np.isin(job.old_sample, theirs), new & np.isin(job.new_sample, ours))


def _respects(job: Pairing) -> list[list[str]]:
    return [_NAMES, _TIME, job.mix]


def _all_but(job: Pairing, edited: Sequence[str]) -> list[str]:
    # Another lab's specimen is never the site's own, relabelled.
    columns = [*_NAMES, *_TIME, *job.mix, *RESULT, "is_external"]
    return [name for name in columns if name not in edited]


def _pair(job: Pairing, columns: Sequence[str], old: Mask, new: Mask) -> None:
    job.was_edited[job.pair(columns, old, np.asarray(new))] = True
