import pytest
from support.sheets import asked, breaks, column, read, refusal

from stopewatch.domain.terms import COLUMN_TERMS, MATERIAL_TERMS
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.sheets.headers.meaning import parse_header


def with_column(header, cell):
    return f'age_days,ucs_mpa,"{header}"\n7,1.2,"{cell}"\n'


@pytest.mark.parametrize(
    ("header", "cell", "name", "value"),
    [
        ("Sample No.", "A-1", "sample_id", "A-1"),
        ("SAMPLE_ID", "007", "sample_id", "007"),
        ("N° muestra", "12", "sample_id", "12"),
        ("N° d'échantillon", "12", "sample_id", "12"),
        ("Código de muestra", "M1", "sample_id", "M1"),
        ("试样编号", "T1", "sample_id", "T1"),
        ("Cylinder #", "3", "specimen_id", "3"),
        ("Date Cast", "2025-03-01", "cast_date", "2025-03-01"),
        ("Cast date (dd/mm/yyyy)", "01/03/2025", "cast_date", "2025-03-01"),
        ("DateTested", "2025-03-08", "test_date", "2025-03-08"),
        ("Date d'essai", "2025-03-08", "test_date", "2025-03-08"),
        ("SO₃ (%)", "2.5", "so3_pct", 2.5),
        ("SiO2 content, wt.%", "52", "sio2_pct", 52),
        ("Tailings SiO2 (%)", "52", "sio2_pct", 52),
        ("Fe2O3", "5", "fe2o3_pct", 5),
        ("Yield stress (kPa)", "0.3", "yield_stress_pa", 300),
        ("Design age (days)", "56", "target_age_days", 56),
        ("Target UCS 56d (kPa)", "700", "target_age_days", 56),
        ("Pour type", "Plug", "pour_type", "Plug"),
        ("Cement type", "GP", "binder_type", "GP"),
        ("Cement supplier", "North kiln", "binder_supplier", "North kiln"),
        ("Sample type", "Drill core", "origin", "core"),
        ("Shape", "150 mm cube", "specimen_shape", "cube"),
        ("Dry tonnes", "610", "dry_tonnes", 610),
        ("volume_m3", "400", "volume_m3", 400),
        ("SilicaFume_kg_m3", "20", "silica_fume_kg_m3", 20),
        ("Limestone powder (kg)", "20", "limestone_filler_kg", 20),
        ("Slag (% of binder)", "30", "slag_pct", 30),
        ("Lime", "3%", "lime_pct", 3),
        ("Water_Binder", "0.45", "water_binder_ratio", 0.45),
        ("Cw", "72", "solids_pct", 72),
        ("% Solids", "72", "solids_pct", 72),
        ("Solids content (% w/w)", "72", "solids_pct", 72),
        ("Mass concentration/%", "72", "solids_pct", 72),
        ("料浆浓度（%）", "72", "solids_pct", 72),
        ("Concentración de sólidos (%)", "72", "solids_pct", 72),
        ("Solids fraction", "0.72", "solids_pct", 72),
        ("Binder (% of dry solids)", "5", "binder_pct", 5),
        ("Cement content (% of tailings)", "5", "binder_tailings_ratio", 0.05),
        ("Binder (% solids)", "5", "binder_pct", 5),
        ("Cement (% tailings)", "5", "binder_tailings_ratio", 0.05),
        ("Cement grade", "P.O 42.5R", "cement_grade", 42.5),
        ("Cube size (mm)", "50x50x50", "side_mm", 50),
        ("Cement-tailings ratio", "0.25", "binder_tailings_ratio", 0.25),
        ("Cement to sand ratio", "1:4", "binder_tailings_ratio", 0.25),
        ("Tailings/cement", "4", "binder_tailings_ratio", 0.25),
        ("C/T ratio", "1/8", "binder_tailings_ratio", 0.125),
        ("Relación cemento/relave", "1:10", "binder_tailings_ratio", 0.1),
        ("灰砂比", "1：4", "binder_tailings_ratio", 0.25),
        ("w/c", "4.5", "water_binder_ratio", 4.5),
        ("Cement (lb/yd3)", "100", "cement_kg_m3", 59.3276421),
        ("Binder (kg/m³)", "80", "cement_kg_m3", 80),
        ("Water (L/m3)", "500", "water_kg_m3", 500),
        ("GGBFS [g]", "300", "slag_g", 300),
        ("D10 (mm)", "0.004", "d10_um", 4),
        ("d50/μm", "35", "d50_um", 35),
        ("Curing temp (°F)", "68", "curing_temp_c", 20),
        ("Temperatura (ºC)", "20", "curing_temp_c", 20),
        ("养护温度/℃", "20", "curing_temp_c", 20),
        ("Slump (in)", "8", "slump_mm", 203.2),
        ("Target UCS 28d (kPa)", "700", "target_mpa", 0.7),
    ],
)
def test_a_header_is_understood_with_its_unit(header, cell, name, value):
    assert column(with_column(header, cell), name) == [value]


