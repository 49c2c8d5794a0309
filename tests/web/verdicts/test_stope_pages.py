import re
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from support.verdicts import ENGINEER, Mine, rows
from support.web import Browser, add_people, text_of

from stopewatch.actions.attention import needs_attention
from stopewatch.actions.ingest import review
from stopewatch.actions.operate import accounts, report_files
from stopewatch.actions.verdicts import alerts

RECORD = "/stopes/record?name=14-1"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    mine = Mine(tmp_path_factory.mktemp("mine"))
    mine.send(
        rows("W1", 45, {7: 0.4, 28: [0.6, 0.62]}, pour_type="plug"),
        rows("G1", 40, {7: 0.6, 28: [1.2, 1.3]}),
        rows("C1", 40, {28: 0.8}, origin="core"),
        rows("Y1", 9, {7: 0.5, 28: None}, stope="14-10/<b>"),
    )
    return mine.folder


@pytest.fixture
def mine(original, tmp_path):
    mine = Mine(shutil.copytree(original, tmp_path / "mine"))
    next(mine.files)
    return mine


@pytest.fixture
def browser(mine):
    return Browser(mine.folder)


def sign(browser, address=RECORD):
    signed = browser.send_form(address, scope="sign", **ENGINEER)
    report_id = int(signed.url.path.rpartition("/")[2])
    return report_id, re.search(r'<iframe[^>]* src="([^"]*)"', signed.text)[1]


def test_a_failed_break_shows_wherever_its_fill_does(browser):
    for address, words in {
        "/": "Stope 14-1 has failed",
        "/stopes": "14-1 failed",
        "/results?stope=14-1": "W1 28 0.600 fail",
        "/results/sample?key=W1": "fail 0.610 MPa at 28 days",
        RECORD: "Failed. Of 2 samples, 1 fails, 1 passes.",
        "/pours?id=P-W1": "This pour: failed",
        "/compliance?verdict=fail": "W1 fail",
        "/failures": "0.610 MPa at 28 days, against a target of 1 MPa at 28 days",
    }.items():
        assert words in text_of(browser.get(address)), address


def test_the_record_keeps_plug_main_and_cores_apart_and_is_no_permit(browser):
    text = text_of(browser.get(RECORD))
    assert re.search("Plug failed .* W1 .* Main passed .* G1 .* Trials, cores .* C1", text)
    assert "not a permit to blast" in text and "Youngest fill 40 days old" in text
    assert "Y1" not in text


def test_a_pour_with_no_break_yet_has_a_page_and_a_name_stays_text(browser):
    page = browser.get("/pours?id=P-Y1")
    assert "pending" in page.text and "14-10/<b>" not in page.text
    assert browser.get("/stopes/record", params={"name": "14-10/<B>"}).status_code == 200
    for address in ("/pours?id=none", "/stopes/record?name=14"):
        assert browser.get(address).status_code == 404


def test_a_past_day_shows_the_record_as_it_stood_under_todays_verdict(mine, cli):
    def on(days, stope="14-1", **options):
        day = date.today() + timedelta(days=days)
        return cli("stope", stope, "--on", day, "--site", mine.folder, **options)

    past = on(-30)
    assert (past["verdict"], past["verdict_today"]) == ("incomplete", "failed")
    assert past["counts"]["pending"] == 2 and past["youngest_age_days"] == 10
    assert "the stope is <b>failed</b>" in Path(past["report"]).read_text()
    assert "had been cast by" in on(-50, exits=1)
    to_come = on(60, "14-10/<b>")
    assert (to_come["counts"]["pending"], to_come["youngest_age_days"]) == (1, 69)


def test_an_engineer_accepts_a_failure_and_signs_a_frozen_copy(browser, mine):
    accepted = text_of(browser.send_form(RECORD, scope="accept", sample="W1", **ENGINEER))
    assert "Passed by acceptance" in accepted and "Accepted (W1) by Eve" in accepted
    report_id, address = sign(browser)
    shutil.rmtree(mine.site.reports)
    copy = browser.get(address)
    assert "Signed by Eve on" in copy.text and "Passed by acceptance" in copy.text
    assert "<this>" not in copy.text and "Out of date" not in copy.text
    assert "removed" not in browser.get(f"/reports/{report_id}").text
    report_files.prune(mine.site)
    [on_disk] = mine.site.reports.glob("*/stope.html")
    assert on_disk.read_text() == copy.text


def correct_a_strength(mine):
    review.correct(mine.site, mine.value_id("G1-28-0"), {"ucs_mpa": "1.1"}, **ENGINEER)


def lower_the_target(mine):
    changes = {"target_mpa": "0.5"}
    review.correct(mine.site, mine.value_id("W1-28-0"), changes, whole_sample=True, **ENGINEER)


def reject_a_weak_specimen(mine):
    review.reject(mine.site, [mine.value_id("W1-28-0")], **ENGINEER)


def add_a_failure(mine):
    mine.send(rows("W2", 30, {28: 0.5}))


def hold_a_weaker_figure(mine):
    mine.send(rows("G1", 40, {28: [0.5, 0.5]}))


