import io
import re
from contextlib import suppress
from datetime import timedelta
from html import unescape

import pandas as pd
from support.web import Browser, text_of

from stopewatch import warehouse
from stopewatch.actions.attention import service
from stopewatch.actions.ingest import intake, results, review
from stopewatch.actions.operate import runs
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import alarms, models

SIGNED = {"who": "Quinn", "reason": "Checked the <bench> sheet"}


def serving_id(browser):
    return champion.serving(browser.site).model_id


def follow_every_link(browser):
    """Return one page of each shape that can be reached from the first."""
    waiting, seen = ["/", "/lab/breaks/new", "/models/decisions", "/models/history"], {}
    while waiting:
        address = waiting.pop()
        shape = re.sub(r"\d+|=[^&]*", "", address)
        if shape not in seen:
            seen[shape] = page = browser.get(address)
            assert page.status_code == 200, address
            if "html" in page.headers["content-type"]:
                waiting += map(unescape, re.findall(r'(?:href|src)="(/[^"]*)"', page.text))
    return [page for page in seen.values() if "html" in page.headers["content-type"]]


def test_every_page_opens_says_simulated_and_loads_nothing_from_elsewhere(plant):
    pages = follow_every_link(plant)
    assert len(pages) > 25
    for page in pages:
        assert "Simulated data" in page.text, page.url
        assert "default-src 'none'" in page.headers["content-security-policy"]
        if not page.url.path.endswith("evidently.html"):
            assert not re.search(r'(?:href|src|action)="(?:\w+:)?//|<script', page.text), page.url


def test_every_page_of_an_empty_site_opens_and_none_says_that_all_is_well(new_site):
    browser = Browser(new_site())
    assert len(follow_every_link(browser)) > 15
    assert "Too early to say" in text_of(browser.get("/"))
    for address in ("/alarms/9", "/models/9", "/entries/9", "/reports/9", "/results/values/9"):
        assert browser.get(address).status_code == 404
    assert browser.get("/results/sample?key=none").status_code == 404
    assert browser.get(f"/models/{10**30}").status_code == 422
    assert browser.get(f"/audit?page={10**30}").status_code == 200


def test_the_first_page_names_what_is_wrong_with_the_fill_and_the_lab(plant):
    text = text_of(plant.get("/"))
    assert "need action now" in text and re.search(r"Strength is \d\d% low", text)
    assert re.search(r"\d+ pours may miss their target", text)
    assert f"{len(review.held(plant.site))} rows await QA" in text and "breaks are overdue" in text


def test_the_first_page_names_what_is_wrong_with_the_service(new_site, monkeypatch):
    browser = Browser(new_site())
    site = browser.site
    intake.receive(site, b"not a table", "notes.csv", who="Lee", channel="inbox")
    browser.run_ingest()
    intake.receive(site, b"waiting", "next.csv", who="Lee", channel="inbox")
    monkeypatch.setattr(service, "STUCK_AFTER", timedelta(0))
    with suppress(StopewatchError), runs.recorded(site, "nightly"):
        raise StopewatchError("The disk was full.")
    with warehouse.transaction(site.database) as db:
        db.execute("UPDATE runs SET started_at = ?", [utc_now() - timedelta(days=3)])
    (site.root / "alert-urls.txt").write_bytes(b"\xff")
    (site.root / "site.toml").write_text("[site]\nnmae = 1")

    text = text_of(browser.get("/"))
    for concern in (
        "1 file or entry was refused",
        "1 entry is saved but not yet checked",
        "(nightly) failed The disk was full.",
        "The nightly flow has not run",
        "1 alert was not delivered",
        "site.nmae is not a setting",
    ):
        assert concern in text


def test_held_rows_are_released_or_rejected_only_with_a_name_and_a_reason(plant):
    first, second, *rest = [row["value_id"] for row in review.held(plant.site)]
    unsigned = plant.send_form("/held", value_id=first, action="release", who="Quinn")
    assert unsigned.status_code == 422 and re.search(f'value="{first}"[^>]*checked', unsigned.text)
    assert "Tick the rows" in plant.send_form("/held", action="release", **SIGNED).text

    plant.send_form("/held", value_id=first, action="release", **SIGNED)
    plant.send_form("/held", value_id=second, action="reject", **SIGNED)
    in_use = set(results.load_values(plant.site)["value_id"])
    assert first in in_use and second not in in_use and len(plant.woken) == 2
    assert [row["value_id"] for row in review.held(plant.site)] == rest
    assert "Checked the &lt;bench&gt; sheet" in plant.get("/audit").text


def test_a_correction_changes_only_the_retyped_cell_and_keeps_the_old_version(plant):
    old = next(row for row in review.held(plant.site) if row["ucs_mpa"] > 200)
    address = f"/results/values/{old['value_id']}"
    cells = dict(re.findall(r'name="(cell-\w+)"[^>]* value="([^"]*)"', plant.get(address).text))
    form = {"action": "correct", "scope": "correct", **SIGNED, **cells}
    assert "changes nothing" in plant.send_form(address, **form).text

    page = plant.send_form(address, **form | {"cell-ucs_mpa": "0,5"})
    before, after = review.history(plant.site, old["value_id"])
    assert page.url.path == f"/results/values/{after['value_id']}"
    assert (before["status"], after["status"], after["ucs_mpa"]) == ("replaced", "accepted", 0.5)
    assert list(after["changes"]) == ["ucs_mpa"]


