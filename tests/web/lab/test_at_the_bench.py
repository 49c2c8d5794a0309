"""The keyboard, the Back button and an expired sign-in, in a real browser."""

import time
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support.browser import chromium, needs_chromium, on_loopback
from support.serving import PATIENCE_SECONDS
from support.web import PASSWORD, PEOPLE, Browser

from stopewatch.actions.ingest import intake, results

pytestmark = [needs_chromium, pytest.mark.server]
expect.set_options(timeout=PATIENCE_SECONDS * 1000)
FIGURES = ("0.61", "0.64", "0.58")


@pytest.fixture
def page_cache():
    return False


@pytest.fixture
def browser(page_cache):
    # Playwright turns off the page cache that people's browsers have.
    with chromium(ignore_default_args=["--disable-back-forward-cache"] * page_cache) as launched:
        yield launched


@pytest.fixture
def lab(staffed):
    """S1 and S2 are due today."""
    lab = Browser(staffed, "lab")
    cast = str(lab.site.today() - timedelta(days=7))
    for name in ("S1", "S2"):
        mix = {"binder_pct": "5", "solids_pct": "74"}
        lab.send_form("/lab/register", sample_id=name, cast_date=cast, ages=["7", "28"], **mix)
    lab.run_ingest()
    return lab


@pytest.fixture
def page(browser, lab):
    with on_loopback(lab.app) as url, browser.new_page(base_url=url) as page:
        page.goto("/lab/breaks/sample?key=S1")
        sign_in(page)
        yield page


def sign_in(page):
    page.get_by_label("Name").fill(PEOPLE["lab"])
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Strength 1")).to_be_focused()


def save(page):
    for number, figure in enumerate(FIGURES, 1):
        page.get_by_label(f"Strength {number}").fill(figure)
    page.keyboard.press("Enter")


def in_use(lab):
    lab.run_ingest()
    return results.load_values(lab.site)["ucs_mpa"].astype(str).tolist()


@pytest.mark.parametrize("page_cache", [True, False])
def test_going_back_and_typing_a_break_again_stores_it_once(lab, page, page_cache):
    page.evaluate("window.left = true")
    save(page)
    expect(page.get_by_role("status")).to_contain_text("Saved")

    # Playwright's own calls lose track of a page that comes out of the cache.
    tools = page.context.new_cdp_session(page)

    def run(script):
        return tools.send("Runtime.evaluate", {"expression": script})["result"].get("value")

    def until(script):
        for _ in range(10 * int(PATIENCE_SECONDS)):
            if run(f"document.readyState == 'complete' && {script}"):
                return
            time.sleep(0.1)
        raise AssertionError(script)

    run("history.back()")
    until("location.pathname == '/lab/breaks/sample'")
    assert bool(run("window.left")) == page_cache
    assert run("document.body.innerText.includes('being checked')") != page_cache
    for number, figure in enumerate(FIGURES, 1):
        run(f"document.getElementsByName('ucs_mpa-{number}')[0].value = '{figure}'")
    run("document.querySelector('main button.primary').click()")
    until("/already (in|been saved)/.test(document.body.innerText)")
    assert in_use(lab) == list(FIGURES)


def test_the_check_arrives_without_moving_the_focus_and_one_key_opens_the_next_sample(lab, page):
    save(page)
    following, check = (
        page.get_by_role("link", name="Next: S2 at 7 days"),
        page.frame_locator("iframe"),
    )
    expect(following).to_be_focused()
    expect(check.locator("body")).to_contain_text("being checked")
    page.keyboard.press("Tab")
    lab.run_ingest()
    expect(check.locator("body")).to_contain_text("3 accepted")
    expect(page.get_by_role("link", name="Another sample")).to_be_focused()

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Enter breaks of S2")
    expect(page.get_by_label("Strength 1")).to_be_focused()


def test_figures_typed_before_a_sign_in_expired_come_back_after_it(lab, page):
    page.context.clear_cookies()
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("What you typed is kept")
    sign_in(page)
    expect(page.get_by_label("Strength 3")).to_have_value("0.58")
    assert not intake.pending_files(lab.site)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Entry 3: S1")
    assert in_use(lab) == list(FIGURES)
