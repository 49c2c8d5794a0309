import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopewatch.domain.mix import proportions

MASS_G = st.floats(1, 5000)


def test_one_to_four_is_a_quarter_and_a_fifth_of_the_solids():
    mix = pd.DataFrame([{"cement_g": 60, "slag_g": 40, "tailings_g": 400, "water_g": 125}])
    assert proportions(mix).iloc[0].to_dict() == pytest.approx(
        {
            "binder_pct": 20,
            "binder_tailings_ratio": 0.25,
            "solids_pct": 80,
            "water_binder_ratio": 1.25,
        }
    )


@given(
    MASS_G,
    MASS_G,
    MASS_G,
    st.sampled_from(["binder_pct", "binder_tailings_ratio"]),
    st.sampled_from(["solids_pct", "water_binder_ratio"]),
)
def test_every_way_of_describing_a_mix_gives_the_same_proportions(
    cement, tailings, water, dose, wetness
):
    weighed = proportions(
        pd.DataFrame([{"cement_g": cement, "tailings_g": tailings, "water_g": water}])
    )
    pd.testing.assert_frame_equal(proportions(weighed[[dose, wetness]]), weighed)


def test_a_mix_without_binder_has_no_water_binder_ratio():
    found = proportions(pd.DataFrame([{"binder_pct": 0, "solids_pct": 70}]))
    assert found["water_binder_ratio"].isna().all()
