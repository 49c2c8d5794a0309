"""Questions that make no sense, and inputs too far from anything tested to be answered."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.mix import PROPORTIONS
from stopewatch.domain.numbers import parse_named
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.design import HIGHEST_CONFIDENCE, LOWEST_CONFIDENCE
from stopewatch.domain.vocabulary import FIELDS, title_of

Given = Mapping[str, float | str]

# Far outside is beyond the tested range by this share of its width, on a linear or a log scale.
FAR_BEYOND = 0.25
# A column that was only ever tested at one value still allows for rounding.
ROUNDING = 0.02
# A few months of analyses span little of what one ore body does, so these get this share instead.
ORE_VARIATION = 0.25


def check_target(target_mpa: float) -> None:
    most_mpa = FIELDS["target_mpa"].high or math.inf
    if not 0 < target_mpa <= most_mpa:
        raise StopewatchError(
            f"A target of {target_mpa:g} MPa makes no sense. Give it in MPa, above 0 and at most "
            f"{most_mpa:g}, such as 1.2."
        )


def check_confidence(confidence: float) -> None:
    if not LOWEST_CONFIDENCE <= confidence <= HIGHEST_CONFIDENCE:
        raise StopewatchError(
            f"A confidence of {confidence:g} makes no sense. Give a fraction from "
            f"{LOWEST_CONFIDENCE} to {HIGHEST_CONFIDENCE}, such as 0.9 for 90%."
        )


def check_age(age_days: float, tested: pd.DataFrame) -> None:
    if not 0 < age_days < math.inf:
        raise StopewatchError(
            f"An age of {age_days:g} days makes no sense. Give the days from casting, such as 28."
        )
    if "age_days" not in tested:
        raise StopewatchError("The champion was trained without ages. Record them, and retrain.")
    check_near(pd.DataFrame({"age_days": [age_days]}), tested)


def check_near(mix: pd.DataFrame, tested: pd.DataFrame) -> None:
    """Refuse a one-row frame that has an input far outside the tested range."""
    far = far_outside(mix, tested).iloc[0]
    problems = [_against_range(name, mix[name].iloc[0], tested[name]) for name in far.index[far]]
    if problems:
        raise StopewatchError(
            f"{' '.join(problems)} No number would be reliable: check the value and its unit, "
            "or test such a mix first."
        )


def far_outside(frame: pd.DataFrame, tested: pd.DataFrame) -> pd.DataFrame:
    """Say of each cell whether it lies far outside its column in `tested`. A blank does not."""
    far = {}
    for name in frame.columns.intersection(tested.columns):
        cells, seen = frame[name], tested[name].dropna()
        if seen.empty:
            continue
        if pd.api.types.is_numeric_dtype(seen):
            slack = ORE_VARIATION if name in ANALYSED else ROUNDING
            near = cells.astype(float).between(*_near_range(seen.min(), seen.max(), slack))
        else:
            near = cells.isin(seen.unique())
        far[name] = cells.notna() & ~near
    return pd.DataFrame(far, index=frame.index, dtype=bool)


def parse_inputs(typed: Mapping[str, str], settings: Settings) -> dict[str, float | str]:
    """Return the typed inputs as numbers or categories."""
    given: dict[str, float | str] = {}
    for name, text in typed.items():
        if name not in (*settings.inputs, *PROPORTIONS):
            raise StopewatchError(
                f"{name!r} is not an input at this site. The inputs are "
                f"{', '.join(settings.inputs)}."
            )
        is_number = settings.field(name).kind == "number"
        given[name] = parse_named(text, name, title_of(name)) if is_number else text
    return given


def _near_range(low: float, high: float, slack: float) -> tuple[float, float]:
    margin = FAR_BEYOND * (high - low)
    least, most = low - margin, high + margin
    if low >= 0:
        least = low * (low / high) ** FAR_BEYOND if low else 0
    return min(least, low - slack * abs(low)), max(most, high + slack * abs(high))


def _against_range(name: str, value: float | str, tested: pd.Series) -> str:
    if isinstance(value, str):
        known = ", ".join(np.unique(tested.dropna()))
        return f"{title_of(name)} {value!r} has never been tested; these have: {known}."
    return (
        f"{title_of(name)} {value:g} is far outside the tested range, "
        f"{tested.min():.4g} to {tested.max():.4g}."
    )
