"""Strength values, pending breaks and analyses, in and out as frames.

A frame has one column per recorded quantity, and `extras`: each row's undeclared cells as JSON.
"""

import json
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.frames import as_table
from stopewatch.warehouse.storage.rows import fetch, scalar, to_json

if TYPE_CHECKING:
    import pandas as pd

# The quantities that have a column of their own, and so are quick to search.
_TEXTS = ("sample_id", "specimen_id", "pour_id", "stope", "binder_lot", "operator")
SEARCHABLE = (
    *(*_TEXTS, "origin", "pour_type", "specimen_shape", "cast_date", "test_date", "age_days"),
    *("planned_age_days", "ucs_mpa", "target_mpa", "target_age_days"),
)
BOOKKEEPING = (
    *("value_id", "lineage_id", "state", "status", "query", "absent", "sample_key", "sample_ref"),
    *("extras", "file_id", "workbook_id", "source_sheet", "source_row", "source_column"),
    "worked_out",
)

_RELATED = """
    WITH
    blanks AS (
        SELECT DISTINCT sample_ref IS NULL AS unnamed, cast_date IS NULL AS undated FROM given
    ),
    near AS (
        SELECT lineage_id, workbook_id, sample_key FROM records
        WHERE state != 'analysis' AND (
            sample_ref IN (SELECT sample_ref::VARCHAR FROM given)
            OR cast_date IN (SELECT cast_date::DATE FROM given)
            -- Neither an id nor a date tells them apart.
            OR EXISTS (
                FROM blanks
                WHERE (unnamed OR records.sample_ref IS NULL)
                    AND (undated OR records.cast_date IS NULL)
            )
        )
    ),
    workbooks AS (
        SELECT workbook_id, count(DISTINCT lineage_id) <= $1 AS is_small FROM records
        WHERE $1 > 0 AND (workbook_id IN (SELECT workbook_id FROM near) OR workbook_id = $2)
        GROUP BY workbook_id
    ),
    wanted AS (
        SELECT sample_key FROM records WHERE lineage_id IN (SELECT lineage_id FROM near)
        UNION
        SELECT sample_key FROM records JOIN workbooks USING (workbook_id)
        WHERE is_small OR coalesce(cast_date >= (SELECT min(cast_date::DATE) FROM given), true)
    )
    SELECT lineage_id FROM records SEMI JOIN wanted USING (sample_key)
"""
# A break that was made with fewer specimens than planned leaves the rest pending, but not due.
NOT_MOOT = """(
    state != 'pending' OR status != 'accepted' OR planned_age_days IS NULL
    OR (sample_key, planned_age_days) IN (
        SELECT (sample_key, planned_age_days) FROM breaks WHERE state = 'due'
    )
)"""


def revision(db: Db) -> int:
    """Return a number that grows whenever accepted values, pending breaks or analyses change."""
    return int(scalar(db, "SELECT revision FROM results_revision"))


def advance_revision(db: Db) -> None:
    db.execute("UPDATE results_revision SET revision = revision + 1")


def counts(db: Db) -> Row:
    """`results`, `held` and `rejected` count strength values; `to_review` is QA's whole queue."""
    [row] = fetch(
        db,
        f"""
        SELECT
            count(*) FILTER (state = 'measured' AND status = 'accepted') AS results,
            count(*) FILTER (state = 'measured' AND status = 'held') AS held,
            count(*) FILTER (state = 'measured' AND status = 'rejected') AS rejected,
            count(*) FILTER (state = 'pending' AND status = 'accepted') AS pending,
            count(*) FILTER (state = 'too_soft' AND status = 'accepted') AS too_soft,
            count(*) FILTER (state = 'analysis' AND status = 'accepted') AS analyses,
            count(query) AS to_review,
            count(DISTINCT sample_key) FILTER (state = 'measured' AND status = 'accepted')
                AS samples
        FROM records WHERE {NOT_MOOT}
        """,
    )
    return row


def accepted(db: Db, *states: str) -> "pd.DataFrame":
    return having(db, states, ["accepted"])


def having(db: Db, states: Sequence[str], statuses: Sequence[str]) -> "pd.DataFrame":
    where = f"list_contains(?, state) AND list_contains(?, status) AND {NOT_MOOT}"
    return _frame(db, where, [list(map(str, states)), list(map(str, statuses))])


