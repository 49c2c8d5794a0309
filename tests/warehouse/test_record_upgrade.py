"""Format 6 held loose values. `tests/released/` opens a whole site; this has its awkward rows."""

import duckdb
import pytest
from support.intake import MIX, QA, Lab, tally

from stopewatch import warehouse
from stopewatch.actions.ingest import review
from stopewatch.warehouse import schema
from stopewatch.warehouse.lab import record

# value_id, lineage_id, sample, state, status, test date, age, strength
ROWS = [
    (1, 1, "A", "measured", "accepted", "2024-01-10", 7, 0.5),
    (2, 2, "A", "pending", "replaced", "2024-01-29", 28, None),
    (3, 2, "A", "measured", "accepted", "2024-01-28", 27, 1.2),
    (4, 4, "A", "measured", "accepted", "2024-01-28", 27, 1.25),
    (5, 5, "B", "pending", "accepted", "2024-01-29", 28, None),
    (6, 6, "B", "measured", "accepted", "2024-01-25", 24, 1.1),
    (7, 7, "B", "pending", "rejected", "2024-02-26", 56, None),
    (8, 8, "C", "measured", "held", "2024-01-31", 28, 1.3),
    (9, 9, "D", "measured", "accepted", "2025-01-29", 28, 1.4),
]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path, (*MIX, "sample_id", "cast_date"))
    with duckdb.connect(lab.site.database) as db:
        db.execute("CREATE TABLE migrations AS SELECT 6 AS version, NULL::TIMESTAMP AS applied_at")
        for version in range(1, 7):
            db.execute(schema.migrations()[version].read_text(encoding="utf-8"))
        db.execute(
            """INSERT INTO files VALUES (1, 'lab.csv', '', 'cli', 'Li', '2024-03-01', NULL,
            'stored', NULL, 1, '{}', '{"columns": {"Tested": "test_date"}}', NULL)"""
        )
        db.executemany(
            """INSERT INTO records BY NAME SELECT $1 AS value_id, $2 AS lineage_id, $3 AS sample_id,
            $3 AS sample_key, lower($3) AS sample_ref, $4 AS state, $5 AS status, $6 AS test_date,
            $7 AS age_days, $8 AS ucs_mpa, CASE WHEN $5 = 'held' THEN 'held' END AS query,
            '2024-01-01' AS cast_date, '{"binder_pct": 5.0, "solids_pct": 74.0}' AS attributes,
            '{}' AS extras, 1 AS file_id, 1 AS book_id, '2024-03-01' AS stored_at""",
            ROWS,
        )
        db.execute(
            """INSERT INTO findings
            SELECT 1, unnest([8, 9]), 'hold', 'age contradicts dates', 'age_days', '', '', '', ''"""
        )
    return lab


def breaks(lab):
    with warehouse.reading(lab.site.database) as db:
        return {
            (sample.key, each.planned_age_days): (
                each.state,
                [s.age_days for s in each.in_use + each.held],
            )
            for sample in record.samples(db)
            for each in sample.breaks
        }


def test_the_upgrade_puts_each_value_in_its_break_at_its_true_age(lab):
    assert breaks(lab) == {
        ("A", 7): ("made", [9]),
        ("A", 28): ("made", [27, 27]),
        ("B", 28): ("made", [24]),
        ("B", 56): ("cancelled", []),
        ("C", 28): ("made", [30]),
        # QA had released it at 28 days, so it is the year of its test that is wrong.
        ("D", 28): ("made", [28]),
    }
    assert lab.strengths() == [0.5, 1.1, 1.2, 1.25, 1.4]
    assert [row["value_id"] for row in lab.queue()] == [8]
    [event] = review.history(lab.site, 1)[0]["events"]
    assert event["reason"] == "Its dates give 9 days. It was stored at 7."


def test_after_the_upgrade_the_old_workbook_adds_nothing_and_a_rejected_break_is_due_again(lab):
    wide = (
        "sample_id,cast_date,binder_pct,solids_pct,Test date 7 d,UCS 7 d (MPa),"
        "UCS 28 d 1 (MPa),UCS 28 d 2 (MPa)\nA,2024-01-01,5,74,2024-01-10,0.5,1.2,1.25\n"
    )
    assert tally(lab.take(wide, "register.csv")) == (0, 0, 3)
    review.reject(lab.site, [3, 4], **QA)
    assert breaks(lab)["A", 28] == ("due", [])


def test_a_sample_that_had_two_mixes_stays_in_use_and_is_shown_to_qa_to_settle(lab):
    with duckdb.connect(lab.site.database) as db:
        db.execute("""UPDATE records SET attributes = '{"binder_pct": 6.0}' WHERE value_id = 3""")
    asked = lab.queue()[0]
    assert asked["findings"][0]["message"] == "The rows of sample A give binder_pct as 5.0 and 6.0."
    assert len(lab.strengths()) == 5
    review.correct(lab.site, asked["value_id"], {"binder_pct": "5"}, **QA)
    assert set(lab.values()["binder_pct"]) == {5}
    assert [row["value_id"] for row in lab.queue()] == [8]
