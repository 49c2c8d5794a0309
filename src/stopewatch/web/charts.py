"""The web app's own charts, each as the `src` of an image."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import pandas as pd

# Test date, then the measured strength and its interval, each as a percentage of the expected.
Point = tuple[date | None, float, float, float]


def strength_curve(
    measured: Sequence[tuple[float, float]],
    curve: pd.DataFrame | None,
    target: tuple[float, float] | None,
) -> str:
    """Draw a sample's specimens, as (age, strength), over what is expected of its mix."""
    from stopewatch.reports import figures

    figure = figures.new_figure(8, 3.4)
    axes = figure.subplots()
    if curve is not None:
        ages, expected = curve["age_days"], curve["predicted_mpa"]
        band: dict[str, Any] = {"color": figures.BLUE, "label": "90% interval for one test"}
        if len(curve) > 1:
            axes.fill_between(
                ages, curve["lower_mpa"], curve["upper_mpa"], alpha=0.15, lw=0, **band
            )
        else:
            axes.vlines(ages, curve["lower_mpa"], curve["upper_mpa"], alpha=0.25, lw=12, **band)
        line = "-" if len(curve) > 1 else "_"
        axes.plot(ages, expected, line, color=figures.BLUE, ms=12, label="Expected of this mix")
    if measured:
        axes.plot(*zip(*measured, strict=True), "o", color=figures.INK, ms=5, label="Specimens")
    if target:
        label = f"Target: {target[1]:g} MPa at {target[0]:g} days"
        axes.plot(*target, "_", color=figures.RED, ms=26, mew=2, label=label)
    axes.set(xlabel="Age (days)", ylabel="Strength (MPa)", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=4)
    return figures.embedded(figure)


@lru_cache(maxsize=2)
def recent_tests(points: tuple[Point, ...]) -> str:
    from stopewatch.reports import figures

    table = pd.DataFrame(points, columns=["date", "measured", "lower", "upper"])
    dated = table["date"].notna().all()
    table["x"] = pd.to_datetime(table["date"]) if dated else range(1, len(table) + 1)
    figure = figures.new_figure(9, 2.9)
    axes = figure.subplots()
    band = table.groupby("x")[["lower", "upper"]].median()
    look: dict[str, Any] = {
        "color": figures.BLUE,
        "alpha": 0.15,
        "lw": 0,
        "label": "Typical 90% interval",
    }
    axes.fill_between(band.index, band["lower"], band["upper"], step="mid", **look)
    axes.axhline(100, color=figures.BLUE, lw=1)
    low = table["measured"] < table["lower"]
    for rows, colour, label in (
        (table[~low], figures.INK, "Test"),
        (table[low], figures.RED, "Test below its own interval"),
    ):
        axes.plot(rows["x"], rows["measured"], "o", color=colour, ms=3.5, label=label)
    axes.set(
        xlabel="Test date" if dated else "Tests, in order of entry",
        ylabel="Measured (% of expected)",
    )
    figure.legend(loc="outside upper center", ncols=3)
    return figures.embedded(figure)
