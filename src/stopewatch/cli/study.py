"""The `study` command."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import F, Reply, command, open_site
from stopewatch.cli.flows import run_flow

if TYPE_CHECKING:
    from stopewatch.actions.train.study import Studied


def _names(context: click.Context, option: click.Parameter, text: str | None) -> list[str]:
    return (text or "").lower().replace(",", " ").split()


def _list_option(name: str, help_: str) -> Callable[[F], F]:
    return click.option(name, metavar="A,B", callback=_names, help=help_)


@command()
@_list_option("--models", "dt, rf, gb, lightgbm, xgboost, cnn, or all (default: all but cnn).")
@_list_option("--searches", "none, grid, random, bayes, gwo, woa, pso (default: all).")
@_list_option("--protocols", "random-rows, held-out-samples (default: both).")
@click.option("--rfe", type=click.Choice(["both", "on", "off"]), help="With RFE, without, or both.")
@click.option("--preset", metavar="NAME", help="A paper's set-up: woa-xgboost or rfe-gwo-gb.")
@click.option(
    "--explain",
    metavar="RECIPE",
    help="The recipe to explain (default: a preset's own, else the best in tuning).",
)
@click.option("--population", type=click.IntRange(1, 1000), help="Candidates a step (default: 6).")
@click.option(
    "--iterations", type=click.IntRange(0, 1000), help="Steps after the first (default: 4)."
)
@click.option("--splits", type=click.IntRange(1, 100), help="Train/test splits (default: 5).")
@click.option(
    "--test-share", type=click.FloatRange(0.05, 0.5), help="Share held out to test (default: 0.2)."
)
@click.option("--folds", type=click.IntRange(2, 20), help="Folds for tuning (default: 5).")
@click.option("--seed", type=click.IntRange(0, 2**31), help="For splits and searches (default: 0).")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
def study(folder: Path, scheduler: str | None, **options: Any) -> Reply:
    """Compare the papers' models and searches on this site's results. Run it again to resume."""
    from stopewatch.actions.train.study import check
    from stopewatch.modelling.study.plan import Request

    site = open_site(folder)
    request = Request(**{name: value for name, value in options.items() if value is not None})
    # A mistyped option is the caller's to mend, not a failed run for QA to hear of.
    check(site, request, scheduler)
    studied = run_flow(site, "study", request, scheduler)
    return Reply(_describe(studied), vars(studied))


def _describe(studied: "Studied") -> str:
    protocols = list(dict.fromkeys(row["protocol"] for row in studied.rows))
    cells: dict[str, str] = {}
    for row in studied.rows:
        cell = f"{row['rmse_mpa']:.3g} ({row['r2']:.2f})"
        cells[row["recipe"]] = cells.get(row["recipe"], "") + f"{cell:>20}"
    lines = ["Test RMSE, MPa (R²)   " + "".join(f"{name:>20}" for name in protocols)]
    lines += [f"{recipe:<22}{scores}" for recipe, scores in cells.items()]
    lines += [f"{entry.recipe} did not run. {entry.reason}" for entry in studied.failed]
    lines += [""] + [
        f"{f['choice']} against {f['against']}, {f['scope']}: {f['ratio'] - 1:+.1%} RMSE"
        f"{_interval(f['lower'], f['upper'])}, {f['verdict']}"
        for f in studied.findings
    ]
    lines.append(f"Explained: {studied.favourite}")
    return "\n".join([*lines, f"Report: {studied.report}", f"CSV and SVG: {studied.exports}"])


def _interval(lower: float, upper: float) -> str:
    return "" if math.isnan(lower) else f" ({lower - 1:+.1%} to {upper - 1:+.1%})"
