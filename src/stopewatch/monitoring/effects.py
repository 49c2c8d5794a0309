"""What a category, or a declared change, does to strength, allowing for mix, age and pour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.inputs import Inputs
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.level.points import fill_of
from stopewatch.modelling.level.regression import Regression, mix_terms
from stopewatch.monitoring.scores import PlantRecord

MOST_GROUPS = 400
# A declared change is followed for this long. Later results would tell more of wander than of it.
FOLLOWED_DAYS = 120
_BEFORE_DAYS = 365
_FEWEST_POURS_BEFORE = 4
_FEWEST_SAMPLES = 6
# Wide enough that the results alone decide an effect.
_EFFECT_SD = 1.0


@dataclass(frozen=True)
class Effect:
    """In log strength, with its standard error and the size of its 90% interval in those."""

    size: float
    error: float
    samples: int
    pours: int
    quantile: float = float(ndtri(0.95))

    @property
    def fraction(self) -> float:
        return float(np.expm1(self.size))

    @property
    def interval(self) -> tuple[float, float]:
        lower, upper = np.expm1(self.size + self.quantile * self.error * np.array([-1, 1]))
        return float(lower), float(upper)

    @property
    def summary(self) -> dict[str, float]:
        percents = (round(100 * x, 1) for x in (self.fraction, *self.interval))
        named = dict(zip(("effect_pct", "lower_pct", "upper_pct"), percents, strict=True))
        return {"samples": self.samples, "pours": self.pours, **named}


def compare(tests: pd.DataFrame, column: str, settings: Settings) -> dict[str, Effect]:
    """Return each group's strength against the average sample's, weakest first."""
    title = settings.field(column).title
    tests = tests[tests[column].notna()]
    code, names = pd.factorize(tests[column].astype("str"), sort=True)
    if len(names) < 2 or tests["sample_key"].nunique() < _FEWEST_SAMPLES:
        raise StopewatchError(
            f"There is nothing to compare: that takes results for {_FEWEST_SAMPLES} samples, "
            f"with two or more values of {title}."
        )
    if len(names) > MOST_GROUPS:
        raise StopewatchError(
            f"{title} has {len(names):,} values, and {MOST_GROUPS} can be compared at once. "
            "Choose a shorter period."
        )
    inputs = [name for name in settings.inputs if name != column]
    is_in = np.eye(len(names))[code]
    # The noise is learned as if the groups were known to differ, or they would be taken for noise.
    fit = _regression(tests, inputs, np.column_stack([is_in, np.ones(len(tests))]), code)
    noise = fit.noise((), windows=2)
    if column in ("binder_lot", "pour_id"):
        # What a lot or a pour has of its own is here the very thing to be measured.
        noise = replace(noise, **{column.removeprefix("binder_").removesuffix("_id"): 0.0})
    coefficients, covariance = fit.solve(noise, (), one_baseline=True)

    counts = tests.assign(pour=fill_of(tests).pour).groupby(code)[["sample_key", "pour"]].nunique()
    shares = (counts["sample_key"] / counts["sample_key"].sum()).to_numpy()
    contrast, own = _EFFECT_SD * (np.eye(len(names)) - shares), slice(len(names))
    errors = np.sqrt(((contrast @ covariance[own, own]) * contrast).sum(axis=1))
    quantile = float(stdtrit(max(len(np.unique(fit.points.batch)) - len(names), 4), 0.95))
    effects = {
        str(name): Effect(float(size), float(error), int(samples), int(pours), quantile)
        for name, size, error, (samples, pours) in zip(
            names, contrast @ coefficients[own], errors, counts.to_numpy(), strict=True
        )
    }
    return dict(sorted(effects.items(), key=lambda entry: entry[1].size))


def effect_of_change(record: PlantRecord, since: float, others: Sequence[Change]) -> Effect | None:
    """Return what the change declared for `since` did; None until both sides of it have results.

    The champion is no yardstick here: a retrain may have credited the change to the new supplier's
    name, or to the new ore's analysis. So only the recipe and the curing are allowed for.
    """
    until = min([since + FOLLOWED_DAYS, *(time for time in record.declared if time > since)])
    time, settings = record.tests["plant_time"], record.settings
    tests = record.tests[time.between(since - _BEFORE_DAYS, until, inclusive="left")]
    is_after, pour = (tests["plant_time"] >= since).to_numpy(), fill_of(tests).pour
    if not is_after.any() or len(np.unique(pour[~is_after])) < _FEWEST_POURS_BEFORE:
        return None
    inputs = [name for name in settings.inputs if settings.field(name).role != "material"]
    fit = _regression(tests, inputs, is_after[:, None], None)
    # An alarm dated a few days early is this same change.
    earlier = tuple(change for change in others if change.since < since - 7)
    coefficients, covariance = fit.solve(record.champion.noise, earlier)
    counts = tests.loc[is_after, "sample_key"].nunique(), len(np.unique(pour[is_after]))
    return Effect(_EFFECT_SD * coefficients[0], _EFFECT_SD * np.sqrt(covariance[0, 0]), *counts)


def _regression(
    tests: pd.DataFrame, inputs: Sequence[str], effects: Floats, apart: np.ndarray | None
) -> Regression:
    """Return the regression on those inputs, with the `effects` as its first columns."""
    reader = Inputs.learn(tests, inputs)
    of_age, *groups = mix_terms(reader.numbers(reader.read(tests)))
    return Regression.of(tests, [np.hstack([_EFFECT_SD * effects, of_age]), *groups], apart)
