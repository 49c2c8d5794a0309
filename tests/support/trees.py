"""A small simulated mix campaign, for the tests of tuning and of the study."""

import itertools

import numpy as np
import pandas as pd

from stopewatch.modelling.tuning.tuner import TuningRound

INPUTS = ["binder_pct", "solids_pct", "age_days"]


def campaign(mixes=20, seed=0, sample_scatter=0.03):
    """Each mix broken at 7, 14 and 28 days, as a tests frame."""
    random = np.random.default_rng(seed)
    rows = []
    for mix in range(mixes):
        binder, solids = round(random.uniform(4, 14), 1), round(random.uniform(68, 80), 1)
        luck = np.exp(random.normal(0, sample_scatter))
        for age in (7.0, 14.0, 28.0):
            strength = 0.2 * binder * np.exp(0.08 * (solids - 74)) * age / (age + 6) * luck
            rows.append((f"S{mix:04}", binder, solids, age, round(strength, 3)))
    return pd.DataFrame(rows, columns=["sample_key", *INPUTS, "ucs_mpa"])


def problem(mixes=20, seed=0, folds=4):
    tests = campaign(mixes, seed)
    fold_of = np.repeat(list(itertools.islice(itertools.cycle(range(folds)), mixes)), 3)
    return tests[INPUTS], tests["ucs_mpa"].to_numpy(), fold_of


def tune(name, x, y, fold_of, population=3, iterations=1, seed=0):
    return TuningRound(x, y, fold_of, population, iterations, seed).select_and_tune(name)


def rmse(predicted, measured):
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))
