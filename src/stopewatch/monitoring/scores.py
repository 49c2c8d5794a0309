"""What a champion says of a result on its arrival, kept so that later models cannot revise it."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import StrengthModel

PREDICTED = ["predicted_mpa", "lower_mpa", "upper_mpa"]
_Z90 = NormalDist().inv_cdf(0.95)
_LINKING_TESTS = 300
# A model trained on n samples is itself off by about this many of their variances, over n.
_FITTED_CONSTANTS = 8
# How far off any model may be, as a fraction, for a dose or an age that it has never seen.
_UNTRIED_MIX_SD = 0.15
_SMALLEST_MPA = 1e-4


def score(model: StrengthModel, tests: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
    """Score tests that follow those already `scored`; one that the model knows is held out.

    Beside the served prediction, this gives:

    - `steady_mpa`: the prediction without what refreshes have learned of the plant's level. A slow
      loss, which nightly models would follow down, stays whole in the errors about it.
    - `scatter`: the standard deviation that the model expects of the log error.
    - `doubt`: that of the model's own error, which similar mixes share.
    """
    served = model.predict(tests).set_axis(tests.index)
    today_mpa = model.mean_mpa(tests.drop(columns="cast_date"))
    level_then = _positive(served["predicted_mpa"]) / _positive(today_mpa)
    known = _held_out(model, tests)
    served[PREDICTED] = known.fillna(served[PREDICTED])

    usual = max(float(np.median(_scatter(model.held_out))), 0.01)
    scatter = np.clip(_scatter(served), usual, 10 * usual)
    n_trained = model.held_out["sample_key"].nunique()
    outside = model.out_of_range(tests)
    planned = [name for name in outside if name in FIELDS and FIELDS[name].role in ("mix", "time")]
    doubt = np.sqrt(
        scatter**2
        - usual**2 * (1 - _FITTED_CONSTANTS / n_trained)
        + _UNTRIED_MIX_SD**2 * outside[planned].any(axis=1).to_numpy()
    )
    learned = _level_learned(model, scored, tests["age_days"])
    return served.assign(
        steady_mpa=_positive(served["predicted_mpa"]) / level_then / learned,
        scatter=scatter,
        doubt=doubt,
        n_trained=n_trained,
        on_arrival=known["predicted_mpa"].isna(),
    )


def broken_tests(values: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
    """Return one row per test in order of arrival, as the mean of every specimen.

    One that was too soft to test counts as the weakest that the lab has been able to measure.
    """
    weakest_mpa = values["ucs_mpa"].where(values["ucs_mpa"] > 0).min()
    strength_mpa = values["ucs_mpa"].mask(values["state"] == "too_soft", weakest_mpa)
    tests = combine_specimens(values.assign(ucs_mpa=strength_mpa), inputs)
    return tests.assign(on_arrival=tests.get("on_arrival", pd.Series(False, tests.index)).eq(True))


def is_history(tests: pd.DataFrame) -> pd.Series:
    """Return which tests came before the first champion.

    A corrected value is not scored on arrival either, and may be as late as any.
    """
    first_arrival = tests.loc[tests["on_arrival"], "value_id"].min()
    return ~tests["on_arrival"] & ~(tests["value_id"] > first_arrival)


def log_error(measured_mpa: pd.Series, expected_mpa: ArrayLike) -> pd.Series:
    """Strength is lost in proportion, so errors are log ratios; a zero break is merely very low."""
    return np.log((measured_mpa / _positive(expected_mpa)).clip(lower=0.02))


def _level_learned(model: StrengthModel, scored: pd.DataFrame, age_days: pd.Series) -> Floats:
    """Return the model's level over that of the steady predictions, on recent tests of like age."""
    recent = scored.tail(_LINKING_TESTS)
    if recent.empty:
        return np.ones(len(age_days))
    today_mpa = _positive(model.mean_mpa(recent.drop(columns="cast_date")))
    log_ratio = np.log(today_mpa / recent["steady_mpa"].to_numpy())
    apart = np.subtract.outer(*(np.log1p(a.to_numpy()) for a in (age_days, recent["age_days"])))
    like_age = np.exp(-8 * np.nan_to_num(apart) ** 2) + 0.01
    # Where an earlier model was guessing, the difference is the new one's skill and not a level.
    weights = like_age / (recent["doubt"].to_numpy() ** 2 + 0.03**2)
    return np.asarray(np.exp(weights @ log_ratio / weights.sum(axis=1)))


def _held_out(model: StrengthModel, tests: pd.DataFrame) -> pd.DataFrame:
    """Return the held-out prediction of each test that the model was trained on; else NaN."""
    # The inputs must match too: a corrected dose makes it another test.
    asked = model.curve.inputs.read(tests).assign(sample_key=tests["sample_key"].to_numpy())
    same = list(asked)
    trained = model.held_out[[*same, *PREDICTED]].drop_duplicates(same)
    return asked.merge(trained, how="left", on=same)[PREDICTED].set_axis(tests.index)


def _scatter(predicted: pd.DataFrame) -> Floats:
    ratio = _positive(predicted["upper_mpa"]) / _positive(predicted["predicted_mpa"])
    return np.asarray(np.log(ratio) / _Z90)


def _positive(strength_mpa: ArrayLike) -> Floats:
    return np.asarray(np.maximum(np.asarray(strength_mpa, dtype=float), _SMALLEST_MPA))
