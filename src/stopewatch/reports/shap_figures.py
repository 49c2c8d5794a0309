"""Figures of SHAP values. `shap_mpa` and `inputs` have the same rows and columns."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from stopewatch.modelling.explain import Explanation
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
    axes = _axes_with_rows(len(share))
    axes.set_yticks(range(len(share)), [title(name) for name in share.index])
    bars = axes.barh(range(len(share)), 100 * share, height=0.6)
    axes.bar_label(bars, [f"{part:.0%}" for part in share], padding=3)
    axes.margins(x=0.12)
    axes.set_xlabel(label)
    return _figure_of(axes)


def beeswarm_figure(explanation: Explanation, title: Titles) -> Figure:
    import shap

    values = explanation.to_shap()
    values.feature_names = [title(name) for name in explanation.inputs]
    count = len(values.feature_names)
    axes = _axes_with_rows(count)
    shap.plots.beeswarm(
        values,
        max_display=count,
        color=LOW_TO_HIGH,
        color_bar=False,
        s=9,
        ax=axes,
        plot_size=None,
        show=False,
    )
    # The library's type is set for a figure that fills the page.
    axes.tick_params(labelsize="medium", labelcolor=MUTED)
    axes.tick_params("y", length=0)
    axes.set_xlabel("SHAP value (MPa)", fontsize="medium")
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
        _dots(axes, inputs[name][known], shap_mpa[name][known], inputs[partner][known])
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


def _axes_with_rows(count: int) -> Axes:
    axes = new_figure(5.8, 1.2 + 0.36 * count).add_subplot()
    axes.grid(axis="y", visible=False)
    return axes


def _dots(axes: Axes, x: pd.Series, y: pd.Series, by: pd.Series) -> None:
    # Ranks, so that one far-out value does not wash out the rest. Categories have no order.
    rank = by.rank(method="dense") - 1 if by.dtype.kind in "fiM" else np.full(len(by), np.nan)
    colours = LOW_TO_HIGH(np.asarray(rank / (pd.Series(rank).max() or np.nan)))
    axes.scatter(x, y, c=colours, s=14, linewidths=0)


def _colour_key(axes: Axes, label: str) -> None:
    key = _figure_of(axes).colorbar(ScalarMappable(cmap=LOW_TO_HIGH), ax=axes, aspect=35, pad=0.02)
    key.set_ticks([0, 1], labels=["low", "high"])
    key.set_label(label, labelpad=-14)
    key.outline.set_visible(False)


def _figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure
