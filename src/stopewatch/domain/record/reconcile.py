"""Which rows of a file are new, which are on record already, and which change the record.

Rows are compared with every version ever stored, so nothing that QA has dealt with comes back.
Where ids do not settle it, the question is whether the file is another edition of a workbook
seen before: only then can a row have been edited or have vanished.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from stopewatch.domain.record.matching import Mask, Matcher, Rows

# A file repeats a workbook if this share of the smaller of the two is the same.
REPEATS = 0.25
# It is the whole workbook again, so that what it lacks has vanished, if it has this share of it.
COVERS = 0.5
# So many different strengths in the same rows are no chance, though another column changed.
SAME_COLUMN_OF_STRENGTHS = 3
SAME_STRENGTHS_UNDER_NEW_IDS = 10

_IDS = ["sample_id", "specimen_id", "pour_id"]
_TIME = ["cast_date", "test_date", "age_days"]
_RESULT = ["state", "ucs_mpa"]
_PLACE = ["source_sheet", "source_row", "source_column"]


@dataclass(frozen=True)
class Reconciliation:
    """`outcome` and `partner` (a position among the stored rows, or -1) are per incoming row.

    An outcome is `new`, `duplicate`, `correction` (for QA to confirm) or `successor` (it takes the
    place of a pending break). `vanished` holds positions among the stored rows.
    """

    outcome: np.ndarray
    partner: Rows
    vanished: list[int] = field(default_factory=list)
    workbook_id: int | None = None


def reconcile(
    stored: pd.DataFrame,
    incoming: pd.DataFrame,
    facts: Sequence[str],
    inputs: Sequence[str],
    *,
    entry: bool = False,
    named_workbook: int | None = None,
) -> Reconciliation:
    """Compare the `facts` of two values frames; `stored` is in order of arrival.

    An `entry` reports specimens just broken, so only a specimen's id can make one a repeat.
    `named_workbook` is the workbook that last arrived under this file's name.
    """
    job = _Reconciliation(stored, incoming, facts, inputs)
    job.repeats(entry)
    job.known_specimens(entry)
    if entry:
        job.pending_breaks()
        return Reconciliation(job.outcome, job.match.partner)
    share = job.workbooks_repeated(named_workbook)
    whole = np.isin(job.workbook, share.index[share["covered"]])
    job.edited_strengths(np.isin(job.workbook, share.index))
    job.pending_breaks()
    job.edited_rows(whole)
    vanished = job.vanished(whole)
    job.breaks_already_made()
    workbooks = share["rows"][share.index > 0]
    return Reconciliation(
        job.outcome,
        job.match.partner,
        vanished,
        int(workbooks.idxmax()) if len(workbooks) else None,
    )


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
    newest, every = _newest(stored), np.ones(len(incoming), dtype=bool)
    outcome = np.full(len(incoming), "new", dtype=object)
    for versions in (newest, ~newest):
        outcome[match.pair(["key", *facts], versions, every)] = "duplicate"
    outcome[match.pair(["key"], newest, every)] = "correction"
    return Reconciliation(outcome, match.partner)


def _newest(stored: pd.DataFrame) -> Mask:
    return np.asarray(~stored["lineage_id"].duplicated(keep="last"))


def _numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(number=rows.groupby("equal").cumcount())


class _Reconciliation:
    """The steps of `reconcile`, surest first. Each works on the rows that are still unpaired."""

    def __init__(
        self,
        stored: pd.DataFrame,
        incoming: pd.DataFrame,
        facts: Sequence[str],
        inputs: Sequence[str],
    ) -> None:
        self.stored, self.incoming = stored, incoming
        self.mix = [name for name in inputs if name != "age_days"]
        self.facts = list(dict.fromkeys([*_IDS, *_TIME, *_RESULT, *self.mix, *facts]))
        self.named_slot = ["sample_id", "specimen_id", "cast_date", "age_days"]
        self.slot = [*self.named_slot, "pour_id", *self.mix]
        self.aspects = {"ids": _IDS, "time": _TIME, "mix": self.mix}
        anchors = [*_IDS, "cast_date", *self.mix]
        self.match = Matcher(stored, incoming, [*self.facts, *_PLACE], anchors)
        self.outcome = np.full(len(incoming), "new", dtype=object)

        self.status = stored["status"].to_numpy()
        self.newest = _newest(stored)
        self.live = np.isin(self.status, ["accepted", "held"])
        self.old_broken, self.new_broken = (
            np.asarray(frame["state"] != "pending") for frame in (stored, incoming)
        )
        self.old_named, self.new_named = self.match.given("sample_id")
        self.absent = stored["absent"].to_numpy(dtype=bool)
        # Each entry is a workbook of its own, under a negative number.
        self.workbook = stored["workbook_id"].fillna(-stored["file_id"]).to_numpy(dtype=int)

    def repeats(self, entry: bool) -> None:
        old, new = self._may_repeat(entry)
        self._pair("duplicate", self.facts, old & self.newest, new)
        self._pair("duplicate", self.facts, old, new)
        if (old & ~self.newest).any():
            self.match.pair_most(self.facts, old, new)
            self.outcome[~self.match.free_incoming] = "duplicate"
        waiting = np.isin(self.match.lineage, self.match.lineage[self.newest & ~self.old_broken])
        self._pair("duplicate", self.facts, waiting & self.newest, ~self.new_broken)
        self._pair("duplicate", self.facts, waiting, ~self.new_broken)

    def known_specimens(self, entry: bool) -> None:
        """Find changes where the ids, or the strength itself, tell the specimen."""
        old, new = self._may_repeat(entry)
        self._pair("correction", [*self.slot, *_RESULT], old & self.newest, new)
        # An edit elsewhere in its row does not bring back a figure that was corrected.
        self._pair("duplicate", [*self.slot, *_RESULT], old, new)
        old = old & self.newest
        old_named, new_named = old & self.old_named, new & self.new_named
        self._pair("correction", [*self.named_slot, *_RESULT], old_named, new_named)
        old_id, new_id = self.match.given("specimen_id")
        self._pair("correction", self.slot, old & old_id, new & new_id)
        self._pair("correction", self.named_slot, old_named & old_id, new_named & new_id)
        # `A` or `2` is used again at every age; a longer id is one specimen's own.
        ids = self.incoming.reindex(columns=["specimen_id"])["specimen_id"].astype("str")
        own = new & np.asarray(ids.str.len() > 2)
        self._pair("correction", ["sample_id", "specimen_id", *_RESULT], old & old_id, own)

    def workbooks_repeated(self, named_workbook: int | None) -> pd.DataFrame:
        """Return, per workbook that is repeated, how many `rows` and if it is `covered`."""
        paired = self.match.partner[~self.match.free_incoming]
        again = np.unique([*paired, *self._restated(named_workbook), *self._same_strengths()])
        again = again.astype(np.intp)
        share = pd.DataFrame(
            {"rows": 1, "broken": self.old_broken[again]}, index=self.workbook[again]
        )
        share = share.groupby(level=0).sum()
        counted = pd.Series(self.newest & self.live & self.old_broken & ~self.absent)
        size = self.stored["workbook_size"].fillna(counted.groupby(self.workbook).transform("sum"))
        size = size.groupby(self.workbook).first()[share.index]
        share["covered"] = (share["broken"] >= COVERS * size) & (share.index > 0)
        return share[share["rows"] >= REPEATS * size.clip(upper=len(self.incoming))]

    def edited_strengths(self, in_workbook: Mask) -> None:
        old = in_workbook & self.newest & self.old_broken
        for place in (_PLACE, ["source_column"], []):
            self._pair("correction", [*self.slot, *place], old, self.new_broken)

    def pending_breaks(self) -> None:
        waiting = self.newest & self.live & ~self.old_broken
        for new in (self.new_broken, ~self.new_broken):
            self._pair("successor", self.slot, waiting, new)
            self._pair("successor", self.named_slot, waiting & self.old_named, new & self.new_named)
        # A break that falls on a weekend or a holiday is made a little early, or late.
        known = self.new_named | self.match.given("cast_date")[1]
        sample = [name for name in self.slot if name != "age_days"]
        due, made = self.stored["age_days"].to_numpy(), self.incoming["age_days"].to_numpy()
        earliest, latest = np.minimum(np.maximum(0.7 * due, due - 3), 0.9 * due), 1.5 * due
        for olds, news in self._free_groups(sample, waiting, self.new_broken & known):
            for _, old, row in sorted((abs(due[o] - made[n]), o, n) for o in olds for n in news):
                if earliest[old] <= made[row] <= latest[old] and self.match.link(old, row):
                    self.outcome[row] = "successor"

    def edited_rows(self, whole: Mask) -> None:
        """Find rows whose sample or age was edited, by their strength or their place."""
        old = whole & self.newest & ~self.absent
        identity = [*self.slot, *_RESULT]
        # Among rows added at the foot, one may have a deleted row's strength by chance.
        added = np.logical_and.accumulate(self.match.free_incoming[::-1])[::-1]
        added &= added.sum() > (old & self.match.free_stored).sum()
        for aspect in self.aspects.values():
            rest = [name for name in identity if name not in aspect]
            self._pair("correction", rest, old & self.old_broken, self.new_broken & ~added)
            self._pair("successor", rest, old & ~self.old_broken & self.live, ~self.new_broken)
        lost = old & self.live & self.old_broken & self.match.free_stored
        if lost.any() and self._is_sorted_anew():
            self._edited_twice(lost)
        olds, news = self._in_place_of(old & self.match.free_stored)
        changes = sum(
            self.match.differ(olds, news, aspect).astype(int)
            for aspect in (*self.aspects.values(), ["ucs_mpa"])
        )
        for left, row in np.column_stack([olds, news])[changes <= 2].tolist():
            if (self.new_broken[row] or not self.old_broken[left]) and self.match.link(left, row):
                self.outcome[row] = "correction" if self.old_broken[left] else "successor"
        old_named, new_named = (
            old & self.old_broken & self.old_named,
            self.new_broken & self.new_named,
        )
        for same in ("age_days", "ucs_mpa"):
            self._pair("correction", ["sample_id", "specimen_id", same], old_named, new_named)

    def vanished(self, whole: Mask) -> list[int]:
        in_use = (self.status == "accepted") & np.asarray(self.stored["state"] == "measured")
        return list(np.flatnonzero(whole & in_use & ~self.absent & self.match.free_stored))

    def breaks_already_made(self) -> None:
        """A blank in the workbook is not due if its result came by another way."""
        self._pair("duplicate", self.slot, ~self.old_broken | self.live, ~self.new_broken)

    def _may_repeat(self, entry: bool) -> tuple[Mask, Mask]:
        old_id, new_id = self.match.given("specimen_id")
        return self.old_broken & (old_id | (not entry)), self.new_broken & (new_id | (not entry))

    def _restated(self, named_workbook: int | None) -> list[int]:
        """Return the stored rows of tests that the file gives again with other strengths.

        A second campaign on the same mixes looks like that too, so something else must point to
        an edit: the sample's id, the file's name, or that the old figures were held.
        """
        pointed = self.old_named | (self.workbook == named_workbook) | (self.status == "held")
        return [
            old
            for olds, news in self._free_groups(self.slot, self.newest & self.live, self.new_broken)
            if len(olds) == len(news) and (pointed[olds] & self.old_broken[olds]).all()
            for old in olds
        ]

    def _same_strengths(self) -> list[int]:
        """Return the stored rows whose strengths stand where they stood, one column edited."""
        groups = self._free_groups(
            ["source_row", *_RESULT], self.newest & self.old_broken, self.new_broken
        )
        pairs = [(old, news[0]) for olds, news in groups for old in olds]
        olds, news = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        changed = pd.DataFrame(
            {name: self.match.differ(olds, news, aspect) for name, aspect in self.aspects.items()}
        )
        strengths = self.stored["ucs_mpa"].iloc[olds].reset_index(drop=True)
        alone = changed.sum(axis=1) == 1
        distinct = strengths.where(alone).groupby(self.workbook[olds]).transform("nunique")
        needed = np.where(changed["ids"], SAME_STRENGTHS_UNDER_NEW_IDS, SAME_COLUMN_OF_STRENGTHS)
        return list(olds[alone & (distinct >= needed)])

    def _is_sorted_anew(self) -> bool:
        partners = self.match.partner[self.outcome == "duplicate"]
        sheets = self.stored.iloc[partners].groupby(["file_id", "source_sheet"], dropna=False)
        return bool((sheets["source_row"].diff() < 0).any())

    def _edited_twice(self, old: Mask) -> None:
        """With no place to go by, pair a lost row with any that differs in just two respects.

        QA can keep both if they are two specimens; till then, one is not counted twice.
        """
        identity = [*self.slot, *_RESULT]
        respects = [["age_days"], *([name] for name in self.mix), ["cast_date", "age_days"]]
        for one, other in combinations([_RESULT, *respects], 2):
            rest = [name for name in identity if name not in (*one, *other)]
            self._pair("correction", rest, old, self.new_broken)

    def _in_place_of(self, lost: Mask) -> tuple[Rows, Rows]:
        """Pair lost rows with the unpaired ones that now stand at their place in the sheet."""
        paired = np.flatnonzero(~self.match.free_incoming)
        if not lost.any() or len(paired) == len(self.incoming):
            return paired[:0], paired[:0]
        old, new = (
            frame.reindex(columns=["file_id", *_PLACE]).reset_index(drop=True)
            for frame in (self.stored, self.incoming)
        )
        # Any one of several equal rows may be the one that was edited.
        old["equal"] = self.match.stored_keys(self.facts)
        suspect = old["equal"].isin(old["equal"][lost])
        # Rows added or removed above it have moved a row as far as its nearest neighbour.
        partners = self.match.partner[paired]
        moved = new["source_row"].to_numpy()[paired] - old["source_row"].to_numpy()[partners]
        moved = pd.Series(moved, partners, float).reindex(old.index).mask(suspect)
        ordered = old.assign(moved=moved).sort_values("source_row", kind="stable")
        neighbours = ordered.groupby(["file_id", "source_sheet"], dropna=False)["moved"]
        old["source_row"] += neighbours.ffill().fillna(neighbours.bfill()).fillna(0).astype(int)
        unpaired = new.loc[self.match.free_incoming, _PLACE].reset_index(names="new")
        places = old[suspect].merge(unpaired, on=_PLACE).drop_duplicates(["equal", "new"])
        found = _numbered(old[lost].reset_index(names="old")).merge(
            _numbered(places), on=["equal", "number"]
        )
        return found["old"].to_numpy(), found["new"].to_numpy()

    def _free_groups(
        self, columns: Sequence[str], old: Mask, new: Mask
    ) -> list[tuple[list[int], list[int]]]:
        free_old, free_new = old & self.match.free_stored, new & self.match.free_incoming
        return list(self.match.groups(columns, free_old, free_new))

    def _pair(self, outcome: str, columns: Sequence[str], old: Mask, new: Mask) -> None:
        self.outcome[self.match.pair(columns, old, new)] = outcome
