"""What has and has not run."""

from datetime import datetime

from stopewatch.warehouse.connection import Db
from stopewatch.warehouse.rows import scalar


def owes_night(db: Db, due: datetime) -> bool:
    return bool(
        scalar(
            db,
            """
            SELECT min(started_at) < $1
                AND NOT bool_or(kind = 'nightly' AND state != 'failed' AND started_at >= $1)
            FROM runs
            """,
            [due],
        )
    )


def samples_since_retraining(db: Db) -> int:
    """Count samples with a result that the last attempt, successful or not, cannot have seen."""
    return int(
        scalar(
            db,
            """
            SELECT count(DISTINCT sample_key) FROM current_values
            WHERE status = 'accepted' AND state = 'measured' AND stored_at > (
                SELECT coalesce(max(started_at), '-infinity') FROM runs
                WHERE kind IN ('retrain', 'nightly')
            )
            """,
        )
    )
