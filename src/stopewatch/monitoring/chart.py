"""The control chart: after each sample, the best evidence that strength has stepped down or up.

A CUSUM is tuned to one size of step among independent errors. This is its generalised likelihood
ratio form: it tries every recent cast date as the onset, and weighs the errors by the covariance
in `noise`. A point depends only on the points before it, so results raise the same alarm whether
they come nightly or in one file.
"""

import numpy as np
import pandas as pd

from stopewatch.domain.settings.monitoring import Monitoring
from stopewatch.modelling.arrays import Floats
from stopewatch.monitoring.noise import Errors, Noise, lower_root, whiten
from stopewatch.monitoring.scores import is_history, log_error
from stopewatch.monitoring.timeline import is_dated

FEWEST_SAMPLES = 12
LONGEST_CHANGE_SAMPLES = 200
# What has gone on for longer is no longer a change but the plant's level.
_LONGEST_CHANGE_DAYS = 180
_MEMORY_SAMPLES = 400
_NOISE_SAMPLES = 300
# The latest samples may hold the start of a slow loss, which must not pass for wander.
_SUSPECT_SAMPLES = 120
_WILD_SD = 3.0
# Samples since the onset, and the limit in standard errors. Long periods overlap from one
# sample to the next, so they give chance fewer tries and can have a lower limit.
_LIMIT_SD = {2: 4.2, 4: 3.7, 6: 3.55, 12: 3.8, 20: 3.75, 50: 3.25, 100: 3.0}
# Surplus binder costs money but harms nobody, so a gain needs more evidence.
_GAIN_LIMIT = 1.25
_UNDATED_SAMPLES_PER_DAY = 2
# Undated results are mostly trials of new mixes, and a model is often a little off for a whole set.
_SMALLEST_UNDATED_PCT = 10.0

BREAKS = ("earliest", "target", "late")


def chart_points(scored: pd.DataFrame, breaks: str, target_age_days: float) -> pd.DataFrame:
    """Return one test per sample, in the order of breaking, with its `error`.

    The main chart takes each sample's earliest break. Some faults show only later, so the next
    break near the target age, and the next well past it, each have a chart of their own.
    """
    # Without dates, an untried mix that breaks low shows a gap in the model, not a plant's fault.
    untried = scored["cast_date"].isna() & scored["on_arrival"] & scored["in_range"].eq(False)
    # Nor is it news that fill expected to be very weak was too soft to test.
    soft = (scored["state"] == "too_soft") & (scored["predicted_mpa"] < 1.5 * scored["ucs_mpa"])
    by_age = scored[~untried & ~soft].sort_values("age_days", kind="stable")
    later = by_age["age_days"] > by_age.groupby("sample_key")["age_days"].transform("min")
    share = by_age["age_days"] / target_age_days
    chosen = {"earliest": ~later, "target": later & share.between(0.75, 1.5)}
    points = by_age[chosen.get(breaks, later & (share > 1.5))].drop_duplicates("sample_key")
    points = points.assign(
        error=log_error(points["ucs_mpa"], points["steady_mpa"]),
        broken=points["plant_time"] + points["age_days"].where(points["cast_date"].notna(), 0),
    )
    return points.sort_values(["broken", "plant_time", "sample_key"], ignore_index=True)


def run_chart(
    points: pd.DataFrame, period: Floats, *, first: int, settled: float, settings: Monitoring
) -> pd.DataFrame:
    """Chart the points from position `first`, for changes that began after the time `settled`.

    `loss` and `gain` are the evidence over its limit, so 1 is an alarm; each has its `_onset`.
    """
    errors = _errors(points, period)
    n_history = int(is_history(points).sum())
    starts = [start for start in _block_starts(len(points)) if start >= FEWEST_SAMPLES]
    blocks = [
        _block(errors, start, min(_next_start(start), len(points)), n_history, settled, settings)
        for start in starts
        if _next_start(start) > first
    ]
    columns = ["loss", "loss_onset", "gain", "gain_onset"]
    if not blocks:
        return pd.DataFrame(columns=columns, dtype=float)
    rows = np.vstack(blocks)
    index = range(len(points) - len(rows), len(points))
    return pd.DataFrame(rows, columns=columns, index=index).loc[first:]


