import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support.intake import BOOK, HEADER, MIX, QA, Lab, tally

from stopewatch import warehouse
from stopewatch.actions.ingest import intake, results, review
from stopewatch.actions.monitor.alarms import training_set
from stopewatch.domain.errors import StopewatchError
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.warehouse.lab import files
from stopewatch.warehouse.storage import blobs
from stopewatch.warehouse.storage.rows import fetch


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_the_same_results_add_nothing_in_any_format_order_or_spelling(lab):
    assert tally(lab.take(BOOK)) == (5, 0, 0)
    revision = lab.counts()["revision"]
    table = pd.read_csv(io.StringIO(BOOK), parse_dates=["cast_date"]).iloc[::-1, ::-1]
    table = table.assign(ucs_mpa=table["ucs_mpa"] * 1000)
    table = table.rename(columns={"ucs_mpa": "UCS [kPa]", "sample_id": "Sample No."})
    assert tally(lab.take(xlsx_bytes(table), "again.xlsx")) == (0, 0, 5)
    assert lab.counts().items() >= {"revision": revision, "pending": 1, "to_review": 0}.items()


def test_each_value_traces_to_its_file_and_row_and_the_file_is_kept(lab):
    lab.take(BOOK, "week 1.csv")
    table = results.export_table(lab.site)
    assert table.query("ucs_mpa == 0.7")[["source_file", "source_row"]].values.tolist() == [
        ["week 1.csv", 6]
    ]
    with warehouse.reading(lab.site.database) as db:
        assert blobs.get(db, files.get(db, 1)["sha256"]) == BOOK.encode()


def test_an_entry_fills_the_pending_break_and_inherits_its_sample(lab):
    lab.take(BOOK)
    entry = "sample_id,age_days,ucs_mpa\nS1,28,1.25\n"
    first = lab.receive(entry, channel="form", key="k1")
    assert lab.receive(entry, channel="form", key="k1") == first
    assert tally(lab.take_in(first, lab.receive(entry, channel="form", key="k2"))) == (2, 0, 0)
    assert results.load_values(lab.site, ("pending",)).empty
    test = training_set(lab.site).tests.query("age_days == 28").iloc[0]
    assert test[["sample_key", "binder_pct", "n_specimens"]].tolist() == ["S1", 5, 2]
    assert test["test_date"] == pd.Timestamp("2024-01-29")
    assert lab.take(BOOK + "S4,2024-01-04,5,74,7,0.5\n").pending == 0


def test_a_refused_file_stores_nothing_and_is_tried_again_once_the_site_is_mended(lab):
    file = BOOK.replace("ucs_mpa", "Strength")
    taken = lab.take(file)
    assert "Strength" in taken.refused[1]
    assert intake.file_state(lab.site, 1)["state"] == "refused"
    assert (lab.strengths(), intake.pending_files(lab.site)) == ([], [])
    lab.configure(MIX, "[reading.headers]\nStrength = 'ucs_mpa'")
    assert tally(lab.take(file)) == (5, 0, 0)


def test_a_failure_while_storing_leaves_the_file_pending_and_whole(lab, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(files, "mark_stored", disk_full)
        lab.take(BOOK)
    assert (lab.strengths(), intake.pending_files(lab.site)) == ([], [1])
    assert tally(lab.take_in(1)) == (5, 0, 0)


def test_takers_side_by_side_store_a_file_once_and_all_report_its_counts(lab):
    file_id = lab.receive(BOOK)
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lab.take_in, [file_id] * 3))
    assert [tally(taken) for taken in outcomes] == [(5, 0, 0)] * 3
    assert all(taken.report.is_file() for taken in outcomes)
    assert len(lab.strengths()) == 5


def test_declaring_or_dropping_a_column_keeps_results_and_duplicates_nothing(lab):
    table = pd.read_csv(io.StringIO(BOOK)).assign(pulp_ph=[9, 9, 9, 10.5, 10.5, 99])
    lab.take(table)
    lab.configure(MIX, "[columns.pulp_ph]\ninput = true\nhigh = 14")
    # No rule saw the 99 while it was only text.
    assert lab.values()["pulp_ph"].fillna(0).tolist() == [9, 9, 10.5, 10.5, 0]
    assert tally(lab.take(table.iloc[:-1])) == (0, 0, 4)
    lab.configure([name for name in MIX if name != "solids_pct"])
    assert tally(lab.take(table)) == (0, 0, 5)
    assert lab.values()["solids_pct"].tolist() == [74] * 5


