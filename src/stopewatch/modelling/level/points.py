"""Tests as the level sees them: one point for each break of each day's pour."""

from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.inputs import ages_days, cast_days

Keys = NDArray[np.uint64]

UNIX_ORDINAL = date(1970, 1, 1).toordinal()
USUAL_AGE_DAYS = 28.0
_SMALLEST_MPA = 1e-4
# A press cannot tell apart strengths closer than about this share of the site's usual one.
_RESOLUTION = 0.02
_WILD_SD = 3.5


def plant_times(frame: pd.DataFrame) -> Floats:
    """Return cast dates as ordinals. An undated row has its `plant_time`, if any, or else 0."""
    undated = frame["plant_time"].to_numpy() if "plant_time" in frame else 0.0
    day = cast_days(frame) + UNIX_ORDINAL
    return np.where(np.isnan(day), undated, day)


def is_plant(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which rows are of the plant's own samples, and not trials, cores or checks."""
    origin = frame.get("origin", pd.Series("plant", frame.index))
    return np.asarray(origin.fillna("plant") == "plant")


def log_error(measured_mpa: Any, expected_mpa: Any) -> Any:
    """Strength is lost in proportion, so errors are log ratios; a zero break is merely very low."""
    return np.log(np.maximum(measured_mpa / np.maximum(expected_mpa, _SMALLEST_MPA), 0.02))


@dataclass(frozen=True)
class Fill:
    """When some fill was cast, with which pour and lot, and the age at which it is tested."""

    time: Floats
    log_age: Floats
    pour: Keys
    lot: Keys

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def fill_of(frame: pd.DataFrame) -> Fill:
    time = plant_times(frame)
    is_dated, when = ~np.isnan(cast_days(frame)), pd.util.hash_array(time)
    # Where pours are not recorded, one day's samples are the likeliest to share a batch.
    pour = _keys(frame, "pour_id", np.where(is_dated, when, _keys(frame, "sample_key", when)))
    lot = _keys(frame, "binder_lot", np.where(is_dated, pour, when))
    return Fill(time, log_ages(frame), pour, lot)


def log_ages(frame: pd.DataFrame) -> Floats:
    return np.asarray(np.log(np.nan_to_num(ages_days(frame), nan=USUAL_AGE_DAYS).clip(1, 365)))


@dataclass(frozen=True)
class Points(Fill):
    """In order of casting. A `batch` is what was cast on one day, for one pour, with one lot."""

    batch: Ints
    planned_age_days: Floats
    n_tests: Floats
    # The mean log of measured over expected strength, and of expected strength.
    error: Floats
    log_expected: Floats
    # The sum of the squares of its tests' errors about that mean.
    within_squares: Floats
    # What a wild specimen, or fill too weak for the press, adds to the variance of `error`.
    extra_variance: Floats
    # How far off the curve itself may be for this mix and age.
    curve_sd: Floats
    is_new_lot: NDArray[np.bool_]

    @classmethod
    def of(cls, tests: pd.DataFrame, apart: Ints | None = None) -> tuple[Self, Ints]:
        """Return the points, and each test's. Tests that differ in `apart` share no point.

        `tests` need `curve_mpa`, the strength expected at the plant's usual level.
        """
        given = tests.reindex(
            columns=["planned_age_days", "spread_mpa", "n_specimens", "curve_sd", "binder_lot"]
        )
        fill, expected_mpa = fill_of(tests), np.maximum(tests["curve_mpa"].to_numpy(), 1e-4)
        planned = given["planned_age_days"].to_numpy(dtype=float)
        keys = {"time": fill.time, "pour": fill.pour, "lot": fill.lot}
        keys["apart"] = np.zeros(len(tests)) if apart is None else apart
        planned = np.where(np.isnan(planned), np.exp(fill.log_age).round(3), planned)
        table = pd.DataFrame(keys | {"planned": planned})
        batch = table.groupby(list(keys)).ngroup().to_numpy()
        point_of = table.groupby(list(table)).ngroup().to_numpy()
        _, first, count = np.unique(point_of, return_index=True, return_counts=True)

        def mean(column: Any) -> Floats:
            return np.bincount(point_of, np.asarray(column, dtype=float)) / count

        ucs_mpa = tests["ucs_mpa"].to_numpy(dtype=float)
        coarse = (_RESOLUTION * np.median(expected_mpa) / expected_mpa).clip(max=1) ** 2
        error, lot = log_error(ucs_mpa, expected_mpa), fill.lot[first]
        extra = coarse + _wildness(given, ucs_mpa)
        squares, is_shared = (error - mean(error)[point_of]) ** 2, count[point_of] > 1
        if is_shared.any():
            squares = squares.clip(max=(_WILD_SD / 0.6745) ** 2 * np.median(squares[is_shared]))
        is_new_lot = np.zeros(len(first), dtype=bool)
        is_new_lot[np.unique(lot, return_index=True)[1]] = True
        points = cls(
            fill.time[first], mean(fill.log_age), fill.pour[first], lot, batch[first],
            planned[first], count.astype(float), mean(error), mean(np.log(expected_mpa)),
            count * mean(squares), mean(extra) / count, mean(given["curve_sd"].fillna(0)),
            is_new_lot & given["binder_lot"].notna().to_numpy()[first],
        )  # fmt: skip
        return points, point_of

    def tamed(self, neighbours: int = 15) -> Self:
        """Pull in errors that lie far from those around them."""
        wide, local = (
            pd.Series(self.error).rolling(count, center=True, min_periods=1).median().to_numpy()
            for count in (15, neighbours)
        )
        limit = _WILD_SD * max(np.median(np.abs(self.error - wide)) / 0.6745, 0.03)
        return replace(self, error=self.error.clip(local - limit, local + limit))


def _wildness(given: pd.DataFrame, ucs_mpa: Floats) -> Floats:
    """Return the squared standard error of each test, where its specimens disagree unusually."""
    variance = (given["spread_mpa"] / np.maximum(ucs_mpa, _SMALLEST_MPA)) ** 2
    variance = (variance / given["n_specimens"]).astype(float)
    return np.asarray((variance - 4 * variance.median()).clip(0, 0.1).fillna(0))


def _keys(frame: pd.DataFrame, name: str, blank: Keys) -> Keys:
    if name not in frame:
        return blank
    names = frame[name].astype("str").to_numpy(dtype=object, na_value="")
    return np.where(names == "", blank, pd.util.hash_array(names))
