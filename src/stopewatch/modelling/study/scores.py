"""A study's scores, their spread over splits, and what they say about the papers' claims."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.comparison import Entry
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, RANDOM_ROWS
from stopewatch.modelling.tuning.searches import SEARCHES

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


def favourite(scores: pd.DataFrame) -> str:
    """Return the recipe that did best in tuning. Both papers chose theirs on the test rows."""
    rivals = scores[(scores["protocol"] == main_protocol(scores)) & (scores["model"] != CURVE)]
    return str(rivals.groupby("recipe", sort=False)["tuning_rmse_mpa"].mean().idxmin())


@dataclass(frozen=True)
class StudyFinding:
    """Test RMSE with one choice over that with another, all else equal: under 1 is less error."""

    choice: str
    against: str
    pairs: int
    ratio: float
    # The lowest and highest split, and a 95% interval (NaN for a single split).
    lowest: float
    highest: float
    lower: float
    upper: float

    @property
    def record(self) -> dict[str, object]:
        return vars(self) | {"verdict": self.verdict}

    @property
    def verdict(self) -> str:
        if self.lowest == self.highest == 1:
            return "no change"
        if self.upper < 1:
            return "less error"
        return "more error" if self.lower > 1 else "no clear difference"


def findings(scores: pd.DataFrame, test_share: float) -> list[StudyFinding]:
    """Judge each search and RFE, wherever the study also ran what they are set against."""
    scores = scores[scores["model"] != CURVE].replace({"rfe": {True: "RFE", False: "all inputs"}})
    main = scores[scores["protocol"] == main_protocol(scores)]
    questions = [
        *(("search", search, "random") for search in SEARCHES if search not in ("none", "random")),
        ("search", "random", "none"),
        ("rfe", "RFE", "all inputs"),
    ]
    return [finding for asked in questions for finding in _paired(main, *asked, test_share)]


def flattery(entries: Sequence[Entry], ucs_mpa: Floats, test_share: float) -> list[StudyFinding]:
    """Set each held-out split's errors against those of the same rows in the random row splits."""
    errors = pd.concat(
        pd.DataFrame(
            {
                "recipe": entry.label,
                "protocol": entry.split.protocol,
                "split": entry.split.number,
                "row": entry.split.test,
                "square": (entry.outcome.predicted_mpa - ucs_mpa)[entry.split.test] ** 2,
            }
        )
        for entry in entries
        if entry.arm
    )
    random = errors["protocol"] == RANDOM_ROWS
    flattered = errors[random].groupby(["recipe", "row"], as_index=False)["square"].mean()
    both = flattered.merge(errors[~random], on=["recipe", "row"])
    pairs = np.sqrt(both.groupby(["recipe", "split"])[["square_x", "square_y"]].mean())
    pairs = pairs.set_axis(["rmse_mpa_x", "rmse_mpa_y"], axis=1).reset_index()
    return _finding(pairs, RANDOM_ROWS, HELD_OUT_SAMPLES, test_share)


def _paired(
    scores: pd.DataFrame, column: str, choice: str, against: str, test_share: float
) -> list[StudyFinding]:
    alike = [name for name in ("model", "search", "rfe", "split") if name != column]
    alike += ["population"] * (against != "none")
    pairs = scores[scores[column] == choice].merge(scores[scores[column] == against], on=alike)
    return _finding(pairs, choice, against, test_share)


def _finding(
    pairs: pd.DataFrame, choice: str, against: str, test_share: float
) -> list[StudyFinding]:
    pairs = pairs[(pairs["rmse_mpa_x"] > 0) & (pairs["rmse_mpa_y"] > 0)]
    if pairs.empty:
        return []
    logs = np.log(pairs["rmse_mpa_x"] / pairs["rmse_mpa_y"]).groupby(pairs["split"]).mean()
    # Splits share training rows, so they agree more than new data would (Nadeau and Bengio).
    error = logs.std() * np.sqrt(1 / len(logs) + test_share / (1 - test_share))
    mean, half_width = logs.mean(), stats.t.ppf(0.975, len(logs) - 1) * error
    ratios = np.exp([mean, logs.min(), logs.max(), mean - half_width, mean + half_width])
    return [StudyFinding(choice, against, len(pairs), *ratios.tolist())]
