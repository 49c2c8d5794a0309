"""Searches propose hyperparameters; one loop evaluates them and counts the budget."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.tuning.spaces import Params, Space, decode, defaults


class Search(ABC):
    """Proposes `population` candidates at first and in each of `iterations` further steps."""

    def __init__(self, space: Space, *, population: int, iterations: int, seed: int) -> None:
        self.space, self.population, self.iterations = space, population, iterations
        self.random = np.random.default_rng(seed)
        self.step = 0
        # In the unit cube. One seed starts every swarm, and random search, from the same points.
        self.positions = self._uniform()
        self._begin()

    def ask(self) -> list[Params]:
        """Return the next candidates, or none once the budget is spent."""
        if self.step > self.iterations:
            return []
        return [decode(self.space, position) for position in self.positions]

    def tell(self, losses: Sequence[float]) -> None:
        """Take the losses of the candidates last asked for, in their order."""
        if self.step < self.iterations:
            self.positions = np.clip(self._move(np.asarray(losses, dtype=float)), 0, 1)
        self.step += 1

    def _begin(self) -> None:  # noqa: B027 (not every search has state of its own)
        """Set up whatever the search remembers."""

    @abstractmethod
    def _move(self, losses: Floats) -> Floats:
        """Return the next positions."""

    def _uniform(self) -> Floats:
        return self.random.random((self.population, len(self.space)))


class RandomSearch(Search):
    """The control: a search is worth its name only if it beats this."""

    def _move(self, losses: Floats) -> Floats:
        return self._uniform()


class NoSearch(RandomSearch):
    """The defaults, once."""

    def ask(self) -> list[Params]:
        return [] if self.step else [defaults(self.space)]


class GridSearch(Search):
    """The coarsest grid with a point for each candidate, visited in random order."""

    def _begin(self) -> None:
        budget = self.population * (self.iterations + 1)
        levels = [1] * len(self.space)
        while prod(levels) < budget:
            levels[levels.index(min(levels))] += 1
        cells = np.unravel_index(self.random.permutation(prod(levels))[:budget], levels)
        self.batches = np.split((np.column_stack(cells) + 0.5) / levels, self.iterations + 1)
        self.positions = self.batches[0]

    def _move(self, losses: Floats) -> Floats:
        return self.batches[self.step + 1]


class BayesSearch(Search):
    """Optuna's tree-structured Parzen estimator."""

    def _begin(self) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        seed = int(self.random.integers(2**32))
        sampler = optuna.samplers.TPESampler(n_startup_trials=self.population, seed=seed)
        self.study = optuna.create_study(sampler=sampler)
        for position in self.positions:
            self.study.enqueue_trial(dict(zip(self.space, position.tolist(), strict=True)))
        self._propose()

    def _move(self, losses: Floats) -> Floats:
        for trial, loss in zip(self.trials, losses, strict=True):
            self.study.tell(trial, float(loss))
        return self._propose()

    def _propose(self) -> Floats:
        self.trials, positions = [], []
        for _ in range(self.population):
            self.trials.append(trial := self.study.ask())
            positions.append([trial.suggest_float(name, 0, 1) for name in self.space])
        return np.array(positions)


class Swarm(Search):
    """Remembers the best three positions seen by any member."""

    def _begin(self) -> None:
        self.leaders = self.positions[:0]
        self.leader_losses: Floats = np.empty(0)

    def _rank(self, losses: Floats) -> None:
        positions = np.vstack([self.leaders, self.positions])
        losses = np.concatenate([self.leader_losses, losses])
        best = np.argsort(losses, kind="stable")[:3]
        self.leaders, self.leader_losses = positions[best], losses[best]

    def _coefficients(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Draw Mirjalili's A and C. A shrinks from 2 to 0, turning exploration into attack."""
        a = 2 * (1 - self.step / self.iterations)
        return a * (2 * self.random.random(shape) - 1), 2 * self.random.random(shape)


class GreyWolves(Swarm):
    """Each wolf moves to the mean of one step towards each of the three leaders."""

    def _move(self, losses: Floats) -> Floats:
        self._rank(losses)
        leaders = self.leaders[:, None, :]
        a, c = self._coefficients((len(leaders), *self.positions.shape))
        return np.asarray((leaders - a * np.abs(c * leaders - self.positions)).mean(axis=0))


class Whales(Swarm):
    """Each whale spirals in on the best, encircles it or, while |A| >= 1, follows another whale."""

    def _move(self, losses: Floats) -> Floats:
        self._rank(losses)
        best, whales, each = self.leaders[0], self.positions, (self.population, 1)
        a, c = self._coefficients(whales.shape)
        others = whales[self.random.integers(self.population, size=self.population)]
        target = np.where(np.abs(a) >= 1, others, best)
        encircling = target - a * np.abs(c * target - whales)
        turn = self.random.uniform(-1, 1, each)
        spiralling = best + np.abs(best - whales) * np.exp(turn) * np.cos(2 * np.pi * turn)
        return np.where(self.random.random(each) < 0.5, encircling, spiralling)


class Particles(Swarm):
    """Each particle is drawn to its own best position and to the swarm's."""

    # TOP_SPEED is the longest move, as a share of each range.
    INERTIA, PULL, TOP_SPEED = 0.6, 1.8, np.inf

    def _begin(self) -> None:
        super()._begin()
        self.previous = self.own_best = self.positions
        self.own_losses = np.full(self.population, np.inf)

    def _move(self, losses: Floats) -> Floats:
        self._rank(losses)
        here = self.positions
        self.own_best = np.where((losses < self.own_losses)[:, None], here, self.own_best)
        self.own_losses = np.minimum(losses, self.own_losses)
        pull = self._uniform() * (self.own_best - here) + self._uniform() * (self.leaders[0] - here)
        # Taken from the move really made, the velocity of a particle dies at a wall.
        velocity, self.previous = here - self.previous, here
        moved = here + self.INERTIA * velocity + self.PULL * pull
        return np.asarray(np.clip(moved, here - self.TOP_SPEED, here + self.TOP_SPEED))


class CappedParticles(Particles):
    """The WOA-XGBoost paper's swarm, in which 0.6 caps the velocity and nothing damps it."""

    INERTIA, TOP_SPEED = 1.0, 0.6


SEARCHES: dict[str, type[Search]] = {
    "none": NoSearch,
    "grid": GridSearch,
    "random": RandomSearch,
    "bayes": BayesSearch,
    "gwo": GreyWolves,
    "woa": Whales,
    "pso": Particles,
}


def run_search(search: Search, score: Callable[[list[Params]], Sequence[float]]) -> list[float]:
    """Spend the search's budget, and return the lowest loss so far after each step."""
    lowest = []
    while candidates := search.ask():
        losses = score(candidates)
        search.tell(losses)
        lowest.append(min(losses))
    return [float(loss) for loss in np.minimum.accumulate(lowest)]
