"""Whatever is edited and however QA answers, the record keeps its rules."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from support.intake import BOOK, QA, Lab

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.domain.errors import StopewatchError
from stopewatch.warehouse.lab import record_tables
from stopewatch.warehouse.storage.rows import fetch

EDITS = {
    "sample_id": ["S1", "S2", "S7"],
    "cast_date": ["2024-01-01", "2024-01-05"],
    "binder_pct": [5, 7],
    "solids_pct": [74, 740],
    "age_days": [7, 28],
    "ucs_mpa": [0.55, 0.9],
}
BROKEN_RULES = """
    SELECT 'two versions count', lineage_id::VARCHAR FROM records
    WHERE status IN ('accepted', 'held') GROUP BY lineage_id, status HAVING count(*) > 1
    UNION ALL
    SELECT 'two mixes, ids or dates', sample_key FROM records WHERE status = 'accepted'
    GROUP BY sample_key HAVING count(DISTINCT (attributes ->> '$.*', sample_id, cast_date)) > 1
    UNION ALL
    SELECT 'two keys', sample_ref FROM samples GROUP BY sample_ref, cast_date HAVING count(*) > 1
    UNION ALL
    SELECT 'held, but not in the queue', value_id::VARCHAR FROM records
    WHERE status = 'held' AND query IS NULL
    UNION ALL
    SELECT 'age is not that of the dates', value_id::VARCHAR FROM current_values
    WHERE age_days != test_date - cast_date
"""


def play(lab, seed, steps):
    random, book = np.random.default_rng(seed), pd.read_csv(io.StringIO(BOOK), dtype=object)
    lab.take(book)
    for _ in range(steps):
        name = str(random.choice(list(EDITS)))
        cell = random.choice(EDITS[name])
        with warehouse.reading(lab.site.database) as db:
            anything = [row["value_id"] for row in fetch(db, "FROM current_values")]
        chosen = int(random.choice([row["value_id"] for row in lab.queue()] or anything))
        step = random.choice(["edit", "edit", "release", "keep both", "reject", "correct"])
        if step == "edit":
            book.loc[random.integers(len(book)), name] = cell
            assert not lab.take(book).refused
        with contextlib.suppress(StopewatchError):
            if step == "correct":
                whole = random.random() < 0.3
                review.correct(lab.site, chosen, {name: cell}, whole_sample=whole, **QA)
            elif step == "reject":
                review.reject(lab.site, [chosen], **QA)
            elif step != "edit":
                review.release(lab.site, [chosen], keep_both=step == "keep both", **QA)
        yield step, chosen, name, cell


def tables(db):
    return [fetch(db, f"FROM {name} ORDER BY ALL") for name in ("samples", "breaks", "specimens")]


@pytest.mark.parametrize("seed", [3, 4])
def test_no_run_of_edits_and_answers_breaks_a_rule_of_the_record(seed, tmp_path):
    lab = Lab(tmp_path)
    for step in play(lab, seed, steps=10):
        with warehouse.transaction(lab.site.database) as db:
            assert db.execute(BROKEN_RULES).fetchall() == [], step
            kept = tables(db)
            record_tables.refresh(db)
            assert kept == tables(db), step
