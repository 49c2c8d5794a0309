"""Figures of SHAP values. `shap_mpa` and `inputs` have the same rows and columns."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from stopewatch.reports.figures import BLUE, GREEN, MUTED, RED, new_figure
from stopewatch.reports.panels import panels

Titles = Callable[[str], str]

LOW_TO_HIGH = LinearSegmentedColormap.from_list(
    "low-to-high", [BLUE, "#b9b3c4", RED]
).with_extremes(bad=MUTED)
MOST_PANELS = 6


def shares(shap_mpa: pd.DataFrame) -> pd.Series:
    """Return each input's share of the mean absolute SHAP value, largest first."""
    size = shap_mpa.abs().mean()
    return (size / (size.sum() or 1)).sort_values(ascending=False)


def shares_figure(shap_mpa: pd.DataFrame, title: Titles) -> Figure:
    return bars_figure(shares(shap_mpa), title, "Share of mean |SHAP| (%)")


def bars_figure(share: pd.Series, title: Titles, label: str) -> Figure:
    share = share.sort_values()
    axes = _row_per_input(list(share.index), title)
    bars = axes.barh(range(len(share)), 100 * share, height=0.6)
    axes.bar_label(bars, [f"{part:.0%}" for part in share], padding=3)
    axes.margins(x=0.12)
    axes.set_xlabel(label)
    return _figure_of(axes)


def beeswarm_figure(shap_mpa: pd.DataFrame, inputs: pd.DataFrame, title: Titles) -> Figure:
    names = list(shares(shap_mpa).index[::-1])
    axes = _row_per_input(names, title)
    span = float(np.ptp(shap_mpa.to_numpy())) or 1.0
    for row, name in enumerate(names):
        crowd = (shap_mpa[name] / span * 60).round()
        place = crowd.groupby(crowd).cumcount()
        offset = (place + 1) // 2 * (-1) ** (place % 2)
        spread = 0.38 * offset / max(offset.abs().max(), 6)
        _dots(axes, shap_mpa[name], row + spread, inputs[name], size=9)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.set_xlabel("SHAP value (MPa)")
    _colour_key(axes, "Value of the input")
    return _figure_of(axes)


def dependence_figure(
    shap_mpa: pd.DataFrame,
    inputs: pd.DataFrame,
    title: Titles,
    helps: Mapping[str, Sequence[tuple[float, float]]] | None = None,
) -> Figure:
    """One panel for each leading input, coloured by the input that it interacts with most.

    Given `helps`, each input in it gets a panel, with those ranges shaded.
    """
    leading = [n for n in shares(shap_mpa).index if inputs[n].nunique() > 1][:MOST_PANELS]
    helps = helps or dict.fromkeys(leading, ())
    figure, grid = panels(len(helps))
    for axes, (name, ranges) in zip(grid, helps.items(), strict=True):
        for low, high in ranges:
            axes.axvspan(low, high, color=GREEN, alpha=0.1, linewidth=0)
        partner = interacting_input(name, shap_mpa, inputs)
        known = inputs[name].notna()
        _dots(axes, inputs[name][known], shap_mpa[name][known], inputs[partner][known], size=14)
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.set(xlabel=title(name), ylabel="SHAP value (MPa)")
        _colour_key(axes, title(partner))
    return figure


def interacting_input(name: str, shap_mpa: pd.DataFrame, inputs: pd.DataFrame) -> str:
    """Return the input that best explains how `name`'s effect differs at one value of `name`."""
    others = inputs.select_dtypes("number").drop(columns=name, errors="ignore")
    band = (inputs[name].rank(method="dense", pct=True) * 8).round()
    effect = shap_mpa[name] - shap_mpa[name].groupby(band).transform("mean")
    ranks = others.rank(pct=True)
    within = ranks - ranks.groupby(band).transform("mean")
    link = within.mul(effect, axis=0).groupby(band).sum().abs().sum()
    return str(link.idxmax()) if link.any() else name


def _row_per_input(names: list[str], title: Titles) -> Axes:
    axes = new_figure(5.8, 1.2 + 0.36 * len(names)).add_subplot()
    axes.set_yticks(range(len(names)), [title(name) for name in names])
    axes.grid(axis="y", visible=False)
    return axes


def _dots(axes: Axes, x: pd.Series, y: pd.Series, by: pd.Series, *, size: float) -> None:
    # Ranks, so that one far-out value does not wash out the rest. Categories have no order.
    rank = by.rank(method="dense") - 1 if by.dtype.kind in "fiM" else np.full(len(by), np.nan)
    colours = LOW_TO_HIGH(np.asarray(rank / (pd.Series(rank).max() or np.nan)))
    axes.scatter(x, y, c=colours, s=size, linewidths=0)


def _colour_key(axes: Axes, label: str) -> None:
    key = _figure_of(axes).colorbar(ScalarMappable(cmap=LOW_TO_HIGH), ax=axes, aspect=35, pad=0.02)
    key.set_ticks([0, 1], labels=["low", "high"])
    key.set_label(label, labelpad=-14)
    key.outline.set_visible(False)


def _figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure
