"""Whether a few recent samples differ from a reference, when neighbouring samples are alike.

Samples of one pour share a dose, and one XRF analysis may stand for a week of them. Textbook
two-sample tests count each as independent, and so find drift in any real plant.
"""

import numpy as np
import pandas as pd
from scipy.special import betainc, stdtr

from stopewatch.modelling.arrays import Floats

FEWEST_REFERENCE = 8
FEWEST_RECENT = 4
_WILD_SD = 5.0
# A short series looks less alike than it is. A guess at its memory counts for so many values.
_GUESSED_MEMORY, _GUESS_VALUES = 0.8, 25
# A move of the mean is what is most often seen, so it gets most of the chance of error.
_MEAN_SHARE = 0.8


def shift_p_value(reference: pd.Series, recent: pd.Series) -> float:
    """Return a p-value for a change of either column; both are in time order, without blanks."""
    if not pd.api.types.is_numeric_dtype(reference):
        return _category_p_value(reference.to_numpy(), recent.to_numpy())
    before, after = reference.to_numpy(dtype=float), recent.to_numpy(dtype=float)
    low, high = np.quantile(before, [0.025, 0.975])
    margin = 1e-6 * max(abs(low), abs(high))
    far_before, far_after = ((x < low - margin) | (x > high + margin) for x in (before, after))
    p_spread = _more_often(far_before, far_after, _memory(before))
    return min(1.0, mean_p_value(before, after) / _MEAN_SHARE, p_spread / (1 - _MEAN_SHARE))


def mean_p_value(before: Floats, after: Floats) -> float:
    centre, sd = before.mean(), before.std(ddof=1)
    if sd <= 1e-6 * abs(centre):
        return 1.0
    memory = _memory(before)
    n_before, n_after = (_independent(len(x), memory) for x in (before, after))
    moved = np.clip((after - centre) / sd, -_WILD_SD, _WILD_SD).mean()
    if len(before) >= 3 * len(after):
        # Campaigns and seasons last longer than the likeness of neighbours would say.
        means = np.convolve((before - centre) / sd, np.full(len(after), 1 / len(after)), "valid")
        worth = (1 - len(after) / len(before)) / max(np.mean(means**2), 1e-9)
        n_before, n_after = (n * min(worth / n_after, 1) for n in (n_before, n_after))
    t = moved / np.sqrt(1 / n_before + 1 / n_after)
    return float(2 * stdtr(max(len(before) * (1 - memory**2) / (1 + memory**2) - 1, 1), -abs(t)))


def _category_p_value(before: np.ndarray, after: np.ndarray) -> float:
    levels = pd.unique(after)
    shares = pd.Series(before).value_counts(normalize=True)
    # How much more often than by chance a sample repeats the one before it.
    by_chance = float((shares**2).sum())
    repeats = (before[1:] == before[:-1]).mean()
    memory = np.clip((repeats - by_chance) / (1 - by_chance), 0, 0.99) if by_chance < 1 else 0
    p = min(_more_often(before == level, after == level, memory) for level in levels)
    return float(min(1.0, p * max(len(levels), len(shares))))


def _more_often(before: np.ndarray, after: np.ndarray, memory: float) -> float:
    """An exact one-sided test of two rates, on counts shrunk to their independent worth."""
    if after.mean() <= before.mean():
        return 1.0
    n_before, n_after = (_independent(len(x), memory) for x in (before, after))
    hits_before, hits_after = n_before * before.mean(), n_after * after.mean()
    return float(betainc(hits_after, hits_before + 1, n_after / (n_before + n_after)))


def _memory(column: Floats) -> float:
    """Return the correlation of each value with the one before it."""
    centred = column - column.mean()
    if np.ptp(column) <= 1e-6 * abs(column.mean()):
        return 0.0
    found = centred[1:] @ centred[:-1] / (centred @ centred)
    count = len(column)
    steadied = (count * found + _GUESS_VALUES * _GUESSED_MEMORY) / (count + _GUESS_VALUES)
    return float(np.clip(steadied, 0, 0.99))


def _independent(count: int, memory: float) -> float:
    """Return how many independent values would give a mean as steady as `count` of these."""
    lag = np.arange(1, count)
    return float(count / (1 + 2 * ((1 - lag / count) * memory**lag).sum()))
