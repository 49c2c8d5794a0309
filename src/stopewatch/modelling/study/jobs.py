"""The pieces of a study's work. Each depends only on itself and the data, wherever it runs."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.archive import pack, unpack
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.families import Family
from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.presets import Arm
from stopewatch.modelling.study.splits import Data, Split
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.modelling.tuning.rfe import Stage, best_stage, importances
from stopewatch.modelling.tuning.spaces import Params
from stopewatch.modelling.tuning.tuner import Failed, Tuner, failure, train


@dataclass(frozen=True, eq=False)
class JobOutcome:
    """What was chosen on the training rows, and its prediction for every row."""

    predicted_mpa: Floats
    # On the folds within the training rows.
    tuning_rmse_mpa: float
    inputs: list[str]
    params: Params = field(default_factory=dict)
    convergence: list[float] = field(default_factory=list)
    # The rest is kept only for a model trained on all the rows.
    importances: list[float] = field(default_factory=list)
    learner: bytes = b""


@dataclass(frozen=True, eq=False)
class Job(ABC):
    split: Split

    @property
    def key(self) -> str:
        """Equal for jobs that do the same work."""
        return hashlib.sha256(pack([self.split, self._identity()])).hexdigest()

    @property
    def size(self) -> int:
        """The number of candidates, for estimating the time left."""
        return 10

    @abstractmethod
    def run(self, data: Data) -> Any: ...

    @abstractmethod
    def _identity(self) -> object: ...

    @contextmanager
    def _tuner(self, data: Data, family: Family) -> Iterator[Tuner]:
        rows, split = self.split.train, self.split
        # The cores are shared out job by job.
        with ThreadPoolExecutor(1) as pool:
            x, ucs_mpa = data.x.iloc[rows], data.ucs_mpa[rows]
            yield Tuner(family, x, ucs_mpa, split.fold_of, split.seed, pool)


@dataclass(frozen=True, eq=False)
class Selection(Job):
    family: Family

    def run(self, data: Data) -> list[Stage]:
        with self._tuner(data, self.family) as tuner:
            return tuner.eliminate()

    def _identity(self) -> object:
        return repr(self.family)


@dataclass(frozen=True, eq=False)
class Tuning(Job):
    arm: Arm
    stages: Sequence[Stage]

    @classmethod
    def of(cls, split: Split, arm: Arm, stages: Sequence[Stage]) -> "Tuning":
        # Where RFE keeps every input, this is the very job that runs without RFE.
        dropped = bool(stages) and best_stage(stages) is not stages[0]
        arm = replace(arm, recipe=replace(arm.recipe, rfe=dropped))
        return cls(split, arm, stages if dropped else [])

    @property
    def size(self) -> int:
        return super().size + self.arm.population * (self.arm.iterations + 1)

    def run(self, data: Data) -> JobOutcome:
        arm, rows = self.arm, self.split.train
        with self._tuner(data, arm.family) as tuner:
            tuned = tuner.tune(
                arm.recipe.name, self.stages, arm.population, arm.iterations, arm.variant
            )
        trained = train(tuned, data.x.iloc[rows], data.ucs_mpa[rows])
        learner = trained.learner(tuned.inputs)
        outcome = JobOutcome(
            learner.predict(data.x),
            float(np.sqrt(tuner.problem.mse(tuned.held_out_mpa))),
            list(tuned.inputs),
            tuned.params,
            list(tuned.convergence),
        )
        if len(self.split.test):
            return outcome
        worth = importances(trained).tolist()
        return replace(outcome, importances=worth, learner=learner.to_bytes())

    def _identity(self) -> object:
        return repr(self.arm)


@dataclass(frozen=True, eq=False)
class ReferenceJob(Job):
    """The product's own strength-curve model, fitted as the nightly run fits it."""

    def run(self, data: Data) -> JobOutcome:
        training = Training(recipes=(CURVE,), seed=self.split.seed)
        tournament = hold_tournament(data.tests.iloc[self.split.train], data.inputs, training)
        model = tournament.model(tournament.candidates[0])
        return JobOutcome(model.mean_mpa(data.tests), model.rmse_mpa, list(data.x))

    def _identity(self) -> object:
        return CURVE


def work(job: Job, data: Data) -> tuple[str, bytes | Failed]:
    """Run a job, and return its key with its packed result."""
    from threadpoolctl import threadpool_limits

    try:
        with threadpool_limits(1, "blas"):
            return job.key, pack(job.run(data))
    except Exception as error:
        return job.key, failure(type(job).__name__, error)


def read_result(content: bytes) -> Any:
    return unpack(content, [JobOutcome, Stage])
