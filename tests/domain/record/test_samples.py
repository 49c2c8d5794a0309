import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopewatch.domain.record.samples import combine_specimens, sample_keys

CONCRETE = ["cement_kg_m3", "water_kg_m3", "coarse_aggregate_kg_m3"]


def groups(keys):
    return pd.factorize(keys)[0].tolist()


def test_mixes_equal_but_for_rounding_are_one_sample():
    mixes = pd.DataFrame([[332.5, 228, 1800], [333, 228, 1800], [340, 228, 1800]], columns=CONCRETE)
    assert groups(sample_keys(mixes, CONCRETE)) == [0, 0, 1]


def test_a_rounded_ratio_joins_its_mix_but_a_near_design_level_does_not():
    mixes = pd.DataFrame(
        {"binder_tailings_ratio": [1 / 3, 0.333, 0.333], "solids_pct": [70, 70, 70.5]}
    )
    assert groups(sample_keys(mixes, list(mixes))) == [0, 0, 1]


def test_one_mix_cast_on_two_dates_or_for_two_pours_is_several_samples():
    values = pd.DataFrame(
        {
            "solids_pct": 72.0,
            "age_days": [7.0, 28, 7, 7],
            "cast_date": pd.to_datetime(["2024-01-01"] * 3 + ["2024-01-02"]),
            "pour_id": ["A", "A", "B", "A"],
        }
    )
    assert groups(sample_keys(values, ["solids_pct", "age_days"])) == [0, 0, 1, 2]


def test_an_id_used_again_next_year_is_another_sample():
    cast = pd.to_datetime(["2024-01-01", "2025-01-01", "2024-01-01"])
    keys = sample_keys(pd.DataFrame({"sample_id": "S1", "cast_date": cast}), [])
    assert keys.tolist() == ["S1", "S1 2025-01-01", "S1"]


def test_a_new_row_takes_the_key_of_its_stored_sample():
    values = pd.DataFrame({"sample_key": ["kept", None, None], "solids_pct": [72, 72, 75]})
    keys = sample_keys(values, ["solids_pct"])
    assert keys[1] == "kept" != keys[2]


@pytest.mark.parametrize(
    ("specimens", "expected"),
    [([1.0, 1.1, 1.14], [1.08]), ([1.0, 1.1, 1.4], [1.1]), ([0.8, 1.1, 1.4], []), ([1, 2], [1.5])],
)
def test_jgj70_takes_the_median_past_one_extreme_and_voids_past_two(specimens, expected):
    values = pd.DataFrame({"sample_key": "S", "age_days": 28.0, "ucs_mpa": specimens})
    assert combine_specimens(values, [], "jgj70")["ucs_mpa"].tolist() == pytest.approx(expected)


@given(
    st.lists(
        st.tuples(st.sampled_from("ABC"), st.sampled_from([7, 28]), st.floats(0, 9)), min_size=1
    )
)
def test_combining_by_the_mean_loses_no_specimen(rows):
    values = pd.DataFrame(rows, columns=["sample_key", "age_days", "ucs_mpa"])
    tests = combine_specimens(values, ["age_days"])
    assert not tests.duplicated(["sample_key", "age_days"]).any()
    assert tests["n_specimens"].sum() == len(values)
    assert np.dot(tests["ucs_mpa"], tests["n_specimens"]) == pytest.approx(values["ucs_mpa"].sum())
