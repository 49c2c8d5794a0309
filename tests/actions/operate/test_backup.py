import shutil
import zipfile
from datetime import date
from unittest.mock import patch

import pandas as pd
import pytest
from support import steps
from support.operations import PLANT, batch, configure, empty_site, store, stored

from stopewatch import warehouse
from stopewatch.actions.operate import backup, report_files
from stopewatch.actions.operate.runs import recorded
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse import runs, schema

SIGNED = "<html>As QA saw it</html>"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    site = empty_site(tmp_path_factory.mktemp("template"))
    store(site, batch(0, 30)[0])
    steps.retrain(site)
    with recorded(site, "retrain") as run:
        run.publish("model", SIGNED)
    with warehouse.reading(site.database) as db:
        [report] = runs.reports(db, "model")
    report_files.sign_off(site, report["report_id"], who="QA", reason="Seen")
    (site.root / "alert-urls.txt").write_text("# a secret\n")
    return site


@pytest.fixture
def site(template, tmp_path):
    return Site.open(shutil.copytree(template.root, tmp_path / "O'Brien's site"))


def every_table(site):
    with warehouse.reading(site.database) as db:
        names = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
        return {name: db.execute(f"FROM {name} ORDER BY ALL").fetchall() for name in names}


def assert_same_site(one, other):
    assert one.settings.model_dump() == other.settings.model_dump()
    assert every_table(one) == every_table(other)
    mixes = PLANT.tests()
    pd.testing.assert_frame_equal(champion.predict(one, mixes), champion.predict(other, mixes))
    page = report_files.latest(other, "model").read_text()
    assert page.endswith(SIGNED) and "Signed by QA" in page


def test_a_restore_gives_the_same_records_predictions_and_signed_reports(site, tmp_path, cli):
    cli("backup", "--site", site.root, "--out", tmp_path / "b.zip")
    assert zipfile.ZipFile(tmp_path / "b.zip").namelist() == ["stopewatch.duckdb", "site.toml"]
    cli("restore", tmp_path / "b.zip", "--site", tmp_path / "new" / "site")
    restored = Site.open(tmp_path / "new" / "site")
    assert_same_site(site, restored)
    content, count = batch(30, 32)
    store(restored, content)
    assert stored(restored) == stored(site) + count


def test_a_moved_site_works_and_holds_no_trace_of_where_it_was(template, site):
    assert_same_site(template, site)
    assert report_files.latest(site, "model").is_relative_to(site.root)
    assert str(template.root) not in f"{every_table(site)}{(site.root / 'site.toml').read_text()}"


def test_a_restore_never_overwrites_a_site_or_what_is_left_of_one(site, tmp_path, cli):
    backup.back_up(site, tmp_path / "b.zip")
    (site.root / "site.toml").unlink()
    before = site.database.read_bytes()
    assert "never overwrites" in cli("restore", tmp_path / "b.zip", "--site", site.root, exits=1)
    assert site.database.read_bytes() == before


def test_a_backup_never_overwrites_anything_but_a_backup(site, tmp_path, cli):
    (notes := tmp_path / "notes.txt").write_text("Keep me")
    for out, refusal in ((site.database, "would overwrite"), (notes, "not a backup")):
        assert refusal in cli("backup", "--site", site.root, "--out", out, exits=1)
    for _ in range(2):
        cli("backup", "--site", site.root, "--out", tmp_path / "b.zip")


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[:-100], lambda whole: whole[:900] + bytes(50) + whole[950:]],
    ids=["cut short", "overwritten"],
)
def test_a_damaged_backup_restores_nothing(site, tmp_path, cli, damage):
    path = tmp_path / "b.zip"
    backup.back_up(site, path)
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged" in cli("restore", path, "--site", tmp_path / "new", exits=1)
    assert not (tmp_path / "new").exists()


def test_the_nightly_set_keeps_the_newest_and_touches_no_other_file(site):
    site = configure(site.root, retention={"backups": 2})
    backup.back_up(site, site.root / "backups" / "nightly-by-hand.zip")
    for day in (1, 2, 3, 3):
        with patch.object(Site, "today", return_value=date(2030, 1, day)):
            backup.rotate(site)
    assert sorted(path.stem for path in (site.root / "backups").iterdir()) == [
        "nightly-2030-01-02",
        "nightly-2030-01-03",
        "nightly-by-hand",
    ]


def test_a_damaged_warehouse_replaces_no_good_backup(site):
    backup.rotate(site)
    [path] = (site.root / "backups").iterdir()
    good, whole = path.read_bytes(), site.database.read_bytes()
    site.database.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\xff"))
    with pytest.raises(StopewatchError, match="restore a backup"):
        backup.rotate(site)
    assert path.read_bytes() == good


def later_release(tmp_path, sql):
    (tmp_path / "later.sql").write_text(sql)
    return patch.dict(schema.migrations(), {max(schema.migrations()) + 1: tmp_path / "later.sql"})


def test_an_upgrade_leaves_a_backup_that_the_older_release_restores(template, site, tmp_path, cli):
    with later_release(tmp_path, "CREATE TABLE later (n INTEGER)"):
        assert "later" in every_table(site)
        backup.back_up(site, tmp_path / "newer.zip")
    before = site.database.read_bytes()
    assert "Upgrade Stopewatch" in cli(
        "export", "--site", site.root, "--out", tmp_path / "x.csv", exits=1
    )
    assert site.database.read_bytes() == before
    new = tmp_path / "new"
    assert "Upgrade Stopewatch" in cli("restore", tmp_path / "newer.zip", "--site", new, exits=1)
    [older] = site.root.glob("backups/before-upgrade-*.zip")
    assert_same_site(template, backup.restore(older, new))


def test_a_migration_that_fails_changes_nothing(template, site, tmp_path):
    sql = "DELETE FROM records; SELECT error('It broke.')"
    with later_release(tmp_path, sql), pytest.raises(Exception, match="It broke"):
        every_table(site)
    assert_same_site(template, site)
