"""The model report: the night's decision, the candidates, and the SHAP explanation."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stopewatch.domain.site import Site
from stopewatch.modelling.explain import Explanation
from stopewatch.reports import shap_figures
from stopewatch.reports.figures import BLUE, MUTED, embedded, new_figure
from stopewatch.reports.page import render
from stopewatch.reports.parity import parity_frame

Record = Mapping[str, Any]

MOST_POINTS = 600


def decision_page(site: Site, decision: str, reason: str, tournament: Record | None) -> str:
    """The page of a site that has no model to explain."""
    return _render(site, decision, reason, tournament, model=None)


def model_page(
    site: Site,
    decision: str,
    reason: str,
    tournament: Record | None,
    *,
    model: Record,
    serves: bool,
    held_out: pd.DataFrame,
    discounted: Sequence[Record],
    explanation: Explanation,
) -> str:
    def title(name: str) -> str:
        return site.settings.field(name).title

    shap_mpa, inputs = explanation.shap_mpa, explanation.inputs
    figures = {
        "shares": shap_figures.shares_figure(shap_mpa, title),
        "beeswarm": shap_figures.beeswarm_figure(explanation, title),
        "dependence": shap_figures.dependence_figure(shap_mpa, inputs, title),
        "parity": _parity_figure(held_out),
        "errors": _errors_figure(held_out),
    }
    return _render(
        site,
        decision,
        reason,
        tournament,
        model=model,
        serves=serves,
        coverage=held_out["ucs_mpa"].between(held_out["lower_mpa"], held_out["upper_mpa"]).mean(),
        discounted=discounted,
        explanation=explanation,
        figures={name: embedded(figure) for name, figure in figures.items()},
    )


def _render(
    site: Site, decision: str, reason: str, tournament: Record | None, **rest: object
) -> str:
    candidates = tournament["candidates"] if tournament else []
    searched = [entry for entry in candidates if len(entry.get("convergence", ())) > 1]
    return render(
        "model.html",
        site,
        decision=decision,
        reason=reason,
        tournament=tournament,
        searches=embedded(_searches_figure(searched)) if searched else None,
        **rest,
    )


def _thinned(held_out: pd.DataFrame) -> pd.DataFrame:
    return held_out.sample(min(len(held_out), MOST_POINTS), random_state=0)


def _parity_figure(held_out: pd.DataFrame) -> Figure:
    shown = _thinned(held_out)
    figure = new_figure(5.8, 4.2)
    axes = figure.add_subplot()
    parity_frame(axes, shown[["ucs_mpa", "predicted_mpa"]].max(axis=None))
    axes.scatter(
        shown["ucs_mpa"], shown["predicted_mpa"], s=12, alpha=0.7, linewidths=0, label="Test"
    )
    axes.set_ylabel("Predicted, held out (MPa)")
    axes.legend(loc="upper left")
    return figure


def _errors_figure(held_out: pd.DataFrame) -> Figure:
    shown = _thinned(held_out)
    figure = new_figure(5.8, 4.2)
    axes = figure.add_subplot()
    predicted = shown["predicted_mpa"]
    low, high = shown["lower_mpa"] - predicted, shown["upper_mpa"] - predicted
    axes.vlines(predicted, low, high, color="#cfdfe9", linewidth=1.5, label="90% interval")
    error = shown["ucs_mpa"] - predicted
    axes.scatter(predicted, error, s=10, color=BLUE, linewidths=0, zorder=3, label="Test")
    axes.axhline(0, color=MUTED, linewidth=1)
    axes.set(xlabel="Predicted, held out (MPa)", ylabel="Measured less predicted (MPa)")
    axes.legend(loc="upper left")
    return figure


def _searches_figure(searched: Sequence[Record]) -> Figure:
    figure = new_figure(11.5, 3.1)
    with_rfe = any(entry["elimination"] for entry in searched)
    panels = figure.subplots(1, 1 + with_rfe, squeeze=False)[0]
    for index, entry in enumerate(searched):
        style = {"color": f"C{index}", "marker": "o", "markersize": 3, "label": entry["recipe"]}
        panels[-1].plot(entry["convergence"], **style)
        if entry["elimination"]:
            kept, rmse_mpa = zip(*entry["elimination"], strict=True)
            panels[0].plot([len(inputs) for inputs in kept], rmse_mpa, **style)
    panels[0].set(xlabel="Inputs kept by RFE", ylabel="RMSE (MPa)")
    panels[-1].set(xlabel="Step of the search", ylabel="Best RMSE so far (MPa)")
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return figure
