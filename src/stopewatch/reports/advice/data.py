"""Advice as plain values: the same JSON from a command and from the API."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from stopewatch.advice.costs import Batch
from stopewatch.advice.design import Designed
from stopewatch.advice.forecast.tables import LABEL, TABLES, Forecast
from stopewatch.reports.advice.wording import records

_FIGURES = ("predicted_mpa", "lower_mpa", "upper_mpa", "p_target", "binder_kg", "cost", "co2_kg")


def forecast_data(made: Forecast) -> dict[str, Any]:
    tables = {name: records(getattr(made, name)) for name in TABLES}
    return made.about | {"stope": made.brief.stope, "on": made.brief.on} | tables | {"label": LABEL}


def design_data(
    made: Designed, batch: Batch | None, nearest: pd.DataFrame | None, note: str
) -> dict[str, Any]:
    mix = made.mix
    weighed = batch and {"weights": records(batch.weights), "total_kg": batch.total_kg}
    return {
        "mix": {n: v for n, v in mix.inputs.items() if n != "age_days"} if mix else None,
        **{name: getattr(mix, name, None) for name in _FIGURES},
        "reason": " ".join(filter(None, [made.reason, *made.cautions, note])),
        "cautions": made.cautions,
        **asdict(made.brief),
        "limits": made.bounds,
        "per": made.basis,
        "shortfall_mpa": made.shortfall_mpa,
        "strongest": made.strongest,
        "in_use": made.in_use,
        "in_use_target_mpa": made.in_use_target_mpa,
        "saving": made.saving,
        "binder_types": [
            {"binder_type": name}
            | ({"mix": None, "reason": got} if isinstance(got, str) else {"mix": got, "reason": ""})
            for name, got in made.by_binder_type.items()
        ],
        "batch": vars(batch) | weighed if batch and weighed else None,
        "curve": records(made.curve),
        "nearest": None if nearest is None else records(nearest),
    }
