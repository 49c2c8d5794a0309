"""A full disk and a read-only folder, met by real commands."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.operations import batch, empty_site, stopewatch, store, stored

pytestmark = pytest.mark.usefixtures("prefect_server")
# Root ignores permissions, unless it gives up the right to.
AS_A_USER = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def test_a_disk_that_fills_at_any_point_gives_a_clear_refusal_and_needs_no_repair(tmp_path):
    # The mount is private to the process, and goes when it ends.
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64m none "$0" && "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("This user may not mount a small disk.")
    result = subprocess.run(
        [*mount, sys.executable, "-m", "support.full_disk", tmp_path],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_read_only_site_can_be_read_and_backed_up_and_refuses_changes_clearly(tmp_path):
    site = empty_site(tmp_path / "site")
    history, count = batch(0, 10)
    store(site, history)
    (tmp_path / "new.csv").write_bytes(batch(10, 12)[0])
    subprocess.run(["chmod", "-R", "a-w", site.root], check=True)

    def run(*words):
        return stopewatch(*words, "--site", site.root, cwd=tmp_path, under=AS_A_USER)

    for words in (["status"], ["export", "--out", "all.csv"], ["backup", "--out", "b.zip"]):
        result = run(*words)
        assert result.returncode == 0, result.stderr
    for words in (["ingest", "new.csv"], ["retrain"], ["serve", "--port", "0"]):
        result = run(*words)
        assert result.returncode == 1
        assert "permissions" in result.stderr
        assert "Traceback" not in result.stderr
    subprocess.run(["chmod", "-R", "u+w", site.root], check=True)
    assert stored(site) == count