@pytest.mark.parametrize(
    ("age", "strength", "cells", "expected"),
    [
        ("Curing Time (d)", "UCS [kPa]", "7,850", (7, 0.85)),
        ("Age (weeks)", "Compressive strength (psi)", "4,1000", (28, 6.89475729317)),
        ("Time (h)", "f'c, N/mm²", "24,2", (1, 2)),
        ("Days", "MPa", "7,2", (7, 2)),
        ("养护龄期/d", "单轴抗压强度/MPa", "7,2", (7, 2)),
        ("Edad (días)", "Resistencia a la compresión (kg/cm2)", "7,10", (7, 0.980665)),
        ("Âge (jours)", "Résistance à la compression (kPa)", "7,500", (7, 0.5)),
        ("curing_days", "UCS_MPA", "7,2", (7, 2)),
        ("Age", "UCS of the cured paste (MPa)", "7,2", (7, 2)),
        ("Age", "Strength", "7 days,850 kPa", (7, 0.85)),
        ("龄期", "抗压强度 UCS (MPa)", "7天,2", (7, 2)),
    ],
)
def test_age_and_strength_are_found_in_four_languages(age, strength, cells, expected):
    assert breaks(f'"{age}","{strength}"\n{cells}\n') == [expected]


@pytest.mark.parametrize(
    "header",
    [
        *("fold", "GWP", "Mix ID", "Strength (Std)", "Tensile strength (MPa)", "E (MPa)"),
        *("Predicted UCS (MPa)", "Cu (%)", "Water content (%)", "Sample mass (g)", "Cv (%)"),
        *("Water reducer (kg/m3)", "Origin", "D60", "Setting time (h)", "Cube 1 mass"),
        *("UCS gain (%)", "Solids by volume (%)", "Lower (MPa)", "forecast_mpa", "Test No."),
    ],
)
def test_a_look_alike_is_kept_as_text_and_never_used(header):
    sheet = read(with_column(header, "3"))
    assert sheet.columns == {"age_days": "age_days", "ucs_mpa": "ucs_mpa"}
    assert sheet.unused == (header,)
    assert sheet.values[header].tolist() == ["3"]


def test_every_name_title_and_term_means_its_own_column():
    wrong = [
        (text, name)
        for name, field in FIELDS.items()
        for text in (name, field.title, *COLUMN_TERMS.get(name, "").split("|"))
        if text and not (parse_header(text) and name.startswith(parse_header(text).quantity))
    ]
    wrong += [
        (term, material)
        for material, terms in MATERIAL_TERMS.items()
        for term in terms.split("|")
        if getattr(parse_header(f"{term} (kg)"), "quantity", None) != material
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("content", "header", "name"),
    [
        ("Age,UCS\n7,850\n", "UCS", "ucs_mpa"),
        ("Time,UCS (MPa)\n7,1\n", "Time", "age_days"),
        (with_column("Binder %", "5"), "Binder %", "binder_pct"),
        (with_column("Cement", "5%"), "Cement", "binder_pct"),
        (with_column("Cw", "0.72"), "Cw", "solids_pct"),
        (with_column("SiO2", "0.45"), "SiO2", "sio2_pct"),
        ("Cement (kg),Slag,Age,UCS (MPa)\n5,5,7,1\n", "Slag", "slag_kg_m3"),
        ("Age,UCS (MPa),Strength (MPa)\n7,1,2\n", "Strength (MPa)", "unused"),
        ("Age,UCS (MPa),UCS 28d (MPa)\n7,1,2\n", "UCS 28d (MPa)", "unused"),
        ("Cw (%),Solids (%),Age,UCS (MPa)\n70,75,7,1\n", "Cw (%)", "solids_pct"),
    ],
)
def test_an_ambiguous_header_is_refused_with_the_mapping_that_settles_it(content, header, name):
    message = refusal(content)
    assert f"{header}={name}" in message
    assert len(read(content, {header: name}).values) == 1