@pytest.mark.parametrize(
    ("change", "flag", "on_the_record"),
    [
        (correct_a_strength, "G1 no longer has 1.2 MPa at 28 days", "Changed: 1.2 MPa"),
        (lower_the_target, "W1 had the target 1 MPa at 28 days", "(MPa) 1 to 0.5"),
        (reject_a_weak_specimen, "W1 no longer has 0.6 MPa", "Rejected: 0.6 MPa at 28 days"),
        (add_a_failure, "W2 has been added, and fails", "W2 : 0.500 MPa"),
        (hold_a_weaker_figure, "G1 has a row that awaits QA", "2 rows await QA (0.5 MPa"),
    ],
)
def test_a_signed_copy_is_flagged_when_a_result_behind_it_changes(
    browser, mine, change, flag, on_the_record
):
    _, address = sign(browser)
    as_signed = browser.get(address).text.partition("<header")[2]
    change(mine)
    copy = browser.get(address).text
    assert flag in copy and copy.partition("<header")[2] == as_signed
    assert on_the_record in text_of(browser.get(RECORD))
    assert all("out of date" in browser.get(page).text for page in ("/stopes", "/reports"))
    assert "record of stope 14-1 is out of date" in " ".join(alerts.announce(mine.site))
    assert flag in next(mine.site.reports.glob("*/stope.html")).read_text()

    sign(browser)
    assert "out of date" not in str(needs_attention(mine.site))
    assert flag in browser.get(address).text


def test_a_pending_break_that_passes_is_newer_and_contradicts_nothing(browser, mine):
    mine.send(rows("Y2", 28, {7: 0.5, 28: None}))
    _, address = sign(browser)
    mine.send(rows("Y2", 28, {28: 1.2}))
    copy = browser.get(address).text
    assert "Newer results" in copy and "Out of date" not in copy


@pytest.mark.parametrize(
    ("address", "fields"),
    [
        (RECORD, {"scope": "sign"}),
        (RECORD, {"scope": "accept", "sample": "W1"}),
        ("/failures", {"scope": "of-14-1", "stope": "14-1"}),
    ],
)
def test_a_page_left_open_decides_nothing_once_the_results_have_moved(
    browser, mine, address, fields
):
    seen = browser.hidden(address)
    add_a_failure(mine)
    refused = browser.post(address, data=seen | fields | ENGINEER)
    assert "has changed since you opened" in refused.text and "W2" in refused.text
    assert "Eve" not in text_of(browser.get("/audit"))
    assert browser.send_form(address, **fields, **ENGINEER).status_code == 200
    assert "Eve" in text_of(browser.get("/audit"))


def test_a_record_that_the_results_have_left_behind_cannot_be_signed(mine, cli):
    made = cli("stope", "14-1", "--site", mine.folder)
    add_a_failure(mine)
    words = ("sign-off", made["report_id"], "--reason", "Read", "--site", mine.folder)
    assert "have changed since" in cli(*words, exits=1)


def test_only_qa_signs_accepts_or_answers(mine):
    add_people(mine.site)
    lab = Browser(mine.folder, "lab")
    assert "Sign this record" not in lab.get(RECORD).text
    for address in (RECORD, "/failures", f"/month?month={date.today():%Y-%m}"):
        assert lab.send_form(address, "/password", scope="sign", reason="Mine").status_code == 403


def test_the_api_gives_what_the_commands_do(browser, mine, cli):
    token = accounts.add_token(mine.site, "lims", "viewer", who="Quinn")
    month = f"{date.today() - timedelta(days=45):%Y-%m}"

    def get(path, **query):
        headers = {"Authorization": f"Bearer {token}"}
        return browser.get(f"/api/v1/{path}", params=query, headers=headers)

    for words, answer in {
        ("stope", "14-10/<b>"): get("stopes/14-10/<b>"),
        ("report", "--month", month): get("report", month=month),
    }.items():
        assert answer.json().items() <= cli(*words, "--site", mine.folder).items()
    listed = get("compliance", stope="14-1").json()
    assert listed["counts"] == {"pass": 1, "fail": 1, "pending": 0, "missed": 0, "unclear": 0}
    assert [row["origin"] for row in listed["samples"]] == ["plant", "plant", "core"]
    assert [row["verdict"] for row in get("stopes").json()["stopes"]] == ["incomplete", "failed"]
    assert {row["verdict"] for row in get("results", sample_id="W1").json()["results"]} == {"fail"}
    assert get("stopes/14").status_code == 404 and get("compliance", stope="14").status_code == 400
    assert get("report", month="March").status_code == 400


def test_rejecting_all_of_a_weak_samples_results_does_not_pass_its_stope(browser, mine):
    weak = [mine.value_id(name) for name in ("W1-7-0", "W1-28-0", "W1-28-1")]
    review.reject(mine.site, weak, **ENGINEER)
    text = text_of(browser.get(RECORD))
    assert "Incomplete." in text and "Rejected: 0.6 MPa at 28 days" in text
    browser.send_form(RECORD, scope="accept", sample="W1", **ENGINEER)
    assert "Passed by acceptance" in text_of(browser.get(RECORD))


def test_an_alarm_leads_to_its_unbroken_pours_and_they_lead_back(plant):
    last_pour = re.findall(r'href="(/pours\?id=[^"]*)"', plant.get("/alarms/1").text)[-1]
    pour = plant.get(last_pour)
    assert "pending" in pour.text and 'href="/alarms/1"' in pour.text
    record = text_of(plant.get(re.search(r'href="(/stopes/record[^"]*)"', pour.text)[1]))
    assert re.search("Incomplete.* Alarm 1 .* Forecast Predicted, not measured", record)
    assert re.search("Stopes now curing .* at risk. Alarm 1 touches it", text_of(plant.get("/")))
