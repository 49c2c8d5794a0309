import pytest
from support.sheets import asked, breaks, column, ods, read, refusal, xlsx

TWO_AGES = [(7, 1.1), (28, 2.2), (7, 1.3), (28, 2.6)]


@pytest.mark.parametrize(
    "header",
    [
        "Sample,UCS 7d (MPa),UCS 28d (MPa)",
        "Sample,7-day strength (MPa),28-day strength (MPa)",
        "Sample,ucs_7d_mpa,ucs_28d_mpa",
        "Sample,UCS7 (MPa),UCS28 (MPa)",
        "Sample,Day 7 (MPa),Day 28 (MPa)",
        "Sample,UCS 1 week (MPa),UCS 4 weeks (MPa)",
        "Sample,7d (MPa),28d",
        "编号,7d抗压强度/MPa,28d抗压强度/MPa",
        "Muestra,Resistencia a 7 días (MPa),Resistencia a 28 días (MPa)",
        "Échantillon,Rc 7j (MPa),Rc 28j (MPa)",
        "Sample,UCS (MPa),\n,7d,28d",
        "Sample,UCS (MPa),\n,7,28",
        ",UCS (MPa),\nSample,7 days,28 days",
        ",UCS (MPa),\nSample,7,28",
        "Sample,7d,28d\n,MPa,MPa",
        "Sample,UCS,\n,7d,28d\n,(MPa),(MPa)",
        "Compressive strength results in MPa,,\n\nSample,7d,28d",
    ],
)
def test_a_wide_row_gives_a_value_per_age(header):
    assert breaks(f"{header}\nA,1.1,2.2\nB,1.3,2.6\n") == TWO_AGES


@pytest.mark.parametrize(
    "header",
    [
        "Age,Strength1 (MPa),Strength2 (MPa),Strength (Mean),Strength (Std)",
        "Age,UCS A (MPa),UCS B (MPa),Average,SD",
        "Age,UCS (MPa),UCS (MPa),Avg. UCS (MPa),CoV (%)",
        "Age,Cube 1,Cube 2,Strength (MPa),Range",
        "Age,Specimen 1 (MPa),Specimen 2 (MPa),Promedio,Min",
        "Age,UCS (MPa),,,\n,1,2,Mean,SD",
        "龄期,强度1(MPa),强度2(MPa),平均值,标准差",
    ],
)
def test_a_mean_or_deviation_is_not_one_more_specimen(header):
    content = f"{header}\n7,1.0,1.2,1.1,0.14\n28,2.0,2.6,2.3,0.42\n"
    assert breaks(content) == [(7, 1.0), (7, 1.2), (28, 2.0), (28, 2.6)]
    assert column(content, "stated_mean_mpa") == [1.1, 1.1, 2.3, 2.3]


def test_replicates_stand_under_merged_ages():
    rows = [
        ["Sample", "UCS (kPa)"],
        [None, "7 days", None, None, "28 days"],
        [None, 1, 2, "Mean", 1, 2, "Mean"],
        ["A", 500, 600, 550, 900, 1000, 950],
    ]
    expected = [(7, 0.5), (7, 0.6), (28, 0.9), (28, 1.0)]
    assert breaks(xlsx(rows, merges=["A1:A3", "B1:G1", "B2:D2", "E2:G2"])) == expected
    as_csv = "\n".join(",".join(str(cell or "") for cell in row) for row in rows)
    assert breaks(as_csv) == expected


def test_another_property_by_age_is_not_a_replicate():
    content = "Sample,UCS (MPa),,Tensile (MPa),\n,7d,28d,7d,28d\nA,1.1,2.2,.1,.2\nB,1.3,2.6,.1,.3\n"
    assert breaks(content) == TWO_AGES


def test_numbered_columns_that_are_not_the_strengths_parts_are_left_alone():
    assert breaks("Age,Cube 1,Cube 2,UCS (MPa)\n7,11,13,1.2\n") == [(7, 1.2)]


def test_one_result_in_two_units_counts_once():
    assert breaks("Age,UCS (MPa),UCS (psi)\n7,1.00,145\n") == [(7, 1)]


def test_a_mean_is_the_value_only_where_its_specimens_are_not_given():
    content = "Age,UCS 1 (MPa),UCS 2 (MPa),Mean\n7,1,1.2,1.1\n14,,,1.5\n28,,,0\n"
    assert breaks(content) == [(7, 1), (7, 1.2), (14, 1.5), (28, "pending")]


def test_figures_with_no_header_beside_a_strength_are_a_question():
    content = "Sample,28d (MPa),,Cw\nA,1.1,1.2,70\n"
    assert "column C=ucs_mpa" in refusal(content)
    assert breaks(content, {"column C": "ucs_mpa"}) == [(28, 1.1), (28, 1.2)]


