"""Storing what the champion says of each result, before any model has been trained on it."""

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.ingest.results import load_values
from stopewatch.actions.monitor.alarms import EVERY_STATE
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.monitoring.scores import broken_tests, score
from stopewatch.monitoring.timeline import with_times
from stopewatch.warehouse import models, predictions


def score_new_results(site: Site) -> int:
    """Store a prediction for each accepted value that has none, and count the tests."""
    with warehouse.reading(site.database) as db:
        is_due = models.champion(db) and predictions.any_unscored(db)
    if not is_due or (serving := champion.current(site)) is None:
        return 0
    (model_id, model), inputs = serving, site.settings.inputs
    values = scored_values(site)
    is_new = (values["state"] != "pending") & values["batch_id"].isna()
    if not is_new.any():
        return 0
    same_test = list(dict.fromkeys(["sample_key", "age_days", *inputs]))
    new = values[is_new]
    test_number = new.groupby(same_test, dropna=False, sort=False).ngroup()
    earlier = broken_tests(values[values["batch_id"].notna()], inputs)
    tests = new[~test_number.duplicated()].reset_index(drop=True)
    scores = score(model, tests, earlier.sort_values("plant_time", kind="stable"))
    per_value = scores.iloc[test_number].assign(value_id=new["value_id"].to_numpy())
    with warehouse.transaction(site.database) as db:
        predictions.add(db, model_id, per_value)
    return len(tests)


def scored_values(site: Site) -> pd.DataFrame:
    """Return every accepted value, due breaks included, with its time and any prediction."""
    values = load_values(site, EVERY_STATE)
    with warehouse.reading(site.database) as db:
        stored = predictions.load(db)
    # A lab's own undeclared column may happen to be called `scatter`.
    values = values.drop(columns=stored.columns.drop("value_id"), errors="ignore")
    return with_times(values.merge(stored, how="left", on="value_id"))
