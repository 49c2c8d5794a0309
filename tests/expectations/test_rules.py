import json

import numpy as np
import pandas as pd
import pytest
from support.validation import COLUMNS, dates, day, found, held, values

from stopewatch import expectations
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import parse_settings
from stopewatch.expectations.engine import run
from stopewatch.expectations.finding import Rule

OXIDES = {"sio2_pct": 20.0, "cao_pct": 60.0, "al2o3_pct": 5.0, "fe2o3_pct": 3.0, "so3_pct": 2.0}
MASSES = {"cement_kg": 5.0, "tailings_kg": 95.0, "water_kg": 35.0}


@pytest.fixture(scope="module")
def history():
    strengths = np.random.default_rng(0).lognormal(0, 0.15, 200)
    return values(*({"sample_id": f"H{n}", "ucs_mpa": ucs} for n, ucs in enumerate(strengths)))


def test_each_impossible_row_is_held_and_each_unusual_one_only_warned_of():
    cases = [
        ({}, None, None),
        ({"solids_pct": 0.74}, "hold", "out of range"),
        ({"ucs_mpa": -1.0}, "hold", "out of range"),
        ({"age_days": np.nan}, "hold", "no age"),
        ({"age_days": np.nan, "ucs_mpa": np.nan, "state": "pending"}, None, None),
        (dates("2024-03-01", "2024-02-01"), "hold", "broken before cast"),
        (dates("2024-03-01", "2024-03-08"), "hold", "age contradicts dates"),
        (dates("2024-03-01", "2024-03-30"), None, None),
        (dates("2025-03-01", "2025-03-29"), "hold", "cast in the future"),
        (MASSES, None, None),
        (MASSES | {"water_kg": 55.0}, "hold", "solids contradict masses"),
        (MASSES | {"binder_pct": 9.0}, "warn", "binder contradicts masses"),
        (OXIDES | {"k2o_pct": 60.0}, "hold", "oxides over 100%"),
        (OXIDES | {"so3_pct": 1.0, "cao_pct": 57.6, "mgo_pct": 1.0}, "warn", "oxides under 100%"),
        (OXIDES | {"k2o_pct": 5.0, "na2o_pct": 5.0, "alkali_pct": 10.0}, None, None),
        ({"sio2_pct": 30.0, "cao_pct": 10.0}, None, None),
        ({"d10_um": 50.0, "d90_um": 5.0}, "hold", "grading out of order"),
        ({"ucs_mpa": 0.0}, "warn", "zero strength"),
        ({"ucs_mpa": np.nan, "state": "too_soft"}, "warn", "too soft to test"),
        ({"solids_pct": 40.0}, "warn", "unusual value"),
        ({"solids_pct": np.nan}, "warn", "missing input"),
    ]
    expected = {(n, severity, rule) for n, (_, severity, rule) in enumerate(cases) if rule}
    assert found(values(*(row for row, _, _ in cases))) == expected


def test_kilopascals_in_a_megapascal_column_are_held_also_below_the_limit(history):
    slips = values(*({"ucs_mpa": ucs} for ucs in (850.0, 150.0, 85.0, 30.0, 1.1)))
    assert held(slips, history) == {0, 1, 2, 3}
    assert held(slips) == {0, 1, 2, 3}


def test_a_slip_is_found_with_no_mix_to_go_by():
    strengths = (0.9, 1.1, 85.0, 1.3, 0.7, 2.0)
    frame = values(*({"ucs_mpa": ucs} for ucs in strengths), usual={"age_days": 28.0})
    assert held(frame) == {2}


def test_a_first_file_wholly_in_kilopascals_is_wholly_held():
    frame = values(*({"ucs_mpa": ucs} for ucs in (85.0, 420.0, 900.0)), usual={"age_days": 7.0})
    assert held(frame) == {0, 1, 2}


def test_a_strong_mix_is_not_held_at_a_weak_site(history):
    shotcrete = {"binder_pct": 22.0, "solids_pct": 91.0, "ucs_mpa": 45.0}
    sill = {"binder_pct": 25.0, "solids_pct": 80.0, "ucs_mpa": 18.0}
    assert held(values(shotcrete, sill, {"ucs_mpa": 2.5}), history) == set()


def test_a_strength_like_one_that_qa_released_is_accepted(history):
    released = pd.concat([history, values({"sample_id": "R", "ucs_mpa": 30.0})])
    assert held(values({"ucs_mpa": 32.0}, {"ucs_mpa": 150.0}), released) == {1}


