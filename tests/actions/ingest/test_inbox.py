import io
import sys
import time
from unittest.mock import Mock

import pandas as pd
import pytest
from support.operations import batch, empty_site, stored, take_in_pending

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest import inbox, intake

CONTENT, RESULTS = batch(0, 2)


@pytest.fixture
def site(tmp_path):
    return empty_site(tmp_path, schedule={"inbox_settle_seconds": 0.05})


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def test_however_many_files_wait_a_pass_opens_the_warehouse_once(tmp_path, monkeypatch):
    site = empty_site(tmp_path, schedule={"inbox_settle_seconds": 0.001})
    for number in range(5):
        (site.inbox / f"{number}.csv").write_bytes(batch(number, number + 1)[0])
    assert len(inbox.collect(site)) == 5
    reading = Mock(wraps=warehouse.reading)
    monkeypatch.setattr(warehouse, "reading", reading)
    assert (inbox.collect(site), reading.call_count) == ([], 1)


def test_a_dropped_file_is_stored_and_filed_and_its_name_can_be_used_again(site):
    for _ in range(2):
        (site.inbox / "week 1.csv").write_bytes(CONTENT)
        assert len(inbox.collect(site)) == 1
        take_in_pending(site)
        assert inbox.collect(site) == []
    assert stored(site) == RESULTS
    assert names(site.inbox) == []
    assert [path.read_bytes() for path in (site.inbox / "stored").iterdir()] == [CONTENT] * 2


def test_a_refused_file_is_set_aside_with_its_reason(site):
    (site.inbox / "notes.csv").write_text("remark\nno strengths here\n")
    [file_id] = inbox.collect(site)
    take_in_pending(site)
    inbox.file_away(site)
    assert names(site.inbox / "refused") == ["notes.csv", "notes.csv.reason.txt"]
    reason = (site.inbox / "refused" / "notes.csv.reason.txt").read_text()
    assert reason.strip() == intake.file_state(site, file_id)["reason"]


def test_an_oversized_file_is_set_aside_unread(site):
    with (site.inbox / "huge.csv").open("wb") as file:
        file.seek(sheets.MAX_BYTES)
        file.write(b"\n")
    assert inbox.collect(site) == []
    assert names(site.inbox / "refused") == ["huge.csv", "huge.csv.reason.txt"]


def test_lock_files_temporary_files_and_links_are_left_alone(site):
    others = ["~$lab.xlsx", ".~lock.lab.ods#", "lab.csv.part", "lab.TMP", "5A3F09C1", "Thumbs.db"]
    for name in others:
        (site.inbox / name).write_bytes(CONTENT)
    (site.inbox / "link.csv").symlink_to(site.root / "site.toml")
    assert inbox.collect(site) == []
    assert names(site.inbox) == sorted([*others, "link.csv"])


def workbook():
    content = io.BytesIO()
    pd.read_csv(io.BytesIO(CONTENT)).to_excel(content, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "whole"), [("a.csv", CONTENT), ("a.xlsx", workbook())], ids=["csv", "xlsx"]
)
def test_a_stalled_copy_is_left_until_it_is_whole(site, name, whole, monkeypatch):
    monkeypatch.setattr(inbox, "CUT_SHORT_PATIENCE", 10**6)
    for part in (b"", whole[:-3]):
        (site.inbox / name).write_bytes(part)
        assert inbox.collect(site) == []
    (site.inbox / name).write_bytes(whole)
    assert len(inbox.collect(site)) == 1


def test_a_file_without_a_last_line_end_is_taken_after_a_longer_rest(site):
    (site.inbox / "a.csv").write_bytes(CONTENT.rstrip())
    time.sleep(0.05 * (inbox.CUT_SHORT_PATIENCE + 1))
    assert len(inbox.collect(site)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says who is writing to a file.")
def test_a_file_that_is_still_open_for_writing_is_left_however_whole_it_looks(site):
    with (site.inbox / "a.csv").open("wb", buffering=0) as file:
        file.write(CONTENT)
        assert inbox.collect(site) == []
    assert len(inbox.collect(site)) == 1


def test_a_file_that_grew_after_it_was_read_is_read_again(site):
    whole, count = batch(0, 3)
    (site.inbox / "a.csv").write_bytes(CONTENT)
    inbox.collect(site)
    [moved] = site.inbox.rglob("a.csv")
    moved.write_bytes(whole)
    for _ in range(2):
        take_in_pending(site)
        inbox.collect(site)
    take_in_pending(site)
    assert stored(site) == count


def test_a_file_that_could_not_be_stored_is_stored_by_the_next_pass(site, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    (site.inbox / "a.csv").write_bytes(CONTENT)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(intake, "receive", full_disk)
        inbox.collect(site)
    assert len(inbox.collect(site)) == 1
    take_in_pending(site)
    assert stored(site) == RESULTS
