"""From a recipe's name to its inputs, its hyperparameters and a fitted model."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.learners.families import FAMILIES, Family
from stopewatch.modelling.learners.fitted import Learner
from stopewatch.modelling.tuning.early_stopping import NEVER_HELD_OUT, Fold, Problem, Scorer
from stopewatch.modelling.tuning.recipes import parse
from stopewatch.modelling.tuning.rfe import Stage, best_stage, eliminate
from stopewatch.modelling.tuning.searches import SEARCHES, Search, run_search
from stopewatch.modelling.tuning.spaces import Params

# On more rows than this, candidates are screened on part of the folds and rows, and only the
# finalists on all. So many rows leave little room for a candidate to win by luck.
MANY_ROWS = 1200
_SCREENED_FOLDS, _SCREENED_ROWS = 2, 2000
# The libraries train outside Python's lock, but on little data they return too soon to share it.
_CELLS_PER_THREAD = 1000

T = TypeVar("T")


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


@dataclass(frozen=True, eq=False)
class TuningRound:
    """The folds and budget that all recipes share. One that fails does not stop the others."""

    x: pd.DataFrame
    y: ArrayLike
    fold_of: ArrayLike
    population: int
    iterations: int
    seed: int

    def select_inputs(self, name: str) -> list[Stage] | Failed:
        """Return the stages of RFE, or none if the recipe has no RFE."""
        if not parse(name).rfe:
            return []
        return self._attempt(name, Tuner.eliminate)

    def tune(self, name: str, stages: list[Stage] | Failed) -> Tuned | Failed:
        if isinstance(stages, Failed):
            return stages
        return self._attempt(
            name, lambda tuner: tuner.tune(name, stages, self.population, self.iterations)
        )

    def select_and_tune(self, name: str) -> Tuned | Failed:
        return self.tune(name, self.select_inputs(name))

    def _attempt(self, name: str, work: Callable[["Tuner"], T]) -> T | Failed:
        from joblib import cpu_count

        family = FAMILIES[parse(name).model]
        threads = min(cpu_count(), max(1, self.x.size // _CELLS_PER_THREAD))
        with ThreadPoolExecutor(threads) as pool:
            try:
                return work(Tuner(family, self.x, self.y, self.fold_of, self.seed, pool))
            except Exception as error:
                return failure(name, error)


def failure(recipe: str, error: Exception) -> Failed:
    logging.getLogger(__name__).debug("%s failed", recipe, exc_info=error)
    return Failed(recipe, str(error) if isinstance(error, StopewatchError) else repr(error))


def fit(tuned: Tuned, x: pd.DataFrame, y: ArrayLike) -> Learner:
    return train(tuned, x, y).learner(tuned.inputs)


def train(tuned: Tuned, x: pd.DataFrame, y: ArrayLike) -> Fold:
    matrix = x[list(tuned.inputs)].to_numpy(dtype=float)
    whole = Fold(tuned.family, matrix, np.asarray(y, dtype=float), matrix[:1], tuned.seed)
    whole.fit(tuned.params)
    return whole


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

    def eliminate(self) -> list[Stage]:
        return eliminate(self.problem, self.protected, self.pool)

    def tune(
        self,
        name: str,
        stages: Sequence[Stage],
        population: int,
        iterations: int,
        variant: type[Search] | None = None,
    ) -> Tuned:
        """Run the recipe's search, or a `variant` of it, on the inputs of the best of `stages`."""
        problem, recipe = self.problem, parse(name)
        columns: Ints = np.arange(len(self.names))
        fold_columns = [columns for _ in problem.folds]
        if stages:
            chosen = best_stage(stages)
            columns, fold_columns = chosen.columns, chosen.fold_columns

        search = (variant or SEARCHES[recipe.search])(
            problem.family.space, population=population, iterations=iterations, seed=problem.seed
        )
        scorer = Scorer(problem, fold_columns, self.pool)
        if recipe.search == "none":
            lowest, trials = [], scorer.in_full(search.ask())
        elif len(problem.y_mpa) > MANY_ROWS:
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
    share = _SCREENED_ROWS / len(problem.y_mpa)
    random = np.random.default_rng(problem.seed)
    members = [np.flatnonzero(problem.fold_of == number) for number in problem.folds]
    kept = np.concatenate([random.permutation(m)[: math.ceil(share * len(m))] for m in members])
    fold_of = np.where(problem.fold_of < _SCREENED_FOLDS, problem.fold_of, NEVER_HELD_OUT)
    return replace(problem, x=problem.x[kept], y_mpa=problem.y_mpa[kept], fold_of=fold_of[kept])
