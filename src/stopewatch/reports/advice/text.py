"""Advice as plain text, for a terminal."""

from typing import Any

import pandas as pd

from stopewatch.advice.breakdown import Breakdown
from stopewatch.advice.costs import Batch
from stopewatch.advice.design import Designed
from stopewatch.advice.forecast.tables import Forecast
from stopewatch.domain.record.states import Origin
from stopewatch.domain.settings import Settings
from stopewatch.reports.advice.wording import (
    asked,
    batch_rows,
    binder_types_table,
    bound_text,
    cell,
    chance,
    compared,
    curve_steps,
    interval,
    likely_by,
    records,
    saving_sentence,
    varying,
)
from stopewatch.reports.page import number

MOST_ROWS = 10


def forecast_text(made: Forecast) -> str:
    samples = made.samples
    if samples.empty and made.stopes.empty:
        return "No sample is still waiting for that break, so there is none to forecast."
    at_risk = samples["at_risk"].astype(bool) & samples["origin"].eq(Origin.PLANT)
    parts = [f"Forecast {asked(made)}. Samples: {len(samples):,}. At risk: {at_risk.sum():,}."]
    if untargeted := samples["target_mpa"].isna().sum():
        parts[0] += f" With no target, so not judged: {untargeted:,}; give --target-mpa."
    for title, table, names in (
        ("Stopes", made.stopes, ["stope"]),
        ("Pours", made.pours, ["pour_id", "stope"]),
        ("Samples", samples, ["sample_id"]),
    ):
        if len(table):
            shown = table.head(MOST_ROWS)
            rows = records(shown)
            columns = {
                **{name: shown[name].map(cell) for name in names},
                "MPa (90% interval)": shown.apply(interval, axis=1),
                "target": shown["target_mpa"].map(number),
                "day": shown["age_days"],
                "chance": ["failed" if row["failed"] else chance(row["p_target"]) for row in rows],
                "likely by": [likely_by(row) for row in rows],
                "": [_remarks(row) for row in rows],
            }
            heading = f"{title}, weakest first ({len(shown)} of {len(table):,}):"
            parts.append(_table(heading, pd.DataFrame(columns)))
    return "\n\n".join(parts)


def _remarks(row: dict[str, Any]) -> str:
    risk = "AT RISK" if row["at_risk"] and not row["failed"] else ""
    return " ".join(filter(None, [risk, row["note"], row["likely_note"]]))


def design_text(
    settings: Settings, made: Designed, batch: Batch | None, nearest: pd.DataFrame | None
) -> str:
    parts = [made.reason, *made.cautions]
    if not (mixes := compared(settings, made)).empty:
        parts.append(_table("", mixes.reset_index(names=" ")))
    if made.saving:
        parts.append(saving_sentence(settings, made))
    if made.bounds:
        parts.append(f"Limits: {'; '.join(bound_text(settings, b) for b in made.bounds)}.")
    if made.by_binder_type:
        parts.append(_table("By type of binder:", binder_types_table(settings, made)))
    if batch:
        heading = f"Batch weights, with tailings at {batch.moisture_pct:g}% moisture:"
        parts.append(f"{_table(heading, batch_rows(batch))}\n{batch.note}".strip())
    if len(made.curve) > 1:
        heading = f"Cost against strength, per {made.basis}:"
        parts.append(_table(heading, curve_steps(made.curve).dropna(axis=1)))
    if nearest is not None:
        parts.append(_nearest(nearest))
    return "\n\n".join(parts)


def trials_text(settings: Settings, mixes: pd.DataFrame) -> str:
    inputs = varying(mixes.filter(settings.inputs), settings)
    table = mixes[["sample_id", *inputs]].assign(
        **{"MPa (90% interval)": mixes.apply(interval, axis=1)}
    )
    return _table("Mixes to test, the likeliest answer first:", table)


def breakdown_text(settings: Settings, made: Breakdown) -> str:
    headline = f"Predicted strength in MPa, with its 90% interval: {interval(vars(made))}."
    if made.target_mpa:
        headline += f" Chance of reaching {made.target_mpa:g} MPa: {chance(made.p_target)}."
    effects = pd.DataFrame(
        {
            "input": [settings.field(name).title for name in made.effects["input"]],
            "value": made.effects["value"],
            "MPa": made.effects["shap_mpa"].map("{:+.3f}".format),
        }
    )
    heading = f"What moves it from the site's average of {number(made.base_mpa)} MPa (SHAP):"
    return "\n\n".join([headline, *made.caveats, _table(heading, effects), _nearest(made.nearest)])


def _nearest(nearest: pd.DataFrame) -> str:
    differs = [name for name in nearest if nearest[name].nunique() > 1]
    kept = {*differs, "age_days", "ucs_mpa"}
    return _table("Nearest tested mixes:", nearest[[name for name in nearest if name in kept]])


def _table(heading: str, table: pd.DataFrame) -> str:
    cells = pd.concat([table.columns.to_frame().T, table.map(cell)])
    padded = cells.apply(lambda column: column.str.ljust(column.str.len().max()))
    lines = ["  " + "  ".join(row).rstrip() for row in padded.to_numpy()]
    return "\n".join([heading, *lines]).strip("\n")
