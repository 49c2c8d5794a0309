"""Folds that keep a sample together, and choices that are scored on folds they did not see."""

from collections.abc import Callable

import numpy as np

from stopewatch.modelling.arrays import Floats, Ints

# From this many dated samples on, folds are made of runs of consecutive samples.
RUN_SAMPLES = 100
RUNS_PER_FOLD = 4
# Before any evidence, a tree recipe's share of the blend is expected within this of zero.
TREE_SHARE_SD = 0.15


def time_rank(sample: Ints, cast_day: Floats) -> Ints | None:
    """Return each sample's place in time order, undated ones first; None if most are undated."""
    days = cast_day[np.unique(sample, return_index=True)[1]]
    if np.isnan(days).mean() > 0.5 or np.nanmin(days) == np.nanmax(days):
        return None
    return np.argsort(np.argsort(np.nan_to_num(days, nan=-np.inf), kind="stable"))


def assign_folds(sample: Ints, cast_day: Floats, folds: int, seed: int) -> Ints:
    """Return each row's fold. `sample` numbers the samples from 0."""
    count = int(sample.max()) + 1
    rank = time_rank(sample, cast_day)
    if rank is None or count < RUN_SAMPLES:
        return np.asarray(np.random.default_rng(seed).permutation(count)[sample] % folds)
    # Neighbours in time share a pour, a lot and the weather. Apart, each would give the other away.
    return np.asarray(rank[sample] * min(count, RUNS_PER_FOLD * folds) // count % folds)


def cross_fitted(
    weigh: Callable[[Floats, Ints], Floats],
    predicted_mpa: Floats,
    ucs_mpa: Floats,
    sample: Ints,
    fold_of: Ints,
) -> Floats:
    """Combine the rows of `predicted_mpa`, weighing them for each fold on the other folds alone.

    This takes out the flattery of having chosen the weights, or the winner, on held-out errors.
    """
    combined = np.empty(len(ucs_mpa))
    for fold in np.unique(fold_of):
        out = fold_of == fold
        weights = weigh(predicted_mpa[:, ~out] - ucs_mpa[~out], sample[~out])
        combined[out] = weights @ predicted_mpa[:, out]
    return combined


def winner_takes_all(errors_mpa: Floats, sample: Ints) -> Floats:
    return (np.arange(len(errors_mpa)) == (errors_mpa**2).sum(axis=1).argmin()).astype(float)


def blend_weights(errors_mpa: Floats, sample: Ints) -> Floats:
    """Return shares that add up to 1, leaning on the first row (the curve) unless shown better."""
    from scipy.optimize import nnls

    curve, trees = errors_mpa[0], errors_mpa[1:]
    penalty = np.sqrt(curve @ curve / len(np.unique(sample))) / TREE_SHARE_SD
    design = np.vstack([(curve - trees).T, penalty * np.eye(len(trees))])
    shares = nnls(design, np.concatenate([curve, np.zeros(len(trees))]))[0]
    shares /= max(1, shares.sum())
    return np.concatenate([[max(0, 1 - shares.sum())], shares])
