from dataclasses import replace
from datetime import datetime
from itertools import chain, combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.verdicts import SOFT, corrected, held, judge_all, sample, specimen

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import Query, Status
from stopewatch.domain.settings import parse_settings
from stopewatch.domain.verdicts.fill import JudgedFill, stopes
from stopewatch.domain.verdicts.samples import Statement
from stopewatch.domain.verdicts.scatter import StrengthScatter
from stopewatch.reports.verdicts import wording

MOVING_MEAN = {"compliance": {"mean_of_tests": 3, "floor_pct": 85}}
SAID = Statement("Eve", "Cores passed", datetime(2025, 6, 1))


def verdict(breaks, **about):
    return judge_all(sample(breaks, **about))[0].verdict


def accepting(*samples):
    return {(each.key, each.shortfall): SAID for each in judge_all(*samples)}


@pytest.mark.parametrize(
    ("breaks", "days_old", "expected"),
    [
        ({7: 0.5, 28: [0.99, 1.01]}, 30, "pass"),
        ({7: 1.1, 28: "due"}, 10, "pass"),
        ({7: 1.1, 28: "lost"}, 40, "pass"),
        ({7: SOFT, 28: 1.2}, 30, "pass"),
        ({7: 0.5, 28: 0.99}, 30, "fail"),
        ({7: 1.1, 28: 0.9}, 30, "fail"),
        ({28: 1.2, 56: 0.9}, 60, "fail"),
        ({28: 0.9, 56: 1.2}, 60, "fail"),
        ({28: "lost", 56: 0.9}, 60, "fail"),
        ({28: SOFT}, 30, "fail"),
        ({28: [SOFT, 3.0, 3.0]}, 30, "fail"),
        ({7: 0.5, 28: "due"}, 28, "pending"),
        ({7: 0.5}, 10, "pending"),
        ({3: 1.1, 7: 0.9, 28: "due"}, 10, "pending"),
        ({7: 0.5, 28: "due"}, 29, "missed"),
        ({7: 0.5}, 29, "missed"),
        ({7: 0.5, 28: "lost"}, 10, "missed"),
        ({28: "cancelled", 56: 1.2}, 60, "missed"),
        ({28: held(1.2)}, 30, "unclear"),
        ({28: held(0.5)}, 30, "unclear"),
        ({7: 1.1, 28: held(7.9)}, 30, "unclear"),
        ({7: held(1.1), 28: "due"}, 10, "unclear"),
        ({28: 1.2, 56: held(0.9)}, 60, "unclear"),
        ({28: corrected(1.2, 0.9)}, 30, "unclear"),
        ({28: corrected(1.2, 1.2, target_mpa=1.5)}, 30, "unclear"),
        ({28: specimen(1.2, query=Query.VANISHED)}, 30, "unclear"),
        ({28: corrected(1.2, 1.3)}, 30, "pass"),
        ({7: held(0.5), 28: 1.2}, 30, "pass"),
        ({7: held(0.5), 28: "due"}, 10, "pending"),
        ({28: corrected(0.9, 1.2)}, 30, "fail"),
        ({28: specimen(0.9, query=Query.VANISHED)}, 30, "fail"),
    ],
)
def test_a_sample_is_judged_on_its_breaks(breaks, days_old, expected):
    assert verdict(breaks, days_old=days_old) == expected


def test_a_sample_is_judged_at_its_own_age_and_else_at_the_sites():
    breaks = {28: 0.8, 56: 1.1}
    assert verdict(breaks, target=(1.0, 56)) == "pass"
    assert verdict(breaks, target=(1.0, None)) == "fail"
    [judged] = judge_all(
        sample(breaks, target=(None, None)), site={"target_mpa": 1, "target_age_days": 56}
    )
    assert judged.verdict == "pass"


def test_a_failure_says_from_which_day_the_fill_reached_its_target():
    [judged] = judge_all(sample({28: 0.9, 56: 0.95, 90: 1.2}))
    assert wording.why(judged).endswith("At strength from day 90.")


def test_a_mean_that_equals_its_target_passes_and_one_just_under_does_not_read_as_equal():
    assert verdict({28: [0.1, 0.7]}, target=(0.4, 28)) == "pass"
    [judged] = judge_all(sample({28: 0.7696}, target=(0.77, 28)))
    assert judged.verdict == "fail" and "0.7696 MPa" in wording.why(judged)


def test_cubes_do_not_lift_cylinders_and_a_void_test_can_fail_but_not_pass():
    shapes = [specimen(1.4, shape="cube"), specimen(0.9, shape="cylinder")]
    assert verdict({28: shapes}) == "fail"
    void = [sample({28: [0.8, 1.2, 1.6]}), sample({28: [0.5, 0.8, 1.1]})]
    judged = judge_all(*void, validation={"combine": "jgj70"})
    assert [each.verdict for each in judged] == ["missed", "fail"]


def test_a_moving_mean_carries_a_test_above_its_floor_but_not_below():
    strengths = [1.2, 1.1, 0.9, 0.95, 1.5, 0.84]
    series = [sample({28: mpa}, days_old=100 - day) for day, mpa in enumerate(strengths)]
    found = [each.verdict for each in judge_all(*series, **MOVING_MEAN)]
    assert found == ["pass", "pass", "pass", "fail", "pass", "fail"]


@pytest.mark.parametrize("other", [{"stope": "B"}, {"target": (1.5, 28)}, {"origin": "core"}])
def test_a_moving_mean_borrows_nothing_from_other_fill(other):
    series = [sample({28: 2.0}, days_old=101, **other), sample({28: 0.9})]
    assert judge_all(*series, **MOVING_MEAN)[1].verdict == "fail"


