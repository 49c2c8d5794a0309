"""What the reader asks in place of guessing, and that each answer settles what it says it does."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sheets import as_bytes, xlsx

from stopewatch.actions.setup.matching import match
from stopewatch.domain.mix import proportions
from stopewatch.domain.questions import Answers
from stopewatch.domain.settings import Settings
from stopewatch.sheets.headers.lexicon import Lexicon
from stopewatch.sheets.headers.targets import NOT_A_COLUMN, catalogue, stem_of, target, units_of


def matched(content, *picks, site=None, **answers):
    """Answer each time with the first choice that has the next of these words."""
    found = match(as_bytes(content), "lab", site or Settings(), Answers(**answers))
    for words in picks:
        choice = next(c for q in found.questions for c in q.choices if words in c.label)
        found = match(as_bytes(content), "lab", found.before, found.answers | choice.answers)
    return found


def breaks_of(found):
    values = found.settled_sheet().values
    return list(zip(values["age_days"], values["ucs_mpa"], strict=True))


def labels(found):
    return [choice.label for choice in found.questions[0].choices]


def test_a_letter_is_no_age_beside_a_column_that_is_more_like_one():
    content = "Core,H,T,UCS (kPa)\nK1,2,7,310\nK2,2,28,520\nK3,5,7,330\nK4,5,28,560\n"
    assert labels(matched(content))[0].startswith("'T' ")
    assert [age for age, _ in breaks_of(matched(content, "'T' "))] == [7, 28, 7, 28]
    assert breaks_of(matched("d,UCS (MPa)\n7,1\n28,2\n")) == [(7, 1), (28, 2)]


@pytest.mark.parametrize(
    ("headers", "cells", "name", "is_taken"),
    [
        ("w/c", "0.5", "water_binder_ratio", True),
        ("WC", "0.5", "water_binder_ratio", False),
        ("w/c", "150", "water_binder_ratio", False),
        ("A/C", "0.5", "water_binder_ratio", True),
        ("A/C", "4.5", "water_binder_ratio", False),
        ("F (%),SiO2 (%)", "0.5,40", "f_pct", True),
        ("F (%)", "35", "f_pct", False),
        ("Cu,Cc", "8,1.2", "cu", True),
        ("Cu", "8", "cu", False),
        ("Cement (kg),FA (kg),Sand (kg)", "300,60,700", "fly_ash_kg", True),
        ("Cement (kg),FA (kg),Gravel (kg)", "300,700,990", "fly_ash_kg", False),
        ("Set", "4", "sample_id", True),
        ("Set", "4.5", "sample_id", False),
    ],
)
def test_a_short_header_needs_its_values_and_neighbours_to_agree(headers, cells, name, is_taken):
    found = matched(f"{headers},binder_pct,Age,UCS (MPa)\n{cells},5,7,1\n")
    assert (name in found.sheet.values) == is_taken
    assert any("does not bear that out" in q.text for q in found.questions) != is_taken


def test_a_short_header_is_taken_where_the_site_records_that_quantity():
    site = Settings(columns={"water_binder_ratio": {}})
    assert "water_binder_ratio" in matched("WC,Age,UCS (MPa)\n0.5,7,1\n", site=site).sheet.values


def test_of_two_rivals_both_are_offered_and_the_one_like_a_measurement_comes_first():
    content = "FC,Age,qu\n35,7,610\n35,28,980\n62,7,650\n62,28,1040\n"
    offered = [label.split(" ")[0] for label in labels(matched(content))]
    assert offered[:6] == ["'qu'"] * 3 + ["'FC'"] * 3
    found = matched(content, "in kPa", "for the model")
    assert breaks_of(found)[0] == (7, 0.61) and found.sheet.values["own_fc"].tolist()[-1] == 62


def test_a_grade_is_offered_after_the_column_with_an_age_and_a_unit():
    content = "Strength,Cement (kg/m3),UCS 28d (MPa)\n32.5,280,24\n32.5,310,29\n"
    found = matched(content, labels(matched(content))[0])
    assert breaks_of(found) == [(28, 24), (28, 29)] and not found.questions


def test_a_first_file_with_no_dose_is_not_read_until_its_likely_doses_are_explained():
    content = "C (%),G (%),Age,UCS (kPa)\n3,1,7,200\n3,2,7,260\n5,1,7,380\n"
    unsure = matched(content)
    assert not unsure.is_settled and [q.header for q in unsure.questions] == ["C (%)", "G (%)"]
    assert all("No binder dose was found" in question.text for question in unsure.questions)
    found = matched(content, "% of all dry solids", "gypsum")
    assert found.settings.inputs == ("age_days", "gypsum_pct", "binder_pct")


@pytest.mark.parametrize(
    ("header", "cells", "is_asked"),
    [
        ("Fines", "30,30,41,41", True),
        ("Fines", "30,30,30,30", False),
        ("Mass (g)", "801,795,790,812", False),
        ("Flexural (MPa)", "1,1,2,2", False),
        ("Mill", "N,N,S,S", False),
    ],
)
def test_an_unused_figure_that_varies_between_mixes_is_asked_about(header, cells, is_asked):
    rows = (f"{s},5,{c},7,1\n" for s, c in zip("AABB", cells.split(","), strict=True))
    found = matched(f"Sample,binder_pct,{header},Age,UCS (MPa)\n" + "".join(rows))
    assert found.is_settled and bool(found.questions) == is_asked


def test_a_material_that_is_new_to_the_site_is_asked_about_and_needs_qa():
    site = Settings(columns={"cement_kg": {}, "age_days": {}})
    content = "Cement (kg),Microsilica (kg),Age,UCS (MPa)\n9,1,7,1\n8,2,7,2\n"
    assert not matched(content, site=site).column_changes
    found = matched(content, "Yes", site=site)
    assert found.column_changes == ["Silica fume (kg): a model input"]
    assert not matched(content, site=found.settings).questions


def test_a_sites_own_binders_and_fillers_count_in_the_mix_under_their_own_names():
    content = "Cement (kg),Husk ash (kg),Kiln dust (kg),Smelter grit (kg),Age,UCS (MPa)\n"
    content += "6,3,1,90,7,1\n5,1,2,92,7,1\n"
    found = matched(content, "another binder", "another binder", "another filler")
    assert proportions(found.sheet.values)["binder_pct"].tolist() == [10, 8]
    titles = [found.settings.field(name).title for name in found.settings.inputs]
    assert titles[2:] == ["Husk ash (kg)", "Kiln dust (kg)", "Smelter grit (kg)"]
    assert matched(content, site=found.settings).sheet.values.equals(found.sheet.values)


def test_an_answer_about_one_age_serves_its_siblings_and_none_is_offered_as_an_input():
    content = "Cement (kg),Soaked_7Days,Soaked_28Days\n8,400,700\n9,500,900\n"
    found = matched(content, headers={"Soaked_7Days": "ucs_kpa"})
    assert breaks_of(found)[:2] == [(7, 0.4), (28, 0.7)] and not found.questions


def test_ages_in_unknown_words_are_asked_and_never_taken_for_replicates():
    content = "Näyte,Lujuus 7 vrk,Lujuus 28 vrk\nA,0.4,0.7\nB,0.5,0.9\n"
    both = {"Lujuus 7 vrk": "ucs_mpa", "Lujuus 28 vrk": "ucs_mpa"}
    assert not matched(content, headers=both, age_days=28).is_settled
    assert breaks_of(matched(content, "at 7", "at 28", headers=both))[:2] == [(7, 0.4), (28, 0.7)]


def test_cubes_and_cylinders_are_both_kept_and_kept_apart():
    found = matched("Cement (kg),Cube 7d (MPa),Cylinder 7d (MPa)\n8,25,\n9,30,24\n10,,\n")
    values = found.sheet.values
    assert values["state"].tolist() == ["measured"] * 3 + ["pending"]
    assert values["specimen_shape"].tolist()[:3] == ["cube", "cube", "cylinder"]
    assert "specimen_shape" in found.settings.inputs


def test_unknown_headers_are_listed_from_under_their_title():
    book = xlsx(
        [
            ["Próbki z marca"],
            ["Dzień", "Klasa", "Wynik"],
            ["2026-03-02", "A", 2.5],
            ["2026-03-03", "B", 3.5],
        ]
    )
    assert "row 2: 'Dzień', 'Klasa', 'Wynik'" in matched(book).questions[0].text
    found = matched(book, "'Wynik'", "In MPa", "All at 7", "was cast")
    assert breaks_of(found) == [(7, 2.5), (7, 3.5)] and "cast_date" in found.sheet.values


@pytest.mark.parametrize(("answer", "n_names"), [("the same", 1), ("apart", 2)])
def test_names_that_differ_only_in_their_alphabet_are_asked_about(answer, n_names):
    content = "Stope,Age,UCS (MPa)\nK12,7,1\n\u041a12,7,2\n"
    assert not matched(content).is_settled
    assert matched(content, answer).sheet.values["stope"].nunique() == n_names


HEADER = ["Mix", "Cement (kg)", "7d (MPa)", "28d (MPa)"]
FIRST = [HEADER, ["a", 5, 1, 2], ["b", 6, 2, 3], ["c", 7, 3, 4]]


def test_sheets_with_like_figures_in_other_rows_are_no_repeats():
    other = [HEADER, ["a", 5, 3, 2], ["b", 6, 1, 3], ["c", 7, 2, 4]]
    assert len(breaks_of(matched(xlsx(X=FIRST, Y=other)))) == 12


@pytest.mark.parametrize("copy", [FIRST[:3], [[*row[:2], row[3]] for row in FIRST]])
def test_a_view_of_a_sheet_is_asked_about_unless_both_were_named(copy):
    book = xlsx(X=FIRST, Y=copy)
    assert len(breaks_of(matched(book, "Only 'X'"))) == 6
    assert len(breaks_of(matched(book, sheets=["X", "Y"]))) == len(breaks_of(matched(book, "Both")))


def test_a_sample_type_is_an_origin_only_where_it_names_one_that_matters():
    content = "Sample type,Age,UCS (MPa)\nQC,7,1\nDuplicate,7,1\n"
    assert matched(content).sheet.unused == ("Sample type",)
    assert "'Duplicate' is not one of" in matched(content + "Core,7,1\n").questions[0].text


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr("stopewatch.sheets.files.limits.MAX_VALUES", 5)
    assert "over 5 strength values" in matched(xlsx(FIRST)).problem


def test_all_that_a_column_can_be_taken_for_reads_back_as_itself_in_every_unit():
    stems = [stem for group in catalogue(Settings()).values() for stem in group]
    for stem in (s for s in stems if s not in NOT_A_COLUMN and not s.startswith("own_")):
        for unit in units_of(stem) or [None]:
            site = Settings(reading={"headers": {"Ж": target(stem, unit)}})
            meaning = Lexicon(site).meaning("Ж")
            assert (stem_of(meaning), meaning.unit if unit else None) == (stem, unit)


HEADERS = [
    *(
        "Sample",
        "Date",
        "Cast date",
        "D",
        "Age",
        "UCS",
        "UCS (MPa)",
        "qu",
        "FC",
        "28d",
        "Load (kN)",
    ),
    *(
        "Cube 1",
        "Cube 2",
        "Mean",
        "Binder %",
        "Cement",
        "Slag (kg)",
        "C (%)",
        "Ratio",
        "Cw",
        "Wert",
    ),
]
COLUMNS = [("7", "28", "28"), ("0.5", "0.7", "0.9"), ("1,250", "2,100", "3,000"), ("a", "b", "c")]
COLUMNS += [("03/04/25", "04/05/25", "05/06/25"), ("1:4", "1:8", "1:6"), ("70", "72", "75")]


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(HEADERS), st.sampled_from(COLUMNS), min_size=2, max_size=6),
    st.randoms(),
)
def test_any_choices_end_the_questions_and_none_speaks_of_options_or_names(columns, draw):
    rows = [columns, *zip(*columns.values(), strict=True)]
    content, answers = "\n".join(";".join(row) for row in rows).encode(), Answers()
    for _ in range(20):
        found = match(content, "lab", Settings(), answers)
        said = [found.problem, *found.notes, *(q.text for q in found.questions)]
        said += [choice.label for question in found.questions for choice in question.choices]
        assert not re.search(r"--\w|site\.toml|[a-z]_[a-z]", " ".join(said))
        if found.problem or not found.questions or not found.questions[0].choices:
            break
        answers = found.answers | draw.choice(found.questions[0].choices).answers
    else:
        pytest.fail(f"It still asks: {found.questions[0].text}")
    if found.is_settled:
        again = match(content, "lab", found.settings, Answers())
        names = ["age_days", "ucs_mpa", *found.settings.inputs]
        assert again.sheet.values[names].equals(found.sheet.values[names])
