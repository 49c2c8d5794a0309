"""Figures for forecasts, designs and single predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from stopewatch.advice.breakdown import Breakdown
from stopewatch.advice.design import Designed
from stopewatch.domain.settings import Settings
from stopewatch.reports import figures
from stopewatch.reports.advice.wording import cell
from stopewatch.reports.page import number

MOST_EFFECTS = 10


def margins_figure(rows: pd.DataFrame, names: Sequence[str]) -> Figure:
    """Show forecasts as shares of their targets, since pours have different ones."""
    figure = figures.new_figure(10, 3.0)
    axes, x = figure.add_subplot(), np.arange(len(rows))
    share = rows[["predicted_mpa", "lower_mpa", "upper_mpa"]].div(rows["target_mpa"], axis=0)
    colours = [figures.RED if at_risk else figures.BLUE for at_risk in rows["at_risk"]]
    axes.vlines(x, share["lower_mpa"], share["upper_mpa"], colors=colours, lw=6, alpha=0.3)
    axes.scatter(x, share["predicted_mpa"], c=colours, s=22, zorder=3)
    axes.axhline(1, color=figures.INK, lw=1)
    axes.set_xticks(x, [name[:16] for name in names], rotation=45, ha="right")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel("Forecast, as % of target")
    axes.grid(axis="x", visible=False)
    return figure


def cost_figure(settings: Settings, made: Designed) -> Figure:
    figure = figures.new_figure(5.8, 3.8)
    axes = figure.add_subplot()
    priced = bool((made.curve["cost"] > 0).any())
    name = "cost" if priced else "binder_kg"
    what = f"Cost ({settings.design.currency}" if priced else "Binder (kg"
    axes.plot(made.curve["assured_mpa"], made.curve[name], label="Cheapest supported mix")
    axes.axvline(made.brief.target_mpa, color=figures.RED, lw=1, ls="--", label="Target")
    for label, mix, marker, colour in (
        ("Designed", made.mix, "o", figures.GREEN),
        ("Strongest", made.strongest, "o", figures.AMBER),
        ("In use", made.in_use, "s", figures.INK),
    ):
        if mix:
            axes.plot(mix.assured_mpa, getattr(mix, name), marker, color=colour, ms=7, label=label)
    axes.set_xlabel(f"Strength reached with {100 * made.brief.confidence:g}% confidence (MPa)")
    axes.set_ylabel(f"{what} per {made.basis})")
    axes.legend()
    return figure


def breakdown_figure(settings: Settings, made: Breakdown) -> Figure:
    """Step from the site's average to the prediction, an input at a time."""
    shown, rest = made.effects.head(MOST_EFFECTS), made.effects.iloc[MOST_EFFECTS:]
    labels = [
        f"{settings.field(name).title} = {cell(value)}"
        for name, value in zip(shown["input"], shown["value"], strict=True)
    ]
    steps = shown["shap_mpa"].to_numpy(dtype=float)
    if len(rest):
        labels, steps = [*labels, f"{len(rest)} others"], np.append(steps, rest["shap_mpa"].sum())
    figure = figures.new_figure(10, 1.2 + 0.32 * len(steps))
    axes = figure.add_subplot()
    starts = made.base_mpa + np.cumsum(steps) - steps
    colours = np.where(steps < 0, figures.AMBER, figures.BLUE)
    bars = axes.barh(range(len(steps)), steps, left=starts, height=0.6, color=colours)
    axes.bar_label(bars, [f"{step:+.3f}" for step in steps], padding=4)
    for mpa, label, style in (
        (made.base_mpa, "Site average", ":"),
        (made.predicted_mpa, "This mix", "-"),
    ):
        axes.axvline(mpa, color=figures.MUTED, lw=1, ls=style, label=f"{label}, {number(mpa)} MPa")
    axes.use_sticky_edges = False
    axes.margins(x=0.12)
    axes.set_yticks(range(len(steps)), labels)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set_xlabel("Strength (MPa)")
    figure.legend(loc="outside upper right", ncols=2)
    return figure
