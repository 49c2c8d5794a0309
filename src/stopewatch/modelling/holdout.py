"""Folds that keep a sample together, and choices that are scored on folds they did not see."""

from collections.abc import Callable

import numpy as np

from stopewatch.modelling.arrays import Floats, Ints

# From this many dated samples on, folds are made of runs of consecutive samples.
RUN_SAMPLES = 100
RUNS_PER_FOLD = 4
# Squared errors within this ratio are a tie, and models that tie do best averaged.
NEAR_TIE = 1.05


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
    weigh: Callable[[Floats, Floats, Ints], Floats],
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
        weights = weigh(predicted_mpa[:, ~out], ucs_mpa[~out], sample[~out])
        combined[out] = weights @ predicted_mpa[:, out]
    return combined


def winner_takes_all(predicted_mpa: Floats, ucs_mpa: Floats, sample: Ints) -> Floats:
    losses = ((predicted_mpa - ucs_mpa) ** 2).sum(axis=1)
    return np.eye(len(losses))[int(np.argmin(losses)), :]


def stack(
    predicted_mpa: Floats, ucs_mpa: Floats, sample: Ints, *, prior: Floats, prior_sd: float
) -> Floats:
    """Return shares that add up to 1, as far from `prior` as the held-out samples warrant."""
    from scipy.optimize import nnls

    # Errors grow with strength. Left in MPa, the few strongest mixes would set the shares.
    usual_mpa = predicted_mpa[0] + 0.1 * ucs_mpa.mean() + 1e-9
    errors = (predicted_mpa - ucs_mpa) / usual_mpa**0.25
    losses, count = (errors**2).sum(axis=1) + 1e-12, len(np.unique(sample))
    # Of the favourites, one that is plainly the worse alone loses its head start.
    start = prior * np.maximum(losses / losses[prior > 0].min() / NEAR_TIE, 1) ** (-count / 2)
    total = np.full(len(prior), 1e3)
    design = [errors.T * np.sqrt(count / losses.min()), np.eye(len(prior)) / prior_sd, total]
    target = [np.zeros(len(ucs_mpa)), start / start.sum() / prior_sd, total[:1]]
    shares = nnls(np.vstack(design), np.concatenate(target))[0]
    return np.asarray(shares / shares.sum())
