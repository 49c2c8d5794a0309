"""The replay's report: error, promotions and alarms over time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from stopewatch.domain.site import Site
from stopewatch.monitoring.replay import RETUNED_AFTER_GROWTH
from stopewatch.monitoring.scores import earliest_breaks
from stopewatch.reports.drift import quality
from stopewatch.reports.figures import BLUE, GREEN, INK, MUTED, RED, embedded, new_figure
from stopewatch.reports.page import render

Rows = Sequence[Mapping[str, Any]]
_DECISION_COLOURS = {"first": GREEN, "promote": GREEN, "refresh": BLUE, "hold": RED}


def replay_page(
    site: Site, scored: pd.DataFrame, alarms: Rows, decisions: Rows, every_days: int, undated: int
) -> str:
    arrived = scored[scored["on_arrival"]] if len(scored) else scored
    figure = None
    if len(arrived):
        points = earliest_breaks(scored).sort_values("test_date")
        figure = embedded(_timeline(points[points["on_arrival"]], arrived, alarms, decisions))
    return render(
        "replay.html",
        site,
        figure=figure,
        quality=quality(arrived) if len(arrived) else None,
        alarms=alarms,
        decisions=decisions,
        counts=Counter(row["decision"] for row in decisions),
        every_days=every_days,
        undated=undated,
        growth=RETUNED_AFTER_GROWTH - 1,
    )


def _timeline(points: pd.DataFrame, tests: pd.DataFrame, alarms: Rows, decisions: Rows) -> Figure:
    figure = new_figure(9.0, 6.2)
    errors, size, nights = figure.subplots(3, sharex=True, height_ratios=(5, 3, 2))
    error_pct = 100 * (points["ucs_mpa"] / points["curve_mpa"].clip(lower=1e-4) - 1)
    errors.axhline(0, color=INK, linewidth=0.8)
    errors.scatter(
        points["test_date"], error_pct.clip(upper=100), s=9, color=BLUE, alpha=0.5, rasterized=True
    )
    running = error_pct.rolling(max(7, len(points) // 60), center=True, min_periods=3).median()
    errors.plot(points["test_date"], running, color=INK, linewidth=1, label="Running median")
    errors.set_ylabel("Earliest break against\nwhat its mix usually gives (%)")
    for i, alarm in enumerate(alarms):
        errors.axvline(alarm["date"], color=RED, label=None if i else "Alarm")
    errors.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)

    squared = ((tests["ucs_mpa"] - tests["predicted_mpa"]) ** 2).set_axis(tests["test_date"])
    size.plot(squared.sort_index().rolling("30D", min_periods=3).mean() ** 0.5, color=BLUE)
    size.set_ylim(bottom=0)
    size.set_ylabel("RMSE over\n30 days (MPa)")

    for row in decisions:
        colour = _DECISION_COLOURS.get(row["decision"], MUTED)
        nights.scatter(row["date"], row["decision"], s=18, color=colour)
    nights.margins(y=0.3)
    nights.set_xlabel("Test date")
    return figure
