"""Everything that is checked beside the control chart, and the status that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring import watches
from stopewatch.monitoring.alarms import Alarm, charted, set_aside
from stopewatch.monitoring.chart import BREAKS, FEWEST_SAMPLES
from stopewatch.monitoring.drift import Drift, Reference, check_drift
from stopewatch.monitoring.watches import WatchCheck


@dataclass(frozen=True)
class Assessment:
    drift: Drift
    checks: list[WatchCheck]
    # ok, watch or insufficient; an open alarm outranks them all.
    status: str
    reasons: list[str]


def samples_of(values: pd.DataFrame) -> pd.DataFrame:
    """Return one row per sample that has been cast. A pending one with no date may be a plan."""
    is_cast = (values["state"] != "pending") | values["cast_date"].notna()
    return values[is_cast].groupby("sample_key", sort=False).first().reset_index()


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
    drift = check_drift(samples, kept, reference, champion, settings)
    needed = [watches.drift_check(drift)]
    further = [watches.scatter_check(kept, reference, settings)]
    if champion is None:
        needed.append(
            WatchCheck("Control chart", "insufficient", "There is no champion model yet.")
        )
    else:
        points = charted(tests, alarms, BREAKS[0], settings)
        if len(points) <= FEWEST_SAMPLES:
            detail = f"The chart needs more than {FEWEST_SAMPLES} samples; there are {len(points)}."
            needed.append(WatchCheck("Control chart", "insufficient", detail))
        cast = values[values["sample_key"].isin(samples["sample_key"])]
        further += [
            watches.range_check(cast, champion, settings),
            watches.coverage_check(points),
            *watches.set_aside_check(tests, alarms),
        ]
    checks = needed + further
    # Without a model, nothing can show that it "still holds", which is what a watch says.
    watching = [check for check in checks if check.status == "watch" and champion]
    lacking = [check for check in needed if check.status == "insufficient"]
    status = "watch" if watching else "insufficient" if lacking else "ok"
    return Assessment(drift, checks, status, [check.detail for check in watching or lacking])
