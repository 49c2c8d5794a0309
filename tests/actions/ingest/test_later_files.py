import pandas as pd
from support.intake import BOOK, MIX, Lab, tally

from stopewatch.actions.ingest import results
from stopewatch.domain.record.cells import respelled
from stopewatch.domain.record.names import plain_id


def test_a_press_log_needs_only_the_sample_the_test_date_and_the_strength(tmp_path):
    lab = Lab(tmp_path, (*MIX, "cast_date"))
    lab.take(BOOK)
    log = "Sample,Test date,UCS (kPa)\ns 1,2024-01-29,1200\nS9,2024-01-30,1300\n"
    assert tally(lab.take(log, "log.csv")) == (1, 1, 0)
    last = lab.values().iloc[-1]
    assert last[["sample_key", "age_days", "binder_pct"]].tolist() == ["S1", 28, 5]
    assert lab.counts()["pending"] == 0


def test_a_category_or_lot_keeps_the_spelling_on_record(tmp_path):
    lab = Lab(tmp_path, (*MIX, "material_source"))
    header = "material_source,binder_lot,binder_pct,solids_pct,age_days,ucs_mpa\n"
    lab.take(header + "North pit,Lot 7a,5,74,7,0.5\n")
    lab.take(header + "NORTHPIT,lot 7A.,5,74,28,1.2\n", "later.csv")
    names = lab.values()[["material_source", "binder_lot", "sample_key"]]
    assert (len(names), len(names.drop_duplicates())) == (2, 1)
    mixes = pd.DataFrame({"material_source": ["north  PIT", "South"], "binder_pct": 5.0})
    asked = results.with_materials(lab.site, mixes)
    assert asked["material_source"].tolist() == ["North pit", "South"]


def test_names_that_differ_in_more_than_spelling_stay_apart():
    assert len({plain_id(name) for name in ("B1 2", "B12", "B1-2", "B1.2")}) == 4
    cells = respelled(pd.Series(["south", None, "SOUTH", "north"]), ["North"])
    assert cells.fillna("").tolist() == ["south", "", "south", "North"]
