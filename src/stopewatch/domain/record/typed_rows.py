"""Rows from a form or the API, kept as they were typed. No reader has to guess at them."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stopewatch.domain.row import Row
from stopewatch.domain.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

SUFFIX = ".rows.json"
# As in a sheet, whose first row is its header.
FIRST_ROW = 2


def encode(rows: Sequence[Row]) -> bytes:
    """Return the file that holds these rows: canonical cells, and perhaps each one's `state`."""
    given = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
    return json.dumps(given, sort_keys=True, default=str, allow_nan=False).encode()


def decode(content: bytes, settings: Settings) -> "pd.DataFrame":
    """Return the values frame, as the sheet reader would."""
    import pandas as pd

    from stopewatch.domain.mix import PROPORTIONS, proportions
    from stopewatch.domain.record.ages import true_ages
    from stopewatch.domain.record.cells import typed

    rows = pd.DataFrame(json.loads(content))
    rows = typed(rows.reindex(columns=list(dict.fromkeys([*rows, "ucs_mpa", "state"]))), settings)
    by_strength = rows["ucs_mpa"].isna().map({True: "pending", False: "measured"})
    # A mix may be stated in other terms than the site's.
    derived = proportions(rows)
    rows = rows.fillna({name: derived[name] for name in PROPORTIONS if name in settings.inputs})
    rows = rows.assign(
        state=rows["state"].astype("str").fillna(by_strength),
        source_sheet="",
        source_row=rows.index + FIRST_ROW,
        source_column="ucs_mpa",
    )
    return true_ages(rows)
