"""Fitting a stored model again with today's code, and measuring how far that moves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.model import OutdatedModel, StrengthModel
from stopewatch.modelling.tournament import hold_tournament


@dataclass(frozen=True)
class Movement:
    """How far predictions moved from one model to another."""

    mean_mpa: float
    mean_abs_mpa: float
    max_abs_mpa: float
    mean_abs_pct: float

    @classmethod
    def between(cls, before_mpa: Floats, after_mpa: Floats) -> Self:
        change = after_mpa - before_mpa
        size = np.abs(change)
        share = size.sum() / max(before_mpa.sum(), 1e-9)
        return cls(float(change.mean()), float(size.mean()), float(size.max()), float(100 * share))


def refit(
    earlier: OutdatedModel,
    tests: pd.DataFrame,
    inputs: Sequence[str],
    training: Training,
    level_changes: Sequence[Change],
) -> tuple[StrengthModel, Movement]:
    """Rerun the recipes that the earlier model was made of, and no others."""
    recipes = tuple(dict.fromkeys([*earlier.parts, earlier.recipe]))
    training = training.model_copy(update={"recipes": recipes})
    tournament = hold_tournament(tests, inputs, training, level_changes=level_changes)
    # The curve stands in for a recipe that no longer runs, or a blend that has nothing to add.
    own = [entry for entry in tournament.candidates if entry.recipe == earlier.recipe]
    model = tournament.model((own or tournament.candidates)[0])
    return model, Movement.between(earlier.predicted_mpa, model.mean_mpa(earlier.rows))
