"""What the forms ask or refuse, so that nothing counts twice or under the wrong break."""

import re
from datetime import timedelta

import pytest
from support.web import Browser, hidden_fields, text_of

from stopewatch.actions.ingest import intake, results, review
from stopewatch.actions.views.results import sample

COLUMNS = ["sample_id", "specimen_id", "cast_date", "test_date", "age_days", "ucs_mpa"]
MIX = {"binder_pct": "5", "solids_pct": "74", "who": "Lee"}
FORM, NEW = "/lab/breaks/sample?key=S1", "/lab/breaks/new"
SET = {"ucs_mpa-1": "0.61", "ucs_mpa-2": "0.64", "ucs_mpa-3": "0.58"}
BY_QA = {"who": "Quinn", "reason": "Entered under the wrong sample"}
checked_or_not = pytest.mark.parametrize("checked", [False, True], ids=["unchecked", "checked"])


class Bench(Browser):
    def day(self, days_ago):
        return str(self.site.today() - timedelta(days=days_ago))

    def plan(self, age_today):
        """Put S1 on record, with three specimens planned for 7 days and three for 28."""
        rows = [f"S1,S1-{n},{self.day(age_today)},5,74,{7 if n < 4 else 28}," for n in range(1, 7)]
        book = "\n".join(
            ["sample_id,specimen_id,cast_date,binder_pct,solids_pct,age_days,ucs_mpa", *rows]
        )
        intake.receive(self.site, book.encode(), "plan.csv", who="Lee", channel="upload")
        self.run_ingest()
        return self

    def fill(self, address=FORM, **typed):
        """Type over what the form is prefilled with, and save."""
        page = self.get(address)
        prefilled = dict(
            re.findall(r'name="(specimen_id-\d|test_date)"[^>]* value="([^"]*)"', page.text)
        )
        self.typed = hidden_fields(page) | prefilled | {"who": "Lee"} | typed
        return self.post(address, data=self.typed)

    def answer(self, asked, answer, **changes):
        data = self.typed | hidden_fields(asked) | {"answer": answer} | changes
        return self.post(asked.url, data=data)

    def in_use(self, *columns):
        self.run_ingest()
        return sorted(results.load_values(self.site)[list(columns)].itertuples(False, None))

    def breaks(self):
        self.run_ingest()
        return {each.planned_age_days: each.state for each in sample(self.site, "S1").sample.breaks}


@pytest.fixture
def lab(new_site):
    return Bench(new_site([*COLUMNS, "binder_pct", "solids_pct"]))


def asks(page, words):
    return page.status_code == 409 and words in text_of(page)


@checked_or_not
def test_a_break_typed_again_is_told_that_it_is_in(lab, checked):
    lab.plan(7).fill(**SET)
    if checked:
        lab.run_ingest()
    assert "0.610, 0.640, 0.580" in text_of(lab.get(FORM)).replace(" ,", ",")
    assert asks(lab.fill(**SET), "already in, for the 7-day break")
    assert len(lab.in_use("ucs_mpa")) == 3


@checked_or_not
def test_a_form_reopened_after_its_7_day_break_asks_and_leaves_the_28_day_ids_alone(lab, checked):
    lab.plan(7).fill(**SET)
    if checked:
        lab.run_ingest()
    assert "S1-4" not in lab.get(FORM).text
    asked = lab.fill(**{"ucs_mpa-1": "0.7"})
    assert asks(asked, "The 7-day break has already been entered: 0.61 MPa")
    assert lab.answer(asked, "further").status_code == 200
    assert [age for age, _ in lab.in_use("age_days", "ucs_mpa")] == [7] * 4
    assert lab.breaks() == {7: "made", 28: "due"}


def test_further_specimens_may_equal_the_first_once_someone_says_so(lab):
    lab.plan(7).fill(**SET)
    lab.answer(lab.fill(**SET), "further")
    assert len(lab.in_use("ucs_mpa")) == 6


