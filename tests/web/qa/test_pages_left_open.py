"""A decision is made only if what its page showed still holds."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.web import Browser, text_of

from stopewatch.actions.ingest import results, review
from stopewatch.actions.operate import accounts, backup
from stopewatch.actions.views import alarms, models, records
from stopewatch.domain.site import Site

SIGNED = {"who": "Quinn", "reason": "As the page showed"}
COLLEAGUE = {"who": "Ana", "reason": "Meanwhile"}


def trail(browser):
    return records.audit_trail(browser.site, limit=100, offset=0)


def does_nothing(browser, address, opened, **fields):
    """Send a form that was opened earlier, and return the page that comes back."""
    before = trail(browser)
    page = browser.post(address, data=opened | SIGNED | fields)
    assert page.status_code == 422 and "has changed since you opened" in page.text
    assert trail(browser) == before
    return page


def test_a_row_that_a_colleague_rejected_is_not_released(plant):
    first, second, *_ = [row["value_id"] for row in review.held(plant.site)]
    own_page = f"/results/values/{first}"
    listed, own = plant.hidden("/held"), plant.hidden(own_page)
    review.reject(plant.site, [first], **COLLEAGUE)

    page = does_nothing(plant, "/held", listed, action="release", value_id=[first, second])
    assert 'value="As the page showed"' in page.text
    does_nothing(plant, own_page, own, action="release")
    does_nothing(plant, own_page, own, action="correct", **{"cell-ucs_mpa": "0.5"})

    plant.post("/held", data=listed | SIGNED | {"action": "release", "value_id": second})
    in_use = set(results.load_values(plant.site)["value_id"])
    assert first not in in_use and second in in_use


def test_of_two_who_answer_at_once_only_one_is_heeded(plant):
    form = plant.hidden("/held") | SIGNED | {"value_id": review.held(plant.site)[0]["value_id"]}
    with ThreadPoolExecutor(2) as people:
        pages = people.map(
            lambda action: plant.post("/held", data=form | {"action": action}),
            ["reject", "release"],
        )
    assert sorted(page.status_code for page in pages) == [200, 422]


def test_no_model_is_pinned_promoted_or_rolled_back_but_the_one_shown(plant):
    champion, other = plant.hidden("/models"), plant.hidden("/models/1")
    plant.send_form("/models/rollback", "/models", **COLLEAGUE)
    does_nothing(plant, "/models/pin", champion, pinned="yes")
    does_nothing(plant, "/models/rollback", champion)
    does_nothing(plant, "/models/2", other)
    [serving] = models.model_history(plant.site, limit=1).history
    assert (serving["model_id"], serving["pinned"]) == (1, False)


def test_a_colleagues_answer_or_reference_is_not_overwritten_unseen(plant):
    alarm, listed = plant.hidden("/alarms/1"), plant.hidden("/alarms")
    plant.send_form("/alarms/1", answer="exclude", **COLLEAGUE)
    plant.send_form("/alarms/reference", "/alarms", **COLLEAGUE)
    does_nothing(plant, "/alarms/1", alarm, answer="learn")
    does_nothing(plant, "/alarms/reference", listed)
    assert alarms.alarm_detail(plant.site, 1).alarm["answer"] == "exclude"


def test_a_role_that_was_taken_away_is_not_given_back_even_by_a_second_click(staffed):
    qa = Browser(staffed, "qa")
    accounts.change(qa.site, "Lee", who="Quinn", role="qa")
    opened = qa.hidden("/accounts")
    accounts.change(qa.site, "Lee", who="Ana", role="viewer")
    page = does_nothing(qa, "/accounts/change", opened, name="Lee", role="qa", scope="account-1")
    lees_form = page.text.partition('name="name" value="Lee"')[2].partition("</form>")[0]
    assert '<option value="viewer" selected' in lees_form
    assert accounts.directory(qa.site).account("Lee")["role"] == "viewer"


def test_the_audit_trail_names_and_links_the_sample_as_it_is_now_called(plant):
    value = results.load_values(plant.site).iloc[0]
    review.reject(plant.site, [int(value["value_id"])], **COLLEAGUE)
    page = plant.get("/audit")
    assert f"Reject Sample {value['sample_id']} value {value['value_id']}" in text_of(page)
    assert f'href="/results/sample?key={value["sample_key"]}"' in page.text

    value_id = int(results.load_values(plant.site).iloc[-1]["value_id"])
    for name in ("Wrong", "Right"):
        changes = {"sample_id": name}
        value_id = review.correct(plant.site, value_id, changes, whole_sample=True, **COLLEAGUE)
    assert [[s["sample_id"] for s in e["samples"]] for e in trail(plant)[:2]] == [["Right"]] * 2


def test_audit_entries_from_before_the_upgrade_name_their_samples_too(tmp_path):
    backup.restore(
        Path(__file__).parents[2] / "released" / "simulated-format-6.zip", tmp_path / "s"
    )
    entries = records.audit_trail(Site.open(tmp_path / "s"), limit=100, offset=0)
    named = {entry["action"] for entry in entries if entry["samples"]}
    assert "reject" in named and named <= {"reject", "release", "correct"}
