"""Each sample has one mix, each break its real age, and nothing counts twice."""

from datetime import timedelta

import pandas as pd
import pytest
from support.intake import BOOK, HEADER, MIX, QA, Lab, tally

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.warehouse import audit
from stopewatch.warehouse.lab import record

S1 = {"sample_id": "S1", "cast_date": "2024-01-01", "binder_pct": 5, "solids_pct": 74}
SET = [1.21, 1.18, 1.25]
WIDE = (
    "sample_id,cast_date,binder_pct,solids_pct,UCS 28 d 1 (MPa),UCS 28 d 2 (MPa),UCS 28 d 3 (MPa)\n"
)


class Bench(Lab):
    def enter(self, *rows):
        return self.take(typed_rows.encode(rows), f"entry{typed_rows.SUFFIX}", channel="form")

    def register(self, sample=S1, ages=(7, 28)):
        return self.enter(*(sample | {"planned_age_days": age} for age in ages))

    def break_set(self, strengths=SET, **cells):
        return self.enter(*({"sample_id": "S1"} | cells | {"ucs_mpa": ucs} for ucs in strengths))

    def samples(self):
        with warehouse.reading(self.site.database) as db:
            return {sample.key: sample for sample in record.samples(db)}

    def breaks(self, key="S1"):
        return {each.planned_age_days: each.state for each in self.samples()[key].breaks}

    def waiting(self):
        return [row["value_id"] for row in self.queue()]

    def rules(self):
        return {
            f["rule"] for row in self.queue() for f in row["findings"] if f["severity"] == "hold"
        }


@pytest.fixture
def lab(tmp_path):
    return Bench(tmp_path, (*MIX, "sample_id", "cast_date"))


