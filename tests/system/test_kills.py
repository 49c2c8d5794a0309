import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "kills.py"


@pytest.mark.slow
def test_a_kill_at_any_moment_loses_nothing_and_needs_no_repair():
    command = [sys.executable, SCRIPT, "--kills", "6", "--seed", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("| 1 | none |") == 6
