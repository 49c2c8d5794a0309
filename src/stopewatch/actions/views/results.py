"""Results as they are searched, exported and shown for one sample."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.ingest import results
from stopewatch.actions.train import champion
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.entities import Sample
from stopewatch.domain.row import Row
from stopewatch.domain.search import ResultFilter
from stopewatch.domain.site import Site
from stopewatch.warehouse.lab import record, search

CURVE_POINTS = 40


@dataclass(frozen=True)
class ScoredValues:
    values: list[Row]
    # By value id: what the champion of the day expected, before it had seen the result.
    scored: dict[int, Row]


@dataclass(frozen=True)
class SampleValues(ScoredValues):
    # None once QA has rejected all that it had.
    sample: Sample | None

    @property
    def record(self) -> Row | None:
        """The value that speaks for their sample: one in use, failing that a held one."""
        order = {"accepted": 0, "held": 1}
        return min(self.values, key=lambda row: order.get(row["status"], 2), default=None)


@dataclass(frozen=True)
class Matches(ScoredValues):
    # How many match under each choice of what is shown, so that none is hidden unmentioned.
    counts: Row


def matching(site: Site, wanted: ResultFilter, *, limit: int, offset: int) -> Matches:
    with warehouse.reading(site.database) as db:
        rows = search.values(db, wanted, limit=limit, offset=offset)
        scored = search.predictions(db, [row["value_id"] for row in rows])
        return Matches(rows, scored, search.match_counts(db, wanted))


def matching_table(site: Site, wanted: ResultFilter) -> pd.DataFrame:
    """Return all that match, as `export` writes them."""
    if wanted == ResultFilter():
        return results.export_table(site)
    with warehouse.reading(site.database) as db:
        value_ids = search.matching_ids(db, wanted)
    return results.export_table(site, value_ids)


def sample(site: Site, key: str) -> SampleValues:
    with warehouse.reading(site.database) as db:
        rows = search.sample(db, key)
        scored = search.predictions(db, [row["value_id"] for row in rows])
        return SampleValues(rows, scored, next(iter(record.samples(db, [key])), None))


def expected_curve(
    site: Site, cells: Row, ages_days: list[float], *, lowered: bool
) -> tuple[pd.DataFrame | None, str]:
    """Return what the champion expects of this mix, at the ages where it has grounds to say.

    It follows the level while a break is still to come. After that it is a yardstick of sound fill.
    """
    ages = np.union1d(np.linspace(min(1, *ages_days), max(ages_days), CURVE_POINTS), ages_days)
    mixes = pd.DataFrame([cells] * len(ages)).assign(age_days=ages)
    if "cast_date" in mixes:
        mixes["cast_date"] = pd.to_datetime(mixes["cast_date"])
    mixes = mixes.reindex(columns=list(dict.fromkeys([*mixes, *site.settings.inputs])))
    try:
        served = champion.serving(site)
        if not lowered:
            served = replace(served, model=served.model.of_sound_fill(), note="")
        curve = champion.predict(site, mixes, served).assign(age_days=ages)
    except champion.DamagedModel as error:
        return None, str(error)
    except StopewatchError:
        return None, "No model can give the expected curve yet."
    if not curve["in_range"].any():
        return None, "This mix lies outside what the model was trained on, so it draws no curve."
    return curve[curve["in_range"]], served.note and f"About the curve: {served.note}"
