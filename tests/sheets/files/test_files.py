import csv
import datetime as dt
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sheets import breaks, column, ods, read, refusal, settings_with, xls, xlsx

from stopewatch import sheets
from stopewatch.domain.errors import StopewatchError

HEADER = ["Sample No.", "Date Cast", "Cw (%)", "Curing Time (d)", "UCS [kPa]"]
rows_of_results = st.lists(
    st.tuples(
        st.from_regex(r'S[0-9][A-Zé,;" -]{0,4}[0-9]', fullmatch=True).map(
            lambda s: " ".join(s.split())
        ),
        st.dates(dt.date(2020, 1, 1), dt.date(2030, 1, 1)),
        st.integers(600, 850).map(lambda tenths: tenths / 10),
        st.sampled_from([3, 7, 28]),
        st.integers(0, 90_000).map(lambda tenths: tenths / 10),
    ),
    min_size=1,
    max_size=6,
)


def as_read(content, **reading):
    values = read(content, **reading).values
    return [
        (
            row.sample_id,
            row.cast_date.date(),
            row.solids_pct,
            row.age_days,
            round(1000 * row.ucs_mpa, 1),
        )
        for row in values.itertuples()
    ]


@settings(max_examples=80)
@given(
    rows_of_results,
    st.permutations(range(5)),
    st.sampled_from([",", ";", "\t", "|"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"]),
    st.sampled_from(["", ",.", ".,", " ,"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], [["Paste plant; results, March"], []]]),
)
def test_text_saved_any_way_reads_the_same_or_asks(
    rows, order, delimiter, encoding, dates, marks, end, title
):
    def spelled(cell):
        if isinstance(cell, float) and marks:
            return f"{cell:,}".translate(str.maketrans(",.", marks))
        return cell.strftime(dates) if isinstance(cell, dt.date) else cell

    out = io.StringIO()
    table = [[spelled(row[i]) for i in order] for row in [HEADER, *rows]]
    csv.writer(out, delimiter=delimiter, lineterminator=end).writerows(title + table)
    content = out.getvalue().encode(encoding)
    try:
        assert as_read(content) == rows
    except StopewatchError as error:
        assert error.questions[0].choices[0].answers.date_order
        order = "month-first" if dates.startswith("%m") else "day-first"
        assert as_read(content, date_order=order) == rows


@given(rows_of_results, st.sampled_from([xlsx, xls, ods]))
def test_every_kind_of_workbook_reads_the_same(rows, save):
    assert as_read(save([["Paste plant"], [], HEADER, *rows])) == rows


@given(
    st.lists(
        st.lists(st.none() | st.integers(1, 999), min_size=4, max_size=4), min_size=1, max_size=5
    )
)
def test_wide_and_long_hold_the_same_values(samples):
    ages = (7, 7, 28, 28)
    wide = "Sample,Cw,UCS 7d #1 (kPa),UCS 7d #2 (kPa),UCS 28d #1 (kPa),UCS 28d #2 (kPa)\n"
    expected = []
    for number, cells in enumerate(samples):
        wide += f"S{number},70," + ",".join(str(kpa or "") for kpa in cells) + "\n"
        expected += [(age, kpa / 1000) for age, kpa in zip(ages, cells, strict=True) if kpa]
    assert [pair for pair in breaks(wide) if pair[1] != "pending"] == expected


CELLS = [
    "",
    "-",
    "7",
    "28",
    "1.5",
    "1,250",
    "1:4",
    "2025-03-01",
    "03/04/25",
    "too soft",
    "<0.1",
    "Mean",
    "x y",
]
HEADERS = [
    *(
        "Sample",
        "Specimen",
        "Date",
        "Cast date",
        "Test date",
        "Age",
        "UCS (MPa)",
        "UCS",
        "7d",
        "28d (kPa)",
    ),
    *(
        "Cube 1",
        "Cube 2",
        "Mean",
        "Load (kN)",
        "Diameter (mm)",
        "Cement (kg)",
        "Water",
        "C/T",
        "Cw",
    ),
    *("FA:OPC:PT", "Binder (kg)", "SiO2", "Material", "MPa", ""),
]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(HEADERS), max_size=4),
    st.sampled_from([[], ["Age", "UCS (MPa)"], ["UCS 7d (MPa)"]]),
    st.lists(st.lists(st.sampled_from(CELLS * 3 + HEADERS), max_size=6), max_size=5),
    st.sampled_from([sheets.read_results, sheets.read_mixes, sheets.read_materials]),
)
def test_any_jumble_is_read_or_refused_but_never_crashes(headers, needed, rows, reader):
    content = "\n".join(";".join(row) for row in [needed + headers, *rows]).encode()
    try:
        assert reader(content, "lab", settings_with()) is not None
    except StopewatchError as error:
        assert "lab" in str(error)


@pytest.mark.parametrize(
    ("text", "encoding", "reading"),
    [
        ("Müller", "cp1252", {}),
        ("一号采场", "gbk", {}),
        ("Камера", "cp1251", {"encodings": ["cp1251"]}),
    ],
)
def test_text_survives_its_encoding(text, encoding, reading):
    content = f"Stope,Temp (°C),Age,UCS (MPa)\n{text},20,7,1\n".encode(encoding)
    assert column(content, "stope", **reading) == [text]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (b"age_days,ucs_mpa\n", "no results"),
        (b"age_days,solids_pct\n7,70\n", "no strength column"),
        (b"solids_pct,ucs_mpa\n70,1\n", "no age column"),
        (b"a,b\n1,2\n", "'a', 'b'"),
        (b"1,2\n3,4\n", "no header row"),
        (b'age_days,ucs_mpa,note\n7,1,"open\n28,2,x\n', "quotation mark"),
        (b"%PDF-1.7", "is not delimited text"),
        (bytes(range(256)) * 4, "Save it again"),
        (xlsx([["Age"]])[:500], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_says_why(content, said):
    assert said in refusal(content)


def test_a_missing_or_oversized_file_is_refused_unread(tmp_path):
    with pytest.raises(StopewatchError, match="There is no file"):
        sheets.file_bytes(tmp_path / "lab.csv")
    with (tmp_path / "lab.csv").open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(StopewatchError, match="over 50 MB"):
        sheets.file_bytes(tmp_path / "lab.csv")


def test_too_many_rows_are_refused():
    assert "over 500,000 rows" in refusal(b"age_days,ucs_mpa\n" + b"7,1\n" * 500_001)


@pytest.mark.parametrize(
    ("cell", "said"), [("XFD400000", "25,000,000 cells"), ("A900000", "500,000 rows")]
)
def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(cell, said):
    book = openpyxl.load_workbook(io.BytesIO(xlsx([["Age", "UCS (MPa)"], [7, 1]])))
    book.active[cell].number_format = "0.0"
    book.save(formatted := io.BytesIO())
    assert breaks(formatted.getvalue()) == [(7, 1)]
    book.active[cell] = 1
    book.save(filled := io.BytesIO())
    assert said in refusal(filled.getvalue())


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("stopewatch.sheets.files.grids.MAX_UNPACKED_BYTES", 100_000)
    content = io.BytesIO(xlsx([["Age", "UCS (MPa)"], [7, 1]]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/padding.xml", " " * 100_000)
    assert "unpacks to over" in refusal(content.getvalue())
