"""What a site holds, in a form that a later release can be held to."""

from stopewatch import warehouse
from stopewatch.actions.ingest import results, review
from stopewatch.actions.train import champion
from stopewatch.warehouse import alarms, audit, models
from stopewatch.warehouse.results import counts

PASSWORD = "a simulated password"


def contents(site):
    values = results.load_values(site).sort_values("value_id")
    mixes = values.iloc[::40][list(site.settings.inputs)]
    with warehouse.reading(site.database) as db:
        decisions = models.decisions(db)
        facts = {
            "counts": counts(db),
            "decisions": [f"{row['decision']}: {row['reason']}" for row in decisions],
            "served": [row["model_id"] for row in models.history(db)],
            "alarms": [row["message"] for row in alarms.history(db)],
            "audit": [f"{row['who']}: {row['action']}" for row in audit.entries(db)],
        }
    facts["values"] = " ".join(values["specimen_id"] + "=" + values["ucs_mpa"].astype(str))
    facts["versions_of_value_1"] = len(review.history(site, 1))
    stored = [champion.load(site, row["model_id"]) for row in decisions if row["model_id"]]
    serving = {"as served": champion.serving(site).model}
    predictions = {
        name: model.predict(mixes).to_numpy(float).ravel().round(9).tolist()
        for name, model in ({model.recipe: model for model in stored} | serving).items()
    }
    return {"facts": facts, "predictions": predictions}
