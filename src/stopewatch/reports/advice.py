"""How advice is worded and rounded, alike in the terminal and in the browser."""

import math
from datetime import date

import numpy as np
import pandas as pd

from stopewatch.advice.design import Designed
from stopewatch.domain.settings import Settings
from stopewatch.reports.page import MISSING, day, number

CURVE_STEPS = 8


def chance(probability: float | None) -> str:
    """Never round up to a figure that was not reached, nor to certainty either way."""
    if probability is None or math.isnan(probability):
        return MISSING
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.995 else f"{math.floor(100 * probability + 1e-6)}%"


def cell(value: object) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, date):
        return day(value)
    if isinstance(value, float):
        return str(np.format_float_positional(value, 4, fractional=False, trim="-"))
    return str(value)


def varying(mixes: pd.DataFrame, settings: Settings) -> list[str]:
    """Return the columns that tell the mixes apart, and every column of the mix itself."""
    return [n for n in mixes if mixes[n].nunique() > 1 or settings.field(n).role == "mix"]


def curve_steps(curve: pd.DataFrame) -> pd.DataFrame:
    """Thin a cost curve to a few rows, about evenly spaced in strength."""
    strength = curve["assured_mpa"]
    steps = np.linspace(strength.min(), strength.max(), CURVE_STEPS)
    return curve.iloc[np.unique(strength.searchsorted(steps).clip(max=len(curve) - 1))]


def saving_sentence(settings: Settings, made: Designed) -> str:
    if not (made.saving and made.in_use):
        return ""
    parts = []
    units = {"binder_kg": "kg", "cost": settings.design.currency, "co2_kg": "kg"}
    for name, what in (("binder_kg", "binder"), ("cost", "cost"), ("co2_kg", "CO₂")):
        saved, before = made.saving[name], getattr(made.in_use, name)
        if before > 0:
            way = "less" if saved >= 0 else "more"
            parts.append(
                f"{abs(saved) / before:.0%} {way} {what} ({number(abs(saved))} {units[name]})"
            )
    sentence = f"Against the mix in use, per {made.basis}: {', '.join(parts)}."
    if made.in_use.p_target < made.brief.confidence:
        sentence += f" The mix in use has only a {chance(made.in_use.p_target)} chance of passing."
    return sentence
