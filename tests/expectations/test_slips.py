"""Slips that must be held, on a first import too, and real results that must not be."""

import numpy as np
import pandas as pd
import pytest
from support.validation import COLUMNS, dates, day, found, held, values

from stopewatch.domain.settings import parse_settings


def register(n_samples, seed=0):
    """Three specimens at 7 and at 28 days, of mixes whose strengths differ fivefold."""
    rng, rows = np.random.default_rng(seed), []
    for n in range(n_samples):
        binder_pct, batch = rng.choice([3.0, 4.5, 7.0, 9.0]), rng.normal(0, 0.15)
        for age in (7.0, 28.0):
            typical = 0.8 * (binder_pct / 5) ** 1.5 * (age / 28) ** 0.45
            sample = {"sample_id": f"R{n}", "binder_pct": binder_pct, "age_days": age}
            rows += [sample | {"ucs_mpa": typical * e} for e in rng.lognormal(batch, 0.07, 3)]
    return values(*rows)


def times(frame, factor, positions):
    return frame.assign(ucs_mpa=frame["ucs_mpa"] * np.where(frame.index.isin(positions), factor, 1))


@pytest.mark.parametrize("n_samples", [4, 15, 120])
@pytest.mark.parametrize("count", [1, 3], ids=["specimen", "set"])
def test_a_strength_ten_times_too_high_is_held_on_a_first_import(n_samples, count):
    for seed in range(3):
        start = 3 * np.random.default_rng(seed).integers(2 * n_samples)
        slips = set(range(start, start + count))
        assert held(times(register(n_samples, seed), 10, slips)) == slips


def test_a_sample_ten_times_too_high_at_every_age_is_held():
    assert held(times(register(40), 10, range(12, 18))) == set(range(12, 18))


def test_an_entry_ten_times_too_high_is_held_though_its_fill_is_weak():
    past, entry = register(30), register(31).tail(6).head(3).reset_index(drop=True)
    assert held(entry, past) == set()
    assert held(times(entry, 10, range(3)), past) == {0, 1, 2}
    assert held(times(entry, 10 * 0.6, range(3)), past) == {0, 1, 2}


def test_one_slip_on_record_does_not_let_later_ones_in():
    past = times(register(30), 10, range(3, 6))
    entry = past.iloc[3:6].assign(sample_id="New").reset_index(drop=True)
    assert held(entry, past) == {0, 1, 2}


def test_a_sites_very_first_set_is_judged_by_its_target():
    def first(*strengths):
        return values(*({"sample_id": "A", "ucs_mpa": s, "target_mpa": 0.7} for s in strengths))

    assert held(first(7.96, 8.1, 7.7)) == {0, 1, 2}
    assert held(first(1.9, 2.0, 2.1)) == set()


@pytest.mark.parametrize("low", [[3], [3, 4], [3, 4, 5], range(6)])
@pytest.mark.parametrize("n_samples", [4, 40])
def test_a_break_at_a_tenth_holds_neither_itself_nor_its_sound_neighbours(low, n_samples):
    assert held(times(register(n_samples), 0.1, low)) == set()


def test_a_result_cannot_come_from_the_future_but_a_planned_break_can():
    planned = {"state": "pending", "ucs_mpa": np.nan}
    cases = [
        (dates("2062-03-01", "2062-03-29"), "cast in the future"),
        (dates("2062-03-01", "2062-03-29") | planned, "cast in the future"),
        (dates("2024-12-20", "2025-01-17"), "tested in the future"),
        (dates("2024-12-20", "2025-01-17") | {"state": "too_soft"}, "tested in the future"),
        ({"cast_date": day("2024-12-01"), "age_days": 56.0}, "tested in the future"),
        (dates("1926-03-01", "1926-03-29"), "year too early"),
        (dates("2024-12-20", "2025-01-17") | planned, None),
        (dates("2025-01-08", "2025-02-05") | planned, None),
        # Broken on day 26, and written under "28 days" with no test date.
        ({"cast_date": day("2024-12-06"), "worked_out": "test_date", "ucs_mpa": 0.3}, None),
        (dates("2024-12-06", "2025-01-03"), "tested in the future"),
    ]
    holds = {
        (n, rule) for n, kind, rule in found(values(*(row for row, _ in cases))) if kind == "hold"
    }
    assert holds == {(n, rule) for n, (_, rule) in enumerate(cases) if rule}


def test_an_age_of_280_for_28_is_held_until_the_site_is_known_to_use_it():
    frame = register(20)
    frame.loc[3:5, "age_days"] = 280.0
    assert held(frame) == {3, 4, 5}
    assert held(frame.iloc[3:6].assign(sample_id="Next"), frame) == set()
    series = register(20).replace({"age_days": {7.0: 280.0}})
    assert held(series) == set()


def loaded(*pairs, **size):
    return values(*({"peak_load_kn": kn, "ucs_mpa": mpa} | size for kn, mpa in pairs))


def test_a_strength_that_contradicts_its_load_is_held_but_not_for_rounding_or_a_correction():
    agreeing = [(2.0, 1.02), (2.0, 0.89), (0.2, 0.12)]
    frame = loaded(*agreeing, (2.0, 1.35), (2.0, 0.0), (0.4, 1.02), diameter_mm=50.0)
    contradictions = {n for n, _, rule in found(frame) if rule == "strength contradicts load"}
    assert contradictions == {3, 4, 5}

    assert held(loaded((2.0, 1.5))) == set()
    usual_size = parse_settings(COLUMNS + "[reading]\ndiameter_mm = 50")
    assert held(loaded((2.0, 1.5)), settings=usual_size) == {0}


def test_a_factor_that_a_lab_applies_to_every_load_is_no_contradiction():
    cubes = loaded(*((kn, round(1.35 * kn / 5, 2)) for kn in np.arange(4, 6, 0.25)), side_mm=70.7)
    assert held(pd.concat([cubes, loaded((5.0, 1.9), side_mm=70.7)], ignore_index=True)) == {8}
