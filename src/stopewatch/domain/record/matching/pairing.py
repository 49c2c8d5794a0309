"""Stored specimens beside incoming rows, to be paired break by break."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stopewatch.domain.record.cells import standing
from stopewatch.domain.record.matching.matcher import Group, Mask, Matcher
from stopewatch.domain.record.ownership import conditions
from stopewatch.domain.record.states import BROKEN, LIVE, Origin, State
from stopewatch.domain.settings import Settings

RESULT = ["state", "ucs_mpa"]
PLACE = ["source_sheet", "source_row", "source_column"]


class Pairing(Matcher):
    """`old_` masks are over the stored versions, and `new_` ones over the incoming rows."""

    def __init__(
        self, stored: pd.DataFrame, incoming: pd.DataFrame, facts: Sequence[str], settings: Settings
    ) -> None:
        self.stored, self.incoming = stored, incoming
        self.mix = list(dict.fromkeys(n for n in (*settings.inputs, *conditions(settings))))
        self.mix = [name for name in self.mix if name != "age_days"]
        self.facts = list(dict.fromkeys([*facts, *RESULT]))
        both = pd.concat([f[["sample_key", "planned_age_days"]] for f in (stored, incoming)])
        sample = pd.factorize(both["sample_key"])[0].astype(float)
        in_break = both.groupby(list(both), dropna=False, sort=False).ngroup().to_numpy()
        self._n_breaks = in_break.max() + 1
        self.old_sample, self.new_sample = np.split(sample, [len(stored)])
        self.old_break, self.new_break = np.split(in_break, [len(stored)])
        self.old_named, self.new_named = (
            frame["sample_ref"].notna().to_numpy() for frame in (stored, incoming)
        )

        # A row without the id of a sample on record is compared by what describes its sample.
        known = self.new_named & np.isin(self.new_sample, self.old_sample)
        anchors = ["sample_id", "pour_id", "stope", "cast_date", *self.mix]
        self._breaks = (
            (["sample", "planned_age_days", *conditions(settings)], known),
            ([*anchors, "origin", "planned_age_days"], ~known),
        )
        columns = [*self.facts, *anchors, *PLACE, "sample", "specimen_id", "is_external"]
        old, new = (
            frame.assign(sample=key, is_external=(frame["origin"] == Origin.EXTERNAL) * 1)
            for frame, key in ((stored, self.old_sample), (incoming, self.new_sample))
        )
        super().__init__(old, new, columns, ["sample", *anchors])

        self.no_stored, self.no_rows = (np.zeros(len(f), dtype=bool) for f in (stored, incoming))
        self.status = stored["status"].to_numpy()
        self.standing = standing(stored)
        self.current = self.standing == np.arange(len(stored))
        self.live = stored["status"].isin(LIVE).to_numpy()
        self.absent = stored["absent"].to_numpy(dtype=bool)
        self.old_broken, self.new_broken = (
            frame["state"].isin(BROKEN).to_numpy() for frame in (stored, incoming)
        )
        self.new_pending = (incoming["state"] == State.PENDING).to_numpy()
        self.old_has_id, self.new_has_id = self.given("specimen_id")
        self.made = self.current & self.live & self.old_broken
        self.open = self.current & self.live & ~self.old_broken
        further = incoming.reindex(columns=["further_specimen"])["further_specimen"]
        # The person who typed it has said that it is no repeat.
        self.is_further = further.eq(True).to_numpy()
        # The rows that were paired outside their own break.
        self.was_edited = self.no_rows.copy()

    def pair_in_break(self, columns: Sequence[str], old: Mask, new: Mask) -> None:
        for of_break, rows in self._breaks:
            self.pair([*of_break, *columns], old, new & rows)

    def pair_most_in_break(self, columns: Sequence[str], old: Mask, new: Mask) -> None:
        for of_break, rows in self._breaks:
            self.pair_most([*of_break, *columns], old, new & rows)

    def groups_in_break(self, columns: Sequence[str], old: Mask, new: Mask) -> Iterator[Group]:
        """Yield the unpaired rows that agree."""
        for of_break, rows in self._breaks:
            free = new & rows & self.free_incoming
            yield from self.groups([*of_break, *columns], old & self.free_stored, free)

    def count_old(self, mask: Mask) -> NDArray[np.intp]:
        """Count by break."""
        return np.bincount(self.old_break[mask], minlength=self._n_breaks)

    def count_new(self, mask: Mask) -> NDArray[np.intp]:
        return np.bincount(self.new_break[mask], minlength=self._n_breaks)

    def sample_keys(self) -> pd.Series:
        """Return the rows' keys. One that was paired by description joins its partner's sample."""
        keys = self.incoming["sample_key"]
        joins = ~self.free_incoming & ~self.was_edited & self._breaks[1][1]
        theirs = self.stored["sample_key"].iloc[self.standing[self.partner]]
        theirs = theirs.set_axis(keys.index).where(joins)
        # Where ids are given for the first time, they may make two samples of one.
        claims = theirs.groupby(keys).first().dropna()
        named = claims.index.isin(keys[self.new_named])
        claims = claims[~(named & claims.duplicated())]
        return theirs.mask(self.new_named).fillna(keys.map(claims).astype("str")).fillna(keys)
