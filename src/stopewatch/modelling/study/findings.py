"""What a study's scores say about searches, RFE, the two protocols and a paper's claim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.comparison import Entry
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, RANDOM_ROWS, StudyPlan
from stopewatch.modelling.study.scores import main_protocol
from stopewatch.modelling.study.splits import Data
from stopewatch.modelling.tuning.searches import SEARCHES

_SCOPES = {RANDOM_ROWS: "on random rows", HELD_OUT_SAMPLES: "on held-out samples"}
_RESAMPLES = 2000


@dataclass(frozen=True)
class StudyFinding:
    """Test RMSE with one choice over that with another, all else equal: under 1 is less error."""

    choice: str
    against: str
    # Which test rows it was measured on.
    scope: str
    pairs: int
    ratio: float
    # The lowest and highest split, and a 95% interval (NaN where there is none).
    lowest: float
    highest: float
    lower: float
    upper: float
    is_claim: bool = False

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


def choices(scores: pd.DataFrame, test_share: float) -> list[StudyFinding]:
    """Judge each search and RFE, wherever the study also ran what they are set against."""
    scores = scores[scores["model"] != CURVE].replace({"rfe": {True: "RFE", False: "all inputs"}})
    protocol = main_protocol(scores)
    main = scores[scores["protocol"] == protocol]
    questions = [
        *(("search", search, "random") for search in SEARCHES if search not in ("none", "random")),
        ("search", "random", "none"),
        ("rfe", "RFE", "all inputs"),
    ]
    found = []
    for column, choice, against in questions:
        alike = [name for name in ("model", "search", "rfe", "split") if name != column]
        alike += ["population"] * (against != "none")
        pairs = main[main[column] == choice].merge(main[main[column] == against], on=alike)
        found += _finding(pairs, choice, against, _SCOPES[protocol], test_share)
    return found


def claims(entries: Sequence[Entry], data: Data, plan: StudyPlan) -> list[StudyFinding]:
    """Set a paper's own recipe against each rival that the paper says it beats."""
    own = plan.preset.own_recipe
    if own is None:
        return []
    # Of a sweep of populations, each split takes the one that did best in its own tuning.
    worst_first = sorted(entries, key=lambda entry: -entry.outcome.tuning_rmse_mpa)
    best = {(entry.recipe.name, entry.split): entry for entry in worst_first}
    errors = _test_errors([replace(entry, label=name) for (name, _), entry in best.items()], data)
    found = []
    for protocol in reversed(plan.protocols):
        tested = errors[errors["protocol"] == protocol]
        for rival in plan.preset.rivals:
            ours, theirs = (tested[tested["recipe"] == name] for name in (own, rival))
            both = ours.merge(theirs, on=["split", "row"])
            pairs = _rmse(both, ["split"])
            for finding in _finding(pairs, own, rival, _SCOPES[protocol], plan.test_share):
                if len(pairs) == 1:
                    finding = _resampled(finding, both, data.units(protocol)[both["row"]])
                found.append(replace(finding, is_claim=True))
    return found


def flattery(entries: Sequence[Entry], data: Data, test_share: float) -> list[StudyFinding]:
    """Set the random row splits against the held-out ones: row for row, then score for score.

    Unless every row is tested under both, the two can differ, and even in sign.
    """
    errors = _test_errors([entry for entry in entries if entry.arm], data)
    random, held = (errors[errors["protocol"] == name] for name in (RANDOM_ROWS, HELD_OUT_SAMPLES))
    flattered = random.groupby(["recipe", "row"], as_index=False)["square"].mean()
    same_rows = _rmse(flattered.merge(held, on=["recipe", "row"]), ["recipe", "split"])
    sides = (
        part.groupby(["recipe", "split"], as_index=False)["square"].mean()
        for part in (random, held)
    )
    all_rows = _rmse(pd.merge(*sides, on=["recipe", "split"]), ["recipe", "split"])

    names = RANDOM_ROWS, HELD_OUT_SAMPLES
    found = _finding(same_rows, *names, "on the rows tested under both", test_share)
    for finding in _finding(all_rows, *names, "on each one's own test rows", test_share):
        # The tables give each recipe's mean RMSE over splits, so this figure is made from those.
        means = all_rows.groupby("recipe")[["rmse_mpa_x", "rmse_mpa_y"]].mean()
        shift = float(stats.gmean(means["rmse_mpa_x"] / means["rmse_mpa_y"])) / finding.ratio
        moved = {name: getattr(finding, name) * shift for name in ("ratio", "lower", "upper")}
        found.append(replace(finding, **moved))
    return found


def _test_errors(entries: Sequence[Entry], data: Data) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {
                "recipe": entry.label,
                "protocol": entry.split.protocol,
                "split": entry.split.number,
                "row": entry.split.test,
                "square": (entry.outcome.predicted_mpa - data.ucs_mpa)[entry.split.test] ** 2,
            }
        )
        for entry in entries
    )


def _rmse(both: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    rmse_mpa = np.sqrt(both.groupby(by)[["square_x", "square_y"]].mean())
    return rmse_mpa.set_axis(["rmse_mpa_x", "rmse_mpa_y"], axis=1).reset_index()


def _finding(
    pairs: pd.DataFrame, choice: str, against: str, scope: str, test_share: float
) -> list[StudyFinding]:
    pairs = pairs[(pairs["rmse_mpa_x"] > 0) & (pairs["rmse_mpa_y"] > 0)]
    if pairs.empty:
        return []
    logs = np.log(pairs["rmse_mpa_x"] / pairs["rmse_mpa_y"]).groupby(pairs["split"]).mean()
    # Splits share training rows, so they agree more than new data would (Nadeau and Bengio).
    error = logs.std() * np.sqrt(1 / len(logs) + test_share / (1 - test_share))
    mean, margin = logs.mean(), stats.t.ppf(0.975, len(logs) - 1) * error
    ratios = np.exp([mean, logs.min(), logs.max(), mean - margin, mean + margin])
    return [StudyFinding(choice, against, scope, len(pairs), *ratios.tolist())]


def _resampled(finding: StudyFinding, both: pd.DataFrame, units: np.ndarray) -> StudyFinding:
    """One split has no spread over splits, so its interval comes from resampling its test units."""
    sums = both.groupby(units)[["square_x", "square_y"]].sum().to_numpy()
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    ours, theirs = sums[drawn].sum(axis=1).T
    lower, upper = np.sqrt(np.quantile(ours / np.maximum(theirs, 1e-12), [0.025, 0.975]))
    return replace(finding, lower=float(lower), upper=float(upper))