def by_id(db: Db, value_ids: Sequence[int]) -> "pd.DataFrame":
    return _frame(db, "value_id IN (SELECT unnest(?::INTEGER[]))", [list(value_ids)])


def analyses(db: Db) -> "pd.DataFrame":
    """Return every version of every analysis."""
    return _frame(db, "state = 'analysis'")


def latest(db: Db, count: int) -> "pd.DataFrame":
    """Return the accepted strength values that arrived last."""
    newest = "SELECT value_id FROM records WHERE status = 'accepted' AND state = 'measured'"
    return _frame(db, f"value_id IN ({newest} ORDER BY value_id DESC LIMIT ?)", [count])


def related(
    db: Db, samples: "pd.DataFrame", workbook_id: int | None, largest: int
) -> "pd.DataFrame":
    """Return every version in the samples that `samples` (sample_ref, cast_date) could mean.

    Their workbooks, and `workbook_id`, come from the first of those dates on; or whole, if they
    hold at most `largest` specimens. With `largest` 0, no workbook comes.
    """
    with as_table(db, "given", samples):
        return _frame(db, f"lineage_id IN ({_RELATED})", [largest, workbook_id])


def of_samples(db: Db, value_ids: Sequence[int]) -> "pd.DataFrame":
    """Return these versions, and every accepted or held one of their samples."""
    chosen = "value_id IN (SELECT unnest($1::INTEGER[]))"
    where = f"""{chosen} OR status IN ('accepted', 'held')
        AND sample_key IN (SELECT sample_key FROM records WHERE {chosen})"""
    return _frame(db, where, [list(value_ids)])


def add(db: Db, rows: "pd.DataFrame") -> None:
    real = [name for name in (*BOOKKEEPING, *SEARCHABLE) if name in rows]
    table = rows[real].assign(attributes=packed(rows, without=real), stored_at=utc_now())
    with as_table(db, "arriving", table):
        db.execute("INSERT INTO records BY NAME FROM arriving")


def fill_blanks(db: Db, rows: "pd.DataFrame") -> None:
    """Give stored rows the cells of `rows` that they lack. No cell that the lab gave changes."""
    real = [name for name in (*SEARCHABLE, "sample_ref", "sample_key") if name in rows]
    table = rows[["value_id", "extras", *real]]
    table = table.assign(attributes=packed(rows, without=[*BOOKKEEPING, *real]))
    sets = {n: f"json_merge_patch(fuller.{n}, records.{n})" for n in ("attributes", "extras")}
    for name in real:
        kept, given = f"records.{name}", f"cast_to_type(fuller.{name}, records.{name})"
        # These were worked out, and are given only where the lab now says otherwise.
        is_derived = name in ("test_date", "age_days", "sample_key")
        sets[name] = f"coalesce({given}, {kept})" if is_derived else f"coalesce({kept}, {given})"
    if "test_date" in real:
        sets["worked_out"] = "CASE WHEN fuller.test_date IS NULL THEN records.worked_out END"
    with as_table(db, "fuller", table):
        db.execute(
            f"UPDATE records SET {', '.join(f'{name} = {cell}' for name, cell in sets.items())} "
            "FROM fuller WHERE records.value_id = fuller.value_id"
        )


def packed(rows: "pd.DataFrame", without: Collection[str] = ()) -> list[str]:
    """Return each row's recorded cells as a JSON object."""
    names = [name for name in rows if name not in without]
    cells = rows[names].astype(object).where(rows[names].notna(), None).to_numpy().tolist()
    return [
        to_json({name: cell for name, cell in zip(names, row, strict=True) if cell is not None})
        for row in cells
    ]


def unpacked(objects: "pd.Series") -> "pd.DataFrame":
    import pandas as pd

    # The specimens of a sample share theirs, so each distinct object is parsed once.
    codes, distinct = pd.factorize(objects)
    table = pd.DataFrame(json.loads(f"[{','.join(distinct.tolist())}]"))
    return table.take(codes).set_axis(objects.index)


def _frame(db: Db, where: str, parameters: Sequence[object] = ()) -> "pd.DataFrame":
    sql = f"SELECT * EXCLUDE (stored_at) FROM records WHERE {where} ORDER BY value_id"
    table = db.execute(sql, parameters).df()
    return table.join(unpacked(table.pop("attributes")))
