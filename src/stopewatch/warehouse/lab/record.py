"""The record as samples, each with its breaks and their specimens."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import date

from stopewatch.domain.record.entities import Break, Sample, Specimen
from stopewatch.domain.record.states import BreakState, Origin, Query, State, Status
from stopewatch.domain.row import Row
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, to_json

_STATES = {state.value: state for state in State}
_STATUSES = {status.value: status for status in Status}
_SPECIMENS = """
    SELECT sample_key, planned_age_days, value_id, lineage_id, specimen_id, state, status, query,
        test_date, age_days, ucs_mpa, specimen_shape, file_id, stored_at,
        CASE WHEN status = 'held' THEN
            {stope: stope, pour_id: pour_id, pour_type: pour_type, binder_lot: binder_lot,
             cast_date: cast_date, target_mpa: target_mpa, target_age_days: target_age_days}
        END
    FROM current_values SEMI JOIN chosen USING (sample_key) ORDER BY value_id
"""
_BREAKS = """
    SELECT sample_key, planned_age_days, state, due_on
    FROM breaks SEMI JOIN chosen USING (sample_key) ORDER BY planned_age_days
"""
_SAMPLES = """
    SELECT sample_key, sample_id, origin, cast_date, stope, pour_id, pour_type, binder_lot,
        target_mpa, target_age_days, attributes
    FROM chosen ORDER BY cast_date, sample_key
"""


def samples(
    db: Db,
    keys: Collection[str] | None = None,
    *,
    stope: str | None = None,
    sample_id: str | None = None,
    cast_from: date | None = None,
    cast_to: date | None = None,
) -> list[Sample]:
    """Return the samples that meet every condition given, oldest first.

    A stope's samples include any that a held row would move there.
    """
    from stopewatch.domain.record.names import plain_id

    tests = {
        "sample_key IN (SELECT unnest(?::JSON::VARCHAR[]))": (
            None if keys is None else to_json(list(keys))
        ),
        """sample_key IN (
            SELECT sample_key FROM (
                SELECT sample_key, stope FROM samples
                UNION ALL SELECT sample_key, stope FROM records WHERE status = 'held'
            ) WHERE stope = ?
        )""": stope,
        "sample_ref = ?": sample_id and plain_id(sample_id),
        "cast_date >= ?": cast_from,
        "cast_date <= ?": cast_to,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    chosen = f"WITH chosen AS (FROM samples WHERE {' AND '.join(['true', *given])})"
    specimen_rows, break_rows, sample_rows = (
        db.execute(chosen + sql, list(given.values())).fetchall()
        for sql in (_SPECIMENS, _BREAKS, _SAMPLES)
    )

    specimens = defaultdict(list)
    for key, planned, value_id, lineage_id, name, state, status, query, *rest in specimen_rows:
        test_date, age_days, ucs_mpa, shape, file_id, stored_at, stated = rest
        specimens[key, planned].append(
            Specimen(
                value_id, lineage_id, name, _STATES[state], _STATUSES[status],
                query and Query(query), test_date, age_days, ucs_mpa, shape, file_id, stored_at,
                stated or {},
            )
        )  # fmt: skip
    breaks = defaultdict(list)
    for key, planned, state, due_on in break_rows:
        breaks[key].append(
            Break(planned, BreakState(state), due_on, tuple(specimens[key, planned]))
        )
    return [
        Sample(
            key, name, Origin(origin), cast_date, stope_name, pour, pour_type, lot, target, at_age,
            json.loads(cells), tuple(breaks[key]), tuple(specimens[key, None]),
        )
        for key, name, origin, cast_date, stope_name, pour, pour_type, lot, target, at_age, cells
        in sample_rows
    ]  # fmt: skip


def stopes(db: Db) -> list[Row]:
    """Return each stope's name, counts and first and last cast date, the latest filled first."""
    return fetch(db, "FROM stopes ORDER BY last_cast DESC NULLS LAST, stope")


def place_names(db: Db) -> list[Row]:
    """Return the stopes and pour types as they are spelled on record."""
    return fetch(db, "SELECT DISTINCT stope, pour_type FROM samples ORDER BY ALL")
