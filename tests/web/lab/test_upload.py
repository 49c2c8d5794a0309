"""The upload page: matching columns, keeping the answers, and what a file would add."""

import re
from html import unescape

import pytest
from support.html_form import PageForm
from support.sheets import as_bytes, xlsx
from support.web import Browser, text_of

from stopewatch import warehouse
from stopewatch.actions.ingest import intake, results
from stopewatch.domain.site import Site

DOSED = "Sample,Binder %,Cw (%),Age,UCS\nA,4,72,7,410\nB,6,74,7,620\n"
WITH_FINES = "Sample,binder_pct,solids_pct,Fines,Age,UCS (MPa)\nA,4,72,31,7,0.4\nB,6,74,45,7,0.6\n"
NO_AGE = "Sample,binder_pct,solids_pct,UCS (MPa)\n{}1,4,72,0.9\n{}2,6,74,1.3\n"


def upload(browser, content, name="lab.csv"):
    return browser.send_form("/lab/upload", files={"file": (name, as_bytes(content))}, who="Lee")


def press(browser, form, button):
    return browser.post("/lab/upload/confirm", data=form.sent | {"do": button})


def answered(browser, page, *choices):
    form = PageForm(page)
    for words in choices:
        form.choose(words)
    return press(browser, form, "check")


def store(browser, page):
    done = press(browser, PageForm(page), "store")
    assert done.url.path.startswith("/entries/"), text_of(done)
    browser.site = Site.open(browser.site.root)
    browser.run_ingest()
    return results.load_values(browser.site)


def test_what_is_unsure_is_a_choice_in_plain_words_and_the_next_file_needs_none(staffed):
    lab = Browser(staffed, "lab")
    page = upload(lab, DOSED)
    assert "Store this file" not in text_of(page)
    assert not re.search(r"--\w|site\.toml|\b[a-z]+_[a-z]", text_of(page))

    page = answered(lab, page, "% of all dry solids", "In kPa")
    assert "2 accepted" in text_of(page) and "0.41" in text_of(page)
    assert store(lab, page)[["binder_pct", "ucs_mpa"]].to_numpy().tolist() == [[4, 0.41], [6, 0.62]]

    later = upload(lab, DOSED + "C,5,73,7,500\n")
    assert "Questions" not in text_of(later) and "1 accepted" in text_of(later)
    with warehouse.reading(lab.site.database) as db:
        kept = db.execute(
            "SELECT who, subject FROM audit WHERE action = 'change setting'"
        ).fetchall()
    assert ("Lee", "reading.headers.UCS: from unset to ucs_kpa") in kept


def test_headers_in_any_language_are_matched_in_the_table_of_columns(new_site):
    rows = [
        ["Dziennik prób"],
        ["Próbka", "Spoiwo", "Części stałe", "Wytrz. 7 dni", "Wytrz. 28 dni"],
    ]
    lab = Browser(new_site())
    page = upload(lab, xlsx([*rows, ["A", 4, 72, 410, 900], ["B", 6, 74, 620, 1310]]), "d.xlsx")
    form = PageForm(page)
    for header, stem in {
        "Próbka": "sample_id",
        "Spoiwo": "binder_of_solids",
        "Części stałe": "solids",
        "Wytrz. 7 dni": "ucs",
    }.items():
        form.set(f"What {header} is taken for", stem)
    form.set("The unit of Wytrz. 7 dni", "kPa").set("The age under Wytrz. 7 dni, in days", "7")
    values = store(lab, press(lab, form, "check"))
    assert values[["age_days", "ucs_mpa"]].to_numpy().tolist() == [
        [7, 0.41],
        [28, 0.9],
        [7, 0.62],
        [28, 1.31],
    ]


