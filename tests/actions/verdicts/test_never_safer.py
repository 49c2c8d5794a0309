"""No answer of QA's, rollback or hold makes placed fill look safer, unless a result changed."""

import random
import shutil
from contextlib import suppress
from datetime import date, timedelta

import pandas as pd
import pytest
from support.monitored import Monitored

from stopewatch.actions import advice
from stopewatch.actions.ingest import review
from stopewatch.actions.monitor import alarms
from stopewatch.actions.train import promotion
from stopewatch.actions.verdicts import statements
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.actions.verdicts.samples import judged
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import Loss, simulate

DAYS = 130
START = date.today() - timedelta(days=DAYS - 1)
PLANT = simulate(3, days=DAYS, start=START, roughness=0.5, losses=[Loss(0.45, DAYS - 40)])
QA = {"who": "Quinn", "reason": "To see what follows"}
SAFETY = {"fail": 0, "failed": 0, "unclear": 1, "missed": 1, "incomplete": 1, "pending": 2}
SAFETY |= {"pass": 3, "passed": 3}
# Another model has another curve, which moves a pour a little. Forgetting the loss gives 1.8.
OTHER_MODEL = 1.12
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    made = Monitored.made_from(tmp_path_factory.mktemp("plant"), PLANT.csv(65))
    made.retrain()
    made.ingest(PLANT.csv(90))
    made.retrain()
    made.ingest(PLANT.csv())
    assert made.monitor().status == "alarm"
    return made.site.root


class Quinn:
    """Does what QA and the lab can do without changing any result that is in use."""

    def __init__(self, folder):
        self.site, self.rng = Site.open(folder), random.Random(0)
        self.made = Monitored(self.site)

    def call_it_a_bad_lot(self):
        alarms.answer(self.site, 1, "exclude", **QA)

    def learn_it(self):
        alarms.answer(self.site, 1, "learn", **QA)

    def reopen(self):
        alarms.answer(self.site, 1, "reopen", **QA)

    def retrain(self):
        self.made.retrain()

    def roll_back(self):
        promotion.roll_back(self.site, **QA)

    def answer_a_failure(self):
        statements.answer(self.site, next(iter(unanswered(self.site)), None), **QA)

    def have_stronger_figures_held(self):
        rows = self._of_some_samples("measured", from_day=DAYS - 38)
        self._send(rows.assign(ucs_mpa=2 * rows["ucs_mpa"]))

    def have_lower_targets_held(self):
        rows = self._of_some_samples("measured", from_day=DAYS - 38)
        self._send(rows.assign(target_mpa=rows["target_mpa"] / 2))

    def have_strong_breaks_held(self):
        rows = self._of_some_samples("pending", from_day=DAYS - 20).query("planned_age_days == 28")
        today = PLANT.last_day
        age_days = (today - rows["cast_date"]).dt.days
        early = {"test_date": today, "age_days": age_days, "planned_age_days": age_days}
        self._send(rows.assign(ucs_mpa=2.5, slump_mm=2000, specimen_id=None, **early))

    def reject_what_is_held(self):
        review.reject(self.site, [row["value_id"] for row in review.held(self.site, 999)], **QA)

    def _of_some_samples(self, state, from_day):
        values = PLANT.values
        rows = values[(values["state"] == state) & (values["cast_date"] >= PLANT.date_of(from_day))]
        return rows[rows["sample_id"].isin(self.rng.sample(sorted(set(rows["sample_id"])), 5))]

    def _send(self, rows):
        content = rows[list(PLANT.columns)].to_csv(index=False).encode()
        assert self.made.ingest(content, f"resent-{self.rng.random()}.csv").accepted == 0


def look(site):
    found, forecast = judged(site), advice.current_forecast(site)
    verdicts = {each.key: each.verdict for each in found.samples}
    verdicts |= {name: fill.verdict for name, fill in found.stopes.items()}
    return pd.Series(verdicts).map(SAFETY), forecast.model_id, forecast.pours.set_index("pour_id")


STEPS = [name for name in vars(Quinn) if not name.startswith("_")]
ORDERS = [
    ["call_it_a_bad_lot", "retrain", "learn_it", "retrain", "reopen", "roll_back", "roll_back"],
    *(random.Random(seed).sample(STEPS, len(STEPS)) for seed in range(2)),
]


@pytest.mark.parametrize("steps", ORDERS, ids=lambda steps: steps[0])
def test_placed_fill_never_looks_safer_while_its_results_stand(original, tmp_path, steps):
    qa = Quinn(shutil.copytree(original, tmp_path / "plant"))
    verdicts, model_id, pours = look(qa.site)
    assert (verdicts == 0).any() and pours["at_risk"].sum() > 3

    done = []
    for step in steps:
        # Such as rolling back with no model to go back to.
        with suppress(StopewatchError):
            getattr(qa, step)()
            done.append(step)
        qa.made.monitor()
        verdicts_now, model_now, pours_now = look(qa.site)
        assert (verdicts_now[verdicts.index] <= verdicts).all(), done
        pours_now = pours_now.loc[pours.index]
        leeway = 1 + 1e-6 if model_now == model_id else OTHER_MODEL
        assert not (pours_now["predicted_mpa"] > leeway * pours["predicted_mpa"]).any(), done
        is_at_risk = pours["at_risk"] & ((model_now == model_id) | (pours["p_target"] < 0.6))
        assert pours_now["at_risk"][is_at_risk].all(), done
    assert len(done) >= len(steps) - 2
