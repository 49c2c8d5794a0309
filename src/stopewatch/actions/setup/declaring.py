"""What a file shows a site to record: its columns, the model's inputs and the usual ages."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from stopewatch.domain.mix import proportions
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import AMOUNTS, FIELDS, OWN_MATERIALS, SHARES
from stopewatch.sheets import Sheet

# An age that fewer of the samples are broken at is an exception, not the lab's routine.
_ROUTINE_SHARE = 0.1


def columns_to_declare(
    sheet: Sheet, settings: Settings, inputs: Mapping[str, bool]
) -> dict[str, dict[str, Any]]:
    """Return entries for `[columns]`: all of a first file's, and later only those answered for."""
    fields = {name: field for name, field in FIELDS.items() if name in sheet.values} | sheet.fields
    headers = {name: header for header, name in sheet.columns.items()}
    needless = _needless_inputs(sheet.values)
    declared = {}
    for name, field in fields.items():
        is_own_material = (AMOUNTS | SHARES).get(name) in OWN_MATERIALS
        is_new = name not in settings.columns and (is_own_material or not settings.columns)
        is_input = inputs.get(name, field.is_input and name not in needless)
        if name in settings.columns:
            if inputs.get(name, settings.field(name).is_input) != settings.field(name).is_input:
                declared[name] = settings.columns[name].model_dump(exclude_none=True)
                declared[name]["input"] = is_input
        elif name not in FIELDS and (is_new or name in inputs):
            declared[name] = {"label": field.label, "kind": field.kind, "input": is_input}
        elif is_new or name in inputs:
            declared[name] = {} if is_input == field.is_input else {"input": is_input}
            if is_own_material and name in headers:
                declared[name]["label"] = re.sub(r"(?<=\S)\s*[(\[].*", "", headers[name])
    return declared


def usual_ages(values: pd.DataFrame) -> dict[str, Any]:
    """Return the `[site]` settings for the ages at which the lab breaks and judges its samples."""
    given = values.reindex(columns=["planned_age_days", "age_days", "target_age_days"])
    ages = given["planned_age_days"].fillna(given["age_days"])
    routine = sorted(_routine(ages)[:6]) or [7, 28]
    nearest = min(routine, key=lambda age: abs(age - 28))
    # For a sample with no target age of its own, the earliest is the strictest.
    target_age = min(_routine(given["target_age_days"]), default=nearest)
    return {"break_ages_days": routine, "target_age_days": target_age}


def _routine(ages: pd.Series) -> list[float]:
    counts = ages[ages > 0].value_counts()
    routine = counts.index[counts >= _ROUTINE_SHARE * counts.max()]
    return [int(age) if age % 1 == 0 else float(age) for age in routine]


def _needless_inputs(values: pd.DataFrame) -> list[str]:
    """Return the proportions that follow from other columns, which a design could contradict."""
    needless: list[str] = []
    for name in ("water_binder_ratio", "binder_tailings_ratio", "binder_pct"):
        if name in values:
            derived = proportions(values.drop(columns=[*needless, name]))[name]
            if derived.notna().any() and derived[values[name].notna()].notna().all():
                needless.append(name)
    if "specimen_shape" in values and values["specimen_shape"].nunique() < 2:
        needless.append("specimen_shape")
    return needless
