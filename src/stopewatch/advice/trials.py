"""The few mixes whose testing would most sharpen a design."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stopewatch.advice.design import Designer
from stopewatch.advice.region import MixRegion, blends
from stopewatch.advice.search import pareto_front
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.design import Limit
from stopewatch.modelling.arrays import Floats

USUAL_TRIALS, MOST_TRIALS = 4, 24
CANDIDATES = 400
DRAWS = 400
SPECIMENS = 3
LAB_FIGURES = 3
# How far a trial may step beyond the tested mixes, and how far apart two trials lie at least,
# where each control's tested range is 1.
STEP_OUT = 0.15
APART = 0.12


def next_trials(designer: Designer, count: int) -> pd.DataFrame:
    """Return up to `count` rows of inputs, most useful first.

    Strength laws are drawn from the model's uncertainty, and each has its own cheapest safe mix.
    Each trial in turn is the one that would remove most uncertainty about those mixes.
    """
    if not 1 <= count <= MOST_TRIALS:
        raise StopewatchError(f"Ask for 1 to {MOST_TRIALS} trials, not {count}.")
    rng, model, brief = np.random.default_rng(0), designer.model, designer.brief
    region = designer.strength.region
    points = _candidates(designer, rng)
    rows = region.space.rows(points, brief.age_days)
    # In units where one test's whole variance is 1; the rest of that is scatter.
    unknown = np.array(model.correlation(rows))
    scatter = np.maximum(1 - np.diag(unknown), 0.01)

    variances, axes = np.linalg.eigh(unknown)
    laws = rng.normal(size=(DRAWS, len(points))) * np.sqrt(np.maximum(variances, 0)) @ axes.T
    needed = np.asarray(model.z_scores(rows, np.full(len(rows), brief.target_mpa)))
    margin = laws - needed - ndtri(brief.confidence) * np.sqrt(scatter)
    cheapest = np.where(margin >= 0, designer.objective(points), np.inf).argmin(axis=1)
    strongest = np.argsort(-designer.strength.quantile_mpa(points))[
        rng.integers(5, size=DRAWS) % len(points)
    ]
    answers = np.where((margin >= 0).any(axis=1), cheapest, strongest)
    weight = np.bincount(answers, minlength=len(points))

    chosen: list[int] = []
    free = np.ones(len(points), bool)
    while len(chosen) < count and free.any():
        total = np.diag(unknown) + scatter
        pick = int(np.where(free, weight @ unknown**2 / total, -1).argmax())
        chosen.append(pick)
        unknown -= np.outer(unknown[pick], unknown[pick]) / total[pick]
        free &= np.linalg.norm((points - points[pick]) / region.widths, axis=1) >= APART
    return rows.iloc[chosen].reset_index(drop=True)


def lab_sheet(trials: pd.DataFrame, ages_days: Sequence[float], *, dated: bool) -> pd.DataFrame:
    """Return a row for each specimen to cast, with the strength left for the lab to fill in."""
    mixes = trials.drop(columns=["sample_id", "age_days"])
    breaks = pd.DataFrame({"age_days": np.repeat(ages_days, SPECIMENS), "ucs_mpa": np.nan})
    sheet = trials[["sample_id"]].merge(breaks.reset_index(names="number"), how="cross")
    number = (sheet.pop("number") + 1).astype("str")
    sheet.insert(1, "specimen_id", sheet["sample_id"] + "-" + number)
    if dated:
        sheet.insert(2, "cast_date", pd.NaT)
    repeated = mixes.loc[mixes.index.repeat(len(breaks))].reset_index(drop=True)
    return pd.concat([sheet.drop(columns=breaks.columns), repeated, sheet[breaks.columns]], axis=1)


def _candidates(designer: Designer, rng: np.random.Generator) -> Floats:
    """Return mixes in the tested region and a step beyond it, more of them near the answer."""
    region = designer.strength.region
    points, tried = designer.searched
    starts = region.tested
    if len(points):
        best = tried.loc[pareto_front(tried)]
        miss = (best["assured_mpa"] - designer.brief.target_mpa).abs()
        starts = np.vstack([points[best.index], points[miss.nsmallest(5).index].repeat(8, axis=0)])
    inside = blends(starts, region.tested, rng.uniform(size=CANDIDATES) ** 2, rng)
    # A negative share steps away from a tested mix, which keeps a cubic metre a cubic metre.
    beyond = blends(inside, region.tested, -rng.uniform(0, 0.3, CANDIDATES), rng)
    low, high = region.tested.min(axis=0), region.tested.max(axis=0)
    step = STEP_OUT * (high - low)
    within = (beyond >= np.maximum(low - step, 0.8 * low)) & (beyond <= high + step)
    pool = np.vstack([inside, beyond[within.all(axis=1)]])
    region = replace(region, limits={**region.limits, **_pumpable(region)})
    pool = region.corners(pool, rng)
    pool = region.allowed(pool, LAB_FIGURES) if len(pool) else pool
    pool = pool[region.distance(pool) <= region.radius + STEP_OUT]
    if not len(pool):
        raise StopewatchError(
            "No mix near the tested ones lies within the plant's limits, so none can be suggested. "
            "Check design.limits in site.toml, or cast a few mixes across those limits."
        )
    return np.asarray(rng.permutation(pool)[:CANDIDATES])


def _pumpable(region: MixRegion) -> dict[str, Limit]:
    """Only the site can say that a thicker or a thinner fill than any so far could be placed."""
    tested = region.space.mixes(region.tested)
    if "solids_pct" not in tested:
        return {}
    stated = region.limits.get("solids_pct", Limit()).model_dump(exclude_none=True)
    known = {"low": tested["solids_pct"].min(), "high": tested["solids_pct"].max()}
    return {"solids_pct": Limit.model_construct(**(known | stated))}
