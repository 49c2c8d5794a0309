"""How much fill each sample stands for."""

from collections.abc import Iterable
from typing import Any

from stopewatch.domain.record.entities import Sample, pours_of


def shares(samples: Iterable[Sample], column: str) -> dict[str, float]:
    """Return `dry_tonnes` or `volume_m3` by sample key, so that they add up to what was placed.

    Where a pour's samples give one figure between them, it is the pour's, and they share it.
    """
    found: dict[str, float] = {}
    for pour in pours_of(samples):
        own = {s.key: float(s.cells[column]) for s in pour.samples if s.cells.get(column)}
        if pour.pour_id and len(figures := set(own.values())) == 1:
            own = dict.fromkeys((s.key for s in pour.samples), figures.pop() / len(pour.samples))
        found |= own
    return found


def dry_density_t_m3(solids_pct: Any, solids_density_t_m3: float) -> Any:
    """Return the dry solids in a cubic metre of fill that holds no air. Takes arrays too."""
    water_m3_per_t = (100 - solids_pct) / solids_pct
    return 1 / (1 / solids_density_t_m3 + water_m3_per_t)
