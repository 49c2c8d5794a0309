"""Keeps `samples`, `breaks` and `specimens` in step with the versions in `records`."""

import json
from collections.abc import Iterable

import duckdb

from stopewatch.domain.vocabulary import FIELDS

_OF_A_SPECIMEN = json.dumps({name: None for name, f in FIELDS.items() if f.role == "result"})
_FIRST = ", ".join(
    f"arg_min({name}, value_id) AS {name}"
    for name in (
        *("sample_ref", "sample_id", "origin", "cast_date", "stope", "pour_id", "pour_type"),
        *("binder_lot", "target_age_days"),
    )
)
# Cancelling a sample's breaks does not take its fill out of the stope, so the sample stays.
_WAS_CANCELLED = """(
    state = 'pending' AND status = 'rejected'
    AND value_id NOT IN (
        SELECT value_id FROM findings WHERE severity = 'hold'
        EXCEPT SELECT value_id FROM record_events WHERE action = 'release'
    )
)"""

_SAMPLES = f"""
    SELECT sample_key, {_FIRST},
        -- A lab may give each age a target of its own.
        coalesce(
            max(target_mpa) FILTER (planned_age_days <= target_age_days), max(target_mpa)
        ) AS target_mpa,
        json_merge_patch(arg_min(attributes, value_id), '{_OF_A_SPECIMEN}') AS attributes
    FROM (
        SELECT *, list_position(['accepted', 'held', 'rejected'], status) AS standing FROM touched
        WHERE status != 'rejected' OR {_WAS_CANCELLED}
        QUALIFY standing = min(standing) OVER (PARTITION BY sample_key)
    )
    GROUP BY sample_key
"""
_BREAKS = f"""
    SELECT sample_key, planned_age_days,
        ['made', 'due', 'lost', 'cancelled'][min(standing)] AS state,
        coalesce(
            min(test_date) FILTER (state = 'pending' AND status = 'accepted'),
            arg_min(cast_date, standing) + round(least(abs(planned_age_days), 36500))::INTEGER
        ) AS due_on,
        first(value_id ORDER BY standing, value_id) AS value_id
    FROM (
        SELECT *,
            CASE WHEN status = 'rejected' OR state = 'cancelled' THEN 4 WHEN state = 'lost' THEN 3
                WHEN state = 'pending' THEN 2 ELSE 1 END AS standing
        FROM touched SEMI JOIN samples USING (sample_key)
        WHERE planned_age_days IS NOT NULL AND (
            status != 'rejected'
            OR {_WAS_CANCELLED}
            OR state != 'pending' AND lineage_id NOT IN (SELECT lineage_id FROM specimens)
        )
    )
    GROUP BY sample_key, planned_age_days
"""
_SPECIMENS = """
    SELECT lineage_id, arg_min(sample_key, status) AS sample_key,
        arg_min_null(planned_age_days, status) AS planned_age_days,
        max(value_id) FILTER (status = 'accepted') AS accepted_value_id,
        max(value_id) FILTER (status = 'held') AS held_value_id
    FROM current_values SEMI JOIN touched USING (lineage_id)
    WHERE status != 'rejected' GROUP BY lineage_id
"""


def refresh(db: duckdb.DuckDBPyConnection, sample_keys: Iterable[str] | None = None) -> None:
    """Rebuild these samples, or all. Name both samples of a specimen that has moved."""
    among, keys = "true", []
    if sample_keys is not None:
        among = "sample_key IN (SELECT unnest(?::JSON::VARCHAR[]))"
        keys = [json.dumps(sorted(set(sample_keys)))]
    lineages = f"lineage_id IN (SELECT lineage_id FROM records WHERE {among})"
    for table, old, new in (
        ("specimens", lineages, _SPECIMENS),
        ("samples", among, _SAMPLES),
        ("breaks", among, _BREAKS),
    ):
        # A specimen is rebuilt from all its versions, even where the one here has been replaced.
        source = "records" if table == "specimens" else "current_values"
        db.execute(f"DELETE FROM {table} WHERE {old}", keys)
        db.execute(
            f"INSERT INTO {table} BY NAME WITH touched AS (FROM {source} WHERE {among}) {new}", keys
        )
