import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.curve import campaign, campaign_model, champion_of, measured, mix, scattered

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.model import StrengthModel
from stopewatch.simulation.plant import simulate

RECIPES = ("curve", "gb", "blend")


def width_mpa(frame):
    found = campaign_model().predict(frame).iloc[0]
    return (found["upper_mpa"] - found["lower_mpa"]) / found["predicted_mpa"]


def test_intervals_hold_nine_in_ten_new_tests_and_z_scores_are_standard():
    model, new = champion_of(scattered(80)), scattered(600, seed=5)
    found = model.predict(new)
    assert 0.85 < new["ucs_mpa"].between(found["lower_mpa"], found["upper_mpa"]).mean() < 0.95
    z = model.z_scores(new, new["ucs_mpa"])
    assert abs(z.mean()) < 0.25
    assert z.std() == pytest.approx(1, abs=0.15)


@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6), st.floats(-1e6, 1e6), st.sampled_from(RECIPES))
def test_any_input_gives_ordered_finite_strengths_never_below_zero(binder, solids, age, recipe):
    row = mix(binder_pct=binder, solids_pct=solids, age_days=age)
    found = campaign_model(recipe).predict(row).iloc[0]
    assert 0 <= found["lower_mpa"] <= found["predicted_mpa"] <= found["upper_mpa"] < np.inf


@given(st.floats(0.02, 0.98))
def test_quantiles_and_probabilities_agree(p):
    model = campaign_model()
    assert model.p_at_least(mix(), model.quantile_mpa(mix(), p)) == pytest.approx(1 - p)


@pytest.mark.parametrize(
    "change",
    [
        {"binder_pct": 25},
        {"binder_pct": -8},
        {"solids_pct": 0.71},
        {"age_days": 365},
        {"binder_pct": np.nan},
    ],
)
def test_an_input_unlike_any_tested_is_named_and_widens_the_interval(change):
    flags = campaign_model().out_of_range(mix(**change)).iloc[0]
    assert flags[flags].index.tolist() == list(change)
    assert not campaign_model().predict(mix(**change))["in_range"].any()
    assert width_mpa(mix(**change)) > 1.3 * width_mpa(mix())


def test_tested_mixes_those_between_and_a_break_a_day_late_are_in_range():
    assert campaign_model().in_range(pd.concat([campaign(), scattered(50), mix(age_days=29)])).all()


def test_a_combination_never_tested_is_out_of_range():
    model = champion_of(measured(np.linspace((5, 68), (16, 74), 12)))
    corner = mix(binder_pct=6, solids_pct=73.5)
    assert not model.out_of_range(corner).any(axis=None)
    assert not model.in_range(corner).any()
    assert model.in_range(mix(binder_pct=10.5, solids_pct=71)).all()


def test_a_dose_given_as_a_ratio_is_the_same_dose():
    ratio = mix(binder_tailings_ratio=8 / 92).drop(columns="binder_pct")
    assert campaign_model().mean_mpa(ratio) == pytest.approx(campaign_model().mean_mpa(mix()))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (mix().drop(columns="solids_pct"), "needs solids_pct"),
        (mix(binder_pct="lots"), "binder_pct must hold numbers"),
        (mix(binder_pct=np.inf), "binder_pct holds an infinite"),
    ],
)
def test_rows_that_cannot_be_read_are_refused_by_column(frame, message):
    with pytest.raises(StopewatchError, match=message):
        campaign_model().predict(frame)


def test_rows_keep_their_index_even_if_it_repeats_or_is_empty():
    rows = campaign().head(3).set_axis([7, 7, 2])
    assert campaign_model().predict(rows).index.tolist() == [7, 7, 2]
    assert campaign_model("blend").predict(rows.head(0)).empty


def test_tests_of_one_sample_err_together_more_than_those_of_two():
    rows = pd.concat([mix(age_days=7), mix()])
    assert (
        campaign_model().sample_correlation(rows)[0, 1]
        > campaign_model().correlation(rows)[0, 1] + 0.1
    )


def test_the_nearest_tested_mix_comes_first():
    (near,) = campaign_model().nearest(mix(binder_pct=9.1, solids_pct=72.1), 2)
    assert near[["binder_pct", "solids_pct"]].iloc[0].tolist() == [9, 72]
    assert near["sample_key"].nunique() == 2


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_stored_model_predicts_the_same(recipe):
    model, rows = campaign_model(recipe), scattered(10)
    loaded = StrengthModel.from_bytes(model.to_bytes())
    pd.testing.assert_frame_equal(loaded.predict(rows), model.predict(rows))
    pd.testing.assert_frame_equal(loaded.held_out, model.held_out)


@given(st.floats(0, 0.999), st.integers(1, 255))
def test_a_damaged_model_is_refused_or_predicts_the_same(place, change):
    content = bytearray(campaign_model("blend").to_bytes())
    content[int(place * len(content))] ^= change
    try:
        loaded = StrengthModel.from_bytes(bytes(content))
    except StopewatchError as error:
        assert "damaged" in str(error)
    else:
        assert loaded.mean_mpa(mix()) == pytest.approx(campaign_model("blend").mean_mpa(mix()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"curve": 1.0', b'"curve": 1.1', "must be fitted again"),
        (b'"$record": "Noise"', b'"$record": "Popen"', "damaged"),
        (b'"format": ', b'"format": 9', "newer Stopewatch"),
    ],
)
def test_a_model_that_was_altered_is_refused(old, new, message):
    altered = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(campaign_model().to_bytes())) as source,
        zipfile.ZipFile(altered, "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    with pytest.raises(StopewatchError, match=message):
        StrengthModel.from_bytes(altered.getvalue())


def test_predicting_imports_no_learning_library():
    script = (
        "import sys; from stopewatch.modelling.model import StrengthModel as M;"
        "m = M.from_bytes(sys.stdin.buffer.read()); m.predict(m.held_out);"
        "print({'sklearn', 'xgboost', 'lightgbm', 'shap', 'scipy.optimize'} & set(sys.modules))"
    )
    content = campaign_model("blend").to_bytes()
    done = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr


def test_a_plants_next_weekly_analysis_is_no_new_combination():
    plant = simulate(103, days=200)
    model = champion_of(plant.tests(150), plant.inputs)
    new = plant.tests().query("cast_date > @plant.date_of(150)")
    within = new[~model.out_of_range(new).any(axis=1)]
    assert len(within) > 10 and model.in_range(within).mean() > 0.9
