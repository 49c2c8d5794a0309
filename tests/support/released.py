"""What a site holds, in a form that a later release can be held to."""

from stopewatch import warehouse
from stopewatch.actions.ingest import results, review
from stopewatch.actions.train import champion
from stopewatch.actions.verdicts.samples import judged
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.warehouse import alarms, audit, changes, models
from stopewatch.warehouse.lab.results import counts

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
        facts["changes"] = [f"{row['since']}: {row['reason']}" for row in changes.in_force(db)]
    stopes = judged(site).stopes
    facts["stopes"] = {
        name: f"{fill.verdict}, {len(fill.accepted)} accepted" for name, fill in stopes.items()
    }
    facts["signed_stopes"] = {
        name: record.needs_signing_again
        for name in stopes
        for record in signed_records(site, "stope", name)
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
