import math
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import QueryParams
from support.web import PASSWORD, PEOPLE, Browser, hidden_fields, text_of

from stopewatch import warehouse
from stopewatch.actions.ingest import entry, intake, results
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.site import Site
from stopewatch.warehouse.lab import files, search
from stopewatch.warehouse.storage import blobs
from stopewatch.web.forms import Form

MIX = {"binder_pct": "5", "solids_pct": "74", "who": "Lee"}
NEW = "/lab/breaks/new"
WORKBOOK = b"""Sample No.;Date Cast;Age (d);Binder (% of dry solids);Cw (%);UCS [kPa];Remarks
A1;2024-03-01;28;5,0;74,5;850;<b>chipped</b>
A2;2024-03-02;28;5,5;740;910;
"""


def days_ago(browser, days):
    return str(browser.site.today() - timedelta(days=days))


def a_break(browser, **changes):
    dates = {"cast_date": days_ago(browser, 28), "test_date": days_ago(browser, 0)}
    return {"sample_id": "S1", **dates, **MIX, "ucs_mpa-1": "1.25"} | changes


def stored(browser, column="ucs_mpa"):
    browser.run_ingest()
    return results.load_values(browser.site)[column].tolist()


def test_a_registered_sample_falls_due_and_its_late_break_clears_it(new_site):
    lab = Browser(new_site())
    sample = {"sample_id": "S/1 é", "cast_date": days_ago(lab, 9), "ages": ["7", "28"], **MIX}
    assert "Breaks planned" in text_of(lab.send_form("/lab/register", **sample))
    lab.run_ingest()
    assert "2 days overdue S/1 é 7" in text_of(lab.get("/lab"))
    assert "1 break is overdue" in text_of(lab.get("/"))
    assert "is already in" in text_of(lab.send_form("/lab/register", **sample))

    form = str(lab.get("/lab/breaks", params={"name": "s/1 é"}).url)
    lab.send_form(form, test_date=days_ago(lab, 0), who="Lee", **{"ucs_mpa-1": "0,61"})
    assert "saved, being checked" in text_of(lab.get("/lab"))
    assert stored(lab) == [0.61]
    [value] = results.load_values(lab.site).to_dict("records")
    assert (value["sample_id"], value["age_days"], value["binder_pct"]) == ("S/1 é", 9, 5)
    assert "Nothing is due" in text_of(lab.get("/lab"))
    assert results.load_values(lab.site, ("pending",))["age_days"].tolist() == [28]


def test_an_entry_is_on_disk_and_the_flows_are_woken_before_it_is_acknowledged(new_site):
    lab = Browser(new_site())
    answer = lab.post(NEW, data=lab.hidden(NEW) | a_break(lab), follow_redirects=False)
    assert answer.status_code == 303 and lab.woken
    assert intake.pending_files(lab.site) == [1]


def test_an_entry_that_could_not_be_stored_says_so_and_keeps_what_was_typed(new_site, monkeypatch):
    def full_disk(*_, **__):
        raise StopewatchError("The disk is full.")

    lab = Browser(new_site())
    monkeypatch.setattr(files, "add", full_disk)
    answer = lab.send_form(NEW, **a_break(lab))
    assert "The disk is full." in answer.text and 'value="1.25"' in answer.text
    assert not lab.woken and not intake.pending_files(lab.site)


def test_a_double_submit_stores_once_but_two_equal_specimens_are_both_kept(new_site):
    lab = Browser(new_site())
    data = lab.hidden(NEW) | a_break(lab)
    with ThreadPoolExecutor(4) as clicks:
        answers = list(clicks.map(lambda _: lab.post(NEW, data=data), range(4)))
    assert {answer.url.path for answer in answers} == {"/entries/1"}
    assert stored(lab) == [1.25]

    lab.send_form(NEW, **a_break(lab, sample_id="S2", **{"ucs_mpa-2": "1.25"}))
    assert stored(lab) == [1.25] * 3


def test_people_entering_at_once_each_get_their_own_entry(new_site):
    site = Site.open(new_site())

    def enter(number):
        rows = [{"ucs_mpa": number}]
        return entry.submit(site, rows, key=str(number), who="Lee", channel="form")

    with ThreadPoolExecutor(10) as people:
        receipts = list(people.map(enter, range(40)))
    with warehouse.reading(site.database) as db:
        kept = [blobs.get(db, files.get(db, each.file_id)["sha256"]) for each in receipts]
    assert kept == [typed_rows.encode([{"ucs_mpa": number}]) for number in range(40)]


