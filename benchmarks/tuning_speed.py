"""What fast tuning costs in held-out error, and how its time grows. `speed.py` has the speed-up.

python benchmarks/tuning_speed.py DATA_FOLDER [--only error|growth]
"""

import argparse
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from stopewatch.domain.record.samples import sample_keys
from stopewatch.modelling.tuning.tuner import TuningRound, fit
from stopewatch.simulation.plant import simulate

PAPERS = ("rfe-gwo-gb", "woa-xgboost")
NIGHT = (*PAPERS, "rfe-woa-lightgbm")


def read(path):
    x = pd.read_csv(path)
    return x, x.pop("ucs_mpa").to_numpy(), x.pop("fold").to_numpy()


def tuned_and_fitted(names, x, ucs_mpa, samples=None):
    samples = sample_keys(x, list(x)) if samples is None else samples
    fold_of = np.empty(len(x), dtype=int)
    for number, (_, held) in enumerate(GroupKFold(5).split(x, groups=samples)):
        fold_of[held] = number
    tuning = TuningRound(x, ucs_mpa, fold_of, population=10, iterations=10, seed=0)
    return [fit(tuning.select_and_tune(name), x, ucs_mpa) for name in names]


def seconds(*arguments):
    start = time.perf_counter()
    tuned_and_fitted(*arguments)
    return time.perf_counter() - start


def rmse_mpa(path, train):
    """Return the error on the file's own folds, each tuned and fitted without sight of it."""
    x, ucs_mpa, fold = read(path)
    errors = [
        train(x[fold != k], ucs_mpa[fold != k]).predict(x[fold == k]) - ucs_mpa[fold == k]
        for k in np.unique(fold)
    ]
    return np.sqrt(np.mean(np.concatenate(errors) ** 2))


def plain_rmse_mpa(path, name):
    """The plain recipes take an hour over all files, so a `peers.csv` of their scores is used."""
    peers = path.parents[1] / "peers.csv"
    if peers.exists():
        return pd.read_csv(peers, index_col="data").loc[path.stem, name.replace("-", "_")]
    import plain_recipes

    return rmse_mpa(path, lambda x, y: plain_recipes.RECIPES[name](x, y, joblib.cpu_count()))


def error(folder):
    print("| File |", " | ".join(f"{name}: plain (MPa) | ours (MPa)" for name in PAPERS), "|")
    print("|---|---|---|---|---|")
    ratios = {name: [] for name in PAPERS}
    for path in sorted(folder.glob("*.csv")):
        cells = []
        for name in PAPERS:
            plain = plain_rmse_mpa(path, name)
            ours = rmse_mpa(path, lambda x, y, name=name: tuned_and_fitted([name], x, y)[0])
            ratios[name].append(ours / plain)
            cells.append(f"{plain:.4g} | {ours:.4g}")
        print(f"| {path.stem} |", " | ".join(cells), "|", flush=True)
    means = (f"1 | {np.exp(np.log(ratios[name]).mean()):.3f}" for name in PAPERS)
    print("| Geometric mean of ratios |", " | ".join(means), "|")


def growth(folder):
    print("| Simulated tests | The night's three recipes (s) | Times the first |")
    print("|---|---|---|")
    first = None
    for days in (265, 2515):
        plant = simulate(seed=1, steady=True, days=days)
        tests = plant.tests()
        x = tests[list(plant.inputs)].select_dtypes("number")
        data = x, tests["ucs_mpa"].to_numpy(), tests["sample_key"]
        if first is None:
            tuned_and_fitted(["gb", "xgboost"], *data)
        taken = seconds(NIGHT, *data)
        first = first or taken
        print(f"| {len(x):,} | {taken:.1f} | {taken / first:.1f} |", flush=True)


def main():
    parts = {part.__name__: part for part in (error, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    inner = arguments.data / "benchmark"
    for name in [arguments.only] if arguments.only else parts:
        parts[name]((inner if inner.is_dir() else arguments.data).resolve())
        print()


if __name__ == "__main__":
    main()
