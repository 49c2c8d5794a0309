import re
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import steps
from support.sheets import as_bytes

from stopewatch import sheets
from stopewatch.actions.ingest import intake, results
from stopewatch.actions.setup.site_templates import STARTERS
from stopewatch.domain.settings import parse_settings
from stopewatch.domain.site import Site

DOCS = Path(__file__).parents[3] / "docs"
LAB = """
    Sample,Date cast,Cement (kg),Tailings (kg),Water (kg),w/c,Slump (in),Fines,Mill,GWP,Time,UCS
    A,13/03/2025,10,90,35,3.5,8,30,North,99,7,850
    A,13/03/2025,10,90,35,3.5,8,30,North,99,28,1500
    B,14/03/2025,5,95,35,7,9,35,South,50,7,400
"""
MAPPED = ("--column", "Time=age_days", "--column", "UCS=ucs_kpa")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab.csv").write_bytes(as_bytes(LAB))
    return "lab.csv"


def take_in(site, path):
    file_id = intake.receive(
        site, Path(path).read_bytes(), Path(path).name, who="Li", channel="cli"
    )
    return steps.take_in(site, [file_id])


def test_init_says_what_it_understood_and_what_it_left(cli, lab):
    said = cli("init", "--from", lab, *MAPPED)
    assert said["columns"]["UCS"] == "ucs_mpa"
    assert said["unused"] == ["Fines", "Mill", "GWP"]
    assert Path("inbox").is_dir()


def test_no_unknown_derived_or_fresh_column_becomes_an_input_unasked(cli, lab):
    inputs = cli("init", "--from", lab, *MAPPED)["inputs"]
    assert inputs == ["age_days", "cement_kg", "tailings_kg", "water_kg"]


def test_a_column_becomes_an_input_when_asked(cli, lab):
    asked = [f"--column={header}=input" for header in ("Fines", "Mill", "Slump (in)")]
    cli("init", "--from", lab, *MAPPED, *asked)
    settings = Site.open(".").settings
    assert settings.inputs[-3:] == ("slump_mm", "fines", "mill")
    values = sheets.read_results(as_bytes(LAB), lab, settings).values
    assert values.loc[0, ["slump_mm", "fines", "mill"]].tolist() == [203.2, 30, "North"]


def test_what_init_was_told_or_learned_settles_later_files(cli, lab):
    cli("init", "--from", lab, *MAPPED, "--name", 'The "new" plant', "--timezone", "Africa/Accra")
    settings = Site.open(".").settings
    later = (
        b"strength;TIME;Cast date;Water (g);Tailings (t);OPC (kg)\n900;7;02/04/2025;35000;0,09;10\n"
    )
    row = sheets.read_results(later, "later.csv", settings).values.iloc[0]
    assert (row["ucs_mpa"], row["cast_date"]) == (0.9, pd.Timestamp("2025-04-02"))
    assert (row["water_kg"], row["tailings_kg"]) == (35, 90)
    assert (settings.site.name, settings.site.timezone) == ('The "new" plant', "Africa/Accra")
    assert settings.site.break_ages_days == (7, 28)


@pytest.mark.parametrize(
    ("zone", "written"), [("America/Lima", "America/Lima"), (None, "UTC"), ("XYZ-10", "UTC")]
)
def test_init_takes_the_machines_time_zone(cli, lab, monkeypatch, zone, written):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: zone)
    cli("init", "--from", lab, *MAPPED)
    assert Site.open(".").settings.site.timezone == written


def test_init_never_overwrites_a_site(cli, lab):
    cli("init", "--from", lab, *MAPPED)
    before = Path("site.toml").read_text()
    assert "already holds a site" in cli("init", "--template", "paste-plant", exits=1)
    assert Path("site.toml").read_text() == before


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--from", "lab.csv"], "Time=age_days"),
        (["--from", "lab.csv"], "UCS=ucs_mpa"),
        (["--from", "none.csv"], "There is no file"),
        (["--from", "lab.csv", *MAPPED, "--column", "Fins=input"], "no such column"),
        (["--from", "lab.csv", *MAPPED, "--timezone", "Mars"], "not a time zone"),
        (["--from", "lab.csv", "--column", "UCS=input"], "give the answer away"),
        (["--from", "bare.csv"], "Cement=cement_kg_m3"),
        (["--template", "paste"], "paste-plant"),
        (["--template", "paste-plant", "--column", "Q=ucs_kps"], "not a known name"),
    ],
)
def test_a_refused_init_says_why_and_leaves_nothing(cli, lab, options, said):
    Path("bare.csv").write_text("Cement,Tailings,Age,UCS (MPa)\n1,4,7,1\n")
    assert said in cli("init", "--site", "plant", *options, exits=1)
    assert not Path("plant").exists()


