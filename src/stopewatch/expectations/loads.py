"""Columns that set a stated strength beside the load from which it was worked out."""

import numpy as np
import pandas as pd

from stopewatch.domain.loads import SIZES, loaded_area_mm2
from stopewatch.domain.settings import Settings

# A stated strength over load per area. Standards correct a squat specimen by up to 13%.
LEAST_RATIO, MOST_RATIO = 0.85, 1.08
# A lab may convert every result by one factor, such as the 1.35 of JGJ/T 70's cubes.
LEAST_FACTOR, MOST_FACTOR = 0.7, 1.4
_ENOUGH_TO_SHOW_A_FACTOR = 6


def columns(both: pd.DataFrame, settings: Settings) -> dict[str, pd.Series]:
    cells = both.reindex(columns=["ucs_mpa", "peak_load_kn", *SIZES]).astype(float)
    ucs, load = cells["ucs_mpa"], cells["peak_load_kn"]
    mpa_per_kn = 1000 / loaded_area_mm2({name: cells[name] for name in SIZES}, settings.reading)
    from_load = load * mpa_per_kn
    # A few round figures do not show that a lab writes no decimals.
    rounding = (min(last_digit(ucs), 0.1) + min(last_digit(load), 0.1) * mpa_per_kn) / 2

    ratios = (ucs / from_load).dropna()
    factor = ratios.median() if len(ratios) >= _ENOUGH_TO_SHOW_A_FACTOR else 1
    factor = factor if LEAST_FACTOR <= factor <= MOST_FACTOR else 1

    def beyond(expected: pd.Series) -> pd.Series:
        return np.maximum(LEAST_RATIO * expected - ucs, ucs - MOST_RATIO * expected) - rounding

    return {
        "from_load_mpa": from_load.round(3),
        "beyond_load_mpa": np.minimum(beyond(from_load), beyond(factor * from_load)),
    }


def last_digit(cells: pd.Series) -> float:
    """Return the step to which a column was rounded: 0.01 for 1.25 and 1.3."""
    written = cells.dropna()
    return next((10.0**-n for n in range(4) if np.allclose(written, written.round(n), 0, 1e-9)), 0)
