"""Storing what the champion says of each result, before any model has been trained on it."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.level import plant_record, stored_alarms, timed_values
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.alarms import at_its_level
from stopewatch.monitoring.scores import BROKEN, PlantRecord, score
from stopewatch.warehouse import models, predictions


def score_new_results(site: Site) -> int:
    """Store a prediction for each accepted value that has none, and count the tests."""
    with warehouse.reading(site.database) as db:
        is_due = models.champion(db) and predictions.any_unscored(db)
        known = list(stored_alarms(db, site).values())
    if not is_due or (serving := champion.current(site)) is None:
        return 0
    (model_id, model), values = serving, scored_values(site)
    new = values[values["state"].isin(BROKEN) & values["batch_id"].isna()]
    if new.empty:
        return 0
    same_test = list(dict.fromkeys(["sample_key", "age_days", *site.settings.inputs]))
    test_number = new.groupby(same_test, dropna=False, sort=False).ngroup()
    tests = new[~test_number.duplicated()].reset_index(drop=True)
    # At the level as it stood before these came.
    scores = score(at_its_level(scored_record(site, model), known), tests)
    per_value = scores.iloc[test_number].assign(value_id=new["value_id"].to_numpy())
    with warehouse.transaction(site.database) as db:
        predictions.add(db, model_id, per_value)
    return len(tests)


def scored_values(site: Site) -> pd.DataFrame:
    """Return every accepted value, due breaks included, with its time and any prediction."""
    return _with_predictions(site, timed_values(site), "left")


def scored_record(site: Site, model: StrengthModel) -> PlantRecord:
    """Return the tests that have been scored. One that has come since waits for its own round."""
    record = plant_record(site, model)
    tests = _with_predictions(site, record.tests, "inner")
    return replace(record, tests=tests.astype({"on_arrival": bool, "in_range": bool}))


def _with_predictions(
    site: Site, rows: pd.DataFrame, how: Literal["left", "inner"]
) -> pd.DataFrame:
    with warehouse.reading(site.database) as db:
        stored = predictions.load(db)
    # A lab's own undeclared column may happen to be called `batch_id`.
    rows = rows.drop(columns=stored.columns.drop("value_id"), errors="ignore")
    return rows.merge(stored, how=how, on="value_id")
