"""A site made by any release opens whole in this one. Never remake a released site."""

import json
from pathlib import Path

import pytest
from support.monitored import Monitored
from support.released import PASSWORD, contents

from stopewatch.actions.operate import accounts, backup
from stopewatch.warehouse import schema

SITES = sorted(Path(__file__).parent.glob("simulated-format-*.zip"))


def test_the_current_format_has_a_site():
    assert f"simulated-format-{max(schema.migrations())}" in [path.stem for path in SITES]


@pytest.mark.parametrize("path", SITES, ids=lambda path: path.stem)
def test_a_released_site_opens_whole_and_predicts_the_same(path, tmp_path):
    site = backup.restore(path, tmp_path)
    expected, found = json.loads(path.with_suffix(".json").read_text()), contents(site)
    assert found["facts"] == expected["facts"]
    for model, predictions in expected["predictions"].items():
        assert found["predictions"][model] == pytest.approx(predictions, rel=1e-6), model
    assert accounts.authenticate(site, "QA", PASSWORD)
    assert list(site.reports.glob("*/validation.html"))
    assert Monitored(site).retrain() == "hold"
