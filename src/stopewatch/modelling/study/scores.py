"""A study's scores, and their spread over splits."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.study.comparison import Entry
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, RANDOM_ROWS

METRICS = ("r2", "rmse_mpa", "mse_mpa2", "mae_mpa", "rae")
ARM = ("recipe", "model", "search", "rfe", "population", "iterations", "protocol")


def metrics(ucs_mpa: Floats, predicted_mpa: Floats) -> dict[str, float]:
    """R² and RAE compare with the mean of the measurements, and are NaN if those are all equal."""
    error = predicted_mpa - ucs_mpa
    spread = ucs_mpa - ucs_mpa.mean() if np.ptp(ucs_mpa) else np.array(np.nan)
    mse, mae = np.mean(error**2), np.mean(np.abs(error))
    values = 1 - mse / np.mean(spread**2), np.sqrt(mse), mse, mae, mae / np.mean(np.abs(spread))
    return dict(zip(METRICS, map(float, values), strict=True))


def by_split(entries: Sequence[Entry], ucs_mpa: Floats) -> pd.DataFrame:
    """One row per recipe, protocol and split. Scores are on the test rows unless named `train_`."""

    def row(entry: Entry) -> dict[str, object]:
        arm, recipe, split, outcome = entry.arm, entry.recipe, entry.split, entry.outcome
        budget = (arm.population, arm.iterations) if arm else (1, 0)
        names = entry.label, recipe.model, recipe.search, recipe.rfe, *budget, split.protocol
        test, train = (
            metrics(ucs_mpa[rows], outcome.predicted_mpa[rows])
            for rows in (split.test, split.train)
        )
        return {
            **dict(zip(ARM, names, strict=True)),
            "split": split.number + 1,
            **test,
            **{f"train_{name}": value for name, value in train.items()},
            "tuning_rmse_mpa": outcome.tuning_rmse_mpa,
            "inputs": ", ".join(outcome.inputs),
            "params": ", ".join(f"{name}={value:.4g}" for name, value in outcome.params.items()),
        }

    return pd.DataFrame(map(row, entries))


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """One row per recipe and protocol: the mean over splits, and the deviation as `_sd`."""
    names = [*METRICS, *(f"train_{name}" for name in METRICS), "tuning_rmse_mpa"]
    groups = scores.groupby(list(ARM), sort=False)[names]
    return groups.mean().join(groups.std().add_suffix("_sd")).reset_index()


def main_protocol(scores: pd.DataFrame) -> str:
    return HELD_OUT_SAMPLES if (scores["protocol"] == HELD_OUT_SAMPLES).any() else RANDOM_ROWS


def favourite(scores: pd.DataFrame, among: Collection[str]) -> str | None:
    """Return the recipe that did best in tuning. Both papers chose theirs on the test rows."""
    rivals = scores[(scores["protocol"] == main_protocol(scores)) & scores["recipe"].isin(among)]
    means = rivals.groupby("recipe", sort=False)["tuning_rmse_mpa"].mean()
    return str(means.idxmin()) if len(means) else None