def tamed(error: pd.Series, centre: pd.Series, scatter: pd.Series) -> pd.Series:
    """Pull wild errors in, so that no single sample can raise an alarm or mask one."""
    size = ((error - centre).abs() / scatter).rolling(_NOISE_SAMPLES, min_periods=20).median()
    limit = _WILD_SD * scatter * (size / 0.6745).fillna(1).clip(lower=0.3)
    return error.clip(centre - limit, centre + limit)


def _errors(points: pd.DataFrame, period: Floats) -> Errors:
    recent = points["error"].groupby(period).rolling(25, min_periods=1).median().droplevel(0)
    dated = points["cast_date"].notna()
    day = points["plant_time"].where(
        dated, points["plant_time"] + points.index / _UNDATED_SAMPLES_PER_DAY
    )
    # Where pours are not recorded, one day's samples are the likeliest to share a batch.
    pour = points["pour_id"].astype("str").fillna(day.astype("str"))
    columns = (
        tamed(points["error"], recent.sort_index(), points["scatter"]),
        *(points[name] for name in ("scatter", "doubt", "n_trained")),
        np.log(points["steady_mpa"]),
        points["plant_time"],
        day,
        pd.factorize(pour)[0],
        period,
    )
    return Errors(*(np.asarray(column, dtype=float) for column in columns))


def _block_starts(n_points: int) -> list[int]:
    starts = [FEWEST_SAMPLES]
    while starts[-1] < n_points:
        starts.append(_next_start(starts[-1]))
    return starts[:-1]


def _next_start(start: int) -> int:
    """The noise is learned again at each start: often while the history is short."""
    return start + min(start // 3, 60)


def _block(
    errors: Errors, start: int, end: int, n_history: int, settled: float, settings: Monitoring
) -> Floats:
    trusted = max(start - min(_SUSPECT_SAMPLES, start // 3), min(n_history, start))
    noise = Noise.of(errors[max(trusted - _NOISE_SAMPLES, 0) : trusted])
    window = errors[max(start - _MEMORY_SAMPLES, 0) : end]
    new = slice(start - end, None)

    onsets = np.unique(window.time[start - end - LONGEST_CHANGE_SAMPLES :])
    onsets = onsets[onsets > settled]
    if not len(onsets):
        return np.zeros((end - start, 4))
    changed = (window.time[:, None] >= onsets).astype(float)
    root = lower_root(noise.inflation * window.covariance(noise.pour_share, noise.wander))
    signature, surprise = whiten(root, changed), whiten(root, window.error)
    information = np.cumsum(signature**2, axis=0)[new] + 1e-12
    step = np.cumsum(signature * surprise[:, None], axis=0)[new] / information
    n_changed = np.cumsum(changed, axis=0)[new]

    # Student's t in normal units, since the noise is itself an estimate.
    freedom = noise.degrees_of_freedom
    evidence = np.sqrt((freedom - 0.5) * np.log1p(step**2 * information / freedom))
    limit = settings.limit_scale * np.interp(n_changed, list(_LIMIT_SD), list(_LIMIT_SD.values()))
    least = np.where(is_dated(onsets), 0, _SMALLEST_UNDATED_PCT)
    size = 100 * np.abs(np.expm1(step)) / np.maximum(settings.smallest_change_pct, least)
    signal = np.sign(step) * evidence / limit
    signal *= (n_changed >= 2) & (n_changed <= LONGEST_CHANGE_SAMPLES)
    signal *= window.time[new, None] - onsets <= _LONGEST_CHANGE_DAYS
    loss, gain = np.minimum(-signal, size), np.minimum(signal / _GAIN_LIMIT, size)
    return np.column_stack(
        [
            column
            for side in (loss, gain)
            for column in (side.max(axis=1).clip(min=0), onsets[side.argmax(axis=1)])
        ]
    )
