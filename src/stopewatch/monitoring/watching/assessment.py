"""Everything that is checked beside the control chart, and the status that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.level.points import is_plant
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.alarms import Alarm, set_aside
from stopewatch.monitoring.watching import watches
from stopewatch.monitoring.watching.drift import Drift, Reference, check_drift
from stopewatch.monitoring.watching.watches import WatchCheck


@dataclass(frozen=True)
class Assessment:
    drift: Drift
    checks: list[WatchCheck]
    # ok, watch or insufficient; an open alarm outranks them all.
    status: str
    reasons: list[str]


def samples_of(values: pd.DataFrame) -> pd.DataFrame:
    """Return a row per sample that the plant has cast. A pending one with no date may be a plan."""
    is_cast = (values["state"] != "pending") | values["cast_date"].notna()
    return (
        values[is_cast & is_plant(values)].groupby("sample_key", sort=False).first().reset_index()
    )


def assess(
    values: pd.DataFrame,
    tests: pd.DataFrame,
    alarms: Sequence[Alarm],
    reference: Reference,
    champion: StrengthModel | None,
    settings: Settings,
) -> Assessment:
    """`tests` carry their scores, if there is a champion."""
    samples = samples_of(values)
    kept = tests[~set_aside(tests, alarms)]
    drift = check_drift(samples, reference, champion, settings)
    needed = [watches.drift_check(drift, reference), watches.chart_check(kept, alarms, champion)]
    further = [watches.scatter_check(kept, reference, settings)]
    if champion:
        # What QA has accepted as normal needs no second look.
        is_accepted = reference.accepted & reference.span.holds(values["plant_time"])
        cast = values[values["sample_key"].isin(samples["sample_key"]) & ~is_accepted]
        further += [
            watches.range_check(cast, champion, settings),
            watches.coverage_check(kept),
            *watches.set_aside_check(tests, alarms),
        ]
    checks = needed + further
    # Without a model, nothing can show that strength is holding, which is what a watch says.
    watching = [check for check in checks if check.status == "watch" and champion]
    lacking = [check for check in needed if check.status == "insufficient"]
    status = "watch" if watching else "insufficient" if lacking else "ok"
    return Assessment(drift, checks, status, [check.detail for check in watching or lacking])
