import pandas as pd
import pytest
from support.sheets import as_bytes, settings_with, xlsx

from stopewatch import sheets
from stopewatch.domain.errors import StopewatchError

SITE = {"binder_tailings_ratio": {}, "solids_pct": {}, "age_days": {}, "ucs_mpa": {}}


def mixes(content, headers=None):
    return sheets.read_mixes(as_bytes(content), "mixes", settings_with(headers, SITE))


def test_mixes_need_no_strength_and_keep_their_own_columns():
    read = mixes("Trial plan;;;\nMix;C/T;Cw (%);Age\n007;1:4;72,5;28\n\nB;1:8;70;7\n")
    assert read.frame[list(SITE)[:3]].to_numpy().tolist() == [[0.25, 72.5, 28], [0.125, 70, 7]]
    assert read.table.to_numpy().tolist() == [["007", "1:4", "72,5", 28], ["B", "1:8", "70", 7]]


def test_strengths_in_a_file_of_mixes_are_passed_through_unread():
    read = mixes("binder_pct,solids_pct,age_days,UCS\n20,70,28,about 2\n20,70,7,\n")
    assert read.frame["binder_tailings_ratio"].tolist() == [0.25, 0.25]
    assert read.table["UCS"][0] == "about 2"


def test_a_wide_row_is_predicted_at_each_of_its_ages():
    read = mixes(
        xlsx([["Sample", "C/T", "Cw", "7d", "28d"], ["A", "1:4", 70, 1.1], ["B", "1:8", 72]])
    )
    assert read.table[["Sample", "age_days"]].to_numpy().tolist() == [
        ["A", 7],
        ["A", 28],
        ["B", 7],
        ["B", 28],
    ]
    assert read.frame["solids_pct"].tolist() == [70, 70, 72, 72]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("C/T,Cw\n1:4,70\n", "no age"),
        ("C/T,Age\n1:4,7\n", "no column for Solids by mass"),
        ("C/T,Cw,Age\n", "no mixes"),
        ("C/T,Cw,Age\n1:4,70,7\n1:4,wet,7\n", "row 3, column 'Cw'"),
        ("C/T,Cw,Age\n1:4,70,7\n1:4,dry,soon\n", "row 3, column 'Cw'"),
    ],
)
def test_mixes_that_cannot_be_predicted_say_why(content, said):
    with pytest.raises(StopewatchError, match=said):
        mixes(content)


def test_kept_text_is_read_once_its_column_is_declared():
    extras = pd.DataFrame({"Fines": ["35", "lots", None], "Cone": ["8", "7,5", "-"], "Other": "1"})
    settings = settings_with({"Cone": "slump_in"}, {"fines": {"input": True}, "slump_mm": {}})
    expected = pd.DataFrame({"fines": [35, None, None], "slump_mm": [203.2, 190.5, None]})
    pd.testing.assert_frame_equal(sheets.read_undeclared(extras, settings), expected)
