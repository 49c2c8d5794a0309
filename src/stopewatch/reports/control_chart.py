"""The plant's level over time and, below it, the control chart's evidence of a loss."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from stopewatch.reports.figures import AMBER, BLUE, INK, MUTED, RED, embedded, new_figure

_MOST_EVIDENCE = 2.0
_MOST_ERROR_PCT = 100
_MOST_NAMED_LOTS = 24
_SERIES = ("error_pct", "level_pct", "lower_pct", "upper_pct", "loss")


def control_chart(picture: Mapping[str, Any]) -> str:
    """Return the `src` of an `<img>` for a picture from `monitoring.picture`."""
    dated = picture["cast_date"] is not None
    points = pd.DataFrame(
        {
            "at": pd.to_datetime(picture["cast_date"]) if dated else picture["number"],
            "affected": pd.Series(picture["affected"], dtype=bool),
            **{name: pd.Series(picture[name], dtype=float) for name in _SERIES if name in picture},
        }
    ).sort_values("at", kind="stable")

    figure = new_figure(9.0, 5.0 if "loss" in points else 3.8)
    if "loss" in points:
        level, lowest = figure.subplots(2, sharex=True, height_ratios=(5, 2))
        _evidence(lowest, points)
    else:
        level = lowest = figure.subplots()
    _level(level, points)
    _marks(level, picture.get("marks", []))
    level.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, columnspacing=1, handlelength=1)
    lowest.set_xlabel("Cast date" if dated else "In order of arrival")
    return embedded(figure)


def _level(axes: Axes, points: pd.DataFrame) -> None:
    axes.axhline(0, color=INK, linewidth=0.8)
    error_pct = points["error_pct"].clip(upper=_MOST_ERROR_PCT)
    for rows, colour, label in (
        (~points["affected"], MUTED, "Break"),
        (points["affected"], RED, "Behind an alarm"),
    ):
        if rows.any():
            shown = points.loc[rows, "at"], error_pct[rows]
            axes.scatter(*shown, s=9, color=colour, alpha=0.7, linewidths=0, label=label)
    if "level_pct" in points:
        days = points.drop_duplicates("at")
        axes.fill_between(
            days["at"], days["lower_pct"], days["upper_pct"], color=BLUE, alpha=0.18, lw=0
        )
        axes.plot(
            days["at"], days["level_pct"], color=BLUE, linewidth=1.6, label="Level (90% band)"
        )
    axes.set_ylabel("Strength against what\nthe mix usually gives (%)")


def _marks(axes: Axes, marks: list[Mapping[str, str]]) -> None:
    # Dates across, and shares of the height upwards.
    place: dict[str, Any] = {
        "transform": axes.get_xaxis_transform(),
        "fontsize": 7.5,
        "clip_on": True,
    }
    lots = [mark for mark in marks if mark["kind"] == "lot"]
    for i, mark in enumerate(lots):
        at: Any = pd.Timestamp(mark["date"])
        axes.axvline(at, ymax=0.04, color=INK, linewidth=0.9, label=None if i else "New lot")
        if len(lots) <= _MOST_NAMED_LOTS:
            axes.text(at, 0.05, mark["label"][:14], color=MUTED, rotation=90, ha="center", **place)
    for kind, colour, style, label in (
        ("change", AMBER, "--", "Declared change"),
        ("alarm", RED, "-", "Loss began"),
    ):
        for i, mark in enumerate(mark for mark in marks if mark["kind"] == kind):
            at = pd.Timestamp(mark["date"])
            axes.axvline(at, color=colour, linestyle=style, linewidth=1, label=None if i else label)
            if kind == "alarm":
                axes.text(at, 0.99, f"{mark['label']} ", color=RED, ha="right", va="top", **place)


def _evidence(axes: Axes, points: pd.DataFrame) -> None:
    highest = points.groupby("at")["loss"].max().dropna().clip(upper=_MOST_EVIDENCE)
    axes.axhline(1, color=INK, linewidth=1, linestyle="--", label="Alarm limit")
    axes.plot(highest, color=RED, marker=".", markersize=3)
    axes.set_ylim(0, 1.05 * _MOST_EVIDENCE)
    axes.set_ylabel("Evidence\nof a loss")
    axes.legend(loc="upper left")