@pytest.mark.parametrize(
    ("name", "typed", "says"),
    [
        ("ucs_mpa-1", "850", "cannot be over 200 MPa"),
        ("ucs_mpa-1", "1,250", "1.250 or 1250"),
        ("ucs_mpa-1", "nan", "Type a number"),
        ("ucs_mpa-1", "", "at least one result"),
        ("solids_pct", "0.74", "cannot be under 20 %"),
        ("test_date", "2999-01-01", "in the future"),
        ("test_date", "2001-01-01", "before the sample was cast"),
        ("cast_date", "1/2/24", "year-month-day"),
        ("sample_id", " ", "This is needed"),
        ("who", "", "This is needed"),
    ],
)
def test_an_error_stands_beside_its_field_and_nothing_is_retyped(new_site, name, typed, says):
    lab = Browser(new_site())
    fields = a_break(lab, **{name: typed})
    answer = lab.send_form(NEW, **fields)
    assert answer.status_code == 422 and not intake.pending_files(lab.site)
    assert says in answer.text.partition(f'<small id="field-{name}-note"')[2].partition("</")[0]
    assert all(f'value="{text}"' in answer.text for text in fields.values())


@given(st.text(alphabet="0123456789.,-+e_ １٢inaf", max_size=8))
def test_any_typing_gives_a_finite_number_or_a_message(text):
    form = Form(QueryParams({"n": text}))
    number = form.number("n", required=True)
    assert (number is None) == ("n" in form.errors)
    assert number is None or math.isfinite(number)


def test_the_way_that_a_sites_files_are_read_does_not_change_what_was_typed(new_site):
    reading = '[reading]\ndecimal_mark = "comma"\ndate_order = "day-first"\n'
    lab = Browser(new_site(more=reading))
    typed = {"sample_id": "=007", "cast_date": "2024-03-04", "test_date": "2024-04-01"}
    lab.send_form(NEW, **a_break(lab, **typed, **{"ucs_mpa-1": "1.255", "solids_pct": "74.125"}))
    assert stored(lab) == [1.255]
    [value] = results.load_values(lab.site).to_dict("records")
    assert (value["sample_id"], value["solids_pct"], value["age_days"]) == ("=007", 74.125, 28)


def test_any_sample_id_is_stored_as_typed(new_site):
    lab = Browser(new_site())
    ids = ["007", "1-2", "Total", "NA", "1e5", 'a,"b"; c']
    for sample_id in ids:
        lab.send_form(NEW, **a_break(lab, sample_id=sample_id))
    assert stored(lab, "sample_id") == ids


def test_an_undated_site_asks_for_its_own_columns_and_joins_a_later_break(new_site):
    columns = ["age_days", "ucs_mpa", "cement_kg", "slag_kg", "tailings_kg", "water_kg"]
    lab = Browser(new_site(columns, '[columns.fibre]\ninput = true\nunit = "g/kg"'))
    page = lab.get("/lab/breaks")
    assert "fibre (g/kg)" in page.text and "Cast date" not in page.text
    mix = {"cement_kg": "1", "tailings_kg": "8", "water_kg": "3.333333333", "fibre": "2"}
    lab.send_form(NEW, age_days="7", who="Lee", **mix, **{"ucs_mpa-1": "0.8"})
    [key] = stored(lab, "sample_key")
    lab.send_form(f"/lab/breaks/sample?key={key}", age_days="28", who="Lee", **{"ucs_mpa-1": "1.4"})
    assert stored(lab, "sample_key") == [key, key]


def test_a_ratio_a_peak_load_and_a_soft_specimen_are_understood(new_site):
    columns = ["age_days", "peak_load_kn", "diameter_mm", "binder_tailings_ratio", "solids_pct"]
    lab = Browser(new_site(columns))
    fields = {"binder_tailings_ratio": "1:4", "solids_pct": "72", "age_days": "7", "who": "Lee"}
    fields |= {"peak_load_kn-1": "2", "ucs_mpa-2": "1.1", "too_soft-3": "on"}
    assert "needs the specimen&#39;s size" in lab.send_form(NEW, **fields).text
    assert "1 too soft to test" in text_of(lab.send_form(NEW, diameter_mm="50", **fields))
    assert stored(lab) == pytest.approx([2000 / (math.pi * 25**2), 1.1], rel=1e-4)
    assert stored(lab, "binder_tailings_ratio") == [0.25, 0.25]
    assert len(results.load_values(lab.site, ("too_soft",))) == 1


