"""Scoring candidates on folds that grow together and stop as soon as more is pointless."""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.learners.families import Family
from stopewatch.modelling.learners.fitted import Learner, Scaling
from stopewatch.modelling.tuning.spaces import Params

# The error is checked each time the trees or epochs have grown by this factor.
_GROWTH = 1.5
_FIRST_CHECK = 10
# A smaller fall in squared error between two checks is no progress: for a search, which has only
# to rank its candidates, and for the finalists.
_SEARCH_PROGRESS, _FINAL_PROGRESS = 0.06, 0.003
_FINALISTS = 3

NEVER_HELD_OUT = -1

Key = tuple[float, ...]


class Fold:
    """A library's view of one training set and the rows held out from it."""

    def __init__(self, family: Family, x: Floats, y_mpa: Floats, held_out: Floats, seed: int):
        self.family = family
        self.scaling = scaling = Scaling.of(x, y_mpa)
        self.trainer = family.trainer_class()(
            scaling.inputs(x), scaling.target(y_mpa), scaling.inputs(held_out), seed
        )

    def grow(self, rounds: int) -> Floats:
        return self.scaling.strength_mpa(self.trainer.grow(rounds))

    def fit(self, params: Params) -> Floats:
        """Train to the end, and predict the held-out rows."""
        self.trainer.start(params)
        return self.grow(self.family.rounds_in(params))

    def learner(self, inputs: tuple[str, ...]) -> Learner:
        return Learner(inputs, self.scaling, self.trainer.export())


@dataclass(frozen=True, eq=False)
class Problem:
    """A family and the rows to judge it on."""

    family: Family
    x: Floats
    y_mpa: Floats
    # Numbered from 0, with none missing. Rows marked NEVER_HELD_OUT only train.
    fold_of: Ints
    seed: int

    @property
    def folds(self) -> range:
        return range(int(self.fold_of.max()) + 1)

    def fold(self, number: int, columns: Ints) -> Fold:
        held, x = self.fold_of == number, self.x[:, columns]
        return Fold(self.family, x[~held], self.y_mpa[~held], x[held], self.seed)

    def whole(self, columns: Ints) -> Fold:
        x = self.x[:, columns]
        return Fold(self.family, x, self.y_mpa, x[:1], self.seed)

    def in_row_order(self, by_fold: Sequence[Floats]) -> Floats:
        predicted = np.full(len(self.y_mpa), np.nan)
        for number, values in enumerate(by_fold):
            predicted[self.fold_of == number] = values
        return predicted

    def mse(self, predicted_mpa: Floats) -> float:
        mse = float(np.mean((predicted_mpa - self.y_mpa)[self.fold_of != NEVER_HELD_OUT] ** 2))
        return mse if math.isfinite(mse) else math.inf


@dataclass(frozen=True, eq=False)
class Trial:
    params: Params
    held_out_mpa: Floats
    mse: float


class Scorer:
    """Screens a search's candidates, a step at a time, then trains the best of them in full."""

    def __init__(self, problem: Problem, columns: Sequence[Ints], pool: Executor) -> None:
        """`columns` are the inputs that each fold may use."""
        self.problem, self.columns, self.pool = problem, columns, pool
        self._trials: dict[Key, Trial] = {}
        # Where each shape of model stopped of itself: no higher ceiling needs to be tried.
        self._stops: dict[Key, int] = {}
        self._per_thread = threading.local()

    def __call__(self, candidates: list[Params]) -> list[float]:
        settled = [self.problem.family.settle(params) for params in candidates]
        new = {key: params for params in settled if (key := self._key(params)) not in self._trials}
        # Fixed for the whole step, so that it cannot matter which thread finishes first.
        to_beat = min((trial.mse for trial in self._trials.values()), default=math.inf)
        paths = self.pool.map(lambda p: self._grow(p, _SEARCH_PROGRESS, 1, to_beat), new.values())
        for params, path in zip(new.values(), list(paths), strict=True):
            if (reached := self._rounds(path[-1].params)) < self._rounds(params):
                self._stops.setdefault(self._shape(params), reached)
            self._trials.setdefault(self._key(params), min(path, key=_mse))
        return [self._trials[self._key(params)].mse for params in settled]

    def screened(self) -> list[Trial]:
        return sorted(self._trials.values(), key=_mse)

    def finalists(self) -> list[Params]:
        """Return the best shapes, each free to use as many rounds as the range allows."""
        family = self.problem.family
        most = {family.rounds: family.space[family.rounds].high} if family.rounds else {}
        shapes = {self._shape(trial.params): trial.params | most for trial in self.screened()}
        return list(shapes.values())[:_FINALISTS]

    def in_full(self, candidates: list[Params]) -> list[Trial]:
        """Return each candidate at its best number of rounds, best first."""

        def best(params: Params) -> Trial:
            path = self._grow(params, _FINAL_PROGRESS, self._fewest, math.inf)
            return min((t for t in path if self._rounds(t.params) >= self._fewest), key=_mse)

        return sorted(self.pool.map(best, candidates), key=_mse)

    def _grow(self, params: Params, progress: float, at_least: int, to_beat: float) -> list[Trial]:
        """Return the trial at each check, until the error stalls or cannot reach `to_beat`."""
        problem, family = self.problem, self.problem.family
        if not hasattr(self._per_thread, "folds"):
            self._per_thread.folds = [problem.fold(n, self.columns[n]) for n in problem.folds]
        folds: list[Fold] = self._per_thread.folds
        for fold in folds:
            fold.trainer.start(params)
        path = []
        for rounds in _checks(self._fewest, self._rounds(params)):
            predicted = problem.in_row_order([fold.grow(rounds) for fold in folds])
            reached = params | {family.rounds: rounds} if family.rounds else params
            path.append(Trial(reached, predicted, problem.mse(predicted)))
            lowest = list(accumulate(map(_mse, path), min))[:: -family.patience]
            stalled = len(lowest) > 1 and lowest[0] >= (1 - progress) * lowest[1]
            if (stalled and rounds >= at_least) or _is_hopeless(lowest, to_beat):
                break
        return path

    @property
    def _fewest(self) -> int:
        family = self.problem.family
        return int(family.space[family.rounds].low) if family.rounds else 1

    def _rounds(self, params: Params) -> int:
        return self.problem.family.rounds_in(params)

    def _shape(self, params: Params) -> Key:
        return tuple(value for name, value in params.items() if name != self.problem.family.rounds)

    def _key(self, params: Params) -> Key:
        shape = self._shape(params)
        return (*shape, min(self._rounds(params), self._stops.get(shape, math.inf)))


def _mse(trial: Trial) -> float:
    return trial.mse


def _checks(fewest: int, most: int) -> Iterator[int]:
    """Yield counts in a geometric series that passes through `fewest` and ends at `most`."""
    power = -max(0, int(math.log(fewest / _FIRST_CHECK, _GROWTH)))
    while (rounds := round(fewest * _GROWTH**power)) < most:
        yield rounds
        power += 1
    yield most


def _is_hopeless(lowest: Sequence[float], to_beat: float) -> bool:
    """Say whether one more gain like the last would fall short; `lowest` runs back in time."""
    if len(lowest) < 3 or not 0 < lowest[0] <= lowest[2] < math.inf:
        return False
    last, previous = lowest[0] / lowest[1], lowest[1] / lowest[2]
    # A slow learner's gains are still growing, and there is no telling where they will end.
    return last >= previous and lowest[0] * last > to_beat
