import io
import json
import shutil

import pandas as pd
import pytest
from support.advice import broken, mixes
from support.monitored import Monitored
from support.web import Browser, text_of

from stopewatch.actions import advice
from stopewatch.actions.advice_mixes import binder_for_level
from stopewatch.actions.ingest import review
from stopewatch.actions.ingest.results import load_values
from stopewatch.domain.site import Site
from stopewatch.reports.advice.wording import chance
from stopewatch.simulation.laws import OXIDES
from stopewatch.simulation.plant import Loss, simulate

PLANT = simulate(2, steady=True, days=100, losses=[Loss(0.3, 70)])
TARGET_MPA = round(0.8 * PLANT.law.usual_mpa, 2)
MIX = ("--set", "binder_pct=6", "--set", "solids_pct=75")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = Monitored.made_from(tmp_path_factory.mktemp("plant"), PLANT.csv(69))
    assert made.retrain() == "first"
    return made.site


@pytest.fixture
def own(trained, tmp_path):
    return Monitored(Site.open(shutil.copytree(trained.root, tmp_path / "site")))


def test_forecast_writes_a_row_for_each_sample_that_awaits_its_break(cli, trained, tmp_path):
    reply = cli("forecast", "--age", 28, "--out", tmp_path / "f.csv", "--site", trained.root)
    written, values = pd.read_csv(tmp_path / "f.csv"), PLANT.until(69)
    waiting = values.loc[values["state"] == "pending", "sample_id"]
    assert sorted(written["sample_id"]) == sorted(set(waiting))
    assert list(written)[:5] == ["sample_id", "predicted_mpa", "lower_mpa", "upper_mpa", "p_target"]
    assert written["forecast_note"].str.contains("not a release").all()
    chances = [round(pour["p_target"], 3) for pour in reply["pours"]]
    assert chances == sorted(chances) and len(chances) == 28
    page = text_of(Browser(trained.root).get("/forecast"))
    assert "not a release" in page and f"{reply['pours'][0]['predicted_mpa']:.2f}"[:3] in page


def test_the_design_is_the_same_in_the_terminal_the_browser_and_predict(cli, trained, tmp_path):
    site = ("--site", trained.root)
    made = cli("design", "--age", 28, "--target-mpa", TARGET_MPA, "--price", "binder=200", *site)
    assert made["cost"] == pytest.approx(0.2 * made["binder_kg"])
    assert made["p_target"] >= 0.9 and made["saving"]["cost"] is not None
    pd.DataFrame([made["mix"]]).assign(age_days=28).to_csv(tmp_path / "mix.csv", index=False)
    explained = cli("explain", tmp_path / "mix.csv", *site)
    assert explained["predicted_mpa"] == pytest.approx(made["predicted_mpa"])
    query = {"age_days": 28, "target_mpa": TARGET_MPA, "price_binder": 200}
    page = text_of(Browser(trained.root).get("/design", params=query))
    assert f"Binder in dry solids (%) {made['mix']['binder_pct']:g}" in page
    assert "Batch weights" in page and "Nearest tested mixes" in page


def test_a_breakdown_adds_up_to_its_prediction(cli, trained):
    made = cli("explain", *MIX, "--target-mpa", 1, "--site", trained.root)
    effects = sum(effect["shap_mpa"] for effect in made["effects"])
    assert made["base_mpa"] + effects == pytest.approx(made["predicted_mpa"])
    assert {mix["age_days"] for mix in made["nearest"]} == {28}
    query = {"binder_pct": "6,0", "solids_pct": 75, "age_days": 28, "target_mpa": 1}
    page = text_of(Browser(trained.root).get("/predict", params=query))
    assert f"{chance(made['p_target'])} chance of reaching 1 MPa" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "--set", "binder_pct=60", "--set", "solids_pct=75"], "far outside"),
        (["explain", "--set", "binder_pct=6"], "not complete"),
        (["explain", *MIX, "--set", "water_binder_ratio=1"], "contradicts"),
        (["explain", "--set", "colour=red"], "not an input"),
        (["explain", "--set", "binder_pct=six"], "not a number"),
        (["design", "--age", 28], "Give a target"),
        (["design", "--target-mpa", 1, "--price", "gold=1"], "'gold' is not one of"),
        (["design", "--target-mpa", 1, "--set", "so3_pct=30"], "far outside"),
        (["trials", "--target-mpa", 1, "--count", 0], "1 to 24"),
        (["forecast", "--age", "inf"], "makes no sense"),
        (["forecast", "--stope", "ST-1"], "The latest stopes are"),
        (["forecast", "--age", 7, "--on", "2024-03-20"], "not both"),
        (["design", "--target-mpa", 1, "--limit", "solids_pct=77"], "LOW..HIGH"),
        (["design", "--target-mpa", 1, "--limit", "solids_pct=77..72"], "Correct a limit"),
    ],
)
def test_a_command_that_cannot_be_answered_says_why(cli, trained, arguments, message):
    assert message in cli(*arguments, "--site", trained.root, exits=1)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/predict?binder_pct=60&solids_pct=75&age_days=28", "far outside"),
        ("/design?target_mpa=1&age_days=28&confidence_pct=0.9", "such as 90"),
        ("/trials?target_mpa=<b>&age_days=28", "Type a number"),
        ("/forecast?age_days=400", "far outside"),
    ],
)
def test_a_page_that_cannot_be_answered_says_why_and_shows_no_number(trained, path, message):
    page = Browser(trained.root).get(path)
    assert page.status_code == 422
    assert message in page.text and "90% interval" not in page.text and '<b>"' not in page.text