def test_after_saving_measured_stands_against_the_same_expectation_before_and_after_intake(plant):
    with warehouse.reading(plant.site.database) as db:
        waiting = search.due(db, plant.site.today(), limit=50, offset=0)
    key = next(row["sample_key"] for row in waiting if row["age_days"] == 28)
    form = f"/lab/breaks/sample?key={key}"
    assert f'value="{key}-4"' in plant.get(form).text
    typed = {"specimen_id-1": f"{key}-4", "ucs_mpa-1": "0.1", "ucs_mpa-2": "0.2"}
    saved = plant.send_form(form, test_date=days_ago(plant, 0), who="Lee", **typed)
    plant.run_ingest()

    tests = combine_specimens(results.load_values(plant.site), []).query(
        "sample_key == @key and age_days == 28"
    )
    expected_mpa = (
        champion.current(plant.site)[1].of_sound_fill().predict(tests)["predicted_mpa"].item()
    )
    for page, state in [(saved, "Saved."), (plant.get(saved.url), "2 accepted")]:
        text = text_of(page)
        assert state in text and "lower than expected" in text and "Measured 0.150 MPa" in text
        assert f"Expected of sound fill {expected_mpa:#.3g} MPa" in text


def test_an_upload_is_previewed_without_being_stored_and_confirmed_once(new_site):
    lab = Browser(new_site())
    preview = lab.send_form("/lab/upload", files={"file": ("lab.csv", WORKBOOK)}, who="Lee")
    text = text_of(preview)
    assert "1 accepted, 1 held" in text and "UCS [kPa] 850" in text and "0.85" in text
    assert "Remarks" in text and not intake.pending_files(lab.site)

    token = preview.text.partition('name="token" value="')[2][:32]
    for _ in range(2):
        done = lab.send_form(
            "/lab/upload/confirm", "/lab/upload", token=token, name="lab.csv", who="Lee"
        )
        assert done.url.path == "/entries/1"
    assert stored(lab) == [0.85]
    assert "&lt;b&gt;chipped" in lab.get("/results/values/1").text


def test_an_upload_that_cannot_be_read_is_refused_with_its_cause(new_site):
    lab = Browser(new_site())
    broken = {"file": ("lab.csv", WORKBOOK.replace(b"850", b"eight"))}
    assert "eight" in text_of(lab.send_form("/lab/upload", files=broken, who="Lee"))
    assert "Choose a file" in text_of(lab.send_form("/lab/upload", who="Lee"))
    elsewhere = {"token": "../../site.toml", "name": "a.csv", "who": "Lee"}
    assert lab.send_form("/lab/upload/confirm", "/lab/upload", **elsewhere).status_code == 400


@pytest.mark.parametrize("signed_in_again", [False, True])
def test_typed_figures_survive_an_expired_sign_in(staffed, signed_in_again):
    lab, login = Browser(staffed, "lab"), {"name": PEOPLE["lab"], "password": PASSWORD}
    typed = a_break(lab, sample_id="S&1 é", **{"too_soft-2": "on"})
    del typed["who"]
    form = lab.hidden(NEW) | typed
    lab.cookies.clear()
    if signed_in_again:
        lab.send_form("/login", **login)
    stopped = lab.post(NEW, data=form)
    assert "nothing was saved" in stopped.text

    back = unescape(re.search(r'"(/lab/breaks/new\?[^"]*)"', stopped.text)[1])
    if not signed_in_again:
        assert lab.post("/login", data=hidden_fields(stopped) | login | {"next": back}).url.query
    page = lab.get(back)
    assert 'value="1.25"' in page.text and 'value="S&amp;1 é"' in page.text
    assert 'name="too_soft-2" checked' in page.text and not intake.pending_files(lab.site)
    assert hidden_fields(page)["entry_key"] == form["entry_key"]
