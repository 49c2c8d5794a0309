import pandas as pd
import pytest
from support.sheets import as_bytes, settings_with

from stopewatch import sheets
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import blend

ANALYSES = """
    Material,Analysed on,CaO (%),K2O (%),Na2O (%),D50 (mm)
    Portland cement,,60,1,1,0.015
    Tailings,2025-01-01,10,2,1,0.03
    Mill tailings,2025-03-01,20,2,1,
"""


def materials(content):
    return sheets.read_materials(as_bytes(content), "xrf", settings_with())


def mix(*cast_dates, **amounts):
    masses = {"cement_kg": 20.0, "tailings_kg": 80.0, "water_kg": 25.0} | amounts
    return pd.DataFrame({"cast_date": pd.to_datetime(list(cast_dates)), **masses})


def test_only_a_file_of_analyses_is_one():
    results = "Material,CaO (%),Age,UCS (MPa)\nTailings,10,7,1\n"
    found = [
        sheets.is_materials(as_bytes(text), "x", settings_with())
        for text in (ANALYSES, results, "")
    ]
    assert found == [True, False, False]


def test_analyses_may_stand_in_columns_as_papers_print_them():
    read = materials(
        "Table 1\nComponent,FA (%),OPC (%)\nSiO2,50,20\nCaO,4,60\nSO3,<0.01,3\nLOI,2,1\n"
    )
    assert read["material"].tolist() == ["fly_ash", "cement"]
    assert read["cao_pct"].tolist() == [4, 60]
    assert read["so3_pct"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Material,CaO\nSawdust,1\n", "row 2, column 'Material'"),
        ("Material,CaO\nTailings,1\nTailings,2\n", "rows 2 and 3"),
        ("Material,D50\nTailings,30\n", "No unit is given for 'D50'"),
    ],
)
def test_analyses_that_are_unclear_are_refused(content, said):
    with pytest.raises(StopewatchError, match=said):
        materials(content)


def test_a_mix_is_blended_from_the_analyses_in_force_when_it_was_cast():
    blended = blend(mix("2024-12-31", "2025-02-28", "2025-03-01", None), materials(ANALYSES))
    assert blended["cao_pct"].fillna(-1).tolist() == [-1, 20, 28, 28]
    assert blended["alkali_pct"][1] == pytest.approx(2.8)
    assert blended["solids_pct"].tolist() == [80] * 4


def test_the_grading_is_the_tailings_last_known():
    assert blend(mix("2025-04-01"), materials(ANALYSES))["d50_um"].tolist() == [30]


def test_a_material_in_use_with_no_analysis_leaves_the_blend_unknown():
    blended = blend(mix("2025-02-01", "2025-02-01", slag_kg=[0.0, 5.0]), materials(ANALYSES))
    assert blended["cao_pct"].fillna(-1).tolist() == [20, -1]


def test_a_recorded_figure_beats_the_blend():
    blended = blend(mix("2025-02-01", cao_pct=15.0, solids_pct=79.0), materials(ANALYSES))
    assert (blended["cao_pct"][0], blended["solids_pct"][0]) == (15, 79)