def test_the_basis_of_a_binder_percentage_changes_its_meaning():
    content = with_column("Binder (%)", "25")
    assert column(content, "binder_pct", {"Binder (%)": "binder_pct"}) == [25]
    of_tailings = {"Binder (%)": "binder_pct_of_tailings"}
    assert column(content, "binder_tailings_ratio", of_tailings) == [0.25]
    assert column(content, "binder_pct", of_tailings, {"binder_pct": {}}) == [20]


def test_a_mapping_also_settles_later_spellings():
    headers = {"UCS": "ucs_kpa", "Binder (%)": "binder_pct", "Cement": "cement_g"}
    later = "Binder content [%],Strength,Age\n5,850,7\n"
    assert breaks(later, headers) == [(7, 0.85)]
    assert column(later, "binder_pct", headers) == [5]
    assert column("OPC,Slag,Age,UCS\n1,2,7,850\n", "slag_g", headers) == [2]


def test_a_unit_in_a_later_header_beats_the_mapping_of_a_bare_one():
    assert breaks("Age,UCS (MPa)\n7,0.85\n", {"UCS": "ucs_kpa"}) == [(7, 0.85)]


def test_a_mapping_that_contradicts_the_headers_unit_is_refused():
    assert "says psi" in refusal("Age,Press (psi)\n7,850\n", {"Press (psi)": "ucs_mpa"})


def test_a_mistyped_name_gets_the_nearest_one():
    assert "Did you mean ucs_mpa" in refusal("Age,Q\n7,1\n", {"Q": "ucs_mpaa"})


def test_masses_end_on_one_scale():
    values = read("Cement (g),Tailings (kg),Water (mL),Age,UCS (MPa)\n250,1,400,7,1\n").values
    assert values[["cement_g", "tailings_g", "water_g"]].to_numpy().tolist() == [[250, 1000, 400]]


def test_amounts_with_no_unit_are_left_out_with_a_question():
    content = "Cement,Tailings,Age,UCS (MPa)\n1,4,7,1\n"
    assert read(content).unused == ("Cement", "Tailings")
    assert "Cement=cement_kg_m3" in asked(content)


def test_a_material_header_over_names_is_no_amount():
    sheet = read("Tailings,Cement (kg),Age,UCS (MPa)\nNorth dam,4,7,1\n")
    assert (sheet.unused, sheet.questions) == (("Tailings",), ())


def test_a_later_file_must_give_the_sites_mix_unless_it_names_its_samples():
    columns = {"binder_pct": {}, "solids_pct": {}}
    assert "no column for Solids by mass" in refusal(
        "binder_pct,age_days,ucs_mpa\n5,7,1\n", {}, columns
    )
    assert breaks("sample_id,age_days,ucs_mpa\nA,7,1\n", {}, columns) == [(7, 1)]


def test_an_unknown_header_cannot_take_the_place_of_bookkeeping():
    values = read("age_days,ucs_mpa,state,Note,Note\n7,1,WA,a,b\n").values
    assert values.loc[0, ["state", "state (2)", "Note", "Note (2)"]].tolist() == [
        "measured",
        "WA",
        "a",
        "b",
    ]
