"""Error on concrete-recycled, which was left out of every choice about the curve.

python benchmarks/left_out.py DATA_FOLDER [--sites all,0,450] [--folds 0,1] [--screening]

Choose nothing on these results: a file that has guided a change no longer belongs here.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import pandas as pd
from accuracy import intervals, read, rms, scored, show
from scipy.stats import gmean

from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.modelling.tuning import tuner

PAPERS = ("rfe-gwo-gb", "woa-xgboost")
# The file collects many papers, each in consecutive rows. A run of them stands for a small site.
SITE_ROWS = 120
SITES = ("all", *(str(first) for first in range(0, 2000, 450)))


def site(folder, name):
    """Return all of concrete-recycled, or the small site that starts at that row."""
    x, ucs_mpa, fold = read(folder / "concrete-recycled.csv")
    rows = slice(None) if name == "all" else slice(int(name), int(name) + SITE_ROWS)
    return x[rows], ucs_mpa[rows], fold[rows]


def tournament_of(x, ucs_mpa, recipes):
    values = x.assign(ucs_mpa=ucs_mpa, sample_key=sample_keys(x, list(x)))
    return hold_tournament(combine_specimens(values, list(x)), list(x), Training(recipes=recipes))


def compared(x, ucs_mpa, fold, folds):
    """Return what served, and each recipe's errors, on the mixes of those folds."""
    served, errors = [], {}
    for out in (fold == k for k in folds if k in set(fold)):
        tournament = tournament_of(x[~out], ucs_mpa[~out], Training().recipes)
        served.append(scored(judge(tournament, None).challenger, x[out], ucs_mpa[out]))
        for entry in tournament.candidates:
            error = tournament.model(entry).mean_mpa(x[out]) - ucs_mpa[out]
            errors.setdefault(entry.recipe, []).extend(error)
    return pd.concat(served), {recipe: rms(error) for recipe, error in errors.items()}


def left_out(folder, names, folds):
    rows = []
    for name in names:
        table, rmse_mpa = compared(*site(folder, name), folds)
        own = rms(table["error_mpa"])
        rows.append(
            {"Data": name, "Rows": len(table), "RMSE (MPa)": own}
            | {recipe: rmse_mpa[recipe] for recipe in Training().recipes}
            | {"Over the better paper recipe": own / min(rmse_mpa[recipe] for recipe in PAPERS)}
            | {"Reported over true": rms(table["reported_mpa"]) / own}
            | {"Coverage": intervals(table)["Coverage"]}
            | {"Served": ", ".join(sorted(set(table["recipe"])))}
        )
    show("Error on held-out mixes of files that guided no choice", rows)
    print(f"Geometric mean: {gmean([row['Over the better paper recipe'] for row in rows]):.3f}")


def screening(folder, folds):
    """Compare searches that screen candidates on part of a large file with ones that do not."""
    x, ucs_mpa, fold = site(folder, "all")
    rows = []
    for name, many_rows in (("Screened", tuner.MANY_ROWS), ("In full", len(x))):
        errors, start = {recipe: [] for recipe in PAPERS}, time.process_time()
        for out in (fold == k for k in folds):
            with mock.patch.object(tuner, "MANY_ROWS", many_rows):
                tournament = tournament_of(x[~out], ucs_mpa[~out], PAPERS)
            for entry in tournament.candidates:
                errors[entry.recipe].extend(tournament.model(entry).mean_mpa(x[out]) - ucs_mpa[out])
        scores = {recipe: rms(error) for recipe, error in errors.items()}
        rows.append({"Search": name, **scores, "CPU (s)": time.process_time() - start})
    show("RMSE (MPa) of tuned trees on concrete-recycled", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sites", default=",".join(SITES))
    parser.add_argument("--folds", default="0,1,2,3,4")
    parser.add_argument("--screening", action="store_true")
    options = parser.parse_args()
    folder, folds = options.data / "benchmark", [int(k) for k in options.folds.split(",")]
    if options.screening:
        screening(folder, folds)
    else:
        left_out(folder, options.sites.split(","), folds)


if __name__ == "__main__":
    main()
