"""Once the chart has rung: when the change began, whether it has ended, and how large it is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats
from stopewatch.monitoring.chart import LONGEST_CHANGE_SAMPLES, tamed
from stopewatch.monitoring.timeline import Span

_BASELINE_SAMPLES = 120
# In log likelihood: how much a date gains because a binder lot changes on it, and how much better
# than a lasting step an ended one must fit.
_LOT_CREDIT = 3.0
_ENDED_COST = 6.0
_LONGEST_EPISODE_SAMPLES = 1000


@dataclass(frozen=True)
class Episode:
    span: Span
    gradual: bool
    # Against the level before it; -0.15 is a loss of 15%.
    change_fraction: float


def fit_episode(
    points: pd.DataFrame, *, sign: int, onset: float, raised: float, settled: float
) -> Episode:
    """Refine the chart's `onset`, using every sample broken since the one cast at `raised`."""
    points = points.sort_values("plant_time", kind="stable")
    local = points["error"].rolling(5, center=True, min_periods=1).median()
    error = tamed(points["error"], local, points["scatter"])
    before = error[points["plant_time"] < onset].tail(_BASELINE_SAMPLES)
    baseline = before.mean() if len(before) else 0.0
    scatter = points.loc[before.index, "scatter"].median()
    variance = max(np.nan_to_num(before.var()), np.nan_to_num(scatter / 2) ** 2, 1e-4)

    first = int((points["plant_time"] < onset).sum())
    near = slice(max(first - LONGEST_CHANGE_SAMPLES // 2, 0), first + _LONGEST_EPISODE_SAMPLES)
    tried = points.assign(error=error - baseline).iloc[near]
    tried = tried[tried["plant_time"] > settled]
    if not (tried["plant_time"] <= raised).any():
        return Episode(Span(onset), False, 0.0)
    span, gradual = _best_shape(tried, sign / np.sqrt(variance), raised)
    change = latest_level(error[span.holds(points["plant_time"])] - baseline, np.sqrt(variance))
    return Episode(span, gradual, float(np.expm1(change)))


def latest_level(errors: pd.Series, scatter: float) -> float:
    """Return the mean of the latest errors; of fewer, where those are clearly further out."""
    recent = errors.tail(30)
    level = float(recent.mean()) if len(recent) else 0.0
    for count in (12, 5):
        last = float(recent.tail(count).mean())
        if abs(last) - abs(level) > 2 * scatter / np.sqrt(count):
            level = last
    return level


def _best_shape(points: pd.DataFrame, per_sd: float, raised: float) -> tuple[Span, bool]:
    """Choose between a lasting step, one that has ended, and a ramp."""
    by_time = points.groupby("plant_time")
    times = by_time["error"].sum().index.to_numpy()
    total, count = per_sd * by_time["error"].sum().to_numpy(), by_time.size().to_numpy()
    lots = by_time["binder_lot"].last().ffill()
    new_lot = _LOT_CREDIT * (lots.ne(lots.shift()) & lots.shift().notna()).to_numpy()

    starts, ends = np.flatnonzero(times <= raised), np.flatnonzero(times >= raised)
    ends = ends if len(ends) else starts[-1:]

    def boxed(column: Floats) -> Floats:
        running = np.append(0, np.cumsum(column))
        return np.asarray(running[ends + 1] - running[starts, None])

    ended = np.append(new_lot[1:] - _ENDED_COST, 0)
    steps = _fit(boxed(total), boxed(count)) + new_lot[starts, None] + ended[ends]
    rise = np.maximum(np.arange(len(times)) - starts[:, None] + 1, 0)
    ramps = _fit(rise @ total, rise**2 @ count)
    # A ramp of a few samples is a step as far as anyone can tell.
    ramps[(rise > 0) @ count < 30] = -np.inf
    if np.logaddexp.reduce(ramps) > np.logaddexp.reduce(steps.max(axis=1)):
        return Span(float(times[starts[ramps.argmax()]])), True
    start, end = np.unravel_index(steps.argmax(), steps.shape)
    until = None if end == len(ends) - 1 else float(times[ends[end]])
    return Span(float(times[starts[start]]), until), False


def _fit(projection: Floats, information: Floats) -> Floats:
    """Return the log likelihood that a shape gains, or 0 where it points the wrong way."""
    return np.asarray(np.maximum(projection, 0) ** 2 / (2 * information))
