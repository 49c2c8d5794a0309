"""Headless Chromium against one real `stopewatch serve`, with its Prefect server and flows."""

import re
import shutil

import pytest
from playwright.sync_api import expect
from support.browser import chromium, needs_chromium
from support.serving import PATIENCE_SECONDS, serving
from support.web import PASSWORD, PEOPLE, add_people

from stopewatch.actions.ingest import results, review
from stopewatch.actions.monitor import monitoring
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site

TABLET = {"width": 768, "height": 1024}

pytestmark = needs_chromium
expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def served(browser, plant_original, tmp_path_factory):
    folder = shutil.copytree(plant_original, tmp_path_factory.mktemp("served") / "plant")
    add_people(Site.open(folder))
    with serving(folder) as served:
        yield served


@pytest.fixture(scope="module")
def site(served):
    return Site.open(served.folder)


@pytest.fixture(scope="module")
def people(browser, served):
    """A signed-in tablet for each role. None may ask another machine for anything."""
    pages, asked = {}, []
    for role, name in PEOPLE.items():
        page = pages[role] = browser.new_page(base_url=served.url, viewport=TABLET)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto("/")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    yield pages
    assert [url for url in asked if not url.startswith((served.url, "data:", "blob:"))] == []


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def test_a_break_typed_by_keyboard_runs_the_flow_and_reaches_qa(people, served, site):
    lab, qa = people["lab"], people["qa"]
    lab.goto("/lab")
    due = lab.get_by_role("row").filter(has_text="today").first
    sample = due.get_by_role("link").first.inner_text()
    due.get_by_role("link", name="Enter").click()
    expect(lab.get_by_label("Strength 1")).to_be_focused()
    # The third is a slip that the form cannot know for one, and validation must hold.
    for number, strength in enumerate(("0,61", "0.64", "62")):
        for _ in range(3 if number else 0):
            lab.keyboard.press("Tab")
        lab.keyboard.type(strength)
    lab.keyboard.press("Enter")

    expect(lab.get_by_role("status")).to_contain_text("Saved")
    expect(lab.locator("main")).to_contain_text("Expected of sound fill")
    served.until(lambda: lab.reload() and "2 accepted, 1 held" in lab.content())
    expect(lab.locator("main")).to_contain_text("0.625 MPa")

    qa.goto("/")
    qa.get_by_role("link", name="Review", exact=True).last.click()
    expect(qa.get_by_role("row").filter(has_text=sample)).to_contain_text("62.0")
    qa.goto("/runs")
    run = qa.get_by_role("row").filter(has_text="Ingest").first
    flow_run_id = run.get_by_role("link", name="Logs").get_attribute("href").rpartition("/")[2]
    wanted = {"flow_runs": {"id": {"any_": [flow_run_id]}}}
    served.until(
        lambda: served.prefect("/flow_runs/filter", wanted)[0]["state_type"] == "COMPLETED"
    )


def test_an_upload_is_previewed_and_then_taken_in(people, served, site, tmp_path):
    lab, workbook = people["lab"], tmp_path / "cubes.csv"
    row = results.export_table(site).head(1).drop(columns="ucs_mpa").filter(regex="^(?!source_)")
    row.assign(sample_id="UP-1", **{"UCS (kPa)": 432}).to_csv(workbook, index=False)
    lab.goto("/lab/upload")
    lab.get_by_label("File").set_input_files(workbook)
    press(lab, "Preview")
    expect(lab.get_by_role("row").filter(has_text="UP-1").first).to_contain_text("0.432")
    assert "UP-1" not in set(results.load_values(site)["sample_id"])

    press(lab, "Store this file")
    expect(lab.get_by_role("heading", name="cubes.csv", exact=True)).to_be_visible()
    served.until(lambda: lab.reload() and "1 accepted" in lab.content())
    assert results.load_values(site).query("sample_id == 'UP-1'")["ucs_mpa"].tolist() == [0.432]


def test_a_held_row_is_released_under_the_accounts_name(people, site):
    qa, value_id = people["qa"], review.held(site)[0]["value_id"]
    qa.goto("/held")
    qa.get_by_label(f"Value {value_id}", exact=True).check()
    qa.get_by_label("Reason").fill("Checked against the bench sheet")
    qa.keyboard.press("Enter")
    press(qa, "Release ticked rows")
    expect(qa.get_by_role("status")).to_have_text("1 row released.")
    assert value_id in set(results.load_values(site)["value_id"])
    qa.goto("/audit")
    entry = re.compile("Quinn.*Release.*bench sheet", re.DOTALL)
    expect(qa.get_by_role("row").nth(1)).to_contain_text(entry)


def test_an_alarm_is_followed_from_the_first_page_to_its_answer(people, served, site):
    qa = people["qa"]
    # An alarm that monitoring updates meanwhile makes the page stale, and the answer is refused.
    served.until(lambda: not monitoring.is_due(site))
    qa.goto("/")
    qa.get_by_role("link", name="See alarm").click()
    expect(qa.get_by_alt_text("Control chart")).not_to_have_js_property("naturalWidth", 0)
    qa.get_by_label("A bad lot or a lab fault").check()
    qa.get_by_label("Reason").fill("The supplier confirms a weak lot")
    press(qa, "Record answer")
    expect(qa.locator("main")).to_contain_text("Answered by Quinn")
    qa.goto("/")
    expect(qa.get_by_role("link", name="See alarm")).to_have_count(0)


def test_a_rollback_puts_the_earlier_model_back(people, site):
    qa = people["qa"]
    qa.goto("/models")
    qa.get_by_text("Roll back to model 1").click()
    qa.get_by_label("Reason").first.fill("Trained on a doubtful week")
    press(qa, "Roll back")
    expect(qa.get_by_role("heading", level=1)).to_have_text("Champion: model 1")
    assert champion.serving(site).model_id == 1


def test_evidentlys_page_draws_but_is_cut_off_from_the_app(people):
    qa = people["qa"]
    qa.goto("/reports")
    qa.get_by_role("link", name="Evidently report").click()
    report = qa.frame_locator("iframe")
    expect(report.locator(".js-plotly-plot").first).to_be_attached()
    assert report.locator("body").first.evaluate("() => window.origin") == "null"


@pytest.mark.parametrize(
    ("role", "hidden", "refused"),
    [("viewer", "Enter breaks", "/lab/register"), ("lab", "Accounts", "/accounts")],
)
def test_a_role_is_neither_offered_nor_allowed_what_is_above_it(people, role, hidden, refused):
    page = people[role]
    for address in ("/lab", "/held", "/alarms/1", "/models", "/reports/1"):
        page.goto(address)
        expect(page.get_by_role("link", name=hidden, exact=True)).to_have_count(0)
        expect(page.locator("main").get_by_role("button")).to_have_count(0)
    token = page.locator("[name=csrf]").first.input_value()
    forced = page.request.post("/models/2", form={"csrf": token, "reason": "Mine"})
    assert forced.status == 403 and "needs the QA role" in forced.text()
    assert page.goto(refused).status == 403
    expect(page.get_by_role("heading", level=1)).to_have_text("Not allowed")


def test_no_page_is_wider_than_a_tablet(people):
    qa = people["qa"]
    for address in ("/", "/lab", "/lab/register", "/results", "/held", "/models", "/runs"):
        qa.goto(address)
        assert qa.evaluate("() => document.documentElement.scrollWidth") <= TABLET["width"], address
