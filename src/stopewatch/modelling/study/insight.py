"""What the study's explained recipe learns from all the rows."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from stopewatch.modelling.explain import Explanation, explain_learner
from stopewatch.modelling.learners.fitted import Learner, load_learner
from stopewatch.modelling.study.jobs import JobOutcome

_DEPENDENCE_ROWS = 200
_LEVELS = 16


@dataclass(frozen=True, eq=False)
class Insight:
    label: str
    outcome: JobOutcome
    explanation: Explanation
    # For each input, the ranges over which it raises the prediction.
    helps: dict[str, list[tuple[float, float]]]
    # Mean predictions (MPa) by each input's value, and by the two leading inputs' together.
    partial_mpa: dict[str, pd.Series]
    joint_mpa: pd.DataFrame | None


def look_inside(label: str, outcome: JobOutcome, x: pd.DataFrame) -> Insight:
    learner, x = load_learner(outcome.learner), x[outcome.inputs]
    explanation = explain_learner(learner, x, x)
    rows = x.sample(min(len(x), _DEPENDENCE_ROWS), random_state=0)
    leading = explanation.shap_mpa.abs().mean().sort_values(ascending=False).index
    names = [name for name in leading if rows[name].nunique() > 1]
    return Insight(
        label,
        outcome,
        explanation,
        {name: helpful_ranges(x[name], explanation.shap_mpa[name]) for name in names},
        {name: partial_dependence(learner, rows, [name]) for name in names},
        partial_dependence(learner, rows, names[:2]).unstack() if len(names) > 1 else None,
    )


def helpful_ranges(values: pd.Series, shap_mpa: pd.Series) -> list[tuple[float, float]]:
    """Return where the mean SHAP value is positive, with the ends at its crossings of zero."""
    band = np.searchsorted(_levels(values), values)
    means = pd.DataFrame({"at": values, "shap": shap_mpa}).groupby(band).mean().dropna()
    points = list(zip(means["at"], means["shap"], strict=True))
    crossings = [
        x0 + (x1 - x0) * y0 / (y0 - y1)
        for (x0, y0), (x1, y1) in pairwise(points)
        if (y0 > 0) != (y1 > 0)
    ]
    spans = pairwise(map(float, [values.min(), *crossings, values.max()]))
    signs = (helps for helps, _ in groupby(means["shap"] > 0))
    return [span for span, helps in zip(spans, signs, strict=True) if helps]


def partial_dependence(learner: Learner, rows: pd.DataFrame, names: list[str]) -> pd.Series:
    grid = pd.MultiIndex.from_product([_levels(rows[name]) for name in names], names=names)
    mixes = grid.to_frame(index=False).merge(rows.drop(columns=names), how="cross")
    return pd.Series(learner.predict(mixes)).groupby([mixes[name] for name in names]).mean()


def _levels(values: pd.Series) -> np.ndarray:
    """Return tested values: all of them if they are few, else an even spread."""
    tested = np.unique(values.dropna())
    return np.unique(np.quantile(tested, np.linspace(0, 1, _LEVELS), method="nearest"))
