"""The level, declared changes and comparisons, through pages, commands and the API."""

from datetime import date, timedelta

import pytest
from support.web import DAYS, text_of

from stopewatch.actions.operate import accounts

WEAK_FROM = date.today() - timedelta(days=DAYS - 1 - 60)


def api(plant, path, **params):
    token = accounts.add_token(plant.site, f"LIMS {path}{len(params)}", "viewer", who="set-up")
    return plant.get(f"/api/v1{path}", params=params, headers={"Authorization": f"Bearer {token}"})


def test_the_level_shows_the_loss_and_marks_its_lot_and_alarm(plant, cli):
    page = plant.get("/level")
    assert "<img" in page.text and "weaker" in text_of(page)
    shown = api(plant, "/level").json()
    assert shown == cli("level", "--site", plant.site.root)
    assert shown["days"][-1]["level_pct"] == pytest.approx(-30, abs=5)
    assert shown["days"][10]["level_pct"] == pytest.approx(0, abs=5)
    assert {m["kind"] for m in shown["marks"] if m["date"] == str(WEAK_FROM)} == {"lot", "alarm"}
    assert "No sample cast" in text_of(plant.get("/level?cast_to=2001-01-01"))


def test_a_declared_change_is_measured_at_once_told_once_and_can_be_withdrawn(plant, cli):
    site, change = ("--site", plant.site.root), {"scope": "new", "who": "Quinn", "reason": "<b>ore"}
    stale = plant.hidden("/level")
    page = plant.send_form("/level/changes", "/level", since=str(WEAK_FROM), **change)
    assert "<b>ore" not in page.text and "Raising binder" in text_of(page)
    [row] = cli("level", *site)["changes"]
    assert row["effect"]["lower_pct"] < -30 < row["effect"]["upper_pct"] < -20
    assert any(row["finding"] in line for line in cli("status", *site)["attention"])

    again = plant.post("/level/changes", data=stale | change | {"since": str(date.today())})
    assert again.status_code == 422
    declare = ("declare-change", *site, "--reason", "Ore", "--from")
    assert "already declared" in cli(*declare, WEAK_FROM, exits=1)
    assert "cannot be the date" in cli(*declare, "2962-01-01", exits=1)

    cli("withdraw-change", 1, *site, "--reason", "Wrong date")
    assert cli("level", *site)["changes"] == []
    assert "No change 1" in cli("withdraw-change", 1, *site, "--reason", "Again", exits=1)
    assert "too few results" in cli(*declare, date.today() + timedelta(days=9))["finding"]


def test_compare_finds_the_weak_lot_and_no_weak_shift(plant, cli):
    site = ("--site", plant.site.root)
    lots = cli("compare", "--by", "Binder lot", *site)
    assert lots == api(plant, "/compare", by="binder_lot").json()
    weakest, *others = lots["groups"]
    assert weakest["upper_pct"] < -10 < min(group["lower_pct"] for group in others)
    assert f"{weakest['name']} weaker" in text_of(plant.get("/compare?by=binder_lot"))
    shifts = cli("compare", "--by", "operator", *site)["groups"]
    assert max(abs(group["effect_pct"]) for group in shifts) < 4
    assert "Choose one of" in cli("compare", "--by", "solids_pct", *site, exits=1)
    assert "nothing to compare" in text_of(plant.get("/compare?by=operator&cast_to=2001-01-01"))


def test_a_site_with_no_results_says_why_it_has_no_level(new_site, cli):
    site = ("--site", new_site())
    assert "no champion" in cli("level", *site)["note"]
    assert "none yet" in cli("compare", "--by", "operator", *site, exits=1)
    assert cli("declare-change", *site, "--from", "2025-01-01", "--reason", "Ore")["change_id"] == 1
