"""What QA is told beside the status: where the level stands, and what declared changes did."""

from collections.abc import Sequence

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
from stopewatch.warehouse import Row, changes, notices

# QA gets a message about a declared change once so many pours have been tested.
_TOLD_AFTER_POURS = 3


def level_note(site: Site, record: PlantRecord) -> str | None:
    """Say what new fill is expected to give and, where that is clearly unusual, what to do."""
    if (level := at_level(site, record.champion).level) is None:
        return None
    age_days = site.settings.site.target_age_days
    middle, lower, upper = (float(np.expm1(x[0])) for x in level.expected_now(age_days))
    note = (
        f"New fill is expected to be {sized(middle, (lower, upper))} than is usual at this plant."
    )
    if lower > 0 and 100 * middle >= site.settings.monitoring.smallest_change_pct:
        return f"Good news. {note} {_binder_for(site, middle)}".strip()
    return f"{note} {_binder_for(site, middle)}".strip() if upper < 0 else note


def follow_changes(site: Site, record: PlantRecord, alarms: Sequence[Alarm]) -> list[str]:
    """Store what each declared change has done so far. Return the news of those still followed."""
    with warehouse.reading(site.database) as db:
        declared = changes.in_force(db)
    news, chart = [], ControlChart.of(record, alarms) if declared else None
    for row in declared:
        since = float(row["since"].toordinal())
        is_followed = not chart or chart.points.time[-1] < since + FOLLOWED_DAYS
        if is_followed or row["finding"] is None:
            effect = chart.declared_effect(since) if chart else None
            finding = _store_finding(site, row, effect)
            if is_followed:
                news.append(finding_of(row | {"finding": finding}))
    return news


def _store_finding(site: Site, row: Row, effect: Effect | None) -> str:
    finding = "There are too few results on either side of it to say what it did."
    if effect:
        lower, upper = effect.interval
        finding = (
            f"After {counted(effect.pours, 'pour')}, fill is "
            f"{sized(effect.fraction, effect.interval)} than the same recipes were before. "
            + ("That could be chance. " if lower < 0 < upper else "")
            + _binder_for(site, effect.fraction)
        ).strip()
    with warehouse.transaction(site.database) as db:
        changes.set_finding(db, row["change_id"], finding, effect.summary if effect else {})
        if effect and effect.pours >= _TOLD_AFTER_POURS > row["effect"].get("pours", 0):
            notices.queue(db, "alarm", f"What the change from {row['since']} did", finding)
    return finding


def _binder_for(site: Site, change_fraction: float) -> str:
    from stopewatch.actions.advice_mixes import binder_for_level

    return binder_for_level(site, change_fraction)