def test_a_change_to_the_sites_columns_needs_qa_who_can_be_sent_the_page(staffed):
    lab, qa = Browser(staffed, "lab"), Browser(staffed, "qa")
    page = upload(lab, WITH_FINES)
    assert "'Fines' (31; 45) varies between mixes" in text_of(page)
    page = answered(lab, page, "for the model")
    assert "That needs QA" in text_of(page) and "Store this file" not in text_of(page)
    assert "needs QA" in text_of(press(lab, PageForm(page), "store"))
    assert "fines" not in Site.open(staffed).settings.fields and not intake.pending_files(lab.site)

    link = unescape(re.search(r'href="(/lab/upload/preview[^"]*)"', page.text)[1])
    assert store(qa, qa.get(link))["fines"].tolist() == [31, 45]
    assert "fines" in qa.site.settings.inputs


def test_dropping_a_column_or_overturning_an_answer_needs_qa(staffed):
    with (staffed / "site.toml").open("a") as settings:
        settings.write('[reading.headers]\nUCS = "ucs_kpa"\n"Binder %" = "binder_pct"\n')
    lab = Browser(staffed, "lab")
    form = PageForm(upload(lab, DOSED)).set("The unit of UCS", "psi")
    text = text_of(press(lab, form.set("What Sample is taken for", "ignore"), "check"))
    assert "Sample: no longer read from 'Sample'; 'UCS': read in another way" in text
    assert "That needs QA" in text


def test_a_tick_says_whether_the_model_uses_a_column(new_site):
    qa = Browser(new_site())
    form = PageForm(upload(qa, WITH_FINES))
    form.set("The model uses Fines", "on").set("The model uses solids_pct", None)
    store(qa, press(qa, form, "check"))
    assert set(qa.site.settings.inputs) == {"age_days", "binder_pct", "fines"}


def test_nothing_is_stored_under_answers_whose_effect_was_not_shown(new_site):
    lab = Browser(new_site())
    form = PageForm(answered(lab, upload(lab, DOSED), "% of all dry solids", "In kPa"))
    page = press(lab, form.set("The unit of UCS", "psi"), "store")
    assert "2.82685" in text_of(page) and not intake.pending_files(lab.site)


def test_a_page_left_open_stores_nothing_once_a_colleague_has_changed_an_answer(new_site):
    folder = new_site(more='[reading.headers]\nUCS = "ucs_kpa"\n"Binder %" = "binder_pct"\n')
    lab = Browser(folder)
    left_open = PageForm(upload(lab, DOSED))
    other = PageForm(upload(lab, DOSED.replace("A,", "C,"))).set("The unit of UCS", "psi")
    store(lab, press(lab, other, "check"))
    assert "A colleague has changed" in text_of(press(lab, left_open, "store"))
    assert not intake.pending_files(lab.site)


def test_an_answer_that_cannot_be_used_is_explained_and_can_be_put_right(new_site):
    lab = Browser(new_site())
    form = PageForm(upload(lab, WITH_FINES)).set("The unit of UCS (MPa)", "psi")
    page = press(lab, form, "check")
    assert "says MPa, but the answer says psi" in text_of(page)
    assert "2 accepted" in text_of(press(lab, PageForm(page), "check"))
    assert "Type a number" in text_of(press(lab, PageForm(page).set("header_row", "x"), "check"))


def test_one_age_is_kept_for_like_files_until_two_ages_show_that_it_must_be_asked(new_site):
    lab = Browser(new_site())
    store(lab, answered(lab, upload(lab, NO_AGE.format("A", "A")), "All at 28 days"))
    assert "taken as broken at 28 days" in text_of(upload(lab, NO_AGE.format("B", "B")))
    assert "At what age" in text_of(upload(lab, NO_AGE.format("B", "B"), "7 day breaks.csv"))
    assert "At what age" in text_of(upload(lab, NO_AGE.format("B", "B").replace("Sample", "Batch")))

    form = PageForm(upload(lab, NO_AGE.format("B", "B"))).set("age_days", "7")
    assert store(lab, press(lab, form, "check"))["age_days"].tolist() == [28, 28, 7, 7]
    assert "At what age" in text_of(upload(lab, NO_AGE.format("C", "C")))


