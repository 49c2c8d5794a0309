"""What labs write around their figures, and what must never pass for a measured strength."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sheets import Percent, breaks, column, read, refusal, xlsx

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import parse_settings

WIDE = (
    "Sample,Cw,UCS 7d (MPa),UCS 28d (MPa)\n"
    "P1,71,0.5,1.2\nP2,72,0.7,1.5\nP3,73,0.8,1.9\nP4,74,1.1,2.3\n"
)


@pytest.mark.parametrize(
    "foot",
    [
        "Mittelwert,,0.78,1.73",
        "All March,72.5,0.775,1.725",
        "Gesamt,,3.1,6.9",
        "Lowest,,0.5,1.2\nHighest,,1.1,2.3\ns,,0.25,0.48",
        "Mean,,0.775,1.725\n% of target,,78,86",
    ],
)
def test_a_summary_under_an_unknown_label_is_no_sample(foot):
    assert breaks(WIDE + foot) == breaks(WIDE)


def test_a_target_row_above_the_samples_is_no_sample():
    assert breaks(WIDE.replace("P1", "Target,,0.4,1\nP1")) == breaks(WIDE)


@settings(max_examples=10)
@given(st.sampled_from(["mean", "median", "min", "max"]), st.sampled_from(["", "74"]))
def test_a_row_with_an_id_is_a_sample_whatever_its_figures(statistic, solids):
    figures = pd.DataFrame(breaks(WIDE)).groupby(0)[1].agg(statistic).round(2)
    assert len(breaks(WIDE + f"P5,{solids},{figures[7]},{figures[28]}")) == 10


def test_an_oddly_named_last_sample_is_kept():
    assert breaks(WIDE + "Retest,,0.6,1.4")[-2:] == [(7, 0.6), (28, 1.4)]


def test_formulas_that_wait_for_a_sample_are_no_zero_breaks_but_a_set_of_zeros_is():
    content = "Sample,Area (mm2),Age,UCS (MPa)\nA,2000,7,0.5\nB,2000,7,0\n"
    assert breaks(content + ",2000,0,0\n" * 3) == [(7, 0.5), (7, 0)]
    assert breaks(content + ",,,0\n" * 2) == [(7, 0.5), *[(7, 0)] * 3]


def test_an_age_formula_with_no_test_date_is_no_pending_break():
    assert breaks("Sample,Age,UCS (MPa)\nA,7,0.5\nB,-45658,\n") == [(7, 0.5)]


@pytest.mark.parametrize("strength", ["", ",UCS (MPa)"])
def test_a_load_may_say_too_soft_or_lost(strength):
    content = f"Age,Area (mm2),Load (kN){strength}\n"
    content += "1,2000,Too soft to test\n3,2000,<0.1\n7,2000,broken in transit\n28,2000,3\n"
    assert breaks(content) == [(1, "too_soft"), (3, "too_soft"), (7, "lost"), (28, 1.5)]


@pytest.mark.parametrize("cell", ["Due 14/04", "not yet broken", "en curado"])
def test_a_break_said_to_be_due_is_pending(cell):
    assert breaks(f"Age,UCS (MPa)\n7,0.5\n28,{cell}\n") == [(7, 0.5), (28, "pending")]


@pytest.mark.parametrize(
    "header", ["Resistencia esperada 28 días (MPa)", "Req'd 28d UCS (MPa)", "28d强度要求(MPa)"]
)
def test_a_target_or_forecast_at_an_age_is_no_break(header):
    assert breaks(f"UCS 7d (MPa),{header}\n0.5,21\n") == [(7, 0.5)]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("UCS 7d (MPa),Hoped-for 28d UCS (MPa)\n0.5,21\n", "Hoped-for"),
        ("Age,UCS (MPa),Retest UCS (MPa)\n7,0.5,\n7,,0.4\n", "row 3"),
        ("Edad;f'c (MPa);Resistencia obtenida (MPa)\n7;21;15\n", "both look like"),
        ("Age,Test type,Strength (MPa)\n7,UCS,0.5\n7,Brazilian,0.06\n", "row 3"),
        ("Sample,UCS (MPa),,Shrinkage,\n,7d,28d,14d,56d\nA,0.5,1.2,50,120\n", "'14d'"),
        ("Sample  Age  UCS(MPa)\nA  7  0.5\n", "separated by"),
        ("Target 1 MPa at 28 days\nSample,UCS (MPa)\nA,0.5\n", "no age column"),
    ],
)
def test_what_may_not_be_a_measured_strength_is_asked_about(content, named):
    assert named in refusal(content)


@pytest.mark.parametrize("title", ["Flexural strength", "Modulus", "Averages by stope"])
def test_a_second_table_of_something_else_is_not_read(title):
    header = "Sample,7d (MPa),28d (MPa)\n"
    assert len(breaks(f"{header}A,0.5,1.2\n\n{title}\n{header}B,0.1,0.2\n")) == 2


def test_a_title_repeated_on_each_page_hides_no_results():
    page = "Average and tensile strength report\nSample,UCS 7d (MPa),UCS 28d (MPa)\n"
    assert len(breaks(f"{page}A,0.5,1.2\n\n{page}B,0.1,0.2\n")) == 4


@pytest.mark.parametrize("name", ["Tensile", "Targets"])
def test_a_sheet_of_something_else_is_not_read(name):
    header = ["Sample", "Age", "Strength (MPa)"]
    book = xlsx(Lab=[header, ["Example", 7, 9], ["A", 7, 0.5]], **{name: [header, ["A", 7, 0.1]]})
    assert breaks(book) == [(7, 0.5)]


def test_one_mapping_settles_the_ages_under_an_unknown_heading():
    content = "Sample,Press room,\n,7d,28d\nA,500,1200\n"
    assert breaks(content, {"7d": "ucs_kpa"}) == [(7, 0.5), (28, 1.2)]


def test_a_bare_fraction_among_percent_cells_is_refused():
    rows = [["SO3 (%)", "Age", "UCS (MPa)"], [Percent(0.031), 7, 1], [0.7, 7, 1]]
    assert "row 3" in refusal(xlsx(rows))
    assert "0.7% or 70%" in refusal("SO3,Age,UCS (MPa)\n3.1%,7,1\n0.7,7,1\n")


@pytest.mark.parametrize(
    ("basis", "name", "dose"),
    [("solids", "binder_pct", 5), ("tailings", "binder_tailings_ratio", 0.05)],
)
def test_a_dose_that_may_be_a_fraction_is_settled_by_the_mapping_offered(basis, name, dose):
    header, mapping = f"Binder (% of {basis})", f"binder_fraction_of_{basis}"
    content = f"{header},Age,UCS (MPa)\n0.05,7,1\n"
    assert mapping in refusal(content)
    assert column(content, name, {header: mapping}) == [dose]
    assert column(content, name, {header: f"binder_pct_of_{basis}"}) == [dose / 100]


@pytest.mark.parametrize(
    ("header", "cell", "name", "value"),
    [
        ("Liant (% solides secs)", "5", "binder_pct", 5),
        ("Cemento (% de sólidos secos)", "5", "binder_pct", 5),
        ("水泥掺量（占固体总质量%）", "5", "binder_pct", 5),
        ("Liant (% résidus secs)", "5", "binder_tailings_ratio", 0.05),
        ("水泥掺量(占尾砂%)", "5", "binder_tailings_ratio", 0.05),
        ("% de sólidos", "74", "solids_pct", 74),
        ("Slump (in)", "7 1/2", "slump_mm", 190.5),
        ("Date/time cast", "2025-03-01 06:30", "cast_date", "2025-03-01"),
    ],
)
def test_everyday_headers_are_understood(header, cell, name, value):
    assert column(f"{header};Age;UCS (MPa)\n{cell};7;1\n", name) == [value]


@pytest.mark.parametrize(
    "content",
    [
        "Age,UCS (MPa)\n7-day,0.5\n28-day,1.2\n",
        "Age,UCS (MPa)\nDay 7,0.5\nJ28,1.2\n",
        "R7 (MPa),R28 (MPa)\n0.5,1.2\n",
    ],
)
def test_ages_may_be_written_as_labels(content):
    assert breaks(content) == [(7, 0.5), (28, 1.2)]


def test_no_column_of_a_lab_takes_a_name_that_stopewatch_uses():
    content = "Age,UCS (MPa),predicted_mpa\n7,1,1.1\n"
    sheet = read(content)
    assert "predicted_mpa" not in sheet.values
    assert sheet.values["predicted_mpa (2)"].tolist() == ["1.1"]
    with pytest.raises(StopewatchError, match="own_partner"):
        parse_settings("[columns.partner]")
