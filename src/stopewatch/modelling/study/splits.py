"""A study's rows, and how each protocol divides them into training and test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.vocabulary import FIELDS
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.holdout import assign_folds
from stopewatch.modelling.inputs import cast_days
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, StudyPlan
from stopewatch.modelling.tournament import CARRIED, LEAST_SAMPLES, TooLittleData, prepared


@dataclass(frozen=True, eq=False)
class Data:
    """One row per test. `x` holds the inputs as recorded, with a column for each category."""

    tests: pd.DataFrame
    inputs: list[str]
    x: pd.DataFrame

    @classmethod
    def of(cls, tests: pd.DataFrame, inputs: Sequence[str]) -> Self:
        reader, tests = prepared(tests, inputs)
        table = reader.read(tests)
        # The papers' models get no derived inputs, and a blank is filled from training rows alone.
        numbers = reader.numbers(table)
        labelled = [f"{name} = {label}" for name, c in reader.categories.items() for label in c]
        x = pd.concat([_as_proportions(table[list(reader.typical)]), numbers[labelled]], axis=1)
        if not (x.nunique(dropna=False) > 1).any():
            raise TooLittleData("No input varies. Add results for other mixes or ages.")
        carried = [name for name in CARRIED if name in tests and name not in table]
        return cls(pd.concat([tests[carried], table], axis=1), reader.names, x)

    @property
    def ucs_mpa(self) -> Floats:
        return np.asarray(self.tests["ucs_mpa"], dtype=float)

    def units(self, protocol: str) -> Ints:
        """Number what the protocol keeps together: samples, or single rows."""
        if protocol == HELD_OUT_SAMPLES:
            return np.asarray(pd.factorize(self.tests["sample_key"])[0])
        return np.arange(len(self.tests))


def _as_proportions(x: pd.DataFrame) -> pd.DataFrame:
    """Give a mix by parts in parts per hundred of its dry materials.

    As labs write it, such as 1:1:6, the cement is always one part and could never matter.
    """
    parts = [name for name in x if name.endswith("_parts") and name in FIELDS]
    dry = [name for name in parts if name != "water_parts"]
    if len(dry) < 2:
        return x
    return x.assign(**(100 * x[parts].div(x[dry].sum(axis=1), axis=0)).round(9))


@dataclass(frozen=True, eq=False)
class Split:
    protocol: str
    number: int
    seed: int
    train: Ints
    test: Ints
    # The folds, within the training rows, on which inputs and hyperparameters are chosen.
    fold_of: Ints


def make_splits(data: Data, plan: StudyPlan) -> list[Split]:
    samples = len(np.unique(data.units(HELD_OUT_SAMPLES)))
    held = round(samples * plan.test_share)
    if held < 2 or samples - held < LEAST_SAMPLES:
        raise TooLittleData(
            f"{samples} samples cannot give 2 to test and {LEAST_SAMPLES} to train on with a test "
            f"share of {plan.test_share:g}. Add results, or change --test-share."
        )
    return [
        _split(data, plan, protocol, number, _is_test(data.units(protocol), plan, number))
        for number in range(plan.request.splits)
        for protocol in plan.protocols
    ]


def everything(data: Data, plan: StudyPlan) -> Split:
    """All the rows as training rows, for the model that the report explains."""
    return _split(data, plan, HELD_OUT_SAMPLES, 0, np.zeros(len(data.tests), dtype=bool))


def _is_test(units: Ints, plan: StudyPlan, number: int) -> np.ndarray:
    """Take successive slices of one shuffle, so that five fifths test every row exactly once."""
    count = int(units.max()) + 1
    shuffle, part = divmod(number, int(1 / plan.test_share + 1e-9))
    place = np.random.default_rng([plan.request.seed, shuffle]).permutation(count)[units]
    first, last = (round(edge * plan.test_share * count) for edge in (part, part + 1))
    return np.asarray((first <= place) & (place < last))


def _split(data: Data, plan: StudyPlan, protocol: str, number: int, is_test: np.ndarray) -> Split:
    train, seed = np.flatnonzero(~is_test), plan.request.seed + number
    units = pd.factorize(data.units(protocol)[train])[0]
    # The papers' folds ignore time as they ignore samples.
    dated = data.tests if protocol == HELD_OUT_SAMPLES else data.tests[[]]
    fold_of = assign_folds(units, cast_days(dated)[train], plan.request.folds, seed)
    return Split(protocol, number, seed, train, np.flatnonzero(is_test), fold_of)