def test_a_real_low_break_is_warned_of_and_never_held(history):
    low = values(*({"ucs_mpa": ucs} for ucs in (0.3, 0.01, 0.0001)))
    assert found(low, history) == {(n, "warn", "unusual strength") for n in range(3)}


def test_an_input_outside_the_sites_own_range_earns_a_warning(history):
    assert found(values({"binder_pct": 12.0}, {}), history) == {(0, "warn", "unusual value")}


def test_replicates_and_ages_are_compared_with_those_on_record():
    earlier = values(
        *({"sample_id": "A", "ucs_mpa": 1.0} for _ in range(2)),
        {"sample_id": "B", "age_days": 7.0, "ucs_mpa": 1.5},
    )
    later = values({"sample_id": "A", "ucs_mpa": 0.6}, {"sample_id": "B", "ucs_mpa": 1.0})
    assert found(later, earlier) == {
        (0, "warn", "replicates disagree"),
        (1, "warn", "strength falls with age"),
    }


def test_a_slip_does_not_cast_doubt_on_its_replicate():
    frame = values({"sample_id": "A", "ucs_mpa": 0.9}, {"sample_id": "A", "ucs_mpa": 85.0}, {})
    assert found(frame) == {(1, "hold", "likely unit slip")}


def test_a_void_test_is_pointed_out_only_under_jgj70():
    frame = values(*({"sample_id": "A", "ucs_mpa": ucs} for ucs in (0.82, 1.0, 1.18)))
    jgj70 = parse_settings(COLUMNS + "[validation]\ncombine = 'jgj70'")
    assert found(frame) == set()
    assert found(frame, settings=jgj70) == {(n, "warn", "void under JGJ/T 70") for n in range(3)}


def test_a_copied_set_and_a_mean_that_disagrees_earn_warnings():
    def cubes(row, mean, cast):
        cells = {"sample_id": f"P{row}", "source_row": row, "stated_mean_mpa": mean}
        return [cells | {"cast_date": day(cast), "ucs_mpa": ucs} for ucs in (1.0, 1.05, 1.06)]

    frame = values(
        *cubes(2, 1.04, "2024-01-01"), *cubes(3, 1.04, "2024-01-02"), *cubes(4, 1.14, "2024-06-01")
    )
    repeated = {(n, "warn", "repeated set") for n in (3, 4, 5)}
    assert found(frame) == repeated | {(n, "warn", "mean disagrees") for n in (6, 7, 8)}


def test_every_bad_row_is_found_beyond_the_librarys_sample_of_200():
    assert len(held(values(*[{"solids_pct": 740.0}] * 450))) == 450


def test_a_check_that_cannot_run_is_not_a_pass():
    rule = Rule("out of range", "hold", "cu", "cu", "", "", 0, 1)
    with pytest.raises(StopewatchError, match="cu could not be checked"):
        run([rule], pd.DataFrame({"cu": [0.5, "fine"]}))


def test_a_sites_own_column_is_checked_whatever_its_label():
    own = parse_settings(COLUMNS + '[columns.ph]\nlabel = "pH {0}"\nlow = 0\nhigh = 14')
    [finding] = expectations.validate(values({"ph": 71.0}), own)
    assert (finding.column, finding.value) == ("ph", "71")
    assert finding.message == "pH {0} must be from 0 to 14."


def test_the_exported_suite_loads_in_great_expectations_with_the_sites_limits(history):
    import great_expectations as gx

    own = parse_settings(COLUMNS + "high = 12")
    suite = gx.ExpectationSuite(**json.loads(expectations.suite_json(own, history)))
    [strength] = [each for each in suite.expectations if each.column == "ucs_mpa"]
    assert (strength.max_value, strength.meta["rule"]) == (12, "out of range")


@pytest.mark.parametrize(("bound", "unusual"), [("usual_low = 6", {0}), ("usual_high = 3", {0, 1})])
def test_a_set_bound_stands_alone_where_it_crosses_the_learned_one(history, bound, unusual):
    own = parse_settings(COLUMNS.replace("binder_pct]", f"binder_pct]\n{bound}"))
    findings = found(values({}, {"binder_pct": 6.5}), history, own)
    assert findings == {(n, "warn", "unusual value") for n in unusual}


def test_rows_that_share_no_id_row_or_mix_are_not_replicates():
    bare = {"age_days": 28.0, "sample_id": None}
    assert {
        rule for _, _, rule in found(values({"ucs_mpa": 1.0}, {"ucs_mpa": 2.0}, usual=bare))
    } == {"no mix"}
