"""The control chart: after each break, the evidence that the plant's level has fallen.

It is a Shiryaev-Roberts chart. Every recent cast date is tried as the start of a loss of several
sizes and shapes, against the noise of a sound plant, and the likelihood ratios are added up, each
weighted by the days that it stands for. On a sound plant the sum grows by about one a day however
often the plant pours and however much it scatters, so one limit gives every plant about the same
rate of false alarms. A point depends only on the points broken before it, so results raise the
same alarm whether they come nightly or in one file.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from stopewatch.domain.record.breaks import takes
from stopewatch.domain.settings import Settings
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.level.noise import Noise, lower_root
from stopewatch.modelling.level.points import Points
from stopewatch.monitoring.timeline import is_dated

# The sum jumps past its limit, and the more so the more that one pour shows, so that a quiet plant
# would ring far more rarely than a noisy one. This exponent lowers its limit to match.
LIMIT_DAYS, _OVERSHOOT = 520.0, 0.4
FEWEST_POURS = 6
# What has gone on for longer is no longer a change but the plant's level.
LONGEST_LOSS_DAYS = 180
# The kinds of loss looked for, with how likely each is taken to be. The first two weaken every
# break. The others spare the breaks before the target age, or those up to it.
SHAPES = {"step": 0.6, "ramp": 0.3, "target": 0.07, "late": 0.03}
# A ramp's size is what it loses in this time.
_RAMP_DAYS = 60.0
# Sizes in log strength, likewise.
_SIZES = {0.06: 0.1, 0.12: 0.2, 0.2: 0.35, 0.32: 0.25, 0.55: 0.1}
_USUAL_SIZE = 0.2
# The share of losses that are taken to come with a new binder lot, where lots are recorded.
_LOT_SHARE = 0.3
_MOST_GAP_DAYS = 14.0
_UNDATED_DAYS_PER_SAMPLE = 0.5
# Undated results are mostly trials of new mixes, and a model is often a little off for a whole set.
_SMALLEST_UNDATED_PCT = 10.0
# Mixes this far apart in log strength no longer share the curve's error.
_LIKE_MIX = 0.3
_WILD_SD = 3.0
_BLOCK_POINTS, _MEMORY_POINTS = 200, 500
# The model's own statement of the noise counts as this many points.
_PRIOR_POINTS = 20


@dataclass(frozen=True)
class SoundPlant:
    """What the errors look like if nothing is wrong, and the time up to which that is settled."""

    noise: Noise
    changes: tuple[Change, ...]
    settled: float
    settings: Settings

    def covariance(self, points: Points) -> Floats:
        apart = np.subtract.outer(points.log_expected, points.log_expected) / _LIKE_MIX
        of_curve = np.outer(points.curve_sd, points.curve_sd) * np.exp(-(apart**2) / 2)
        return np.asarray(self.noise.among(points, self.changes) + of_curve)

    def affects(self, shape: str, planned_age_days: Floats) -> NDArray[np.bool_]:
        """Return which breaks a loss of that shape weakens."""
        target_age_days = self.settings.site.target_age_days
        at_target = takes(target_age_days, planned_age_days)
        later = (planned_age_days > target_age_days) & ~at_target
        chosen = {"target": at_target | later, "late": later}
        return np.asarray(chosen.get(shape, np.ones(len(planned_age_days), dtype=bool)))


def onset_days(points: Points) -> pd.Series:
    """Return, by cast time, the days in which a loss that first shows then could have come."""
    by_time = pd.DataFrame({"batch": points.batch, "lot": points.is_new_lot}).groupby(points.time)
    counts, new_lot = by_time["batch"].nunique(), by_time["lot"].any()
    gap = counts.index.to_series().diff().fillna(1).clip(upper=_MOST_GAP_DAYS)
    days = gap.where(is_dated(counts.index), _UNDATED_DAYS_PER_SAMPLE * counts.clip(upper=60))
    if new_lot.sum() < 2:
        return days
    lot_days = days.cumsum()[new_lot].diff().clip(upper=3 * _MOST_GAP_DAYS)
    return ((1 - _LOT_SHARE) * days).add(_LOT_SHARE * lot_days.fillna(0), fill_value=0)


def run_chart(points: Points, plant: SoundPlant, first: int) -> pd.DataFrame:
    """Chart `points`, which are in order of breaking, from position `first`.

    `evidence` is over its limit, so 1 is an alarm. `onset` and `shape` are the likeliest loss's.
    """
    median = pd.Series(points.error).rolling(25, min_periods=1).median().to_numpy()
    limit = _WILD_SD * np.sqrt(plant.noise.variances.sum() + points.curve_sd**2)
    # No single pour may raise an alarm or mask one.
    points = replace(points, error=points.error.clip(median - 1.5 * limit, median + limit))
    days = onset_days(points)
    blocks = [
        _block(
            points, slice(max(start, first), min(start + _BLOCK_POINTS, len(points))), days, plant
        )
        for start in range(first - first % _BLOCK_POINTS, len(points), _BLOCK_POINTS)
    ]
    return pd.concat(blocks)


def _block(everything: Points, due: slice, days: pd.Series, plant: SoundPlant) -> pd.DataFrame:
    start = max(due.start - due.start % _BLOCK_POINTS - _MEMORY_POINTS, 0)
    points, new = everything[start : due.stop], slice(due.start - start, None)
    latest = np.maximum.accumulate(points.time)[new]
    is_first_of_pour = ~pd.Series(points.pour).duplicated().to_numpy()
    n_pours = np.cumsum(is_first_of_pour)[new, None]
    earliest = max(plant.settled, latest[0] - LONGEST_LOSS_DAYS, points.time.min())
    days = days[(days.index > earliest) & (days.index <= latest[-1])]
    index = pd.RangeIndex(due.start, due.stop)
    if days.empty:
        return pd.DataFrame({"evidence": 0.0, "onset": np.nan, "shape": "step"}, index)

    onsets = days.index.to_numpy()
    since = points.time[:, None] - onsets
    signatures = {
        shape: (since >= 0)
        * ((since + 1) * is_dated(onsets) / _RAMP_DAYS if shape == "ramp" else 1.0)
        * plant.affects(shape, points.planned_age_days)[:, None]
        for shape in SHAPES
    }
    root = lower_root(plant.covariance(points))
    surprise = solve_triangular(root, points.error, lower=True, check_finite=False)
    surprise = surprise.clip(-_WILD_SD, _WILD_SD)
    # If the plant has been noisier than the model says, go by the plant.
    seen = _PRIOR_POINTS + np.arange(1, len(points) + 1)
    inflation = np.maximum((_PRIOR_POINTS + np.cumsum(surprise**2)) / seen, 1)[new, None]
    monitoring = plant.settings.monitoring
    least_pct = np.where(is_dated(onsets), 0, _SMALLEST_UNDATED_PCT)
    least = -np.log1p(-np.maximum(monitoring.smallest_change_pct, least_pct) / 100)

    odds = np.zeros((len(index), len(SHAPES), len(onsets)))
    for i, (shape, signature) in enumerate(signatures.items()):
        if not signature.any():
            continue
        white = solve_triangular(root, signature, lower=True, check_finite=False)
        score = -np.cumsum(white * surprise[:, None], axis=0)[new] / inflation
        information = np.cumsum(white**2, axis=0)[new] / inflation + 1e-12
        # As Student's t is to the normal, since the noise was learned from so many pours.
        squared = score**2 / information / n_pours + 1e-12
        trust = np.log1p(squared) / squared
        ratio = sum(
            share * np.exp(np.minimum(trust * size * (score - size * information / 2), 500))
            for size, share in _SIZES.items()
        )
        shown = pd.DataFrame(signature > 0).groupby(points.pour).cumsum().to_numpy() == 1
        n_weak = np.cumsum(shown & (signature > 0), axis=0)[new]
        reached = score / information * np.maximum.accumulate(signature, axis=0)[new]
        counts = (n_weak >= 2) & (n_pours - n_weak >= FEWEST_POURS) & (reached >= least)
        counts &= latest[:, None] - onsets <= LONGEST_LOSS_DAYS
        odds[:, i] = SHAPES[shape] * days.to_numpy() * ratio * counts
    samples = (np.cumsum(points.n_tests) / np.arange(1, len(points) + 1))[new]
    pour_sd = np.sqrt(plant.noise.pour**2 + plant.noise.within_pour / samples)
    limit = LIMIT_DAYS * np.exp(-_OVERSHOOT * np.minimum(_USUAL_SIZE / pour_sd, 3))
    likeliest = odds.sum(axis=2).argmax(axis=1)
    return pd.DataFrame(
        {
            "evidence": odds.sum(axis=(1, 2)) / limit ** (monitoring.limit_scale**2),
            "onset": onsets[odds[np.arange(len(index)), likeliest].argmax(axis=1)],
            "shape": np.array(list(SHAPES))[likeliest],
        },
        index,
    )
