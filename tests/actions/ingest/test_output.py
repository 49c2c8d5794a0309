import io
import json
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from support.intake import BOOK, HEADER, Lab, tally

from stopewatch.actions.ingest import intake
from stopewatch.reports.spreadsheet import csv_bytes, xlsx_bytes

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "{=A1}", "http://example.invalid"]


def test_text_stays_text_in_a_csv_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"=head": [*FORMULAS[:5], "-5", None], "temp_c": -5.0})
    back = pd.read_csv(io.BytesIO(csv_bytes(frame)), dtype=str, keep_default_na=False)
    assert back["'=head"].tolist() == [*(f"'{text}" for text in FORMULAS[:5]), "-5", ""]
    assert set(back["temp_c"]) == {"-5.0"}


def test_text_stays_text_in_a_workbook_and_dates_stay_dates():
    frame = pd.DataFrame({"=head": FORMULAS, "day": pd.Timestamp("2024-03-01"), "blank": None})
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes(frame))).active
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]]
    assert cells == [(text, "s", None) for text in ("=head", *FORMULAS)]
    assert (sheet["B2"].value, sheet["C2"].value) == (pd.Timestamp("2024-03-01"), None)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_holds_the_accepted_values_and_reads_back_as_duplicates(tmp_path, cli, name):
    lab = Lab(tmp_path)
    lab.take(BOOK.replace("S3", "=S3 试") + "S4,2024-01-04,5,74,7,850\n")
    assert cli("export", "--site", tmp_path, "--out", tmp_path / name)["results"] == 5
    taken = lab.take((tmp_path / name).read_bytes(), name)
    assert (*tally(taken), taken.vanished) == (0, 0, 5, 0)


def test_an_empty_site_exports_its_headers_without_any_heavy_library(tmp_path):
    Lab(tmp_path)
    script = (
        "import sys; from stopewatch.cli import app, register_commands; register_commands();"
        "app(['export', '--out', 'out.csv'], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    heavy = {"prefect", "great_expectations", "evidently", "shap", "xgboost", "lightgbm", "sklearn"}
    assert not heavy & set(done.stdout.split())
    assert "ucs_mpa" in (tmp_path / "out.csv").read_text()


def test_the_report_gives_row_column_value_rule_and_remedy_with_text_as_text(tmp_path):
    file = HEADER.replace("ucs_mpa", "UCS (MPa)") + "<script>x</script>,2024-01-04,5,74,7,85\n"
    page = Lab(tmp_path).take(file, "<b>.csv").report.read_text()
    for part in (">2<", ">UCS (MPa)<", ">85<", "Likely unit slip", "Correct it to MPa"):
        assert part in page
    assert "<script>" not in page and "<b>.csv" not in page


def test_the_report_stays_small_with_thousands_of_findings(tmp_path):
    rows = "".join(f"S{n},2024-01-04,5,740,7,0.5\n" for n in range(3000))
    page = Lab(tmp_path).take(HEADER + rows).report.read_text()
    assert "(3,000)" in page and "stopewatch findings 1" in page
    assert len(page) < 200_000


def test_one_unreadable_file_stops_ingest_before_anything_is_stored(tmp_path, cli):
    lab = Lab(tmp_path)
    (tmp_path / "good.csv").write_text(BOOK)
    (tmp_path / "bad.csv").write_text(BOOK.replace("0.65", "0.6x5"))
    for other, named in (("bad.csv", "0.6x5"), ("missing.csv", "no file")):
        paths = tmp_path / "good.csv", tmp_path / other
        assert named in cli("ingest", *paths, "--site", tmp_path, exits=1)
    assert intake.pending_files(lab.site) == []


@pytest.mark.usefixtures("prefect_server")
def test_ingest_counts_values_and_names_a_report_also_for_a_file_seen_before(tmp_path, cli):
    Lab(tmp_path)
    (tmp_path / "lab.csv").write_text(BOOK + "S4,2024-01-04,5,74,7,850\n")
    for expected in ([5, 1, 0], [0, 0, 6]):
        reply = cli("ingest", tmp_path / "lab.csv", "--site", tmp_path)
        assert [reply[key] for key in ("accepted", "held", "duplicates")] == expected
        assert "lab.csv" in (tmp_path / reply["report"]).read_text()


def test_the_suite_for_materials_is_exported_apart(tmp_path, cli):
    Lab(tmp_path)
    cli("suite", "--materials", "--out", tmp_path / "suite.json", "--site", tmp_path)
    suite = json.loads((tmp_path / "suite.json").read_text())
    assert "oxides over 100%" in {each["meta"]["rule"] for each in suite["expectations"]}
    assert cli("materials", "--site", tmp_path) == {"analyses": []}
