"""The control chart as plain values, ready to store and to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.monitoring.alarms import Alarm, background, charted, signals_of
from stopewatch.monitoring.chart import BREAKS

_SHOWN_SAMPLES = 150
_MOST_SHOWN_SAMPLES = 400


def chart_picture(
    scored: pd.DataFrame, alarms: Sequence[Alarm], settings: Settings, of: Alarm | None = None
) -> dict[str, Any]:
    """Return lists with one entry per sample: the latest samples, or those around an alarm."""
    breaks = of.breaks if of else BREAKS[0]
    alarms = background(alarms, of.kind) if of else alarms
    points = charted(scored, alarms, breaks, settings)
    first = max(len(points) - _SHOWN_SAMPLES, 0)
    is_before = pd.Series(True, index=points.index)
    if of:
        is_before = points["plant_time"] < of.episode.span.since
        first = min(first, max(int(is_before.sum()) - _SHOWN_SAMPLES // 3, 0))
        points, is_before = (x.head(first + _MOST_SHOWN_SAMPLES) for x in (points, is_before))
    usual = np.nan_to_num(points.loc[is_before, "error"].tail(_SHOWN_SAMPLES).median())
    shown = points.iloc[first:]
    signals = signals_of(points, alarms, breaks, first, settings).reindex(shown.index)
    signals = signals[["loss", "gain"]].where(shown["on_arrival"], axis=0).round(3)
    dated = shown["cast_date"].notna().all()
    return {
        "breaks": breaks,
        "cast_date": shown["cast_date"].dt.strftime("%Y-%m-%d").tolist() if dated else None,
        "number": (shown.index + 1).tolist(),
        "error_pct": (100 * np.expm1(shown["error"] - usual)).round(1).tolist(),
        "on_arrival": shown["on_arrival"].tolist(),
        "affected": of.episode.span.holds(shown["plant_time"]).tolist()
        if of
        else [False] * len(shown),
        **signals.astype(object).where(signals.notna(), None).to_dict("list"),
    }
