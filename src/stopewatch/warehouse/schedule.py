"""What has and has not run."""

from datetime import datetime

from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import scalar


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


def last_retraining(db: Db) -> datetime:
    """Return when the last attempt began, successful or not; long ago if there was none."""
    started = scalar(db, "SELECT max(started_at) FROM runs WHERE kind IN ('retrain', 'nightly')")
    return started or datetime(1970, 1, 1)


def samples_measured_since(db: Db, moment: datetime) -> int:
    measured = "current_values WHERE status = 'accepted' AND state = 'measured'"
    sql = f"SELECT count(DISTINCT sample_key) FROM {measured} AND stored_at > ?"
    return int(scalar(db, sql, [moment]))