def test_a_known_specimen_with_another_strength_is_a_correction_for_qa(lab):
    lab.plan(7).fill(**SET)
    asked = lab.fill(**{"specimen_id-1": "S1-1", "ucs_mpa-1": "0.71"})
    assert asks(lab.answer(asked, "further"), "already been entered")
    lab.answer(asked, "correct")
    assert lab.in_use("ucs_mpa") == [(0.58,), (0.61,), (0.64,)]
    assert [row["query"] for row in review.held(lab.site)] == ["correction"]


def test_a_set_typed_again_weeks_later_is_not_taken_for_the_next_break(lab):
    lab.plan(28).fill(FORM + "&planned=7", test_date=lab.day(21), **SET)
    lab.run_ingest()
    assert asks(lab.fill(**SET), "already in, for the 7-day break")


def test_one_breaks_ids_or_form_with_another_breaks_date_is_asked_about(lab):
    lab.plan(28)
    assert asks(lab.fill(test_date=lab.day(21), **SET), "S1-4 is of the 28-day break")
    asked = lab.fill(FORM + "&planned=7", **SET)
    assert asks(asked, "opened for the 7-day break. But these results are at 28 days")
    lab.answer(asked, "", test_date=lab.day(21))
    assert lab.breaks() == {7: "made", 28: "due"}


@pytest.mark.parametrize("age", [24, 26, 35])
def test_a_break_made_some_days_off_is_the_planned_one_at_its_true_age(lab, age):
    assert lab.plan(age).fill(**SET).status_code == 200
    assert set(lab.in_use("planned_age_days", "age_days")) == {(28, age)}
    assert lab.breaks() == {7: "due", 28: "made"}


@pytest.mark.parametrize(("answer", "first"), [("extra", "due"), ("instead-of-7", "cancelled")])
def test_a_result_far_from_any_planned_break_is_asked_about(lab, answer, first):
    asked = lab.plan(15).fill(**SET)
    assert asks(asked, "at 15 days, far from any planned break (7, 28 days)")
    assert asks(lab.answer(asked, answer, test_date=lab.day(1)), "at 14 days")
    lab.answer(asked, answer)
    assert lab.breaks() == {7: first, 15: "made", 28: "due"}
    assert len(lab.in_use("ucs_mpa")) == 3


@pytest.mark.parametrize(
    "typed",
    [{"scope": "lost", "lost_age_days": "7"}, dict.fromkeys(SET, "lost")],
    ids=["button", "word"],
)
def test_a_lost_break_leaves_due_and_shows_on_its_sample(lab, typed):
    assert "7-day break of S1 is lost" in text_of(lab.plan(9).fill(**typed))
    assert lab.breaks() == {7: "lost", 28: "due"}
    assert "Nothing is due" in text_of(lab.get("/lab"))
    assert "7 days lost" in text_of(lab.get("/results/sample?key=S1"))
    assert "No such break is due" in lab.fill(scope="lost", lost_age_days="7").text


def test_a_result_rejected_as_another_samples_leaves_its_break_due_again(lab):
    lab.plan(7).fill(**SET)
    review.reject(lab.site, [value_id for (value_id,) in lab.in_use("value_id")], **BY_QA)
    assert "today S1 7" in text_of(lab.get("/lab"))
    assert lab.fill(**dict.fromkeys(SET, "0.5")).status_code == 200
    assert lab.in_use("specimen_id", "ucs_mpa") == [(f"S1-{n}", 0.5) for n in (1, 2, 3)]


@checked_or_not
@pytest.mark.parametrize("address", ["/lab/register", NEW])
@pytest.mark.parametrize("sample_id", ["0042", "42"])
def test_an_id_is_not_registered_twice(lab, checked, address, sample_id):
    first = MIX | {"sample_id": "0042", "cast_date": lab.day(7), "ages": ["7"]}
    lab.fill("/lab/register", **first)
    if checked:
        lab.run_ingest()
    again = lab.fill(address, **first | SET | {"sample_id": sample_id, "binder_pct": "7"})
    assert asks(again, "Sample 0042 is already in") and 'name="answer"' not in again.text
    lab.run_ingest()
    assert results.load_values(lab.site, ("pending", "measured"))["binder_pct"].tolist() == [5]


