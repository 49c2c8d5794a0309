"""How advice is worded and rounded, alike in the terminal and in the browser."""

import math
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.advice.costs import Batch, basis
from stopewatch.advice.design import Designed, Mix
from stopewatch.advice.forecast.tables import Forecast
from stopewatch.advice.limits import Bound
from stopewatch.advice.practice import BINDER_TYPE
from stopewatch.advice.savings import DoseChange
from stopewatch.domain.record.cells import shown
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
    of_mix = [name for name in mixes if settings.field(name).role == "mix" or name == BINDER_TYPE]
    return [name for name in mixes if mixes[name].nunique() > 1 or name in of_mix]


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
    recipe = f" for {cell(made.in_use_target_mpa)} MPa" if made.in_use_target_mpa else ""
    sentence = f"Against the mix in use{recipe}, per {made.basis}: {', '.join(parts)}."
    if made.in_use.p_target < made.brief.confidence:
        sentence += f" The mix in use has only a {chance(made.in_use.p_target)} chance of passing."
    return sentence


def dose_sentence(settings: Settings, found: DoseChange, change: float) -> str:
    before, per = found.before.iloc[0], basis(found.before)
    if found.after is None:
        if change < 0:
            return "Making up for it would take more binder than has been tested: run trials."
        return "It could save binder down to the leanest mix tested, and trials may find more."
    after = found.after.iloc[0]
    extra = after[["binder_kg", "cost"]].astype(float) - before[["binder_kg", "cost"]]
    dose = f"from {before['binder_kg']:.0f} to {after['binder_kg']:.0f} kg per {per}"
    amounts = [f"{abs(extra['binder_kg']) / before['binder_kg']:.0%} of it"]
    if per != "m³":
        dose = f"from {before['binder_pct']:.1f}% to {after['binder_pct']:.1f}% of dry solids"
        amounts = [f"{number(abs(extra['binder_kg']))} kg"]
    if pd.notna(extra["cost"]):
        amounts.append(f"{number(abs(extra['cost']))} {settings.design.currency}")
    amount = " and ".join(amounts) + f" per {per}"
    if change < 0:
        return f"Raising binder in the main recipe {dose} would make up for it, at {amount}."
    return f"Cutting binder in the main recipe {dose} would keep its strength, and save {amount}."


def bound_text(settings: Settings, bound: Bound) -> str:
    side = {"low": "at least", "high": "at most"}[bound.side]
    source = {
        "site": "the site's setting",
        "asked": "as asked",
        "usual": "what the plant usually pumps",
    }
    return f"{settings.field(bound.column).title} {side} {bound.value:g} ({source[bound.source]})"


def binder_types_table(settings: Settings, made: Designed) -> pd.DataFrame:
    """Return the best mix of each type of binder, as text."""
    rows = []
    for name, mix in made.by_binder_type.items():
        row = {"Binder type": name, "Note": mix if isinstance(mix, str) else ""}
        if isinstance(mix, Mix):
            chosen = made.mix and made.mix.inputs[BINDER_TYPE] == name
            row |= _outlay(settings, made, mix) | {"Note": "Chosen" if chosen else ""}
        rows.append(row)
    table = pd.DataFrame(rows).fillna(MISSING)
    return table[sorted(table, key=lambda title: title == "Note")]


def batch_rows(batch: Batch) -> pd.DataFrame:
    """Return the batch weights with their total as the last row."""
    total = batch.weights.drop(columns="material").sum(min_count=1)
    return pd.concat([batch.weights, total.to_frame().T.assign(material="total")])


def compared(settings: Settings, made: Designed) -> pd.DataFrame:
    """Return a design's mixes side by side, as text."""
    named = {"Designed": made.mix, "Strongest": made.strongest, "In use": made.in_use}
    return pd.DataFrame(
        {name: _mix_column(settings, made, mix) for name, mix in named.items() if mix}
    ).fillna(MISSING)


def _outlay(settings: Settings, made: Designed, mix: Mix) -> dict[str, str]:
    per = f"per {made.basis}"
    amounts = {
        f"Binder (kg {per})": mix.binder_kg,
        f"Cost ({settings.design.currency} {per})": mix.cost,
        f"CO₂ (kg {per})": mix.co2_kg,
    }
    return {title: cell(value) for title, value in amounts.items() if pd.notna(value)}


def _mix_column(settings: Settings, made: Designed, mix: Mix) -> dict[str, str]:
    constant = set(made.held) - {BINDER_TYPE}
    return {
        **{
            settings.field(name).title + (", not varied" if name in constant else ""): cell(value)
            for name, value in mix.inputs.items()
        },
        "Strength in MPa (90% interval)": interval(vars(mix)),
        "Chance of passing": chance(mix.p_target),
        **_outlay(settings, made, mix),
    }


def interval(row: Mapping[str, Any]) -> str:
    if row.get("failed") and row["lower_mpa"] == row["upper_mpa"]:
        return f"{number(row['predicted_mpa'])} (measured)"
    if pd.isna(row["predicted_mpa"]):
        return MISSING
    lower, upper = number(row["lower_mpa"]), number(row["upper_mpa"])
    return f"{number(row['predicted_mpa'])} ({lower} to {upper})"


def asked(made: Forecast) -> str:
    """Say what a forecast is of, to follow the word "Forecast"."""
    brief = made.brief
    when = "at each target's age" if brief.age_days is None else f"at {brief.age_days:g} days"
    if brief.on:
        when = f"on {day(brief.on)}"
    stope = "" if brief.stope is None else f"for stope {brief.stope} "
    return stope + when + (f", against {brief.target_mpa:g} MPa" if brief.target_mpa else "")


def likely_by(row: Mapping[str, Any]) -> str:
    if row["likely_date"] or row["likely_age_days"] is None:
        return day(row["likely_date"])
    return f"day {row['likely_age_days']:g}"


def material(name: str) -> str:
    return name.replace("_", " ").capitalize()


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as plain values: a blank is None, and a date has no time."""
    dates = {name: table[name].dt.date for name in table.select_dtypes("datetime")}
    cells = table.assign(**dates).astype(object)
    return list(cells.where(table.notna(), None).to_dict("records"))


def query(row: Mapping[str, Any], settings: Settings, target_mpa: float | None) -> dict[str, str]:
    """Return a row's inputs as they would be typed to predict it."""
    asked = {name: row.get(name) for name in settings.inputs} | {"target_mpa": target_mpa}
    return {name: shown(value) for name, value in asked.items() if value is not None}
