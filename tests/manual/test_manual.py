"""Stale documentation fails here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from stopewatch.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def test_the_reference_matches_the_code(cli):
    published = read(ROOT / "docs" / "reference.md")
    assert published.strip() == cli("reference")["markdown"], "Run: make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_in_the_manual_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    named = re.findall(r"(?:^|`|bin/)stopewatch ([a-z][a-z-]+)", read(page), re.MULTILINE)
    assert set(named) <= set(app.commands)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in read(PAGES[0])] == []


def test_the_getting_started_commands_run(prefect_server, tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    blocks = re.findall(r"```sh\n(.*?)```", read(ROOT / "docs" / "getting-started.md"), re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ["bash", "-euc", "".join(blocks)]
    subprocess.run(script, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    lean, rich = pd.read_csv(tmp_path / "predicted.csv")["predicted_mpa"]
    assert 0 < lean < rich


def test_the_shell_completes_a_command(cli):
    asked = {"_STOPEWATCH_COMPLETE": "bash_complete", "COMP_WORDS": "stopewatch nig"}
    command = [sys.executable, "-m", "stopewatch"]
    answer = subprocess.check_output(command, env=os.environ | asked | {"COMP_CWORD": "1"})
    assert answer.split() == [b"plain,nightly"]
    assert "_STOPEWATCH_COMPLETE=bash_complete" in cli("completion", "bash")["script"]
