"""The page after Save never looks safer than the record will."""

from support.web import text_of

from stopewatch.actions.views import lab


def enter(plant, **typed):
    due = next(row for row in lab.due_list(plant.site, limit=50).due if row["age_days"] == 28)
    form = f"/lab/breaks/sample?key={due['sample_key']}"
    return plant.send_form(form, test_date=str(due["due_on"]), who="Lee", **typed)


def test_a_slip_does_not_make_a_weak_break_look_strong_while_it_awaits_its_check(plant):
    saved = enter(plant, **{"ucs_mpa-1": "0.41", "ucs_mpa-2": "0.44", "ucs_mpa-3": "4.3"})
    text = text_of(saved)
    assert "the specimens disagree" in text and "1.72" not in text and "than expected" not in text
    plant.run_ingest()
    checked = text_of(plant.get(f"{saved.url}/check"))
    assert "2 accepted, 1 held" in checked and "failed the target" in checked


def test_a_break_with_a_specimen_too_soft_to_test_is_never_as_expected(plant):
    saved = enter(plant, **{"ucs_mpa-1": "1.05", "too_soft-2": "on"})
    plant.run_ingest()
    for page in (saved, plant.get(saved.url)):
        assert "1 too soft to test" in text_of(page) and "as expected" not in text_of(page)
