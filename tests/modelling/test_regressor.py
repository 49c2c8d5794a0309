import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score
from support.curve import INPUTS, campaign, champion_of, law_mpa, mix

from stopewatch import StrengthRegressor
from stopewatch.domain.errors import StopewatchError

TESTS = campaign()
X, Y = TESTS[list(INPUTS)], TESTS["ucs_mpa"]


def quick():
    return StrengthRegressor(recipes=("curve",))


def test_it_works_with_clone_and_cross_val_score():
    scores = cross_val_score(clone(quick()), X, Y, groups=TESTS["sample_key"], cv=GroupKFold(3))
    assert scores.min() > 0.9


def test_it_is_the_nightly_model():
    fitted = quick().fit(X.assign(sample_id=TESTS["sample_key"]), Y)
    assert fitted.predict(mix()) == pytest.approx(champion_of(TESTS).mean_mpa(mix()))
    assert pickle.loads(pickle.dumps(fitted)).predict(mix()) == pytest.approx(fitted.predict(mix()))


def test_a_wider_level_gives_a_wider_interval():
    fitted = quick().fit(X, Y)
    (low, high), (lower, higher) = (fitted.predict_interval(X, level) for level in (0.5, 0.99))
    assert ((lower < low) & (low < high) & (high < higher)).all()
    with pytest.raises(StopewatchError, match="between 0 and 1"):
        fitted.predict_interval(X, level=90)


def test_columns_with_another_role_are_no_inputs_and_dates_give_the_age():
    cast = pd.Timestamp("2025-01-01")
    frame = X.drop(columns="age_days").assign(
        cast_date="2025-01-01",
        test_date=cast + pd.to_timedelta(X["age_days"], unit="D"),
        operator="A", slump_mm=Y, peak_load_kn=Y, spread_mpa=Y, mixer=np.arange(60) // 3 % 2,
    )  # fmt: skip
    fitted = quick().fit(frame, Y)
    assert set(fitted.model_.inputs) == {*INPUTS, "mixer"}
    assert fitted.in_range(frame).all()


def test_specimens_are_averaged_into_tests_and_a_mix_is_one_sample():
    fitted = quick().fit(pd.concat([X, X]), np.concatenate([0.9 * Y, 1.1 * Y]))
    assert len(fitted.model_.held_out) == 60
    assert fitted.model_.held_out["sample_key"].nunique() == 20


@pytest.mark.parametrize(
    "names", [["Cement [%]", "Cw [%]", "Curing time (days)"], ["binder", "z", "age"]]
)
def test_columns_of_other_names_are_used_and_still_keep_a_mix_together(names):
    frame = X.set_axis(names, axis=1)
    fitted = quick().fit(frame, Y)
    assert fitted.model_.held_out["sample_key"].nunique() == 20
    assert fitted.score(frame, law_mpa(X)) > 0.98


def test_arrays_work_and_must_keep_their_width():
    fitted = quick().fit(X.to_numpy(), Y.to_numpy())
    assert fitted.predict(mix().to_numpy()) == pytest.approx(law_mpa(mix()), rel=0.1)
    with pytest.raises(StopewatchError, match="2 columns"):
        fitted.predict(np.ones((1, 2)))


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        quick().predict(X)