def test_an_id_may_come_round_next_year_or_from_another_lab_but_last_weeks_is_asked_about(lab):
    def register(days_ago, **more):
        return lab.fill(
            "/lab/register", sample_id="S1", cast_date=lab.day(days_ago), ages="28", **MIX | more
        )

    register(372)
    assert register(7).status_code == register(7, origin="external").status_code == 200
    asked = register(0)
    assert asks(asked, f"A sample S1 was cast on {lab.day(7)}")
    lab.answer(asked, "another")
    lab.run_ingest()
    assert results.load_values(lab.site, ("pending",))["sample_key"].nunique() == 4


@checked_or_not
def test_with_no_ids_the_same_figures_again_are_asked_about(new_site, checked):
    lab = Bench(new_site(["age_days", "ucs_mpa", "binder_pct", "solids_pct"]))
    lab.fill(NEW, age_days="28", **MIX, **SET)
    if checked:
        lab.run_ingest()
    assert asks(lab.fill(NEW, age_days="28", **MIX, **SET), "already been saved as entry 1")
    assert asks(lab.fill(NEW, age_days="82", **MIX, **SET), "far from any age")
    assert len(lab.in_use("ucs_mpa")) == 3


def test_the_records_columns_can_be_given_though_undeclared_and_reach_later_breaks(lab):
    more = {"stope": "14-1", "pour_type": "plug", "target_mpa": "1.1", "target_age_days": "56"}
    lab.fill(
        "/lab/register",
        sample_id="S1",
        cast_date=lab.day(7),
        ages="7",
        dry_tonnes="900",
        **MIX | more,
    )
    lab.run_ingest()
    lab.fill(**SET)
    assert set(lab.in_use(*more, "dry_tonnes")) == {("14-1", "plug", 1.1, 56, 900)}
    copied = lab.get("/lab/register?like=last").text
    assert 'value="plug"' in copied and 'value="900"' not in copied


def test_after_saving_the_next_due_sample_has_the_focus_and_the_entry_names_its_own(lab):
    lab.plan(7).fill("/lab/register", sample_id="S2", cast_date=lab.day(7), ages="7", **MIX)
    lab.run_ingest()
    saved = lab.fill(**SET)
    assert 'key=S2&amp;planned=7" autofocus>Next: S2 at 7 days' in saved.text
    assert "refresh" not in saved.text and "refresh" in lab.get(f"{saved.url}/check").text
    assert "Entry 3: S1" in text_of(lab.get("/entries"))
    lab.run_ingest()
    checked = lab.get(f"{saved.url}/check").text
    assert "3 accepted" in checked and "refresh" not in checked


@pytest.mark.parametrize("third", [{"ucs_mpa-3": "lost"}, {"specimen_id-3": "", "ucs_mpa-3": ""}])
def test_a_specimen_lost_from_a_break_that_is_made_is_no_longer_to_be_broken(lab, third):
    lab.plan(7).fill(**SET | third)
    assert lab.breaks() == {7: "made", 28: "due"} and len(lab.in_use("ucs_mpa")) == 2
    assert "To be broken: 3." in text_of(lab.get("/results?show=pending"))
    assert lab.get("/results/sample?key=S1").text.count("to be broken") == 3


def test_qa_makes_a_break_due_again_that_was_marked_as_lost_by_mistake(lab):
    lab.plan(7).fill(scope="lost", lost_age_days="7")
    lab.run_ingest()
    value_id = int(results.load_values(lab.site, ("lost",))["value_id"].iloc[0])
    lab.send_form(f"/results/values/{value_id}", action="reject", **BY_QA)
    assert lab.breaks() == {7: "due", 28: "due"}
