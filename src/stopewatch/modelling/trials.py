"""Scoring candidates on folds that grow together and stop as soon as more is pointless."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.families import Family
from stopewatch.modelling.learner import Scaling
from stopewatch.modelling.spaces import Params

# The error is checked each time the trees or epochs have grown by this factor.
_GROWTH = 1.5
_FIRST_CHECK = 10
# A smaller fall in squared error between two checks (0.5% of RMSE) is no progress.
_PROGRESS = 0.01
# Once gains shrink, all the later ones together seldom come to more than this many of the last.
_GAINS_TO_COME = 2


class Fold:
    """A library's view of one training set and the rows held out from it."""

    def __init__(self, family: Family, x: Floats, y_mpa: Floats, held_out: Floats, seed: int):
        self.family = family
        self.scaling = scaling = Scaling.of(x, y_mpa)
        self.grower = family.grower_class()(
            scaling.inputs(x), scaling.target(y_mpa), scaling.inputs(held_out), seed
        )

    def grow(self, rounds: int) -> Floats:
        return self.scaling.strength_mpa(self.grower.grow(rounds))

    def fit(self, params: Params) -> Floats:
        """Train to the end, and predict the held-out rows."""
        self.grower.start(params)
        return self.grow(int(params[self.family.rounds]) if self.family.rounds else 1)


@dataclass(frozen=True, eq=False)
class Problem:
    """A family and the rows to judge it on."""

    family: Family
    x: Floats
    y_mpa: Floats
    # Numbered from 0, with none missing.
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
        predicted = np.empty(len(self.y_mpa))
        predicted[np.argsort(self.fold_of, kind="stable")] = np.concatenate(by_fold)
        return predicted

    def mse(self, predicted_mpa: Floats) -> float:
        mse = float(np.mean((predicted_mpa - self.y_mpa) ** 2))
        return mse if math.isfinite(mse) else math.inf


@dataclass(frozen=True, eq=False)
class Trial:
    params: Params
    held_out_mpa: Floats
    mse: float


class Scorer:
    """Scores a search's candidates, a step at a time, and keeps their trials."""

    def __init__(self, problem: Problem, columns: Sequence[Ints], pool: Executor) -> None:
        """`columns` are the inputs that each fold may use."""
        self.problem, self.columns, self.pool = problem, columns, pool
        self.trials: dict[tuple[float, ...], Trial] = {}
        self._per_thread = threading.local()

    def __call__(self, candidates: list[Params]) -> list[float]:
        settled = [self.problem.family.settle(params) for params in candidates]
        keys = [tuple(params.values()) for params in settled]
        new = {key: p for key, p in zip(keys, settled, strict=True) if key not in self.trials}
        # Fixed for the whole step, so that it cannot matter which thread finishes first.
        to_beat = min((trial.mse for trial in self.trials.values()), default=math.inf)
        trials = self.pool.map(lambda params: self._try(params, to_beat), new.values())
        self.trials.update(zip(new, trials, strict=True))
        return [self.trials[key].mse for key in keys]

    def ranked(self) -> list[Trial]:
        return sorted(self.trials.values(), key=lambda trial: trial.mse)

    def _try(self, params: Params, to_beat: float) -> Trial:
        problem, family = self.problem, self.problem.family
        if not hasattr(self._per_thread, "folds"):
            self._per_thread.folds = [problem.fold(*fold) for fold in enumerate(self.columns)]
        folds: list[Fold] = self._per_thread.folds
        for fold in folds:
            fold.grower.start(params)

        def after(rounds: int) -> Trial:
            predicted = problem.in_row_order([fold.grow(rounds) for fold in folds])
            reached = params | {family.rounds: rounds} if family.rounds else params
            return Trial(reached, predicted, problem.mse(predicted))

        if family.rounds is None:
            return after(1)
        fewest, most = int(family.space[family.rounds].low), int(params[family.rounds])
        return _stop_early(after, fewest, most, family.patience, to_beat)


def _stop_early(
    after: Callable[[int], Trial], fewest: int, most: int, patience: int, to_beat: float
) -> Trial:
    """Return the best trial from `fewest` to `most` rounds, or the last of a hopeless candidate."""
    errors: list[float] = []
    in_range: list[Trial] = []
    for rounds in _checks(fewest, most):
        trial = after(rounds)
        errors.append(trial.mse)
        if rounds >= fewest:
            in_range.append(trial)
        if len(errors) <= patience:
            continue
        stalled = min(errors[-patience:]) >= (1 - _PROGRESS) * min(errors[:-patience])
        if (stalled and in_range) or _best_case(errors, patience) > to_beat:
            break
    return min(in_range, key=lambda trial: trial.mse, default=trial)


def _checks(fewest: int, most: int) -> Iterator[int]:
    """Yield counts in a geometric series that passes through `fewest` and ends at `most`."""
    power = -max(0, int(math.log(fewest / _FIRST_CHECK, _GROWTH)))
    while (rounds := round(fewest * _GROWTH**power)) < most:
        yield rounds
        power += 1
    yield most


def _best_case(errors: Sequence[float], patience: int) -> float:
    """Return the lowest error that more rounds can be expected to reach."""
    lowest = np.minimum.accumulate(errors)[::-patience][:3]
    if len(lowest) < 3 or not 0 < lowest[0] <= lowest[2] < math.inf:
        return 0.0
    last, previous = lowest[0] / lowest[1], lowest[1] / lowest[2]
    # A slow learner's gains are still growing, and there is no telling where they will end.
    return float(lowest[0] * last**_GAINS_TO_COME) if last >= previous else 0.0