def test_qa_cancels_one_break_whole_or_all_that_are_overdue(plant):
    def planned():
        return results.load_values(plant.site, ("pending",))

    before, today = planned(), pd.Timestamp(plant.site.today())
    last = before.iloc[-1]
    plant.send_form(f"/results/values/{last['value_id']}", action="reject", **SIGNED)
    assert len(planned()) == len(before) - 3

    plant.send_form("/lab", before=str(today.date()), **SIGNED)
    assert before["test_date"].min() < today == planned()["test_date"].min()


def test_an_answer_to_an_alarm_is_on_record_and_can_be_taken_back(plant):
    def is_open():
        with warehouse.reading(plant.site.database) as db:
            return bool(alarms.open_alarms(db))

    assert plant.send_form("/alarms/1", answer="ignore", **SIGNED).status_code == 422 and is_open()
    assert "Answered by Quinn" in plant.send_form("/alarms/1", answer="exclude", **SIGNED).text
    assert not is_open()
    plant.send_form("/alarms/1", answer="reopen", **SIGNED)
    assert is_open()


def test_qa_accepts_a_reference_period_that_is_long_enough(plant):
    short = plant.send_form("/alarms/reference", "/alarms", since=str(plant.site.today()), **SIGNED)
    assert short.status_code == 422
    assert "Quinn accepted" in plant.send_form("/alarms/reference", "/alarms", **SIGNED).text


def test_a_rollback_goes_to_the_model_that_was_offered_and_promotion_undoes_it(plant):
    plant.send_form("/models/rollback", "/models", **SIGNED)
    assert serving_id(plant) == 1
    plant.send_form("/models/2", **SIGNED)
    plant.send_form("/models/pin", "/models", pinned="yes", **SIGNED)
    with warehouse.reading(plant.site.database) as db:
        assert (models.champion(db)["model_id"], models.champion(db)["pinned"]) == (2, True)


def test_a_model_that_awaits_approval_shows_on_the_first_page(plant):
    with warehouse.transaction(plant.site.database) as db:
        db.execute("DELETE FROM serving WHERE model_id = 2")
    assert "Model 2 awaits approval" in text_of(plant.get("/"))
    plant.send_form("/models/2", **SIGNED)
    assert "awaits approval" not in text_of(plant.get("/"))


def test_a_model_is_declined_from_its_page(plant):
    with warehouse.transaction(plant.site.database) as db:
        db.execute("DELETE FROM serving WHERE model_id = 2")
    plant.send_form("/models/2/decline", "/models/2", **SIGNED)
    assert "Quinn declined this model" in text_of(plant.get("/models/2"))
    assert "awaits approval" not in text_of(plant.get("/"))
    assert serving_id(plant) == 1


def test_retrain_now_and_prefects_links_are_offered_when_the_service_gives_them(new_site):
    asked = []
    browser = Browser(new_site(), retrain_now=lambda: asked.append(1), prefect_url="http://p.test")
    with runs.recorded(browser.site, "retrain", "abc"):
        page = browser.send_form("/models/retrain", "/models", who="Quinn")
    assert asked == [1] and 'href="http://p.test/runs/flow-run/abc"' in page.text
    assert "Quinn Retrain now" in text_of(browser.get("/audit"))


def test_a_report_is_signed_off_once(plant):
    form = plant.hidden("/reports/1") | SIGNED
    assert "Signed off by Quinn" in text_of(plant.post("/reports/1", data=form))
    again = text_of(plant.post("/reports/1", data=form | {"who": "Ana"}))
    assert "nothing was done" in again and "Signed off by Quinn" in again


def test_the_search_pages_through_exactly_what_its_export_holds(plant):
    values = results.load_values(plant.site)
    wanted = values[(values["binder_lot"] == "LOT-002") & (values["age_days"] == 7)]
    query = {"q": "lot-002", "age_days": "7"}
    pages = [plant.get("/results", params=query | {"page": n}).text for n in range(1, 6)]
    listed = re.findall(r"/results/values/(\d+)", "".join(pages))
    assert len(wanted) > 50 and sorted(map(int, listed)) == sorted(wanted["value_id"])

    exported = pd.read_excel(io.BytesIO(plant.get("/results/export", params=query).content))
    assert exported["ucs_mpa"].tolist() == wanted["ucs_mpa"].tolist()
    assert "Nothing matches" in plant.get("/results", params={"q": "%' OR 1=1 --"}).text


def test_during_an_alarm_a_curve_is_lowered_only_while_a_break_is_to_come(plant):
    waiting = results.load_values(plant.site, ("pending",))["sample_key"].iloc[0]
    assert "Lowered by" in plant.get("/results/sample", params={"key": waiting}).text
    finished = plant.get("/results/sample?key=S00010").text
    assert "<img" in finished and "Lowered by" not in finished


def test_a_damaged_champion_is_reported_and_hides_no_results(plant):
    with warehouse.transaction(plant.site.database) as db:
        db.execute("UPDATE models SET sha256 = 'changed'")
    text = text_of(plant.get("/results/sample?key=S00010"))
    assert "Model 2 cannot be used" in text and "S00010-1" in text
    assert "The champion is damaged" in plant.get("/").text