@pytest.mark.parametrize("gap", ["", "-", "n/a", "//", "#DIV/0!", "pending"])
def test_a_future_break_is_pending_once_and_never_zero(gap):
    content = f"Sample,7d #1 (MPa),7d #2 (MPa),28d #1 (MPa),28d #2 (MPa)\nA,1.1,{gap},{gap},{gap}\n"
    assert breaks(content) == [(7, 1.1), (28, "pending")]


@pytest.mark.parametrize(
    "cells", ["Too soft to test,", "muy blando,", "<0.05,", ",too soft", "0,Too soft"]
)
def test_too_soft_is_kept_as_such(cells):
    assert breaks(f"Age,UCS (MPa),Remarks\n7,{cells}\n") == [(7, "too_soft")]


def test_a_real_zero_or_low_break_is_a_value():
    assert breaks("Age,UCS (MPa),Remarks\n7,0,\n7,0.03,too soft\n") == [(7, 0), (7, 0.03)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("lost,", [(7, "lost")]),
        ("cancelled,not tested", [(7, "cancelled")]),
        ("broken,1.1", [(7, 1.1)]),
    ],
)
def test_a_break_is_lost_or_cancelled_only_if_none_of_its_specimens_has_a_value(cells, expected):
    assert breaks(f"Sample,7d #1 (MPa),7d #2 (MPa)\nA,{cells}\n") == expected


REGISTER = """
    Sample,Date cast,7 day,,28 day,
    ,,Date tested,UCS (kPa),Date tested,UCS (kPa)
    A,02/03/2026,11/03/2026,640,29/03/2026,910
    B,03/03/2026,08/03/2026,520,,
"""


def test_the_dates_give_the_age_and_the_header_names_the_break():
    assert breaks(REGISTER) == [(9, 0.64), (27, 0.91), (5, 0.52), (28, "pending")]
    assert column(REGISTER, "planned_age_days") == [7, 28, 7, 28]


def test_a_blank_past_a_rows_target_age_is_a_break_only_where_such_rows_have_one():
    header = "Sample,Design age,28d (MPa),56d (MPa)\n"
    rows = "A,28,1,\nB,56,1,\nC,28,1,\n"
    assert column(header + rows, "sample_id") == ["A", "B", "B", "C"]
    assert len(breaks(header + rows + "D,28,1,2\nE,28,1,2\n")) == 10


def test_an_age_under_a_breaks_heading_is_its_true_age():
    content = "Sample,7 day,,28 day,\n,Age,UCS (kPa),Age,UCS (kPa)\nA,8,640,27,910\n"
    assert breaks(content) == [(8, 0.64), (27, 0.91)]


def test_an_age_column_may_refine_the_headers_age_but_not_contradict_it():
    assert breaks("Age,UCS 28d (MPa)\n29,1\n") == [(29, 1)]
    assert "the age is 7 days" in refusal("Age,UCS 28d (MPa)\n7,1\n")


def test_a_row_with_test_dates_alone_has_one_cast_date():
    content = (
        "Sample,Tested 7d,UCS 7d (MPa),Tested 28d,UCS 28d (MPa)\nA,2026-03-09,1,2026-03-31,2\n"
    )
    assert column(content, "cast_date") == ["2026-03-02"] * 2


def test_each_age_has_its_own_test_date():
    content = """
        Sample,Date,Date tested 7d,UCS 7d (MPa),Date tested 28d,UCS 28d (MPa)
        A,2025-03-01,2025-03-09,1.1,,
    """
    assert column(content, "cast_date") == ["2025-03-01"] * 2
    assert column(content, "test_date") == ["2025-03-09", "2025-03-29"]


@pytest.mark.parametrize(
    ("header", "cells", "reading", "mpa"),
    [
        ("Peak load (kN),Diameter (mm)", "2,50", {}, 1.018592),
        ("Max load (N),Cube side (cm)", "5000,5", {}, 2),
        ("Load (kN),Area (mm2)", "3,2000", {}, 1.5),
        ("Load (kN)", "10", {"side_mm": 100}, 1),
        ("Load (kN),Diameter (mm),UCS (MPa)", "2,50,0.98", {}, 0.98),
    ],
)
def test_a_peak_load_gives_the_strength(header, cells, reading, mpa):
    assert breaks(f"Age,{header}\n7,{cells}\n", **reading) == [(7, mpa)]


def test_a_load_with_no_size_is_refused():
    assert "--diameter-mm" in refusal("Age,Load (kN)\n7,2\n")


