"""Forecasts and designs on a working plant, through QA's answers, retraining and trials."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.monitored import Monitored

from stopewatch.actions import advice
from stopewatch.actions.advice_mixes import Adviser
from stopewatch.actions.monitor import alarms
from stopewatch.actions.train import promotion
from stopewatch.advice.design import Brief
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import Loss, simulate

PLANT = simulate(3, days=150, roughness=0.5, losses=[Loss(0.35, 125)])
QA = {"who": "Ana", "reason": "Checked the silo"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = Monitored.made_from(tmp_path_factory.mktemp("plant"), PLANT.csv(120))
    assert made.retrain() == "first"
    return made.site


@pytest.fixture
def own(trained, tmp_path):
    return Monitored(Site.open(shutil.copytree(trained.root, tmp_path / "site")))


def test_no_answer_retrain_or_rollback_moves_the_fill_that_is_placed(own):
    own.ingest(PLANT.csv())
    assert own.monitor().status == "alarm"

    def weakened():
        samples = advice.current_forecast(own.site).samples.set_index("sample_id").sort_index()
        return samples[samples["cast_date"] >= PLANT.date_of(125)]

    first = last = weakened()
    assert first["last_break_mpa"].isna().sum() >= 3 and first["at_risk"].mean() > 0.5
    assert (first["predicted_mpa"] / PLANT.law.strength_mpa(first)).mean() == pytest.approx(
        0.65, abs=0.08
    )
    for step in ("exclude", "retrain", "learn", "retrain", "reopen", "roll back"):
        if step == "retrain":
            own.retrain()
        elif step == "roll back":
            promotion.roll_back(own.site, **QA)
        else:
            alarms.answer(own.site, 1, step, **QA)
        now = weakened()
        moved = np.log(now["predicted_mpa"] / first["predicted_mpa"])
        # Another model knows each mix a little differently, but the loss is in both, and once.
        assert abs(moved.mean()) < 0.02 and moved.abs().max(skipna=False) < 0.1, step
        assert step in ("retrain", "roll back") or now["p_target"].equals(last["p_target"]), step
        last = now


# With a pour's id and no origin, its breaks count as the plant's and nudge the level.
@pytest.mark.parametrize(("marks", "nudge"), [({}, 0.005), ({"pour_id": "LAB-1"}, 0.01)])
def test_a_broken_trial_with_other_tailings_leaves_designs_unchanged(own, marks, nudge):
    def designed():
        return Adviser.at(own.site).design(Brief(28, 0.75 * PLANT.law.usual_mpa)).mix.inputs

    before = designed()
    trial = pd.DataFrame(
        {"binder_pct": np.repeat([4.5, 5, 5.5, 6, 7, 8], 2), "age_days": [7, 28] * 6}
    )
    trial = trial.assign(sample_id="T" + trial["binder_pct"].astype("str"), solids_pct=75, **marks)
    trial = trial.assign(sio2_pct=44, cao_pct=11.5, al2o3_pct=11, fe2o3_pct=12, so3_pct=1.4)
    trial = trial.assign(ucs_mpa=1.3 * PLANT.law.strength_mpa(trial))
    old, new = (
        trial.assign(cast_date=PLANT.date_of(day), sample_id=trial["sample_id"] + f"-{day}")
        for day in (92, 121)
    )
    taken = own.ingest(pd.concat([old, new]).to_csv(index=False).encode(), "trial.csv")
    assert taken.accepted == 24
    assert designed() == pytest.approx(before, rel=nudge)
