import pytest
from support.web import Browser, text_of

from stopewatch.domain.site import Site

QA = {"who": "Ana", "reason": "New contract"}


@pytest.fixture
def browser(new_site):
    return Browser(new_site(more="[site]\ntarget_mpa = 1.0\n"))


def settings_of(browser):
    return Site.open(browser.site.root).settings


def test_the_usual_settings_are_changed_on_a_page_and_each_change_is_audited(browser):
    typed = {
        "site.name": "North <b>plant</b>",
        "site.timezone": "Australia/Perth",
        "site.target_mpa": "",
        "site.target_age_days": "28",
        "site.break_ages_days": "28, 7;56",
        "compliance.mean_of_tests": "3",
        "compliance.floor_pct": "85",
        "design.confidence": "95",
        "design.price_per_t.binder": "180,5",
        "design.limits.solids_pct.high": "78",
        "schedule.nightly": "3:05",
    }
    page = browser.send_form("/settings", **typed, **QA)
    assert "Saved" in text_of(page) and "<b>plant" not in page.text
    assert 'value="03:05"' in page.text and 'value="7, 28, 56"' in page.text
    saved = settings_of(browser)
    assert (saved.site.target_mpa, saved.site.break_ages_days) == (None, (7, 28, 56))
    assert (saved.compliance.mean_of_tests, saved.compliance.floor_pct) == (3, 85)
    assert (saved.design.confidence, saved.design.price_per_t) == (0.95, {"binder": 180.5})
    assert saved.design.limits["solids_pct"].high == 78
    assert saved.schedule.nightly == "5 3 * * *"
    trail = text_of(browser.get("/audit"))
    assert trail.count("New contract") == len(typed) - 1
    assert "site.target_mpa: from 1 to unset" in trail


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"site.target_mpa": "-1"}, "greater than 0"),
        ({"site.target_age_days": ""}, "This is needed"),
        ({"site.timezone": "Perth"}, "not a time zone"),
        ({"site.break_ages_days": "7 and 28"}, "Give ages in days"),
        ({"design.confidence": "0.9"}, "from 50 to 99.9"),
        ({"schedule.nightly": "25:00"}, "24-hour clock"),
        ({"compliance.floor_pct": "80"}, "moving mean"),
        ({"design.limits.solids_pct.low": "80", "design.limits.solids_pct.high": "70"}, "above"),
    ],
)
def test_a_mistyped_setting_is_named_and_nothing_is_saved(browser, typed, message):
    before = settings_of(browser)
    page = browser.send_form("/settings", **typed, **{"site.name": "Another"}, **QA)
    assert page.status_code == 422 and message in text_of(page)
    assert settings_of(browser) == before


def test_a_page_left_open_does_not_undo_a_colleagues_change(browser):
    left_open = browser.hidden("/settings")
    browser.send_form("/settings", **{"site.target_mpa": "1.2"}, **QA)
    page = browser.post("/settings", data=left_open | {"site.target_mpa": "1"} | QA)
    assert page.status_code != 200 and 'value="1.2"' in page.text
    assert settings_of(browser).site.target_mpa == 1.2