def test_a_formulas_zero_before_the_load_is_pending():
    content = "Age,Load (kN),Diameter (mm),UCS (MPa)\n7,2,50,1.02\n28,,50,0\n"
    assert breaks(content) == [(7, 1.02), (28, "pending")]


@pytest.mark.parametrize(
    "footer",
    [
        "Total,,70,7.2",
        "Average,,,1.8",
        ",,Mean,1.8",
        "Mean 28d,,28,2.4",
        ",,,1.8",
        "Number of tests:,,,4",
        "Checked by: J. Doe,,,",
        "\nApproved,Date,2025-04-01,J. Doe",
        "* cured at 23 °C; see report 12,,,",
    ],
)
def test_titles_totals_and_footers_are_not_results(footer):
    content = (
        "Paste plant QC,,,\nOperator:,Ann,Stope:,12\n\nSample,Cw,Age,UCS (MPa)\n"
        f"A,70,7,1.1\nA,70,28,2.2\n\nB,72,7,1.3\nB,72,28,2.6\n{footer}\n"
    )
    assert breaks(content) == TWO_AGES
    assert column(content, "source_row") == [5, 6, 8, 9]
    assert "Not read" in " ".join(read(content).notes)


def test_names_that_sound_like_totals_are_still_results():
    content = """
        Operator,Sample,Cast date,Age,UCS (MPa),Remarks
        Ann,A,2025-03-01,7,1.1,average
        Max,Design,2025-03-01,28,2.2,
    """
    assert breaks(content) == TWO_AGES[:2]


def test_a_mean_row_among_specimens_is_not_a_specimen():
    content = "Sample,Age,No.,UCS (MPa)\nA,7,1,1.0\nA,7,2,1.2\nA,7,Avg,1.1\nB,7,1,2.0\n"
    assert breaks(content) == [(7, 1), (7, 1.2), (7, 2)]


def test_side_notes_are_not_columns():
    rows = [["Sample", "7d (MPa)", "28d (MPa)", None, "Cement (kg)", "Supplier"]]
    rows += [["A", 1.1, 2.2, None, "see file", "ACME"], ["B", 1.3, 2.6], ["C", 1, 2]]
    sheet = read(xlsx(rows))
    assert (len(sheet.values), set(sheet.columns.values())) == (6, {"sample_id", "ucs_mpa"})


def test_a_repeated_header_may_change_order_and_unit():
    content = (
        "Sample,Age,UCS (MPa)\nA,7,1.1\nA,28,2.2\n\nUCS (kPa),Sample,Age\n1300,B,7\n2600,B,28\n"
    )
    assert breaks(content) == TWO_AGES


def test_tables_side_by_side_are_refused():
    assert "side by side" in refusal("Sample,Age,UCS (MPa),,Sample,Age,UCS (MPa)\nA,7,1,,B,7,2\n")


def test_mixes_across_the_top_are_refused_with_the_layouts_that_are_read():
    message = refusal("Strength,Mix A,,Mix B,\n7 days,1.1,1.2,2.1,2.2\n28 days,2,2.1,3,3.1\n")
    assert "long" in message and "wide" in message


SAMPLE_ONCE = [
    ["Sample", "Cw", "Age", "UCS (MPa)"],
    ["A", 70, 7, 1.0],
    [None, None, None, 1.2],
    [None, None, 28, 2.0],
    ["B", 72, 7, 1.5],
]


@pytest.mark.parametrize(
    "content",
    [
        xlsx(SAMPLE_ONCE, merges=["A2:A4", "B2:B4", "C2:C3"]),
        ods(SAMPLE_ONCE, spans={(1, 0): 3, (1, 1): 3, (1, 2): 2}),
        xlsx(SAMPLE_ONCE),
        "Sample,Cw,Age,UCS (MPa)\nA,70,7,1.0\nA,,7,1.2\nA,,28,2.0\nB,72,7,1.5\n",
        "Sample,Cw,Age,UCS (MPa)\nA,70,7,1.0\n〃,〃,〃,1.2\nditto,ditto,28,2.0\nB,72,7,1.5\n",
    ],
    ids=["merged", "merged-ods", "blank", "id-only", "ditto"],
)
def test_a_sample_written_once_covers_its_rows(content):
    assert column(content, "sample_id") == ["A", "A", "A", "B"]
    assert column(content, "solids_pct") == [70, 70, 70, 72]
    assert breaks(content) == [(7, 1), (7, 1.2), (28, 2), (7, 1.5)]


def test_a_stray_blank_is_missing_and_not_the_value_above():
    assert column("Cw,Age,UCS (MPa)\n70,7,1\n,7,2\n72,7,3\n", "solids_pct") == [70, None, 72]


def test_a_merged_strength_is_one_value():
    rows = [["Sample", "Age", "UCS (MPa)"], ["A", 7, 1.1], ["A", 7]]
    assert [b for b in breaks(xlsx(rows, merges=["C2:C3"])) if b[1] != "pending"] == [(7, 1.1)]


MARCH = [["Sample", "Age", "UCS (MPa)"], ["A", 7, 1.1], ["A", 28, 2.2]]
APRIL = [["Age (d)", "Strength (kPa)", "Sample"], [7, 1300, "B"], [28, 2600, "B"]]


def test_every_sheet_of_results_is_read_and_no_other():
    book = xlsx(
        Notes=[["Read me"]], March=MARCH, April=APRIL, Summary=MARCH, Old=APRIL, hidden=["Old"]
    )
    assert breaks(book) == TWO_AGES
    assert column(book, "source_sheet") == ["March", "March", "April", "April"]
    assert all(name in " ".join(read(book).notes) for name in ("Notes", "Summary", "Old"))


def test_a_copied_sheet_is_never_counted_twice():
    book = xlsx(March=MARCH, March_2=MARCH)
    assert "--skip-sheet 'March 2'" in refusal(book)
    assert breaks(book, sheets=["march"]) == TWO_AGES[:2]


def test_a_sheet_or_block_per_age_needs_no_age_column():
    young, old = ([["Sample", "UCS (MPa)"], ["A", mpa]] for mpa in (1.1, 2.2))
    assert breaks(xlsx(_7_days=young, _28_days=old)) == TWO_AGES[:2]
    assert breaks(xlsx([["7 days"], *young, [], ["28 days"], *old])) == TWO_AGES[:2]


def test_mixes_listed_on_another_sheet_join_their_samples():
    book = xlsx(Mixes=[["Sample", "Cw (%)"], ["B", 72], ["A", 70]], March=MARCH, April=APRIL)
    assert column(book, "solids_pct") == [70, 70, 72, 72]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Type,Age,UCS (MPa)\nOPC,7,28\nOPC,3,14\n", [(7, 28), (3, 14)]),
        ("Sample,Type,Fill,Age,UCS (MPa)\nSample 1,OPC,Sand,7 days,1.2\n", [(7, 1.2)]),
        (",Sample,Age,UCS (MPa),UCS (MPa),\n,A,7,1,2,note\n", [(7, 1), (7, 2)]),
        ("Sample,Age,UCS (MPa),UCS (MPa)\n,7,1,2\n", [(7, 1), (7, 2)]),
    ],
)
def test_a_result_is_never_taken_for_a_header(content, expected):
    assert breaks(content) == expected


def test_a_title_does_not_age_the_rows_below_another():
    assert "no age column" in refusal("7 days,\nSample,UCS (MPa)\nA,1.1\n28 days,\nA,2.2\n")


def test_a_column_of_units_gives_the_unit_if_it_has_just_one():
    assert breaks("Age,Strength,Unit\n7,850,kPa\n") == [(7, 0.85)]
    assert "several units" in refusal("Age,Strength (MPa),Unit\n7,850,kPa\n28,1.2,MPa\n")


def test_ids_are_asked_about_only_if_one_day_s_mix_has_many_with_one_value_each():
    content = "Sample,Cast date,Cw,Age,UCS (MPa)\n1,2025-03-01,70,7,1\n2,2025-03-01,70,28,2\n"
    assert "Sample=specimen_id" in asked(content)
    for plain in (content.replace("Sample", "sample_id"), content.replace("Cast date", "Made")):
        assert "specimen_id" not in asked(plain)


def test_each_numbered_specimen_may_have_its_own_age():
    content = "Sample,Age 1,UCS 1 (MPa),Age 2,UCS 2 (MPa)\nA,7,1,28,2\nB,8,1.5,28,\n"
    assert breaks(content) == [(7, 1), (28, 2), (8, 1.5), (28, "pending")]


def test_statistics_below_a_wide_table_are_not_samples():
    content = (
        "Sample,7d (MPa),28d (MPa)\nA,1.1,2.2\nB,1.3,2.6\nStd. dev.,.1,.3\nn,2,2\nMax,1.3,2.6\n"
    )
    assert breaks(content) == TWO_AGES


def test_a_last_row_that_happens_to_be_the_sum_is_a_result():
    assert len(breaks("Age,UCS (MPa)\n7,1\n7,1\n14,1\n28,3\n")) == 4


def test_a_programs_blanks_are_never_filled_from_above():
    content = "sample_id,solids_pct,age_days,ucs_mpa\nA,70,7,1\n,,7,2\n"
    assert column(content, "sample_id") == ["A", None]
