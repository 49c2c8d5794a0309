"""The control chart: each sample's error above, and the evidence of a change below."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from stopewatch.reports.figures import AMBER, BLUE, INK, MUTED, RED, embedded, new_figure

_BREAKS = {"earliest": "earliest break", "target": "target-age break", "late": "late break"}
_MOST_EVIDENCE = 2.0


def control_chart(picture: Mapping[str, Any]) -> str:
    """Return the `src` of an `<img>` for what `monitoring.picture.chart_picture` gave."""
    dated = picture["cast_date"] is not None
    flags = {name: pd.Series(picture[name], dtype=bool) for name in ("on_arrival", "affected")}
    lines = {name: pd.Series(picture[name], dtype=float) for name in ("error_pct", "loss", "gain")}
    at = pd.to_datetime(picture["cast_date"]) if dated else picture["number"]
    points = pd.DataFrame({"at": at, **flags, **lines}).sort_values("at", kind="stable")

    figure = new_figure(9.0, 4.6)
    errors, evidence = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    errors.axhline(0, color=INK, linewidth=0.8)
    for rows, colour, label in (
        (~points["on_arrival"] & ~points["affected"], MUTED, "Held out in training"),
        (points["on_arrival"] & ~points["affected"], BLUE, "Scored on arrival"),
        (points["affected"], RED, "Behind the alarm"),
    ):
        if rows.any():
            errors.scatter("at", "error_pct", data=points[rows], s=14, color=colour, label=label)
    running = points["error_pct"].rolling(9, center=True, min_periods=3).median()
    errors.plot(points["at"], running, color=INK, linewidth=1, label="Running median")
    errors.set_ylabel(f"Error of the {_BREAKS[picture['breaks']]} (%)")
    errors.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)

    highest = points.groupby("at")[["loss", "gain"]].max().clip(upper=_MOST_EVIDENCE)
    evidence.axhline(1, color=INK, linewidth=1, linestyle="--", label="Alarm limit")
    evidence.plot(highest["loss"].dropna(), color=RED, marker=".", markersize=3, label="Loss")
    evidence.plot(highest["gain"].dropna(), color=AMBER, linewidth=1, label="Gain")
    evidence.set_ylim(0, 1.05 * _MOST_EVIDENCE)
    evidence.set_ylabel("Evidence over limit")
    evidence.set_xlabel("Cast date" if dated else "Sample, in order of arrival")
    evidence.legend(loc="upper left", ncols=3)
    return embedded(figure)
