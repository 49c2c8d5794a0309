import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.monitored import Monitored

from stopewatch import warehouse
from stopewatch.actions.monitor import alarms
from stopewatch.actions.train import champion, promotion, stored_models
from stopewatch.domain.site import Site
from stopewatch.modelling import archive
from stopewatch.modelling.curve import features
from stopewatch.simulation.plant import Loss, simulate
from stopewatch.warehouse import models, predictions

BY_QA = {"who": "QA", "reason": "A trial"}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """Model 1 is from before a loss, and model 2 has learned it."""
    plant = simulate(
        8, steady=True, days=85, samples_per_day=1, specimens=2, losses=[Loss(0.35, 55)]
    )
    made = Monitored.made_from(tmp_path_factory.mktemp("learned"), plant.csv(44))
    made.retrain()
    made.ingest(plant.csv())
    for alarm in made.monitor().alarms:
        alarms.answer(made.site, alarm["alarm_id"], "learn", **BY_QA)
    assert made.retrain() == "refresh"
    return made.site.root


@pytest.fixture
def site(learned, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_models, "_loaded", {})
    return Site.open(shutil.copytree(learned, tmp_path / "site"))


@pytest.fixture
def upgraded(site, monkeypatch):
    monkeypatch.setattr(archive, "FORMAT", archive.FORMAT + 1)
    return site


def refits(site, model_id):
    with warehouse.reading(site.database) as db:
        return models.refits(db, model_id)


def past(site):
    with warehouse.reading(site.database) as db:
        return models.decisions(db), predictions.load(db).to_csv()


def test_a_model_of_an_older_format_is_refitted_once_as_it_was_made(upgraded):
    before = past(upgraded)
    with ThreadPoolExecutor(3) as pool:
        assert {s.model_id for s in pool.map(champion.serving, [upgraded] * 3)} == {2}
    [refit] = refits(upgraded, 2)
    assert refit["moved"]["max_abs_mpa"] < 1e-9
    assert past(upgraded) == before


def test_rolling_back_refits_the_old_model_without_what_qa_said_later(upgraded):
    assert promotion.roll_back(upgraded, **BY_QA) == 1
    assert refits(upgraded, 1)[0]["moved"]["max_abs_mpa"] < 1e-9


def test_qa_is_told_how_far_a_changed_constant_moved_the_champion(site, monkeypatch, cli):
    monkeypatch.setattr(features, "FARTHEST", 0.5)
    attention = cli("status", "--site", site.root)["attention"]
    [refit] = cli("models", "--site", site.root)["refits"]
    assert refit["moved"]["mean_abs_pct"] > 1
    assert f"moved by {refit['moved']['mean_abs_pct']:.1f}%" in refit["message"]
    assert refit["message"] in " ".join(attention)
    with warehouse.reading(site.database) as db:
        assert (refit["message"],) in db.execute("SELECT body FROM notices").fetchall()


def test_a_model_of_a_newer_format_is_refused_and_left_alone(site, monkeypatch):
    monkeypatch.setattr(archive, "FORMAT", archive.FORMAT - 1)
    with pytest.raises(stored_models.NewerModel, match="Upgrade Stopewatch"):
        champion.serving(site)
    with pytest.raises(stored_models.NewerModel):
        Monitored(site).retrain()
    assert not refits(site, 2)


@pytest.mark.parametrize("table", ["models", "snapshots"])
def test_damage_is_still_damage_after_an_upgrade(upgraded, table):
    with warehouse.transaction(upgraded.database) as db:
        db.execute(f"UPDATE {table} SET sha256 = 'lost'")
    with pytest.raises(champion.DamagedModel, match="damaged"):
        champion.serving(upgraded)
