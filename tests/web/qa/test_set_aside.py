"""A file that cannot be taken in waits for QA, and is shown wherever its results are missed."""

import subprocess
import sys

import pytest
from support import steps
from support.operations import batch, empty_site, stored
from support.web import Browser, text_of

from stopewatch.actions.ingest import intake, set_aside

DIE = """
import os, sys
from stopewatch.actions.ingest import set_aside
from stopewatch.domain.site import Site
with set_aside.attempt(Site.open(sys.argv[1]), 1):
    os.kill(os.getpid(), 9)
"""
QA = {"who": "Quinn", "reason": "More memory"}


@pytest.fixture
def site(tmp_path):
    site = empty_site(tmp_path)
    intake.receive(site, batch(0, 1)[0], "<b>huge</b>.csv", who="Lee", channel="upload")
    return site


def attempt(site, error=None):
    with set_aside.attempt(site, 1):
        if error:
            raise error


def test_one_death_may_be_a_power_cut_but_a_second_sets_the_file_aside(site):
    for deaths, pending in [(1, [1]), (2, [])]:
        for _ in range(deaths):
            assert subprocess.run([sys.executable, "-c", DIE, site.root]).returncode == -9
        attempt(site)
        assert intake.pending_files(site) == pending
    assert "died 2 times" in intake.file_state(site, 1)["reason"]
    set_aside.retry(site, [1], **QA)
    attempt(site)
    assert intake.pending_files(site) == [1]


@pytest.mark.parametrize("error", [OSError("No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_a_stop_is_never_held_against_the_file(site, error):
    for _ in range(set_aside.MOST_DEATHS + 1):
        with pytest.raises(type(error)):
            attempt(site, error)
    assert intake.pending_files(site) == [1]


def test_it_needs_attention_until_qa_retries_it_and_then_goes_in_once(site, cli):
    attempt(site, MemoryError())
    qa, stale = Browser(site.root), Browser(site.root)
    [said] = [s for s in cli("status", "--site", site.root)["attention"] if "huge" in s]
    assert "set aside" in said and "more memory" in said
    assert "is set aside" in text_of(qa.get("/")) and "<b>huge" not in qa.get("/set-aside").text
    assert qa.get("/set-aside/1/download").content == batch(0, 1)[0]
    assert "cannot be opened" in text_of(qa.get("/lab/upload/refused/1"))
    left_open = stale.hidden("/set-aside")

    qa.send_form("/set-aside/1", "/set-aside", action="retry", **QA)
    assert qa.woken and intake.pending_files(site) == [1]
    assert stale.post("/set-aside/1", data=left_open | QA | {"action": "drop"}).status_code == 422
    steps.take_in(site)
    assert stored(site) == batch(0, 1)[1]
    assert "huge" not in str(cli("status", "--site", site.root)["attention"])
    assert "Retry file" in text_of(qa.get("/audit"))


def test_a_dropped_file_stays_refused_under_the_name_of_whoever_dropped_it(site, cli):
    attempt(site, AttributeError("a fault"))
    drop = ("drop-file", 1, "--by", "Quinn", "--reason", "Sent in parts", "--site", site.root)
    assert [file["file_id"] for file in cli("set-aside", "--site", site.root)["files"]] == [1]
    cli(*drop)
    assert cli("set-aside", "--site", site.root)["files"] == []
    assert "Quinn dropped it: Sent in parts" in text_of(Browser(site.root).get("/entries/1"))
    assert "not among" in cli(*drop, exits=1)
    assert stored(site) == 0
