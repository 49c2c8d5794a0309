import re
from html import unescape

import pytest

from stopewatch import warehouse
from stopewatch.actions.ingest import intake
from stopewatch.actions.operate import accounts
from stopewatch.warehouse.storage import blobs


def listed(browser):
    """Return the overview's list as sentences."""
    item = r'<div><b>(.*?)</b>(?:<br><span class="muted">(.*?)</span>)?</div>'
    found = re.findall(item, browser.get("/").text)
    return [unescape(f"{title}. {detail}".strip()) for title, detail in found]


def test_the_overview_status_and_the_api_list_the_same_things(plant, cli):
    intake.receive(plant.site, b"not a table", "notes.csv", who="Lee", channel="inbox")
    plant.run_ingest()
    token = accounts.add_token(plant.site, "lims", "viewer", who="Quinn")
    answer = plant.get("/api/v1/status", headers={"Authorization": f"Bearer {token}"}).json()
    attention = cli("status", "--site", plant.site.root)["attention"]
    assert attention == answer["attention"] == listed(plant)
    for words in ("Strength is", "may miss their target", "await QA", "overdue", "was refused"):
        assert words in " ".join(attention)


def lose_its_bytes(db):
    db.execute("DELETE FROM blob_pieces")


def store_something_else(db):
    db.execute("UPDATE models SET sha256 = ?", [blobs.add(db, b"Not a model")])


@pytest.mark.parametrize("damage", [lose_its_bytes, store_something_else])
def test_a_champion_that_once_loaded_is_still_found_damaged(plant, cli, damage):
    assert "damaged" not in str(cli("status", "--site", plant.site.root)["attention"])
    with warehouse.transaction(plant.site.database) as db:
        damage(db)
    attention = cli("status", "--site", plant.site.root)["attention"]
    assert "The champion is damaged. Model 2 cannot be used" in " ".join(attention)
