"""From a recipe's name to its inputs, its hyperparameters and a fitted model."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.families import FAMILIES, Family
from stopewatch.modelling.learner import Learner
from stopewatch.modelling.recipes import parse
from stopewatch.modelling.rfe import best_stage, eliminate
from stopewatch.modelling.searches import SEARCHES, run_search
from stopewatch.modelling.spaces import Params
from stopewatch.modelling.trials import Fold, Problem, Scorer

# On more rows than this, the search runs on a random part and only its finalists on all.
SEARCH_ROWS = 2000
# The libraries train outside Python's lock, but on little data they return too soon to share it.
_CELLS_PER_THREAD = 1000


class Elimination(NamedTuple):
    """One point of RFE's curve: the held-out error with this many inputs, and which they are."""

    inputs: tuple[str, ...]
    rmse_mpa: float


@dataclass(frozen=True, eq=False)
class Tuned:
    recipe: str
    family: Family
    seed: int
    inputs: tuple[str, ...]
    params: Params
    # Out-of-fold predictions, one row per trial, the chosen one first.
    trials_mpa: Floats
    elimination: tuple[Elimination, ...]
    # The lowest RMSE (MPa) in screening so far, after each step; empty without a search.
    convergence: tuple[float, ...]

    @property
    def held_out_mpa(self) -> Floats:
        """Flattering, since this trial was chosen for them; `trials_mpa` shows by how much."""
        return np.asarray(self.trials_mpa[0])


@dataclass(frozen=True)
class Failed:
    recipe: str
    reason: str


def tune_all(
    names: Sequence[str],
    x: pd.DataFrame,
    y: ArrayLike,
    fold_of: ArrayLike,
    *,
    population: int,
    iterations: int,
    seed: int,
    always_keep: Collection[str] = ("age_days",),
    progress: Callable[[str], None] | None = None,
) -> list[Tuned | Failed]:
    """Tune each recipe on the same folds. One that fails does not stop the others."""
    from joblib import cpu_count

    models = [parse(name).model for name in names]
    threads = min(cpu_count(), max(1, x.size // _CELLS_PER_THREAD))
    results: list[Tuned | Failed] = []
    with ThreadPoolExecutor(threads) as pool:
        for name, model in zip(names, models, strict=True):
            if progress:
                progress(f"Tuning {name}")
            try:
                tuner = Tuner(FAMILIES[model], x, y, fold_of, seed, pool, always_keep)
                results.append(tuner.tune(name, population, iterations))
            except Exception as error:
                logging.getLogger(__name__).debug("%s failed", name, exc_info=True)
                results.append(Failed(name, failure_reason(error)))
    return results


def failure_reason(error: Exception) -> str:
    return str(error) if isinstance(error, StopewatchError) else repr(error)


def fit(tuned: Tuned, x: pd.DataFrame, y: ArrayLike) -> Learner:
    return export(train(tuned, x, y), tuned)


def train(tuned: Tuned, x: pd.DataFrame, y: ArrayLike) -> Fold:
    matrix = x[list(tuned.inputs)].to_numpy(dtype=float)
    whole = Fold(tuned.family, matrix, np.asarray(y, dtype=float), matrix[:1], tuned.seed)
    whole.fit(tuned.params)
    return whole


def export(whole: Fold, tuned: Tuned) -> Learner:
    return Learner(tuned.inputs, whole.scaling, whole.grower.export())


class Tuner:
    """Tunes one family on one set of folds, by any search, with or without RFE."""

    def __init__(
        self,
        family: Family,
        x: pd.DataFrame,
        y: ArrayLike,
        fold_of: ArrayLike,
        seed: int,
        pool: Executor,
        always_keep: Collection[str] = ("age_days",),
    ) -> None:
        # An input that never varies teaches nothing, and would only be asked for at prediction.
        varying = x.loc[:, x.nunique(dropna=False) > 1]
        if varying.empty:
            raise StopewatchError("No input varies. Add results for other mixes or ages.")
        self.names = np.array(varying.columns, dtype=object)
        self.protected = np.flatnonzero(varying.columns.isin(always_keep)).tolist()
        self.pool = pool
        matrix, y_mpa = varying.to_numpy(dtype=float), np.asarray(y, dtype=float)
        self.problem = Problem(family, matrix, y_mpa, _renumbered(fold_of), seed)

    def tune(self, name: str, population: int, iterations: int) -> Tuned:
        problem, recipe = self.problem, parse(name)
        columns = np.arange(len(self.names))
        fold_columns, stages = [columns for _ in problem.folds], []
        if recipe.rfe:
            stages = eliminate(problem, self.protected, self.pool)
            chosen = best_stage(stages)
            columns, fold_columns = chosen.columns, chosen.fold_columns

        search = SEARCHES[recipe.search](
            problem.family.space, population=population, iterations=iterations, seed=problem.seed
        )
        scorer = Scorer(problem, fold_columns, self.pool)
        if recipe.search == "none":
            lowest, trials = [], scorer.in_full(search.ask())
        elif len(problem.y_mpa) > SEARCH_ROWS:
            screen = Scorer(_thinned(problem), fold_columns, self.pool)
            lowest, trials = run_search(search, screen), scorer.in_full(screen.finalists())
        else:
            lowest = run_search(search, scorer)
            trials = scorer.in_full(scorer.finalists()) + scorer.screened()
        trials = [trial for trial in trials if math.isfinite(trial.mse)]
        if not trials:
            raise StopewatchError("Every candidate diverged. Check the inputs for wild values.")
        return Tuned(
            name,
            problem.family,
            problem.seed,
            tuple(self.names[columns]),
            trials[0].params,
            np.array([trial.held_out_mpa for trial in trials]),
            tuple(Elimination(tuple(self.names[s.columns]), s.rmse_mpa) for s in stages),
            tuple(map(math.sqrt, lowest)),
        )


def _renumbered(fold_of: ArrayLike) -> Ints:
    return np.unique(np.asarray(fold_of), return_inverse=True)[1]


def _thinned(problem: Problem) -> Problem:
    """Keep about SEARCH_ROWS rows, and some of every fold."""
    rows = len(problem.y_mpa)
    random = np.random.default_rng(problem.seed)
    members = [np.flatnonzero(problem.fold_of == number) for number in problem.folds]
    kept = np.concatenate(
        [random.permutation(fold)[: math.ceil(len(fold) * SEARCH_ROWS / rows)] for fold in members]
    )
    return replace(
        problem, x=problem.x[kept], y_mpa=problem.y_mpa[kept], fold_of=problem.fold_of[kept]
    )
