"""The level and the control chart as plain values, ready to store and to draw."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.modelling.level.points import Points
from stopewatch.monitoring.alarms import Alarm, at_its_level
from stopewatch.monitoring.review import ControlChart
from stopewatch.monitoring.scores import PlantRecord
from stopewatch.monitoring.timeline import Span, date_at, is_dated

_SHOWN_POINTS = 250
_MOST_SHOWN_POINTS = 500


def level_picture(record: PlantRecord, alarms: Mapping[int, Alarm], span: Span) -> dict[str, Any]:
    """Return lists with an entry for each break of each pour in the span, and the dates to mark."""
    tests = record.tests
    points, point_of = Points.of(tests)
    shown = span.holds(pd.Series(points.time)).to_numpy()
    time = points.time[shown]
    is_affected = pd.Series(False, range(len(time)))
    for alarm in alarms.values():
        is_affected |= (alarm.covered if alarm.answer else alarm.episode.span).holds(
            pd.Series(time)
        )
    dated = bool(is_dated(time).all())
    picture: dict[str, Any] = {
        "time": time.tolist(),
        "cast_date": [str(date_at(each)) for each in time] if dated else None,
        "number": (np.flatnonzero(shown) + 1).tolist(),
        "error_pct": _percent(points.error[shown]),
        "affected": is_affected.tolist(),
        "marks": [],
    }
    if level := at_its_level(record, list(alarms.values())).level:
        course = level.course(time, record.settings.site.target_age_days)
        for name, log_level in zip(("level", "lower", "upper"), course, strict=True):
            picture[f"{name}_pct"] = _percent(log_level)
    if dated and len(time):
        lots = tests["binder_lot"].groupby(point_of).first()[points.is_new_lot]
        marks = [
            *(("lot", points.time[at], name) for at, name in lots.items()),
            *(("change", since, "Declared change") for since in record.declared),
            *(("alarm", a.episode.span.since, f"Alarm {number}") for number, a in alarms.items()),
        ]
        picture["marks"] = [
            {"kind": kind, "date": str(date.fromordinal(int(at))), "label": label}
            for kind, at, label in marks
            if time[0] <= at <= (span.until or record.today.toordinal())
        ]
    return picture


def chart_picture(
    record: PlantRecord, alarms: Mapping[int, Alarm], of: Alarm | None = None
) -> dict[str, Any]:
    """Add the chart's evidence to the level's picture: of late, or around an alarm."""
    time = Points.of(record.tests)[0].time
    first = max(len(time) - _SHOWN_POINTS, 0)
    if of:
        onset = int(np.searchsorted(time, of.episode.span.since))
        first = min(first, max(onset - _SHOWN_POINTS // 3, 0))
    last = first + _MOST_SHOWN_POINTS
    span = Span(time[first], time[last] if last < len(time) else None)
    picture, evidence = level_picture(record, alarms, span), pd.Series(dtype=float)
    chart = ControlChart.of(record, list(alarms.values()))
    if chart and (is_shown := chart.points.time[chart.by_point.index] >= span.since).any():
        signals = chart.signals(int(is_shown.argmax())).query("on_arrival")
        evidence = signals.groupby("latest")["evidence"].max().clip(upper=100).round(3)
    return picture | {"loss": [evidence.get(each) for each in picture["time"]]}


def _percent(log_ratio: np.ndarray) -> list[float]:
    return list(map(float, (100 * np.expm1(log_ratio)).round(1)))
