import pytest
from support.lab_history import Telling


# `benchmarks/record.py` plays many more.
@pytest.mark.parametrize("seed", [7, 22])
def test_however_a_history_is_told_each_specimen_counts_once_or_is_put_to_qa(seed, tmp_path):
    tally = Telling(tmp_path, seed, weeks=4).play()
    assert tally.specimens > 40
    assert (tally.counted_twice, tally.lost) == (0, 0)
    assert tally.sent_to_qa <= 0.01 * tally.specimens
