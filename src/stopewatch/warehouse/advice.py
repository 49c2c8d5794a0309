"""The few samples that advice needs, found without loading a site's whole history."""

from typing import TYPE_CHECKING

from stopewatch.warehouse import results
from stopewatch.warehouse.storage.connection import Db

if TYPE_CHECKING:
    import pandas as pd


def of_unbroken_samples(db: Db, age_days: float) -> "pd.DataFrame":
    """Return every accepted value of the samples that have no break at exactly that age."""
    found = db.execute(
        """
        SELECT value_id FROM current_values WHERE status = 'accepted'
        QUALIFY count(*) FILTER (state != 'pending' AND age_days = ?)
            OVER (PARTITION BY sample_key) = 0
        """,
        [age_days],
    )
    return results.by_id(db, [value_id for (value_id,) in found.fetchall()])


def of_latest_samples(db: Db, count: int) -> "pd.DataFrame":
    """Return one accepted value of each sample that was cast last or, if undated, arrived last."""
    found = db.execute(
        """
        SELECT min(value_id) AS first FROM current_values WHERE status = 'accepted'
        GROUP BY sample_key ORDER BY max(cast_date) DESC NULLS LAST, first DESC LIMIT ?
        """,
        [count],
    )
    return results.by_id(db, [value_id for (value_id,) in found.fetchall()])
