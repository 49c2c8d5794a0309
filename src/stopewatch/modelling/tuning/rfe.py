"""Recursive feature elimination that also chooses how many inputs to keep."""

import math
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.tuning.early_stopping import Fold, Problem
from stopewatch.modelling.tuning.spaces import defaults

# One input goes in each round, or this share of them while there are many.
_DROPPED_SHARE = 0.1
_SHUFFLED_ROWS = 1000
_STANDARD_ERRORS = 1.5
# Errors this close differ only by rounding.
_SAME = 1e-6


@dataclass(frozen=True, eq=False)
class Stage:
    """One point of the elimination curve."""

    columns: Ints
    # Each fold ranks the inputs on its own training rows, so its held-out rows stay unseen.
    fold_columns: list[Ints]
    rmse_mpa: float
    fold_mse: Floats


def eliminate(problem: Problem, protected: Collection[int], pool: Executor) -> list[Stage]:
    """Return the stages from all inputs down to the protected ones, or to one."""
    params = defaults(problem.family.space)

    def path(number: int | None) -> Iterator[tuple[Ints, Floats]]:
        make = problem.whole if number is None else partial(problem.fold, number)
        columns = np.arange(problem.x.shape[1])
        while True:
            fold = make(columns)
            yield columns, fold.fit(params)
            spare = len(columns) - max(1, len(protected))
            if spare <= 0:
                return
            worth = np.where(np.isin(columns, list(protected)), np.inf, importances(fold))
            dropped = min(spare, max(1, int(_DROPPED_SHARE * len(columns))))
            columns = np.delete(columns, np.argsort(worth, kind="stable")[:dropped])

    whole, *folds = pool.map(lambda number: list(path(number)), [None, *problem.folds])
    stages = []
    for (columns, _), *by_fold in zip(whole, *folds, strict=True):
        predicted = problem.in_row_order([predicted for _, predicted in by_fold])
        squares = (predicted - problem.y_mpa) ** 2
        fold_mse = np.bincount(problem.fold_of, squares) / np.bincount(problem.fold_of)
        kept = [kept for kept, _ in by_fold]
        stages.append(Stage(columns, kept, math.sqrt(problem.mse(predicted)), fold_mse))
    return stages


def best_stage(stages: Sequence[Stage]) -> Stage:
    """Return the best of the stages that clearly do no worse than all the inputs together.

    With few mixes, one odd fold can make even the binder look useless, so the lowest error alone
    is too little reason to drop an input.
    """

    def is_safe(stage: Stage) -> bool:
        gain = stages[0].fold_mse * (1 + _SAME) - stage.fold_mse
        margin = _STANDARD_ERRORS * gain.std(ddof=1) / math.sqrt(len(gain))
        return bool(gain.min() >= 0 or gain.mean() >= margin)

    safe = [stages[0], *filter(is_safe, stages[1:])]
    lowest_mpa = min(stage.rmse_mpa for stage in safe)
    return next(stage for stage in reversed(safe) if stage.rmse_mpa <= lowest_mpa * (1 + _SAME))


def importances(fold: Fold) -> Floats:
    """Return the fitted model's own importances, else the error added by shuffling each input."""
    trainer = fold.trainer
    if (gains := trainer.gains()) is not None:
        return gains
    random = np.random.default_rng(trainer.seed)
    rows = random.integers(len(trainer.y), size=_SHUFFLED_ROWS)
    model, x, y = trainer.export(), trainer.x[rows], trainer.y[rows]
    errors = []
    for column in range(x.shape[1]):
        shuffled = x.copy()
        shuffled[:, column] = random.permutation(x[:, column])
        errors.append(np.mean((model.predict(shuffled) - y) ** 2))
    unshuffled = float(np.mean((model.predict(x) - y) ** 2))
    return np.array([max(error - unshuffled, 0.0) for error in errors])