def test_a_moving_mean_is_unclear_while_a_test_in_it_is_held():
    series = [sample({28: 1.2}), sample({28: held(0.6)}), sample({28: 0.9})]
    found = [each.verdict for each in judge_all(*series, **MOVING_MEAN)]
    assert found == ["pass", "unclear", "unclear"]


def test_a_floor_needs_a_mean():
    with pytest.raises(StopewatchError, match="needs a moving mean"):
        parse_settings("[compliance]\nfloor_pct = 80")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (sample({28: 1.1}), "passed"),
        (sample({28: 0.9}), "failed"),
        (sample({28: "due"}, days_old=5), "incomplete"),
        (sample({28: "lost"}), "incomplete"),
        (sample({28: held(1.2)}), "incomplete"),
        (sample({28: 1.2}, target=(None, None)), "incomplete"),
        (sample({28: 1.2}, target=(0, 28)), "incomplete"),
        (sample({28: 0.5}, origin="core"), "passed"),
        (sample({28: 0.5}, stope=None, pour_id="P1"), "incomplete"),
        (sample({28: corrected(0.5, 0.5, stope="A")}, stope="B"), "incomplete"),
    ],
)
def test_a_stope_passes_only_if_every_sample_of_the_plant_does(other, expected):
    stope = stopes(judge_all(sample({28: 1.2}, pour_id="P1"), other))["A"]
    assert stope.verdict == expected
    if other.origin == "core":
        assert "Below target, but not counted" in wording.fill_summary(stope)


def test_cores_alone_do_not_pass_a_stope():
    assert stopes(judge_all(sample({28: 2.0}, origin="core")))["A"].verdict == "incomplete"


@pytest.mark.parametrize(
    ("later", "changes", "expected"),
    [
        ({}, {}, "passed"),
        ({56: 1.2}, {}, "passed"),
        ({56: 0.95}, {}, "failed"),
        ({28: 0.7}, {}, "failed"),
        ({}, {"target_mpa": 1.5}, "failed"),
        ({}, {"stope": "B"}, "failed"),
        ({56: held(0.5)}, {}, "incomplete"),
    ],
)
def test_an_acceptance_covers_only_the_failure_that_the_engineer_saw(later, changes, expected):
    seen = sample({28: 0.9})
    now = replace(seen, breaks=sample({28: 0.9} | later).breaks, **changes)
    assert JudgedFill(judge_all(now, acceptances=accepting(seen))).verdict == expected


def test_the_pass_rate_counts_missed_and_unclear_but_not_young_samples():
    young = sample({7: 1.2, 28: "due"}, days_old=10)
    old = [sample({28: given}) for given in (1.2, 0.9, "lost", held(0.5))]
    assert JudgedFill(judge_all(young, *old)).pass_rate == 0.25
    assert wording.rate(299 / 300) == "99%"


def test_scatter_is_split_between_and_within_tests():
    scatter = StrengthScatter.of(judge_all(sample({28: [0.9, 1.1]}), sample({28: [1.8, 2.2]})))
    assert vars(scatter) == pytest.approx(
        {"n_tests": 2, "mean_mpa": 1.5, "cv_between": 0.5**0.5 / 1.5, "cv_within": 0.02**0.5}
    )
    assert StrengthScatter.of(judge_all(sample({28: 2.0}), sample({28: SOFT}))).mean_mpa == 1


STRENGTHS = st.sampled_from([SOFT, 0.4, 0.9, 1.0, 1.1, 1.7])
SPECIMENS = st.one_of(
    STRENGTHS.map(lambda mpa: [specimen(mpa)]),
    STRENGTHS.map(lambda mpa: [held(mpa)]),
    st.builds(corrected, STRENGTHS, STRENGTHS),
)
BREAKS = st.dictionaries(
    st.sampled_from([7, 28, 56]),
    st.lists(SPECIMENS, min_size=1, max_size=3).map(lambda groups: [*chain(*groups)]),
    min_size=1,
)


def with_released(breaks, released):
    """Return the strengths in use once QA has released these and rejected the other held rows."""
    replaced = {each.lineage_id for each in released}
    kept = {
        age: [
            replace(each, status=Status.ACCEPTED, query=None)
            for each in specimens
            if each in released or (each.status == "accepted" and each.lineage_id not in replaced)
        ]
        for age, specimens in breaks.items()
    }
    return {age: specimens or "due" for age, specimens in kept.items()}


@settings(max_examples=300)
@given(BREAKS)
def test_a_pass_survives_every_answer_and_a_held_row_hides_no_failure(breaks):
    waiting = [each for specimens in breaks.values() for each in specimens if each.status == "held"]
    answers = [c for size in range(len(waiting) + 1) for c in combinations(waiting, size)]
    outcomes = [verdict(with_released(breaks, released)) for released in answers]
    shown = verdict(breaks)
    assert (shown == "fail") == (outcomes[0] == "fail")
    assert shown in ("fail", "unclear") or set(outcomes) == {shown}


def test_a_pass_that_rests_on_a_rejected_weak_result_says_so():
    fill = JudgedFill(judge_all(sample({28: [1.1, specimen(0.4, Status.REJECTED)]})))
    assert fill.verdict == "passed" and "rejected weak results" in wording.fill_summary(fill)
    assert "QA has rejected 0.4 MPa at 28 days." in wording.why(fill.samples[0])
