"""The strength that a peak load gives on a specimen of a known size."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from stopewatch.domain.settings.reading import Reading

SIZES = ("area_mm2", "diameter_mm", "side_mm")


def loaded_area_mm2(sizes: Mapping[str, ArrayLike], reading: Reading) -> np.ndarray:
    """Return each specimen's area by its own size, else by the site's usual one, else NaN."""
    area, diameter, side = (np.asarray(sizes.get(name, np.nan), dtype=float) for name in SIZES)
    for candidate in (
        np.pi / 4 * diameter**2,
        side**2,
        np.pi / 4 * (reading.diameter_mm or np.nan) ** 2,
        (reading.side_mm or np.nan) ** 2,
    ):
        area = np.where(np.isnan(area), candidate, area)
    return np.where(area > 0, area, np.nan)


def strength_from_load_mpa(cells: Mapping[str, ArrayLike], reading: Reading) -> np.ndarray:
    """`cells` holds `peak_load_kn` and any of SIZES, for one specimen or for many."""
    load_kn = np.asarray(cells.get("peak_load_kn", np.nan), dtype=float)
    return np.asarray(np.round(1000 * load_kn / loaded_area_mm2(cells, reading), 6))
