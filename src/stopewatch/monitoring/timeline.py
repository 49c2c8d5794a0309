"""One time axis for dated and undated samples, and spans of it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stopewatch.modelling.inputs import cast_days
from stopewatch.modelling.level.points import UNIX_ORDINAL

# So small that no run of undated samples reaches the next day.
_DAYS_PER_VALUE = 1e-7


def with_times(values: pd.DataFrame) -> pd.DataFrame:
    """Return the values in order of arrival, with each sample's `plant_time`.

    That is its cast date as an ordinal. An undated sample comes just after whatever came before it.
    One without an id either is a mix of a trial campaign, whose file may be sorted in any way, so
    all such samples of a file share one time.
    """
    always = ["cast_date", "test_date", "sample_id", "pour_id", "binder_lot", "file_id"]
    values = values.reindex(columns=list(dict.fromkeys([*values, *always])))
    values = values.sort_values("value_id", ignore_index=True)
    values[["cast_date", "test_date"]] = values[["cast_date", "test_date"]].astype("datetime64[s]")
    sample = values.groupby("sample_key", sort=False)
    day = cast_days(sample[["cast_date"]].transform("first")) + UNIX_ORDINAL
    day = pd.Series(day, values.index)
    arrived = day.cummax().ffill().fillna(0) + _DAYS_PER_VALUE * values["value_id"]
    file_arrived = arrived.groupby(values["file_id"], dropna=False).transform("first")
    arrived = arrived.where(values["sample_id"].notna(), file_arrived)
    first_arrived = arrived.groupby(values["sample_key"]).transform("first")
    return values.assign(plant_time=day.fillna(first_arrived))


def is_dated(time: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(np.mod(time, 1) == 0)


def date_at(time: float) -> date | None:
    return date.fromordinal(int(time)) if is_dated(time) else None


@dataclass(frozen=True)
class Span:
    """The samples cast from `since` to `until`, both included; with no `until` it goes on."""

    since: float
    until: float | None = None

    def holds(self, times: pd.Series) -> pd.Series:
        return times.between(self.since, float("inf") if self.until is None else self.until)