@pytest.mark.parametrize("options", [[], ["--from", "lab.csv", "--column", "UCS"]])
def test_wrong_usage_of_init_exits_2(cli, lab, options):
    assert "Usage" in cli("init", *options, exits=2)


@pytest.mark.parametrize("template", STARTERS)
def test_a_templates_workbook_is_read_once_filled_in(cli, lab, template):
    cli("init", "--template", template)
    cells = {
        "Sample": "A",
        "Cast date": "2025-03-01",
        "FA:OPC:PT ratio": "1:1:6",
        "Material": "Slag",
        "Analysed on": "2025-03-01",
    }
    for name in STARTERS[template].workbooks:
        book = openpyxl.load_workbook(name)
        assert book.active.max_row == 1
        book.active.append([cells.get(header.value, 7) for header in book.active[1]])
        book.save(name)
        sheet = intake.read(Site.open(".").settings, Path(name).read_bytes(), name)
        assert (len(sheet.values) > 0, sheet.unused) == (True, ())


def test_check_needs_no_site_and_stores_nothing(cli, lab):
    Path(lab).write_bytes(as_bytes(LAB).replace(b"7,400", b"7,-400"))
    said = cli("check", lab, *MAPPED, "--out", "checked.csv")
    assert (said["accepted"], said["held"], said["findings"][0]["row"]) == (2, 1, 4)
    checked = pd.read_csv("checked.csv")
    assert checked["ucs_mpa"].tolist() == [0.85, 1.5, -0.4]
    assert checked["finding"].notna().tolist() == [False, False, True]
    assert sorted(path.name for path in Path().iterdir()) == ["checked.csv", lab]


def test_check_never_writes_over_the_file_it_checks(cli, lab):
    assert "overwrite" in cli("check", lab, *MAPPED, "--out", lab, exits=1)


@pytest.mark.parametrize("out", ["export.csv", "export.xlsx"])
def test_a_sites_own_export_adds_nothing_to_it(cli, lab, out):
    Path(lab).write_bytes(as_bytes(LAB).replace(b"\nB,", b"\n=B,"))
    cli("init", "--from", lab, *MAPPED, "--column", "Mill=input", "--decimal-mark", "comma")
    site = Site.open(".")
    assert take_in(site, lab).accepted == 3
    results.export(site, Path(out))
    assert (cli("check", out)["duplicates"], take_in(site, out).duplicates) == (3, 3)


def test_getting_started_works_as_written(cli, lab):
    Path("docs").symlink_to(DOCS)
    page = (DOCS / "getting-started.md").read_text(encoding="utf-8").replace("\\\n", "")
    check, init = (shlex.split(line)[1:] for line in re.findall(r"```sh\n(.*)", page)[:2])
    assert "basis" in cli(*check[:2], exits=1)
    said = cli(*check)
    assert (said["accepted"] > 100, said["pending"] > 0, said["held"]) == (True, True, 0)
    assert cli(*init)["inputs"] == ["age_days", "binder_pct", "solids_pct"]


def test_the_examples_of_the_files_page_are_read():
    page = (DOCS / "files.md").read_text(encoding="utf-8")
    (toml,), (long, analyses) = (
        re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("toml", "text")
    )
    settings = parse_settings(toml)
    assert sheets.read_results(long.encode(), "x", settings).values["ucs_mpa"].tolist() == [0.61]
    assert len(sheets.read_materials(analyses.encode(), "x", settings)) == 3


def test_a_new_sites_target_age_is_the_earliest_that_its_rows_usually_give(cli, lab):
    Path(lab).write_text("Design age,binder_pct,Age,UCS (MPa)\n28,6,7,1\n56,4,7,1\n56,5,7,1\n")
    cli("init", "--from", lab)
    assert Site.open(".").settings.site.target_age_days == 28