def test_a_sheet_that_is_left_out_stays_out_and_next_months_is_read(new_site):
    def sheet(sample):
        return [["Sample", "binder_pct", "solids_pct", "Age", "UCS (MPa)"], [sample, 4, 72, 7, 0.4]]

    lab = Browser(new_site())
    page = upload(lab, xlsx(March=sheet("A"), Trials=sheet("T")), "lab.xlsx")
    store(lab, press(lab, PageForm(page).set("use-2", None), "check"))
    later = upload(lab, xlsx(March=sheet("A"), Trials=sheet("T"), April=sheet("B")), "lab.xlsx")
    assert store(lab, later)["sample_id"].tolist() == ["A", "B"]


def test_a_header_row_that_was_pointed_out_is_found_again_lower_down(new_site):
    table = "Sample,Age,UCS\nfrom 1 March,,\nNo.,binder_pct,solids_pct,7,28\n1,4,72,0.4,0.9\n"
    lab = Browser(new_site())
    page = press(lab, PageForm(upload(lab, table)).set("header_row", "3"), "check")
    assert store(lab, answered(lab, page, "In MPa"))["ucs_mpa"].tolist() == [0.4, 0.9]
    assert "2 duplicates" in text_of(upload(lab, "A new title\n" + table))


def test_a_grown_workbook_shows_its_new_and_changed_rows_and_not_the_old_ones(new_site):
    header = "Sample,binder_pct,solids_pct,Age,UCS (MPa)\n"
    old = header + "".join(f"S{n},5,74,7,0.5{n:02}\n" for n in range(30))
    lab = Browser(new_site())
    store(lab, upload(lab, old))
    text = text_of(upload(lab, old.replace("0.517", "0.617") + "S30,5,74,7,0.55\n"))
    shown = text.partition("New and changed rows")[2].partition("Columns")[0]
    assert re.findall(r"(new|changed) (S\d+)", shown) == [("changed", "S17"), ("new", "S30")]
    assert "already on record" in text_of(upload(lab, old))


def test_an_uploads_report_counts_that_file_alone(new_site):
    lab = Browser(new_site())
    one = "Sample,binder_pct,solids_pct,Age,UCS (MPa)\nC,4,72,7,0.4\n"
    for name, content in (("two.csv", WITH_FINES), ("one.csv", one)):
        intake.receive(lab.site, as_bytes(content), name, who="Lee", channel="upload")
    assert "<b>3</b>accepted" in lab.run_ingest().report.read_text()
    report = intake.file_state(lab.site, 2)["report"].read_text()
    assert "<b>1</b>accepted" in report and "two.csv" not in report


def test_a_dropped_file_that_was_refused_can_be_answered_in_the_browser(new_site):
    lab = Browser(new_site())
    intake.receive(lab.site, as_bytes(DOSED), "lab.csv", who="drop folder", channel="inbox")
    assert "--column" not in lab.run_ingest().refused[1]
    link = re.search(r'href="(/lab/upload/refused/\d+)"', lab.get("/entries/1").text)[1]
    form = PageForm(lab.get(link)).choose("% of all dry solids").choose("In kPa").set("who", "Lee")
    assert len(store(lab, press(lab, form, "check"))) == 2


@pytest.mark.parametrize("year", [1926, 2926])
def test_a_mistyped_year_holds_its_row_and_not_the_file(new_site, year):
    content = "Sample,Cast date,binder_pct,solids_pct,Age,UCS (MPa)\nA,2026-03-02,4,72,7,0.4\n"
    page = upload(Browser(new_site()), content + f"B,{year}-03-02,4,72,7,0.4\n")
    assert "1 accepted, 1 held" in text_of(page)


def test_a_header_is_only_ever_text_on_the_page(new_site):
    page = upload(Browser(new_site()), WITH_FINES.replace("Fines", "<b>'F\"</b>"))
    assert "<b>'F" not in page.text and "What <b>'F\"</b> is taken for" in PageForm(page).named


def test_a_file_can_be_said_to_be_another_labs(new_site):
    lab = Browser(new_site())
    file = {"file": ("lab.csv", as_bytes(WITH_FINES))}
    page = lab.send_form("/lab/upload", files=file, who="Lee", origin="external")
    assert set(store(lab, page)["origin"]) == {"external"}
