"""The few mixes whose testing would most sharpen a design."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stopewatch.advice.design import SOLIDS, Designer
from stopewatch.advice.region import MixRegion, blends
from stopewatch.advice.search import pareto_front
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import Origin
from stopewatch.domain.settings.design import Limit
from stopewatch.modelling.arrays import Floats

USUAL_TRIALS, MOST_TRIALS = 4, 24
CANDIDATES = 600
SPECIMENS = 3
LAB_FIGURES = 3
# The trials' strengths span this much either side of the strength that the design needs, in log.
LADDER = 0.2
# Where each control's tested range is 1: how far a trial may step beyond that range when no limit
# says how far the plant can go, and how far apart two trials lie at least.
STEP_OUT = 0.15
APART = 0.05


def next_trials(designer: Designer, count: int) -> pd.DataFrame:
    """Return up to `count` rows of inputs, the likeliest answer first.

    They are a ladder of strengths around the one needed, each reached by the cheapest mix within
    the limits. So they bracket the answer, and stretch the tested region towards it.
    """
    if not 1 <= count <= MOST_TRIALS:
        raise StopewatchError(f"Ask for 1 to {MOST_TRIALS} trials, not {count}.")
    brief, region = designer.brief, designer.strength.region
    points = _candidates(region, np.random.default_rng(0))
    rows = region.space.rows(points, brief.age_days)
    # The usual margin, and not the model's wider one for untested mixes: the trials will end that.
    mpa = np.maximum(designer.model.mean_mpa(rows) * designer.strength.held_out_share, 1e-3)
    cost = np.maximum(designer.objective(points), 1e-9)
    front = pareto_front(pd.DataFrame({"objective": cost, "assured_mpa": mpa}))
    waste = np.log(cost / np.interp(mpa, mpa[front], cost[front]))

    rungs = np.linspace(-LADDER, LADDER, count) if count > 1 else np.zeros(1)
    chosen: list[int] = []
    free = np.ones(len(points), bool)
    for rung in sorted(rungs, key=lambda rung: (round(abs(rung), 9), -rung)):
        if not free.any():
            break
        miss = np.abs(np.log(mpa / brief.target_mpa) - rung)
        # Doubling the miss keeps a weaker mix from winning on its lower cost alone.
        chosen.append(int(np.where(free, 2 * miss + waste, np.inf).argmin()))
        free &= np.linalg.norm((points - points[chosen[-1]]) / region.widths, axis=1) >= APART
    return rows.iloc[chosen].reset_index(drop=True)


def lab_sheet(trials: pd.DataFrame, ages_days: Sequence[float], *, dated: bool) -> pd.DataFrame:
    """Return a row for each specimen to cast, with the strength left for the lab to fill in."""
    mixes = trials.drop(columns=["sample_id", "age_days"])
    breaks = pd.DataFrame({"age_days": np.repeat(ages_days, SPECIMENS), "ucs_mpa": np.nan})
    sheet = trials[["sample_id"]].merge(breaks.reset_index(names="number"), how="cross")
    number = (sheet.pop("number") + 1).astype("str")
    sheet.insert(1, "specimen_id", sheet["sample_id"] + "-" + number)
    sheet.insert(2, "origin", Origin.TRIAL.value)
    if dated:
        sheet.insert(3, "cast_date", pd.NaT)
    repeated = mixes.loc[mixes.index.repeat(len(breaks))].reset_index(drop=True)
    return pd.concat([sheet.drop(columns=breaks.columns), repeated, sheet[breaks.columns]], axis=1)


def _candidates(region: MixRegion, rng: np.random.Generator) -> Floats:
    """Return mixes in the tested region and beyond it, as far as the limits."""
    inside = blends(region.tested, region.tested, rng.uniform(size=CANDIDATES), rng)
    edge = region.outermost(region.tested, rng)
    # A negative share steps away from a tested mix, which keeps a cubic metre a cubic metre.
    beyond = blends(
        np.vstack([inside[: len(edge)], edge]), inside, -rng.uniform(size=CANDIDATES), rng
    )
    region = replace(region, limits=_trial_limits(region))
    pool = region.corners(np.vstack([inside, beyond]), rng)
    pool = region.allowed(pool, LAB_FIGURES) if len(pool) else pool
    if not len(pool):
        raise StopewatchError(
            "No mix near the tested ones lies within the plant's limits, so none can be suggested. "
            "Check the limits, or cast a few mixes across them."
        )
    return pool


def _trial_limits(region: MixRegion) -> dict[str, Limit]:
    """Fill each side that has no limit: a step beyond the tested range, but for solids none.

    Only the site can say that a thicker or a thinner fill than any so far could be placed.
    """
    tested, limits = region.space.mixes(region.tested), {}
    for name in dict.fromkeys([*region.space.controls, *tested.filter([SOLIDS]), *region.limits]):
        low, high = tested[name].min(), tested[name].max()
        step = 0 if name == SOLIDS else STEP_OUT * (high - low)
        stated = region.limits.get(name, Limit()).sides
        low, high = stated.get("low", max(low - step, 0.8 * low)), stated.get("high", high + step)
        # A stated limit wins where it lies beyond the other side of the tested range.
        limits[name] = Limit(
            low=low if "low" in stated else min(low, high), high=stated.get("high", max(low, high))
        )
    return limits
