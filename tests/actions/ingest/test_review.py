import shutil

import pandas as pd
import pytest
from support.intake import BOOK, QA, Lab, tally

from stopewatch import warehouse
from stopewatch.actions.ingest import results, review
from stopewatch.domain.errors import StopewatchError
from stopewatch.warehouse import audit

# Values 1 to 6 are BOOK's; 7, 8 and 9 are held.
SLIPS = BOOK + "S4,2024-01-04,5,74,7,850\nS5,2024-01-05,5,740,7,0.55\nS5,2024-01-05,5,740,28,1.1\n"
GOOD = [0.45, 0.5, 0.5, 0.65, 0.7]


@pytest.fixture(scope="module")
def first_import(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("site"))
    assert tally(lab.take(SLIPS)) == (5, 3, 0)
    return lab.folder


@pytest.fixture
def lab(first_import, tmp_path):
    return Lab(shutil.copytree(first_import, tmp_path / "site"))


def test_what_qa_settled_does_not_come_back_with_the_old_workbook(lab):
    new_id = review.correct(lab.site, 7, {"ucs_mpa": "0.85"}, **QA)
    review.release(lab.site, [8], **QA)
    review.reject(lab.site, [9, 6], **QA)
    assert tally(lab.take(SLIPS + "S6,2024-01-06,5,74,7,0.6\n")) == (1, 0, 8)
    assert lab.strengths() == [0.5, 0.5, 0.55, 0.6, 0.65, 0.7, 0.85]
    assert lab.queue() == []
    old, new = review.history(lab.site, new_id)
    assert (old["ucs_mpa"], old["status"], new["source_row"]) == (850, "replaced", 8)
    assert new["changes"] == {"ucs_mpa": ("850", "0.85")}
    assert [(e["action"], e["who"]) for e in new["events"]] == [("correct", "Ana")]
    with warehouse.reading(lab.site.database) as db:
        assert [entry["action"] for entry in audit.entries(db)] == ["reject", "release", "correct"]


@pytest.mark.parametrize(
    ("answer", "options", "after"),
    [
        (review.release, {}, [0.45, 0.5, 0.5, 0.65, 0.75]),
        (review.release, {"keep_both": True}, [*GOOD, 0.75]),
        (review.reject, {}, GOOD),
    ],
)
def test_the_old_figure_stands_until_qa_answers_its_correction(lab, answer, options, after):
    edition = SLIPS.replace("0.7\n", "0.75\n")
    assert lab.take(edition).corrections == 1
    assert lab.strengths() == GOOD
    correction = lab.queue()[-1]
    assert correction["changes"] == {"ucs_mpa": ("0.7", "0.75")}
    answer(lab.site, [correction["value_id"]], **QA, **options)
    assert tally(lab.take(edition)) == (0, 0, 8)
    assert (lab.strengths(), len(lab.queue())) == (after, 3)


def test_a_slip_mended_in_the_workbook_waits_once_and_not_twice(lab):
    lab.take(SLIPS.replace("850", "0.85"))
    assert [row["query"] for row in lab.queue()] == ["held", "held", "correction"]


def test_a_deleted_low_break_stays_in_use_and_is_shown_to_qa_until_it_returns(lab):
    assert lab.take(SLIPS.replace("S3,2024-01-03,5,74,7,0.45\n", "")).vanished == 1
    assert lab.strengths() == GOOD
    assert (lab.queue()[0]["value_id"], lab.queue()[0]["query"]) == (6, "vanished")
    lab.take(SLIPS + "\n")
    assert len(lab.queue()) == 3


def test_a_sample_is_corrected_as_a_whole_and_stays_one_sample(lab):
    review.correct(lab.site, 8, {"solids_pct": "74"}, whole_sample=True, **QA)
    review.correct(lab.site, 1, {"cast_date": "2023-12-31"}, whole_sample=True, **QA)
    assert [row["value_id"] for row in lab.queue()] == [7]
    values = lab.values().set_index("sample_key")
    assert values.loc["S5", "solids_pct"].tolist() == [74, 74]
    assert values.loc["S1", "age_days"].tolist() == [7, 7]
    assert results.load_values(lab.site, ("pending",))["test_date"].tolist() == [
        pd.Timestamp("2024-01-28")
    ]


def test_a_cell_that_qa_blanked_stays_blank(lab):
    review.correct(lab.site, 6, {"binder_pct": ""}, **QA)
    lab.take(SLIPS)
    assert lab.values()["binder_pct"].isna().sum() == 1


def test_a_new_test_date_moves_the_age(lab):
    review.correct(lab.site, 6, {"test_date": "2024-01-12"}, **QA)
    assert lab.values()["age_days"].iloc[-1] == 9


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda site: review.correct(site, 7, {"ucs_mpa": "85"}, **QA), "unit slip"),
        (lambda site: review.correct(site, 7, {"ucs_mpa": "nan"}, **QA), "not a number"),
        (lambda site: review.correct(site, 7, {"ucs_mpa": "850"}, **QA), "changes nothing"),
        (lambda site: review.correct(site, 7, {"status": "accepted"}, **QA), "not a column"),
        (lambda site: review.release(site, [7], who="Ana", reason=" "), "a reason"),
        (lambda site: review.release(site, [7, 1], **QA), "needs no release"),
        (lambda site: review.release(site, [7], keep_both=True, **QA), "not a correction"),
        (lambda site: review.reject(site, [7, 10**12], **QA), "no value"),
    ],
)
def test_an_answer_that_makes_no_sense_changes_nothing(lab, act, message):
    before = lab.counts()
    with pytest.raises(StopewatchError, match=message):
        act(lab.site)
    assert lab.counts() == before


def test_qa_can_do_all_of_it_from_the_command_line(lab, cli, tmp_path):
    site, why = ["--site", lab.folder], ["--by", "Ana", "--reason", "Bench sheet"]
    listed = cli("held", *site)
    assert [value["value_id"] for value in listed["values"]] == [7, 8, 9]
    assert cli("findings", 1, "--out", tmp_path / "found.csv", *site)["findings"] == 4
    new_id = cli("correct", 7, "ucs_mpa=0.85", *site, *why)["value_id"]
    assert "newer version" in cli("release", 7, *site, *why, exits=1)
    assert cli("release", 8, *site, *why) == {"released": [8]}
    assert cli("reject", "--file", 1, *site, *why) == {"rejected": [9]}
    assert [version["value_id"] for version in cli("trace", 7, *site)["versions"]] == [7, new_id]
    assert cli("held", *site)["to_review"] == 0
