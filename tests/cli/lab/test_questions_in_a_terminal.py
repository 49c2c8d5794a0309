import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import steps

from stopewatch.actions.ingest import results
from stopewatch.cli.app import app
from stopewatch.domain.site import Site

FILE = "Mix,Binder %,Wynik\na,4,410\nb,6,620\n"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab.csv").write_text(FILE)
    monkeypatch.setattr("stopewatch.cli.lab.results.run_flow", lambda site, *_: steps.take_in(site))


def test_each_choice_is_printed_with_the_options_that_give_it(cli):
    options = []
    for words in ("'Wynik'", "In kPa|All at 28|of all dry solids"):
        said = cli("check", "lab.csv", *options, exits=1)
        printed = re.findall(rf"^  .*(?:{words}).*?  (--.*)", said, re.M)
        options = [word for line in printed for word in shlex.split(line)]
    assert cli("check", "lab.csv", *options)["accepted"] == 2


def test_a_program_gets_the_questions_as_data():
    said = json.loads(CliRunner().invoke(app, ["check", "lab.csv", "--json"]).stdout)
    assert said["questions"][0]["choices"][0]["answers"] == {"headers": {"Wynik": "ucs"}}


def test_a_person_at_the_terminal_is_asked_and_init_keeps_the_answers(cli, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("stopewatch.cli.lab.questions._is_interactive", lambda: True)
        # The strength, an age to type, the binder's basis, the likeliest unit.
        made = CliRunner().invoke(app, ["init", "--from", "lab.csv"], input="1\n4\n14\n1\n1\n")
    assert made.exit_code == 0, made.output
    assert cli("ingest", "lab.csv")["accepted"] == 2
    stored = results.load_values(Site.open("."))[["age_days", "binder_pct", "ucs_mpa"]]
    assert stored.to_numpy().tolist() == [[14, 4, 0.41], [14, 6, 0.62]]


def test_ingest_keeps_its_answers_but_not_its_choice_of_sheets(cli):
    Path("site.toml").write_text("[columns]\nbinder_pct = {}\nage_days = {}\nucs_mpa = {}\n")
    options = ["--column=Wynik=ucs_kpa", "--column=Binder %=binder_pct", "--age-days=7"]
    assert "no such column" in cli("ingest", "lab.csv", *options, "--column=X=input", exits=1)
    assert not Site.open(".").settings.reading.headers
    assert cli("ingest", "lab.csv", *options, "--sheet=March")["accepted"] == 2
    assert cli("ingest", "lab.csv")["duplicates"] == 2
    assert Site.open(".").settings.reading.sheets == ()
