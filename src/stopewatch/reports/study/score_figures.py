"""A study's figures of how each recipe was tuned and how it scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopewatch.modelling.learners.families import FAMILIES
from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.plan import HELD_OUT_SAMPLES, RANDOM_ROWS
from stopewatch.reports.figures import AMBER, BLUE, GREEN, INK, MUTED, RED, SERIES, new_figure
from stopewatch.reports.panels import panels
from stopewatch.reports.parity import parity_frame

PROTOCOL_TITLES = {RANDOM_ROWS: "Random rows", HELD_OUT_SAMPLES: "Held-out samples"}
_PROTOCOL_COLOURS = {RANDOM_ROWS: AMBER, HELD_OUT_SAMPLES: BLUE}
_MODEL_COLOURS = dict(zip(FAMILIES, SERIES, strict=False)) | {CURVE: INK}
_MOST_POINTS = 600
_MOST_ERRORS = 150


def model_title(model: str) -> str:
    return FAMILIES[model].label if model in FAMILIES else "Strength curve"


def comparison(summary: pd.DataFrame) -> Figure:
    models = summary[summary["model"] != CURVE].groupby("model", sort=False)
    figure, grid = panels(len(models), height_in=1.3 + 0.22 * models["recipe"].nunique().max())
    reference = summary[summary["model"] == CURVE]
    top_mpa = 1.05 * (summary["rmse_mpa"] + summary["rmse_mpa_sd"].fillna(0)).max()
    for axes, (model, rows) in zip(grid, models, strict=True):
        for shift, (protocol, some) in enumerate(rows.groupby("protocol", sort=False)):
            colour, places = _PROTOCOL_COLOURS[protocol], np.arange(len(some)) + 0.3 * shift - 0.15
            axes.errorbar(
                some["rmse_mpa"], places, xerr=some["rmse_mpa_sd"].fillna(0), fmt="o",
                markersize=3.5, elinewidth=1, color=colour, label=PROTOCOL_TITLES[protocol],
            )  # fmt: skip
            for rmse_mpa in reference["rmse_mpa"][reference["protocol"] == protocol]:
                label = f"Strength curve, {PROTOCOL_TITLES[protocol].lower()}"
                axes.axvline(rmse_mpa, color=colour, linestyle="--", linewidth=1, label=label)
        recipes = rows["recipe"].unique()
        axes.set_yticks(range(len(recipes)), recipes)
        axes.set(title=model_title(model), xlabel="Test RMSE (MPa)", xlim=(0, top_mpa or 1))
        axes.set_ylim(len(recipes) - 0.4, -0.6)
        axes.grid(axis="y", visible=False)
    _legend_above(figure, grid)
    return figure


def convergence(steps: pd.DataFrame) -> Figure:
    """`steps` has a `line` of `rmse_mpa` by `candidates` for each search of each `model`."""
    models, lines = steps.groupby("model", sort=False), list(steps["line"].unique())
    figure, grid = panels(len(models))
    for axes, (model, rows) in zip(grid, models, strict=True):
        for line, some in rows.groupby("line", sort=False):
            place = lines.index(line)
            axes.plot(
                some.groupby("candidates")["rmse_mpa"].mean(), label=line, color=f"C{place}",
                linestyle="-" if place < len(SERIES) else "--", marker="o", markersize=2.5,
            )  # fmt: skip
        axes.set(title=model_title(model), xlabel="Candidates", ylabel="Best RMSE so far (MPa)")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend_above(figure, grid)
    return figure


def elimination(stages: pd.DataFrame) -> Figure:
    figure = new_figure(5.8, 4.2)
    axes = figure.add_subplot()
    for model, rows in stages.groupby("model", sort=False):
        mean_mpa = rows.groupby("n_inputs")["rmse_mpa"].mean()
        colour = _MODEL_COLOURS[model]
        axes.plot(mean_mpa, label=model_title(model), color=colour, marker="o", markersize=3)
    axes.set(xlabel="Inputs kept", ylabel="RMSE on the tuning folds (MPa)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def taylor(points: pd.DataFrame) -> Figure:
    """`points` has `model`, `correlation` and `sd_ratio` (predicted over measured)."""
    figure = new_figure(5.8, 4.8)
    figure.set_layout_engine("constrained", w_pad=0.15)
    axes = figure.add_subplot(projection="polar")
    reach = max(1.3, 1.08 * points["sd_ratio"].max())
    widest = np.pi if (points["correlation"] < 0).any() else np.pi / 2
    angle, radius = np.meshgrid(np.linspace(0, widest, 90), np.linspace(0, reach, 60))
    error = np.sqrt(np.maximum(1 + radius**2 - 2 * radius * np.cos(angle), 0))
    rings = axes.contour(angle, radius, error, [0.25, 0.5, 0.75, 1], colors=GREEN, linewidths=0.6)
    axes.clabel(rings, fmt="%g", fontsize=8)
    axes.plot(angle[0], np.ones(90), color=MUTED, linestyle="--", linewidth=0.8)
    axes.scatter(0, 1, marker="*", s=130, color=INK, label="Measured", clip_on=False, zorder=4)
    for model, rows in points.groupby("model", sort=False):
        axes.scatter(
            np.arccos(rows["correlation"].clip(-1, 1)), rows["sd_ratio"], s=20, alpha=0.8, zorder=3,
            color=_MODEL_COLOURS[model], marker="D" if model == CURVE else "o", linewidths=0,
            label=model_title(model),
        )  # fmt: skip
    ticks = [-0.9, -0.5, 0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99]
    axes.set_xticks(np.arccos(ticks), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(0, widest), ylim=(0, reach))
    axes.set_xlabel("Standard deviation, over the measurements'", labelpad=18)
    axes.text(np.pi / 4, 1.14 * reach, "Correlation", rotation=-45, ha="center", va="center")
    figure.legend(loc="outside right upper", fontsize=8.5, handletextpad=0.1)
    return figure


def parity(predictions: pd.DataFrame) -> Figure:
    protocols = predictions.groupby("protocol", sort=False)
    figure, grid = panels(len(protocols), height_in=4.4)
    for axes, (protocol, rows) in zip(grid, protocols, strict=True):
        parity_frame(axes, predictions[["ucs_mpa", "predicted_mpa"]].max(axis=None))
        training = rows[(rows["part"] == "train") & (rows["split"] == 1)]
        for label, some, colour in [
            ("Training rows of split 1", training, "#a9b4bb"),
            ("Test rows", rows[rows["part"] == "test"], _PROTOCOL_COLOURS[protocol]),
        ]:
            shown = some.sample(min(len(some), _MOST_POINTS), random_state=0)
            x, y = shown["ucs_mpa"], shown["predicted_mpa"]
            axes.scatter(x, y, s=14, color=colour, alpha=0.8, linewidths=0, label=label)
        axes.set_title(PROTOCOL_TITLES[protocol])
        axes.legend(loc="upper left")
    return figure


def errors(tested: pd.DataFrame) -> Figure:
    tested = tested.drop_duplicates("test")
    shown = tested.sample(min(len(tested), _MOST_ERRORS), random_state=0).sort_values("ucs_mpa")
    figure = new_figure(11.5, 4.4)
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    places = np.arange(len(shown)) + 1
    above.plot(places, shown["ucs_mpa"], color=INK, linewidth=1, marker=".", label="Measured")
    above.scatter(places, shown["predicted_mpa"], s=14, color=BLUE, label="Predicted")
    above.set_ylabel("Strength (MPa)")
    above.legend(loc="upper left")
    excess_mpa = shown["predicted_mpa"] - shown["ucs_mpa"]
    below.bar(places, excess_mpa, color=[RED if excess > 0 else BLUE for excess in excess_mpa])
    below.set(xlabel="Tests, from weakest to strongest", ylabel="Predicted less\nmeasured (MPa)")
    return figure


def _legend_above(figure: Figure, grid: Sequence[Axes]) -> None:
    handles = {
        label: handle
        for axes in grid
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside upper left", ncols=7)
