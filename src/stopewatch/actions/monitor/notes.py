"""What QA is told beside the status: where the level stands, and what declared changes did."""

from collections.abc import Iterable, Sequence

import numpy as np

from stopewatch import warehouse
from stopewatch.actions.monitor.level import at_level
from stopewatch.actions.monitor.monitoring_status import finding_of
from stopewatch.domain.site import Site
from stopewatch.monitoring.alarms import Alarm
from stopewatch.monitoring.effects import FOLLOWED_DAYS, Effect
from stopewatch.monitoring.review import ControlChart
from stopewatch.monitoring.scores import PlantRecord
from stopewatch.monitoring.wording import counted, sized
from stopewatch.warehouse import changes, notices

# QA gets a message about a declared change once so many pours have been tested.
_TOLD_AFTER_POURS = 3


def level_note(site: Site, record: PlantRecord, alarms: Iterable[Alarm]) -> str | None:
    """Say what new fill is expected to give and, where that is clearly unusual, what to do."""
    if (level := at_level(site, record.champion).level) is None:
        return None
    age_days = site.settings.site.target_age_days
    middle, lower, upper = (float(np.expm1(x[0])) for x in level.expected_now(age_days))
    note = f"New fill is expected to be {sized(middle, (lower, upper))} than the plant's average."
    is_gain = lower > 0 and 100 * middle >= site.settings.monitoring.smallest_change_pct
    if is_gain and not any(alarm.is_open for alarm in alarms):
        return f"Good news. {note} {_binder_for(site, middle)}".strip()
    return f"{note} {_binder_for(site, middle)}".strip() if upper < 0 else note


def follow_changes(site: Site, record: PlantRecord, alarms: Sequence[Alarm]) -> list[str]:
    """Store what each declared change has done so far. Return the news of those still followed."""
    with warehouse.reading(site.database) as db:
        declared = [row for row in changes.in_force(db) if not row["effect"].get("is_final")]
    news, chart = [], ControlChart.of(record, alarms) if declared else None
    for row in declared:
        since = float(row["since"].toordinal())
        is_final = bool(chart and chart.points.time[-1] >= since + FOLLOWED_DAYS)
        finding, figures = "There are too few results on either side of it to say what it did.", {}
        if chart and (effect := chart.declared_effect(since)):
            # A saving must not be offered on a gain that is old, unsure, or may since have gone.
            is_sure = effect.interval[0] > 0 and all(alarm.raised < since for alarm in alarms)
            advises = not is_final and (effect.size < 0 or is_sure)
            finding = (
                f"{_what_it_did(effect)} {_binder_for(site, effect.fraction) if advises else ''}"
            )
            finding, figures = finding.strip(), effect.summary | {"is_final": is_final}
        with warehouse.transaction(site.database) as db:
            changes.set_finding(db, row["change_id"], finding, figures)
            if figures.get("pours", 0) >= _TOLD_AFTER_POURS > row["effect"].get("pours", 0):
                notices.queue(db, "alarm", f"What the change from {row['since']} did", finding)
        if not is_final:
            news.append(finding_of(row | {"finding": finding}))
    return news


def _what_it_did(effect: Effect) -> str:
    lower, upper = effect.interval
    return (
        f"Over {counted(effect.pours, 'pour')}, fill was {sized(effect.fraction, effect.interval)} "
        f"than the same recipes were before.{' That could be chance.' * (lower < 0 < upper)}"
    )


def _binder_for(site: Site, change_fraction: float) -> str:
    from stopewatch.actions.advice_mixes import binder_for_level

    return binder_for_level(site, change_fraction)
