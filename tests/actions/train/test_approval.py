import re
import shutil

import pytest
from support.monitored import Monitored
from support.operations import configure

from stopewatch.actions.ingest import review
from stopewatch.actions.operate import runs
from stopewatch.actions.train import champion, model_report, promotion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.monitoring.night import Decision
from stopewatch.simulation.plant import simulate

BY_QA = {"who": "Quinn", "reason": "A trial"}
PLANT = simulate(8, days=60, samples_per_day=1, specimens=1, steady=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = Monitored.made_from(tmp_path_factory.mktemp("trained"), PLANT.csv(44))
    made.retrain()
    made.ingest(PLANT.csv())
    return made.site.root


@pytest.fixture
def made(trained, tmp_path):
    return Monitored(Site.open(shutil.copytree(trained, tmp_path / "site")))


@pytest.fixture
def waiting(made):
    site = configure(made.site.root, training={"recipes": ["curve"], "require_approval": True})
    assert Monitored(site).retrain() == "keep"
    return site


def report(site):
    with runs.recorded(site, "retrain") as run:
        return model_report.publish(run, Decision("skip", "Nothing new.")).read_text()


def test_a_declined_model_waits_no_longer_and_can_still_be_promoted(waiting, cli):
    at = ("--site", waiting.root)
    cli("decline", 2, "--by", "Quinn", "--reason", "Too soon", *at)
    assert cli("models", *at)["awaiting_approval"] is None
    assert not any("approval" in line for line in cli("status", *at)["attention"])
    assert Monitored(waiting).retrain() == "skip"
    assert "which made model 1" in report(waiting)
    promotion.promote(waiting, 2, **BY_QA)
    assert champion.serving(waiting).model_id == 2


def test_only_the_model_that_waits_can_be_declined_and_only_once(waiting):
    with pytest.raises(StopewatchError, match="model 2 does"):
        promotion.decline(waiting, 1, **BY_QA)
    promotion.decline(waiting, 2, **BY_QA)
    with pytest.raises(StopewatchError, match="does not await approval"):
        promotion.decline(waiting, 2, **BY_QA)


def test_after_a_rollback_the_report_is_all_of_the_model_that_serves(made):
    made.retrain()
    promotion.roll_back(made.site, **BY_QA)
    page = report(made.site)
    assert "which made model 1" in page and "by the choice of Quinn" in page
    assert len(set(re.findall(r"\d+ tests of \d+ samples", page))) == 1


def test_qa_is_told_which_result_stopped_a_model_until_it_is_put_right(made, cli):
    def attention():
        return " ".join(cli("status", "--site", made.site.root)["attention"])

    lines = PLANT.csv().decode().splitlines()
    header = lines[0].split(",")
    cells = next(line for line in reversed(lines) if line.split(",")[header.index("ucs_mpa")])
    row = dict(zip(header, cells.split(","), strict=True))
    row |= {"sample_id": "SLIP", "specimen_id": "SLIP-1", "ucs_mpa": "150"}
    made.ingest(f"{lines[0]}\n{','.join(row.values())}\n".encode(), "slip.csv")
    held = [value["value_id"] for value in review.held(made.site)]
    review.release(made.site, held, **BY_QA)
    assert made.retrain() == "keep"
    assert "The gate stopped" in attention() and "SLIP at" in attention()
    assert "These tests did most to stop it" in report(made.site)
    review.reject(made.site, held, **BY_QA)
    assert made.retrain() == "refresh"
    assert "The gate stopped" not in attention()
