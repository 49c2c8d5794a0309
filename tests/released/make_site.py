"""Record a small simulated site in the current format: run this once for each released format.

python tests/released/make_site.py
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.monitored import Monitored
from support.operations import configure
from support.released import PASSWORD, contents

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.actions.monitor import alarms, changes
from stopewatch.actions.operate import accounts, backup, report_files
from stopewatch.actions.verdicts import statements, stope_record
from stopewatch.actions.verdicts.samples import judged
from stopewatch.simulation.plant import Loss, simulate
from stopewatch.warehouse import runs, schema

BY_QA = {"who": "QA", "reason": "Simulated review"}


def main(folder):
    plant = simulate(
        8, steady=True, days=90, samples_per_day=1, specimens=2, losses=[Loss(0.5, 55)], slips=3
    )
    made = Monitored.made_from(folder, plant.csv(44))
    # One stored model of each kind. Each waits for approval, so each is gated as a first.
    for recipes in (["woa-xgboost"], ["rfe-gwo-gb"], ["lightgbm"], ["rf"], ["cnn"], ["curve"]):
        training = {"recipes": recipes, "population": 3, "iterations": 1}
        made.site = configure(
            folder, training=training | {"require_approval": recipes != ["curve"]}
        )
        made.retrain()
    site = made.site
    made.ingest(plant.csv())
    [alarm] = made.monitor().alarms
    for answer in ("exclude", "reopen"):
        alarms.answer(site, alarm["alarm_id"], answer, **BY_QA)
    review.reject(site, [review.held(site)[0]["value_id"]], **BY_QA)
    review.correct(site, 1, {"ucs_mpa": "0.5"}, **BY_QA)
    accounts.add(site, "QA", "qa", PASSWORD, who="QA")
    with warehouse.reading(site.database) as db:
        [report] = runs.reports(db, "validation", limit=1)
    report_files.sign_off(site, report["report_id"], **BY_QA)
    changes.declare(site, plant.date_of(20).date(), **BY_QA)
    name, fill = next(
        (name, fill) for name, fill in judged(site).stopes.items() if fill.verdict == "failed"
    )
    statements.accept(site, [each.key for each in fill.counted if each.has_failed], **BY_QA)
    signed = stope_record.publish(site, stope_record.stope_record(site, name))
    report_files.sign_off(site, signed.report_id, **BY_QA)

    out = Path(__file__).with_name(f"simulated-format-{max(schema.migrations())}.zip")
    backup.back_up(site, out)
    out.with_suffix(".json").write_text(json.dumps(contents(site), indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