def test_an_alarm_lowers_forecasts_and_designs_at_once_and_says_so(cli, own):
    asked = ("design", "--target-mpa", TARGET_MPA, "--site", own.site.root)
    before = cli(*asked)
    own.ingest(PLANT.csv(90))
    assert own.monitor().status == "alarm"

    samples = advice.current_forecast(own.site).samples
    weakened = samples[samples["cast_date"] >= PLANT.date_of(70)]
    share = weakened["predicted_mpa"] / PLANT.law.strength_mpa(weakened)
    by_has_break = share.groupby(weakened["last_break_mpa"].notna()).mean()
    assert by_has_break.to_numpy() == pytest.approx([0.7, 0.7], abs=0.07)
    assert len(advice.pours_at_risk(own.site)) > 10
    after = cli(*asked, *(f"--set={n}={v}" for n, v in before["mix"].items() if n in OXIDES))
    assert after["binder_kg"] > 1.15 * before["binder_kg"]
    assert "Lowered by" in after["reason"]
    browser = Browser(own.site.root)
    for path in ("/forecast", "/predict", "/design", "/trials"):
        assert "Lowered by" in browser.get(path).text


def test_the_stored_forecast_is_used_until_a_result_changes(own):
    advice.refresh_forecast(own.site)
    stored = own.site.state / "forecast.json"
    written = stored.stat().st_ino
    samples = advice.current_forecast(own.site).samples
    assert stored.stat().st_ino == written
    strongest = samples[samples["last_break_mpa"].notna()].iloc[-1]
    assert strongest["pour_id"] not in [pour["pour_id"] for pour in advice.pours_at_risk(own.site)]

    values = load_values(own.site)
    for row in values[values["sample_id"] == strongest["sample_id"]].itertuples():
        weaker = {"ucs_mpa": f"{row.ucs_mpa / 2:.3f}"}
        review.correct(own.site, row.value_id, weaker, who="Ana", reason="Misread dial")
    assert strongest["pour_id"] in [pour["pour_id"] for pour in advice.pours_at_risk(own.site)]
    stored.write_text("{")
    assert json.dumps(advice.pours_at_risk(own.site)).count(strongest["pour_id"]) == 1