def history(days, per_day=2):
    """Two specimens at 7 days from each sample, none of them equal."""
    rows = [
        [f"S{n}", pd.Timestamp("2024-01-01") + timedelta(days=n // per_day), 5, 74, 7, ucs]
        for n in range(days * per_day)
        for ucs in (0.5 + n / 1000, 0.55 + n / 1000)
    ]
    return pd.DataFrame(rows, columns=HEADER.strip().split(",")).round({"ucs_mpa": 3})


@pytest.mark.parametrize("form_first", [True, False])
def test_a_break_on_day_27_and_the_same_figures_under_28_days_are_one_at_its_true_age(
    lab, form_first
):
    ways = [
        lambda: lab.break_set(**S1, test_date="2024-01-28"),
        lambda: lab.take(WIDE + "S1,2024-01-01,5,74,1.21,1.18,1.25\n"),
    ]
    assert [tally(way()) for way in ways[:: 1 if form_first else -1]] == [(3, 0, 0), (0, 0, 3)]
    assert lab.values()[["age_days", "planned_age_days"]].values.tolist() == [[27, 28]] * 3


def test_a_break_made_four_days_early_is_not_due_and_a_later_one_is_a_break_of_its_own(lab):
    lab.register()
    lab.break_set(test_date="2024-01-25")
    lab.break_set([1.4, 1.45], test_date="2024-02-10")
    assert lab.breaks() == {7: "due", 28: "made", 40: "made"}
    assert lab.samples()["S1"].break_at(28).age_days == 24


def test_a_set_typed_again_is_in_once_and_with_one_figure_changed_is_a_correction(lab):
    lab.break_set(**S1, age_days=28)
    assert tally(lab.break_set(age_days=28)) == (0, 0, 3)
    assert tally(lab.break_set([1.21, 1.81, 1.25], age_days=28)) == (0, 1, 2)
    assert lab.queue()[0]["changes"] == {"ucs_mpa": ("1.18", "1.81")}


def test_another_mix_for_a_sample_is_held_and_once_confirmed_is_the_mix_of_all_of_it(lab):
    lab.register(S1 | {"sample_id": "0042", "stope": "14-1"})
    lab.break_set([0.5, 0.52], sample_id="42", age_days=7)
    other = S1 | {"sample_id": "42", "binder_pct": 7, "stope": "14-2"}
    assert lab.register(other, (28, 56)).corrections == 2
    assert lab.rules() == {"sample differs"}
    [sample] = lab.samples().values()
    assert (sample.sample_id, sample.stope, sample.cells["binder_pct"]) == ("0042", "14-1", 5)

    review.release(lab.site, lab.waiting()[:1], **QA)
    assert lab.waiting() == []
    assert lab.values()[["binder_pct", "stope"]].values.tolist() == [[7, "14-2"]] * 2
    assert lab.breaks("0042") == {7: "made", 28: "due", 56: "due"}


def test_a_result_does_not_answer_the_question_about_its_samples_mix(lab):
    lab.register()
    lab.register(S1 | {"binder_pct": 7}, (28,))
    lab.break_set(age_days=28)
    assert (lab.rules(), lab.values()["binder_pct"].tolist()) == ({"sample differs"}, [5] * 3)
    review.release(lab.site, lab.waiting(), **QA)
    assert (lab.strengths(), lab.values()["binder_pct"].tolist()) == (sorted(SET), [7] * 3)


def test_in_a_first_file_the_row_that_differs_from_the_rest_of_its_sample_is_held(lab):
    taken = lab.take(BOOK.replace("S1,2024-01-01,5,74,7,0.5\n", "S1,2024-01-01,6,74,7,0.55\n", 1))
    assert tally(taken) == (4, 1, 0)
    with pytest.raises(StopewatchError, match="second mix"):
        review.release(lab.site, [1], keep_both=True, **QA)
    review.correct(lab.site, 1, {"binder_pct": "5"}, **QA)
    assert (lab.waiting(), lab.values().query("sample_id == 'S1'")["binder_pct"].tolist()) == (
        [],
        [5, 5],
    )


def test_ids_that_count_the_specimens_of_each_mix_name_no_sample(lab):
    rows = [
        f"{n},2024-01-01,{binder},74,7,{binder / 10 + n / 100}"
        for binder in (4, 5, 6)
        for n in (1, 2, 3)
    ]
    assert tally(lab.take(HEADER + "\n".join(rows))) == (9, 0, 0)
    assert len(lab.samples()) == 3
    assert tally(lab.take(HEADER + "\n".join(rows[::-1]))) == (0, 0, 9)


def test_a_mix_corrected_on_one_value_is_its_samples_and_the_old_workbook_does_not_undo_it(lab):
    lab.take(BOOK)
    review.correct(lab.site, 1, {"binder_pct": "5.5", "cast_date": "2023-12-31"}, **QA)
    assert tally(lab.take(BOOK.replace("28,\n", "28,1.2\n"))) == (1, 0, 5)
    own = lab.values().query("sample_key == 'S1'")
    assert (
        own[["binder_pct", "cast_date"]].values.tolist() == [[5.5, pd.Timestamp("2023-12-31")]] * 3
    )


def test_what_one_row_first_says_of_its_sample_is_said_of_all_its_rows(lab):
    lab.take(BOOK)
    lab.break_set(age_days=28, stope="14-1", target_mpa=1)
    assert lab.values().query("stope == '14-1'")["age_days"].tolist() == [7, 7, 28, 28, 28]


def test_a_result_under_the_wrong_sample_leaves_its_break_due_once_rejected_or_moved(lab):
    lab.register()
    lab.register(S1 | {"sample_id": "S2", "cast_date": "2024-01-02", "binder_pct": 6})
    lab.break_set(age_days=28)
    lab.break_set([0.5], test_date="2024-01-09")
    *late, early = lab.values()["value_id"].tolist()
    review.reject(lab.site, late[:1], **QA)
    assert lab.breaks() == {7: "made", 28: "made"}
    review.reject(lab.site, late[1:], **QA)
    review.correct(lab.site, early, {"sample_id": "s2"}, **QA)
    assert (lab.breaks(), lab.breaks("S2")) == ({7: "due", 28: "due"}, {7: "made", 28: "due"})
    assert lab.values()[["sample_id", "binder_pct", "age_days"]].values.tolist() == [["S2", 6, 7]]
    assert lab.counts()["pending"] == 3
    assert tally(lab.break_set([1.3, 1.32], age_days=28)) == (2, 0, 0)


def test_a_sample_that_is_renamed_leaves_no_break_behind(lab):
    lab.register()
    lab.break_set([0.5], age_days=7)
    review.correct(lab.site, 3, {"sample_id": "S9"}, whole_sample=True, **QA)
    assert (list(lab.samples()), lab.breaks("S9")) == (["S9"], {7: "made", 28: "due"})


def test_a_lost_or_cancelled_break_leaves_due_and_stays_on_its_sample(lab):
    lab.take(HEADER + "S1,2024-01-01,5,74,7,\n" + "S1,2024-01-01,5,74,28,\n" * 3)
    assert lab.take(WIDE + "S1,2024-01-01,5,74,lost,,\n", "wide.csv").not_made == 1
    review.reject(lab.site, [1], **QA)
    assert (lab.breaks(), lab.counts()["pending"]) == ({7: "cancelled", 28: "lost"}, 0)
    assert lab.take(WIDE + "S1,2024-01-01,5,74,,,\n", "old.csv").pending == 0
    lab.break_set(age_days=28)
    assert lab.breaks()[28] == "made"


@pytest.mark.parametrize("name", ["week {}.csv", "last 30 days.csv"])
def test_a_rolling_export_troubles_qa_only_for_a_row_deleted_within_its_own_period(lab, name):
    rows = history(51)
    for week in range(3):
        assert lab.take(rows.iloc[28 * week + 2 : 28 * week + 120], name.format(week)).vanished == 0
    assert lab.take(rows.iloc[84:].drop(index=100), name.format(3)).vanished == 1
    assert [row["ucs_mpa"] for row in lab.queue()] == [rows["ucs_mpa"][100]]
    assert len(lab.strengths()) == len(rows) - 2


def test_an_id_alone_means_the_sample_whose_break_is_open(lab):
    lab.break_set(**S1, age_days=28)
    lab.register(S1 | {"cast_date": "2025-01-03", "binder_pct": 6})
    log = "sample_id,age_days,ucs_mpa\nS1,28,1.5\nS1,28,1.21\n"
    assert tally(lab.take(log, "log.csv")) == (2, 0, 0)
    assert lab.values()["binder_pct"].tolist() == [5, 5, 5, 6, 6]
    assert tally(lab.take(log + "\n", "again.csv")) == (0, 0, 2)


def test_a_log_with_the_planned_age_and_the_true_test_date_finds_its_sample(lab):
    lab.register()
    lab.take("sample_id,test_date,age_days,ucs_mpa\nS1,2024-01-31,28,1.2\n", "log.csv")
    assert (lab.breaks(), lab.values()["age_days"].tolist()) == ({7: "due", 28: "made"}, [30])


@pytest.mark.parametrize("rows", [slice(0, 2), slice(0, 4)], ids=["alone", "beside others"])
def test_a_days_file_sent_again_with_an_id_retyped_is_a_question_for_qa(lab, rows):
    day = history(1)[rows]
    lab.take(day, "monday.csv")
    assert lab.take(day.replace("S0", "S70"), "monday (2).csv").corrections == 2
    assert len(lab.strengths()) == len(day)
    review.release(lab.site, lab.waiting(), **QA)
    assert (len(lab.strengths()), "S0" in lab.samples()) == (len(day), False)


def test_two_labs_with_the_same_ids_dates_and_mix_are_kept_apart_once_told(lab):
    lab.take(BOOK)
    theirs = BOOK.replace("0.7\n", "0.72\n")
    assert tally(lab.take(theirs, "check.csv", origin="external")) == (5, 0, 0)
    assert tally(lab.take(theirs + "\n", "check.csv", origin="external")) == (0, 0, 5)
    assert tally(lab.take(BOOK + "\n")) == (0, 0, 5)
    assert lab.values().groupby("origin")["sample_key"].nunique().to_dict() == {
        "external": 3,
        "plant": 3,
    }
    assert lab.waiting() == []


def test_correcting_a_whole_sample_leaves_a_held_change_held(lab):
    table = history(2).assign(slump_mm=200)
    lab.take(table)
    lab.take(table.replace(0.55, 0.95))
    review.correct(lab.site, 1, {"slump_mm": "210"}, whole_sample=True, **QA)
    [change] = lab.queue()
    assert (change["changes"], lab.rules()) == ({"ucs_mpa": ("0.55", "0.95")}, {"correction"})
    own = lab.values().query("sample_id == 'S0'")
    assert own[["ucs_mpa", "slump_mm"]].values.tolist() == [[0.5, 210], [0.55, 210]]
    review.release(lab.site, [change["value_id"]], **QA)
    assert lab.values().query("sample_id == 'S0'")["ucs_mpa"].tolist() == [0.5, 0.95]
    with warehouse.reading(lab.site.database) as db:
        assert [entry["action"] for entry in audit.entries(db)] == ["release", "correct"]


def test_rows_with_no_id_are_two_samples_where_they_have_two_targets(lab):
    header = "cast_date,binder_pct,solids_pct,age_days,target_mpa,ucs_mpa\n"
    lab.take(header + "2024-01-01,5,74,28,0.5,0.7\n2024-01-01,5,74,28,1,0.9\n")
    assert [sample.target_mpa for sample in lab.samples().values()] == [0.5, 1]


def test_cubes_and_cylinders_of_one_break_are_two_tests_of_which_the_weaker_counts(lab):
    lab.break_set([1.5, 1.7], **S1, age_days=28, specimen_shape="cube")
    assert tally(lab.break_set([1.2, 1.5], age_days=28, specimen_shape="cylinder")) == (2, 0, 0)
    assert lab.samples()["S1"].break_at(28).strength_mpa() == pytest.approx(1.35)


def test_in_a_bare_list_of_results_a_good_row_does_not_hide_a_failed_one_of_its_day(tmp_path):
    lab = Bench(tmp_path, ("cast_date", "target_mpa", "age_days", "ucs_mpa"))
    rows = [f"2024-01-01,1,28,{ucs}\n" for ucs in (0.9, 1.3, 1.3, 1.1)]
    header = "cast_date,target_mpa,age_days,ucs_mpa\n"
    lab.take(header + "".join(rows[:3]))
    assert tally(lab.take(header + "".join(rows[::-1]))) == (1, 0, 3)
    strengths = [sample.break_at(28).strength_mpa() for sample in lab.samples().values()]
    assert sorted(strengths) == [0.9, 1.1, 1.3, 1.3]


def test_the_newest_sample_is_missed_from_a_workbook_under_any_name_but_not_from_an_older_copy(lab):
    rows = history(6)
    lab.take(rows, "register.csv")
    assert lab.take(rows[:14], "register, old.csv").vanished == 0
    assert lab.take(rows[:-2], "register v2.csv").vanished == 2
    review.release(lab.site, lab.waiting(), **QA)
    assert (lab.waiting(), len(lab.strengths())) == ([], 24)


def test_a_stope_keeps_one_spelling_before_it_has_any_result(lab):
    lab.register(S1 | {"stope": "North 2"})
    lab.register(S1 | {"sample_id": "S2", "cast_date": "2024-01-05", "stope": "north2"})
    assert {sample.stope for sample in lab.samples().values()} == {"North 2"}


def test_a_cast_date_edited_in_the_workbook_moves_the_whole_sample_once_confirmed(lab):
    lab.take(BOOK)
    edited = BOOK.replace("2024-01-01", "2023-12-30").replace("28,\n", "28,1.2\n")
    assert tally(lab.take(edited)) == (0, 3, 3)
    review.release(lab.site, lab.waiting(), **QA)
    [moved] = [sample for sample in lab.samples().values() if sample.sample_id == "S1"]
    assert (str(moved.cast_date), lab.breaks(moved.key)) == ("2023-12-30", {7: "made", 28: "made"})
    assert tally(lab.take(BOOK + "\n")) == (0, 0, 5)
    assert len(lab.samples()) == 3


def test_an_age_that_its_dates_cannot_bear_is_held_until_it_is_corrected(lab):
    lab.register()
    assert tally(lab.break_set([1.2], **S1, age_days=280, test_date="2024-01-29")) == (0, 1, 0)
    review.correct(lab.site, lab.waiting()[0], {"age_days": "28"}, **QA)
    assert lab.breaks() == {7: "due", 28: "made"}


def test_a_break_wrongly_written_as_lost_is_due_once_that_is_rejected(lab):
    lab.take(WIDE + "S1,2024-01-01,5,74,lost,,\n")
    review.reject(lab.site, [1], **QA)
    assert lab.breaks() == {28: "due"}


def test_a_figure_typed_over_a_rejected_one_goes_back_to_qa(lab):
    lab.take(BOOK)
    review.reject(lab.site, [5], **QA)
    assert tally(lab.take(BOOK.replace("0.7\n", "0.75\n"))) == (0, 1, 4)