def test_cells_filled_in_later_complete_the_record_unless_they_are_impossible(lab):
    lab.take(BOOK)
    table = pd.read_csv(io.StringIO(BOOK)).assign(binder_lot="L7", slump_mm=[200] * 5 + [2000])
    taken = lab.take(table.assign(Remarks="cracked cap"))
    assert (*tally(taken), taken.corrections) == (0, 1, 4, 1)
    values = lab.values()
    assert values[["binder_lot", "slump_mm", "Remarks"]].count().tolist() == [4, 4, 4]


def test_analyses_are_validated_stored_once_and_blended_into_results(tmp_path):
    lab = Lab(tmp_path, ("cement_kg", "tailings_kg", "water_kg", "sio2_pct", "age_days", "ucs_mpa"))
    lab.take("cement_kg,tailings_kg,water_kg,age_days,ucs_mpa\n10,90,35,28,1.2\n")
    analyses = (
        "material,analysed_on,sio2_pct,cao_pct,al2o3_pct,fe2o3_pct,so3_pct,k2o_pct\n"
        "cement,2024-01-01,20,56.6,5,3,2,1\n"
        "tailings,2024-01-01,60,10,12,12,3,1\n"
        "gypsum,2024-01-01,3,48,1,1,49,48\n"
    )
    taken = lab.take(analyses, "xrf.csv")
    assert (*tally(taken), taken.warnings) == (2, 1, 0, 1)
    assert lab.values()["sio2_pct"].tolist() == [56]
    # An export shows the blend; bringing it back must not freeze it.
    assert tally(lab.take(results.export_table(lab.site), "export.csv")) == (0, 0, 1)
    assert tally(lab.take(analyses.replace("60,10", "50,20"), "xrf.csv")) == (0, 1, 2)
    review.release(lab.site, [lab.queue()[-1]["value_id"]], **QA)
    assert lab.values()["sio2_pct"].tolist() == [47]
    review.correct(lab.site, 2, {"sio2_pct": "30"}, **QA)
    assert lab.values()["sio2_pct"].tolist() == [48]


def test_a_too_soft_specimen_is_no_zero_and_qa_is_told(lab):
    assert lab.take(HEADER + "S1,2024-01-01,5,74,7,too soft\n").too_soft == 1
    assert lab.strengths() == []
    assert [row["query"] for row in lab.queue()] == ["too_soft"]
    with warehouse.reading(lab.site.database) as db:
        assert [notice["kind"] for notice in fetch(db, "FROM notices")] == ["held"]


def test_a_preview_stores_nothing_and_gives_each_value_its_finding(lab):
    content = BOOK.replace("0.7", "700").encode()
    preview = intake.preview(lab.site.settings, content, "lab.csv", lab.site)
    assert (preview.counts["accepted"], preview.counts["held"]) == (4, 1)
    assert preview.table["finding"].str.contains("unit slip").tolist() == [0, 0, 0, 1, 0]
    assert not lab.site.database.exists()


def test_an_oversized_file_is_refused_before_it_is_stored(lab):
    with pytest.raises(StopewatchError, match="50 MB"):
        lab.receive(bytes(51 * 2**20))
    assert not lab.site.database.exists()


def test_a_log_of_breaks_needs_only_the_sample_and_the_test_date(lab):
    lab.take(HEADER + "S1,2024-01-01,5,74,7,\nS1,2024-01-01,5,74,28,\n")
    assert tally(
        lab.take("sample_id,test_date,age_days,ucs_mpa\nS1,2024-01-29,,1.2\n", "log.csv")
    ) == (
        1,
        0,
        0,
    )
    assert lab.values()[["age_days", "solids_pct"]].values.tolist() == [[28, 74]]
    assert results.load_values(lab.site, ("pending",))["age_days"].tolist() == [7]


def test_a_header_that_the_warehouse_also_uses_is_only_text(lab):
    odd = dict.fromkeys(
        ["absent", "lineage_id", "partner", "material", "x'); DROP TABLE files"], "no"
    )
    assert tally(lab.take(pd.read_csv(io.StringIO(BOOK)).assign(**odd))) == (5, 0, 0)
    assert "partner" not in results.export_table(lab.site)
    assert results.export_table(lab.site, undeclared=True)["partner"].tolist() == ["no"] * 5