def test_a_campaign_goes_from_no_model_to_trials_that_the_lab_can_fill_in(cli, tmp_path):
    table = mixes(binder_tailings_ratio=[0.05, 0.08, 0.125], solids_pct=[72, 75, 78])
    results = broken(table).drop(columns=["sample_key", "state"])
    (folder := tmp_path / "site").mkdir()
    made = Monitored.made_from(folder, results.to_csv(index=False).encode())
    browser = Browser(folder)
    assert advice.pours_at_risk(made.site) == []
    for path in ("/forecast", "/predict", "/design", "/trials"):
        page = browser.get(path)
        assert page.status_code == 200 and "no champion model yet" in page.text

    made.retrain()
    assert "none to forecast" in browser.get("/forecast").text
    typed = {"binder_tailings_ratio": "1:10", "solids_pct": 75, "age_days": 28}
    assert "expected strength" in browser.get("/predict", params=typed).text
    out = tmp_path / "trials.csv"
    suggested = cli("trials", "--target-mpa", 1.5, "--count", 3, "--out", out, "--site", folder)
    query = {"target_mpa": 1.5, "age_days": 28, "count": 3, "download": 1}
    sheet = pd.read_excel(
        io.BytesIO(browser.get("/trials", params=query).content), engine="calamine"
    )
    written, ids = pd.read_csv(out), ["sample_id", "specimen_id"]
    pd.testing.assert_frame_equal(
        sheet.drop(columns=ids), written.drop(columns=ids), check_dtype=False
    )
    assert not set(sheet["sample_id"]) & set(written["sample_id"])
    assert set(written["sample_id"]) == {row["sample_id"] for row in suggested["trials"]}

    sheet.loc[sheet["age_days"] == 7, "ucs_mpa"] = 1.0
    taken = made.ingest(sheet.to_csv(index=False).encode(), out.name)
    assert (taken.accepted, taken.held) == (9, 0)
    forecast = cli("forecast", "--site", folder)
    assert {row["sample_id"] for row in forecast["samples"]} == set(sheet["sample_id"])
    written.loc[written["age_days"] == 7, "ucs_mpa"] = 1.1
    second = made.ingest(written.to_csv(index=False).encode(), out.name)
    assert (second.accepted, second.held) == (9, 0)
    assert "are not judged" in browser.get("/forecast").text


def test_a_failed_break_and_a_held_one_show_wherever_their_pours_are_forecast(cli, own):
    rows = PLANT.until(69).query("state == 'pending'").drop_duplicates(["sample_id", "age_days"])
    failing, held = rows.iloc[0], rows[rows["age_days"] == 7].iloc[-1]
    entered = pd.DataFrame([failing, held])[list(PLANT.columns)].assign(ucs_mpa=0.2)
    entered.loc[held.name, "slump_mm"] = 1950
    assert own.ingest(entered.to_csv(index=False).encode(), "today.csv").held == 1

    made = cli("forecast", "--site", own.site.root)
    pours = {pour["pour_id"]: pour for pour in made["pours"]}
    assert pours[failing["pour_id"]]["failed"] == 1 and pours[failing["pour_id"]]["p_target"] == 0
    assert pours[held["pour_id"]]["at_risk"] and "awaits QA" in pours[held["pour_id"]]["note"]
    stope = cli("forecast", "--stope", failing["stope"].lower(), "--site", own.site.root)["stopes"]
    assert [(row["stope"], row["failed"]) for row in stope] == [(failing["stope"], 1)]
    page = text_of(Browser(own.site.root).get("/forecast"))
    assert f"{failing['sample_id']} failed: 0.2 MPa at 28 days" in page and "awaits QA" in page
    at_risk = {pour["pour_id"] for pour in advice.pours_at_risk(own.site)}
    assert {failing["pour_id"], held["pour_id"]} <= at_risk


def test_the_api_gives_the_commands_answers(cli, own):
    site = ("--site", own.site.root)
    token = cli("add-token", "Planner", "--role", "viewer", *site)["token"]
    browser, headers = Browser(own.site.root), {"Authorization": f"Bearer {token}"}
    asked = {"stope": "ST-111", "on": "2024-03-30"}
    got = browser.get("/api/v1/forecast", params=asked, headers=headers).json()
    assert got | {"out": None} == cli("forecast", *(f"--{n}={v}" for n, v in asked.items()), *site)
    assert got["samples"] and {row["due_date"] for row in got["samples"]} == {asked["on"]}
    question = {"target_mpa": TARGET_MPA, "limits": {"solids_pct": {"high": 77}}}
    got = browser.post("/api/v1/design", json=question, headers=headers).json()
    assert got == cli("design", "--target-mpa", TARGET_MPA, "--limit", "solids_pct=..77", *site)
    assert got["batch"]["total_kg"] == pytest.approx(1000) and got["mix"]["solids_pct"] > 76
    page = text_of(browser.get(f"/design?target_mpa={TARGET_MPA}&age_days=28&high_solids_pct=77"))
    assert "at most 77 (as asked)" in page and "Total 1,000" in page
    sheet = browser.post("/api/v1/trials", json=question, headers=headers).json()["sheet"]
    assert {row["origin"] for row in sheet} == {"trial"}


def test_a_change_of_level_is_put_in_binder(trained):
    assert "Raising binder in the main recipe from" in binder_for_level(trained, -0.15)
    assert "and save" in binder_for_level(trained, 0.1)
