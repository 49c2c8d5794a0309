import datetime as dt

import pytest
from support.sheets import Percent, asked, breaks, column, ods, read, refusal, xls, xlsx


def strengths(*cells, unit="kPa", separator=";"):
    return f"Age{separator}UCS ({unit})\n" + "".join(f'7{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "mpa"),
    [
        (["1.234,5", "1.250"], [1.2345, 1.25]),
        (["1,234.5", "1,250"], [1.2345, 1.25]),
        (["1\u00a0234,5", "1'250"], [1.2345, 1.25]),
        (["850", "920", "1,250"], [0.85, 0.92, 1.25]),
        (["850,5", "920.5"], [0.8505, 0.9205]),
        (["1.25E+03", "１２５０", "1250 ± 30", "1.25 MPa"], [1.25] * 4),
    ],
)
def test_numbers_are_read_in_any_countrys_spelling(cells, mpa):
    assert column(strengths(*cells), "ucs_mpa") == mpa


def test_a_number_that_could_be_either_needs_the_decimal_mark():
    content = strengths("1,250", "2,100")
    assert "row 2, column 'UCS (kPa)': '1,250' could be 1.250 or 1250" in refusal(content)
    assert column(content, "ucs_mpa", decimal_mark="point") == [1.25, 2.1]
    assert column(content, "ucs_mpa", decimal_mark="comma") == [0.00125, 0.0021]


def test_an_impossible_reading_is_not_a_doubt():
    assert column(strengths("1,250", unit="MPa"), "ucs_mpa") == [1.25]


def test_a_canonical_file_keeps_its_points_at_a_comma_site():
    assert breaks("age_days,ucs_mpa\n7,1.250\n", decimal_mark="comma") == [(7, 1.25)]


@pytest.mark.parametrize(
    "cell", ["about 1.2", "1.2*", "1.2.3", "inf", "1e999", "#REF!", "<5", "2 kg", "1,2,3"]
)
def test_text_in_a_number_column_is_refused_by_row_and_column(cell):
    message = refusal(strengths("1.5", cell, "1.6", unit="MPa"))
    assert f"row 3, column 'UCS (MPa)': '{cell}'" in message


@pytest.mark.parametrize("cell", [True, dt.date(2025, 5, 1), "=B2*2"])
def test_what_a_spreadsheet_holds_in_place_of_a_number_is_refused(cell):
    assert "row 3, column 'UCS (MPa)'" in refusal(xlsx([["Age", "UCS (MPa)"], [7, 1], [7, cell]]))


@pytest.mark.parametrize("rows", ["7,1,25\n28,2,5", "7,1.2\n28,2,5"])
def test_an_unquoted_decimal_comma_is_refused(rows):
    assert "3 cells under 2 headers" in refusal(f"Age,UCS (MPa)\n{rows}\n")
    assert "4 cells under 3 headers" in refusal(
        "Age,UCS (MPa),Note\n" + rows.replace("\n", ",\n") + ",\n"
    )


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_percent_cells_times_and_dates_are_read_as_shown(save):
    rows = [
        ["Cast date", "Binder:Tailings", "Cw", "SO3 (%)", "Age", "UCS (MPa)"],
        [dt.date(2025, 3, 1), dt.time(1, 4), Percent(0.725), Percent(0.005), 7, 1.1],
        [dt.date(2025, 3, 2), dt.time(1, 10), 70, 1.5, 7, 1.2],
    ]
    content = save(rows)
    assert column(content, "solids_pct") == [72.5, 70]
    assert column(content, "so3_pct") == [0.5, 1.5]
    assert column(content, "binder_tailings_ratio") == [0.25, 0.1]
    assert column(content, "test_date") == ["2025-03-08", "2025-03-09"]


@pytest.mark.parametrize(
    "cell",
    ["1:4", "1 : 4", "01:04", "1:04:00", "1:04:00 AM", "0.25", "25%", dt.timedelta(minutes=64)],
)
def test_a_ratio_survives_being_taken_for_a_time(cell):
    content = xlsx([["C/T", "Age", "UCS (MPa)"], [cell, 7, 1]])
    assert column(content, "binder_tailings_ratio") == [0.25]


@pytest.mark.parametrize("cell", ["0.044444444", dt.date(2025, 1, 4), "1:0", "1:1:6"])
def test_a_ratio_that_is_lost_or_unclear_is_refused(cell):
    assert "row 2, column 'C/T'" in refusal(xlsx([["C/T", "Age", "UCS (MPa)"], [cell, 7, 1]]))


def test_a_ratio_of_three_gives_the_parts_that_its_header_names():
    rows = [["FA:OPC:PT Ratio", "Age", "UCS (MPa)"], ["1:1:6", 7, 1], [dt.time(0, 1, 4), 7, 2]]
    parts = read(xlsx(rows)).values[["fly_ash_parts", "cement_parts", "tailings_parts"]]
    assert parts.to_numpy().tolist() == [[1, 1, 6], [0, 1, 4]]


def cast_on(*cells):
    return "Cast date;Age;UCS (MPa)\n" + "".join(f"{cell};7;1\n" for cell in cells)


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-14", "2025/3/14", "2025.03.14", "20250314", "2025年3月14日", "45730"),
        *("14/03/2025", "3/14/2025", "14.03.25", "14-Mar-25", "14Mar2025", "2025-Mar-14"),
        *("March 14, 2025", "Fri 14th March 2025", "14 de marzo de 2025", "14 mars 2025"),
        *("2025-03-14T23:30:00+08:00", "14/03/2025 2:30 PM", "Friday, March 14, 2025"),
    ],
)
def test_a_date_is_read_in_any_common_spelling(cell):
    assert column(cast_on(cell), "cast_date") == ["2025-03-14"]


@pytest.mark.parametrize("cell", ["14-Mar", "March 2025", "31/02/2025", "soon", "14", "14/03/0025"])
def test_a_part_of_a_date_is_refused(cell):
    assert f"row 3, column 'Cast date': '{cell}'" in refusal(cast_on("2025-03-01", cell))


def test_day_and_month_are_never_guessed():
    content = cast_on("03/04/2025")
    assert "could be 03 April 2025 or 04 March 2025" in refusal(content)
    assert "--date-order day-first" in refusal(content)
    assert column(content, "cast_date", date_order="month-first") == ["2025-03-04"]


def test_other_dates_or_the_ages_settle_day_and_month():
    assert column(cast_on("03/04/2025", "13/04/2025"), "cast_date")[0] == "2025-04-03"
    by_age = "Cast date,Test date,Age,UCS (MPa)\n03/04/2025,03/11/2025,7,1\n"
    assert column(by_age, "cast_date") == ["2025-03-04"]
    early, late = (
        [["Cast date", "Age", "UCS (MPa)"], [day, 7, 1]] for day in ("03/04/2025", "13/04/2025")
    )
    assert column(xlsx(A=early, B=late), "cast_date")[0] == "2025-04-03"


def test_dates_in_two_orders_are_refused():
    assert "row 3" in refusal(cast_on("13/04/2025", "04/14/2025"))
    assert "row 3" in refusal(cast_on("03/04/2025", "04/14/2025"), date_order="day-first")


def test_a_short_year_in_front_is_a_question():
    content = cast_on("25/03/14", "25/03/21", "25/04/02")
    assert "could be" in refusal(content)
    assert column(content, "cast_date", date_order="year-first")[0] == "2025-03-14"


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    rows = [["Cast date", "Age", "UCS (MPa)"], [dt.date(2025, 3, 4), 7, 1], ["13/04/2025", 7, 1]]
    assert "day and month swapped" in refusal(xlsx(rows))


def test_any_two_of_age_and_dates_give_the_third():
    content = "cast_date,test_date,age_days,ucs_mpa\n2025-03-01,2025-03-08,,1\n,2025-03-29,28,2\n"
    assert breaks(content) == [(7, 1), (28, 2)]
    assert column(content, "cast_date") == ["2025-03-01"] * 2


def test_a_bare_date_is_a_question():
    assert "Date=cast_date" in asked("Date,Age,UCS (MPa)\n2025-03-08,7,1\n")


@pytest.mark.parametrize("year", [1926, 1026, 2926])
def test_a_mistyped_year_is_still_a_date_for_validation_to_hold(year):
    assert column(cast_on(f"14/03/{year}"), "cast_date") == [f"{year}-03-14"]


def test_ids_stay_as_typed():
    content = "Sample,Age,UCS (MPa)\n007,7,1\n1.10,7,1\nNA,7,1\n'=1+1,7,1\n-,7,1\n"
    assert column(content, "sample_id") == ["007", "1.10", "NA", "=1+1", None]
    assert column(xlsx([["Sample", "Age", "UCS (MPa)"], [12, 7, 1]]), "sample_id") == ["12"]


def test_the_strengths_settle_the_decimal_mark_for_other_columns():
    assert column("Tailings (kg/m3);Age;UCS (MPa)\n1.300;7;1,115\n", "tailings_kg_m3") == [1300]


def test_one_category_in_several_spellings_is_one():
    content = "Material source,Age,UCS (MPa)\nNorth,7,1\nNORTH.,7,1\n1,7,1\n1.0,7,1\n"
    assert column(content, "material_source") == ["North", "North", "1", "1"]
