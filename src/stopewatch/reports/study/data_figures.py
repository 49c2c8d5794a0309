"""A study's figures of the data, and of what the favourite model makes of each input."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from stopewatch.modelling.study.insight import Insight
from stopewatch.reports.figures import BLUE, INK, RED, new_figure
from stopewatch.reports.panels import panels
from stopewatch.reports.shap_figures import LOW_TO_HIGH, Titles

_MOST_SAMPLES = 300


def distributions(table: pd.DataFrame, title: Titles) -> Figure:
    figure, grid = panels(table.shape[1], across=4, height_in=2.2)
    for axes, name in zip(grid, table, strict=True):
        axes.hist(table[name].dropna(), bins=16, color=BLUE, rwidth=0.9)
        axes.set(xlabel=title(name), ylabel="Tests")
    return figure


def pearson(correlation: pd.DataFrame, title: Titles) -> Figure:
    count = len(correlation)
    figure = new_figure(max(5.8, 2.4 + 0.45 * count), max(4.2, 1.8 + 0.36 * count))
    axes = figure.add_subplot()
    cells = axes.pcolormesh(correlation, cmap="RdBu_r", vmin=-1, vmax=1, edgecolor="white")
    for (row, column), r in np.ndenumerate(correlation.to_numpy()):
        if not np.isnan(r):
            colour = "white" if abs(r) > 0.6 else INK
            text = f"{round(r, 2) + 0:.2f}"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8)
    middles, titles = np.arange(count) + 0.5, [title(name) for name in correlation]
    axes.set_xticks(middles, titles, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, titles)
    axes.invert_yaxis()
    axes.grid(visible=False)
    figure.colorbar(cells, label="Pearson's r", aspect=30)
    return figure


def strength_by_age(tests: pd.DataFrame) -> Figure:
    figure = new_figure(5.8, 4.2)
    axes = figure.add_subplot()
    tests = tests[tests["age_days"] > 0].sort_values("age_days")
    samples = tests["sample_key"].drop_duplicates()
    samples = samples.sample(min(len(samples), _MOST_SAMPLES), random_state=0)
    shown = tests[tests["sample_key"].isin(samples)]
    lines = [rows[["age_days", "ucs_mpa"]].to_numpy() for _, rows in shown.groupby("sample_key")]
    axes.add_collection(LineCollection(lines, color=BLUE, alpha=0.3, linewidth=0.8))
    axes.scatter(shown["age_days"], shown["ucs_mpa"], s=8, linewidths=0, label="One sample")
    median = tests.groupby("age_days")["ucs_mpa"].median()
    axes.plot(median, color=RED, linewidth=2, marker="o", markersize=4, label="Median")
    axes.set(xscale="log", xlabel="Age (days)", ylabel="Strength (MPa)", ylim=(0, None))
    ages = tests["age_days"].value_counts().index[:8]
    axes.set_xticks(ages, [f"{age:g}" for age in ages])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.legend(loc="upper left")
    return figure


def partial_dependence(insight: Insight, title: Titles) -> Figure:
    joint = insight.joint_mpa
    count = len(insight.partial_mpa) + (joint is not None)
    figure, grid = panels(count, across=4, height_in=2.6)
    for axes, (name, mean_mpa) in zip(grid, insight.partial_mpa.items(), strict=False):
        axes.plot(mean_mpa, marker="o", markersize=3)
        axes.set(xlabel=title(name), ylabel="Mean prediction (MPa)")
        if axes is not grid[0]:
            axes.sharey(grid[0])
    grid[0].autoscale()
    if joint is not None:
        filled = grid[-1].contourf(joint.index, joint.columns, joint.T, cmap=LOW_TO_HIGH)
        grid[-1].set(xlabel=title(joint.index.name), ylabel=title(joint.columns.name))
        figure.colorbar(filled, label="Mean prediction (MPa)")
    return figure
