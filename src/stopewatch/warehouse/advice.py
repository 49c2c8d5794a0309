"""The few samples that advice needs, found without loading a site's whole history."""

from typing import TYPE_CHECKING

from stopewatch.warehouse.lab import results
from stopewatch.warehouse.storage.connection import Db

if TYPE_CHECKING:
    import pandas as pd


def of_latest_samples(db: Db, count: int, count_per_target: int) -> "pd.DataFrame":
    """Return one accepted value of each sample that was cast last or, if undated, arrived last.

    Each target's latest samples are among them, since a recipe may go unused for months.
    """
    found = db.execute(
        """
        SELECT min(value_id) AS first FROM current_values
        WHERE status = 'accepted' AND state != 'analysis'
        GROUP BY sample_key
        WINDOW newest AS (ORDER BY max(cast_date) DESC NULLS LAST, first DESC),
            by_target AS (
                PARTITION BY max(target_mpa) ORDER BY max(cast_date) DESC NULLS LAST, first DESC
            )
        QUALIFY row_number() OVER newest <= ? OR row_number() OVER by_target <= ?
        """,
        [count, count_per_target],
    )
    return results.by_id(db, sorted(value_id for (value_id,) in found.fetchall()))
