"""A site made by any release opens whole in this one. Never remake a released site."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.monitored import Monitored
from support.released import PASSWORD, contents

from stopewatch import warehouse
from stopewatch.actions.operate import accounts, backup
from stopewatch.warehouse import models, schema

SITES = sorted(Path(__file__).parent.glob("simulated-format-*.zip"))


def told_mpa(site, name):
    """Return the most that QA was told that the model of that recipe has moved."""
    with warehouse.reading(site.database) as db:
        stored = [models.model(db, d["model_id"]) for d in models.decisions(db) if d["model_id"]]
        row = {row["recipe"]: row for row in stored}.get(name) or models.champion(db)
        return sum(refit["moved"]["max_abs_mpa"] for refit in models.refits(db, row["model_id"]))


def test_the_current_format_has_a_site():
    assert f"simulated-format-{max(schema.migrations())}" in [path.stem for path in SITES]


@pytest.mark.parametrize("path", SITES, ids=lambda path: path.stem)
def test_a_released_site_opens_whole_and_moves_as_far_as_qa_is_told(path, tmp_path):
    site = backup.restore(path, tmp_path)
    expected, found = json.loads(path.with_suffix(".json").read_text()), contents(site)
    # Looked at again once the models are refitted. An older format has fewer kinds of fact.
    for facts in (found["facts"], contents(site)["facts"]):
        assert {name: facts[name] for name in expected["facts"]} == expected["facts"]
    for name, predictions in expected["predictions"].items():
        then, now = (np.reshape(p, (-1, 4)) for p in (predictions, found["predictions"][name]))
        # QA is told of a dozen tests, so other mixes may move somewhat further.
        assert now[:, 0] == pytest.approx(then[:, 0], rel=1e-6, abs=3 * told_mpa(site, name)), name
        assert (now[:, 1] < then[:, 0]).all() and (then[:, 0] < now[:, 2]).all(), name
    assert accounts.authenticate(site, "QA", PASSWORD)
    assert list(site.reports.glob("*/validation.html"))
    assert Monitored(site).retrain() == "hold"
