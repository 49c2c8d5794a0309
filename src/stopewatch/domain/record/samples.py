"""Which values belong to one sample, and how its specimens combine into tests."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stopewatch.domain.record.states import Origin
from stopewatch.domain.record.strengths import Combine, combined_mpa
from stopewatch.domain.vocabulary import AMOUNTS

# Batch weights are rounded to about 1 kg in a cubic metre of some 2,300 kg.
AMOUNT_ROUNDING = 1 / 2200
# A ratio typed as 0.333 is the ratio 1:3.
RELATIVE_ROUNDING = 0.0025
_TELL_SAMPLES_APART = [
    "origin",
    "stope",
    "pour_type",
    "binder_lot",
    "target_mpa",
    "target_age_days",
]


def sample_keys(values: pd.DataFrame, inputs: Sequence[str]) -> pd.Series:
    """Return a readable key per row, equal for the rows of one sample.

    Rows that already have a `sample_key` keep it and lend it to the other rows of their sample,
    so put stored rows first to make new ones join them.
    """
    if "sample_key" in values and values["sample_key"].notna().all():
        return values["sample_key"].astype("str")
    mix = values.reindex(
        columns=[name for name in inputs if name not in ("age_days", "specimen_shape")]
    )
    given = values.reindex(columns=["sample_key", "sample_id", "cast_date", "pour_id"])
    sample_id, pour = given["sample_id"].astype("str"), given["pour_id"].astype("str")
    cast = pd.to_datetime(given["cast_date"]).dt.strftime("%Y-%m-%d").astype("str")

    # Labs restart their numbering, so one id cast on two dates is two samples.
    first_cast = cast.groupby(sample_id).transform("first")
    keys = sample_id.where(cast.isna() | (cast == first_cast), sample_id + " " + cast)

    unnamed = sample_id.isna().to_numpy()
    if unnamed.any():
        batch = (cast + " ").fillna("") + (pour + " ").fillna("")
        keys[unnamed] = batch[unnamed] + _mix_names(mix[unnamed], batch[unnamed])
        keys[unnamed] = _told_apart(keys[unnamed], values[unnamed])
    stored = given["sample_key"].astype("str")
    return stored.fillna(stored.groupby(keys).transform("first")).fillna(keys)


def _told_apart(keys: pd.Series, values: pd.DataFrame) -> pd.Series:
    """Split a day's rows of one mix where they went to two stopes, or had two targets."""
    for name in values.columns.intersection(_TELL_SAMPLES_APART):
        cells = values[name].astype("str")
        if name == "origin":
            cells = cells.fillna(Origin.PLANT.value)
            differs = cells != Origin.PLANT
        else:
            # A lab may give each age a target of its own.
            age = [values["age_days"]] if name == "target_mpa" and "age_days" in values else []
            several = cells.groupby([keys, *age], dropna=False).transform("nunique") > 1
            differs = several.groupby(keys).transform("any") & cells.notna()
        keys = keys.mask(differs, keys + " " + cells)
    return keys


def _mix_names(mix: pd.DataFrame, batch: pd.Series) -> list[str]:
    """Name each row's mix after the first one of its batch that equals it but for rounding."""
    from scipy.spatial import KDTree

    numbers = mix.select_dtypes("number").astype(float)
    others = mix.drop(columns=numbers.columns).assign(_batch=batch.to_numpy())
    weighed = [name for name in numbers if name in AMOUNTS]
    scaled = np.arcsinh(numbers * 1e6) / RELATIVE_ROUNDING
    typical_total = numbers[weighed].sum(axis=1).median()
    if typical_total > 0:
        scaled[weighed] = numbers[weighed] / (AMOUNT_ROUNDING * typical_total)
    apart = 2.0 * others.groupby(list(others), dropna=False).ngroup().to_numpy()
    points = np.column_stack([scaled.fillna(-1e9).to_numpy(), apart])

    distinct, first_row, inverse = np.unique(points, axis=0, return_index=True, return_inverse=True)
    neighbours = KDTree(distinct).query_ball_point(distinct, 1.0, p=np.inf)
    leader = np.full(len(distinct), -1)
    for point in np.argsort(first_row):
        if leader[point] < 0:
            near = np.array(neighbours[point])
            leader[near[leader[near] < 0]] = first_row[point]
    cells = mix.astype(dict.fromkeys(numbers, float)).to_numpy(dtype=object)
    names = {}
    for row in set(leader):
        described = sorted(f"{n}={v}" for n, v in zip(mix, cells[row], strict=True) if pd.notna(v))
        names[row] = "mix-" + hashlib.sha256(str(described).encode()).hexdigest()[:8]
    return [names[row] for row in leader[inverse]]


def combine_specimens(
    values: pd.DataFrame, inputs: Sequence[str], combine: Combine = "mean"
) -> pd.DataFrame:
    """Return one row per test: a sample's values of one age and shape, under the same inputs.

    Adds `n_specimens` and `spread_mpa` (their standard deviation). Every other column takes its
    first recorded value. Under JGJ/T 70 a void test is left out.
    """
    measured = values[values["ucs_mpa"].notna()]
    apart = [name for name in (*inputs, "specimen_shape") if name in measured]
    by = list(dict.fromkeys(["sample_key", "age_days", *apart]))
    groups = measured.groupby(by, dropna=False, sort=False)
    strength = groups["ucs_mpa"].agg(["mean", "std", "size"])
    tests = groups.first().reset_index()[list(values)]
    strength = strength.reset_index(drop=True)
    tests = tests.assign(
        ucs_mpa=strength["mean"], n_specimens=strength["size"], spread_mpa=strength["std"]
    )
    if combine != "mean":
        combined = [combined_mpa(each, combine) for each in groups["ucs_mpa"].agg(list)]
        tests = tests.assign(ucs_mpa=np.array(combined, dtype=float)).dropna(subset="ucs_mpa")
    return tests.reset_index(drop=True)
