"""What the champion said of each result on its arrival."""

from datetime import datetime

import pandas as pd

from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import next_id, scalar

_BROKEN = "status = 'accepted' AND state IN ('measured', 'too_soft')"


def any_unscored(db: Db) -> bool:
    unscored = f"FROM current_values ANTI JOIN predictions USING (value_id) WHERE {_BROKEN}"
    return bool(scalar(db, f"SELECT count(*) {unscored}"))


def add(db: Db, model_id: int, scores: pd.DataFrame) -> None:
    """Store one row per value, leaving alone any that another process has scored meanwhile."""
    db.register("scores", scores)
    db.execute(
        "INSERT INTO predictions BY NAME SELECT *, ? AS batch_id, ? AS made_at, ? AS model_id "
        "FROM scores ANTI JOIN predictions USING (value_id)",
        [next_id(db, "predictions", "batch_id"), utc_now(), model_id],
    )
    db.unregister("scores")


def load(db: Db) -> pd.DataFrame:
    """Return them with flags as 0 or 1, which stay numbers when unscored values join them."""
    stored = db.execute("SELECT * EXCLUDE (made_at, model_id) FROM predictions").df()
    return stored.astype({"on_arrival": float, "in_range": float})


def newest_batch(db: Db) -> int:
    return next_id(db, "predictions", "batch_id") - 1


def last_arrival(db: Db) -> datetime | None:
    """Return when the lab last reported a break, whatever its date and whether held or not."""
    moment: datetime | None = scalar(
        db, "SELECT max(stored_at) FROM current_values WHERE state IN ('measured', 'too_soft')"
    )
    return moment
