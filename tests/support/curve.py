"""A simulated lab campaign with a known law, and quick models of it."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament

INPUTS = ("binder_pct", "solids_pct", "age_days")
CURVE = Training(recipes=("curve",))


def law_mpa(frame):
    water_binder = 100 * (100 - frame["solids_pct"]) / (frame["solids_pct"] * frame["binder_pct"])
    return 20 * water_binder**-1.5 * frame["age_days"] / (frame["age_days"] + 12)


def measured(mixes, ages=(3, 7, 28), seed=0, scatter=0.04):
    """Return one test per mix and age. Each mix is a sample, with an offset of its own."""
    random = np.random.default_rng(seed)
    mixes = pd.DataFrame(mixes, columns=["binder_pct", "solids_pct"], dtype=float)
    mixes["sample_key"] = [f"S{seed}-{number:04}" for number in range(len(mixes))]
    mixes["offset"] = random.normal(size=len(mixes))
    tests = mixes.merge(pd.DataFrame({"age_days": np.array(ages, dtype=float)}), how="cross")
    noise = scatter * (tests.pop("offset") + random.normal(size=len(tests)))
    return tests.assign(ucs_mpa=law_mpa(tests) * np.exp(noise))


def campaign(**options):
    return measured(list(product((5, 7, 9, 12, 16), (68, 70, 72, 74))), **options)


def scattered(count, seed=1, **options):
    mixes = np.random.default_rng(seed).uniform((5, 68), (16, 74), (count, 2))
    return measured(mixes, seed=seed, **options)


def champion_of(tests, inputs=INPUTS, training=CURVE, **options):
    verdict = judge(hold_tournament(tests, inputs, training, **options), None)
    assert verdict.decision == "first", verdict.reason
    return verdict.model


@cache
def campaign_model(recipe="curve"):
    tournament = hold_tournament(campaign(), INPUTS, Training(recipes=("curve", "gb", "blend")))
    entry = next(entry for entry in tournament.candidates if entry.recipe == recipe)
    if recipe == "blend":
        entry.weights.update(curve=0.6, gb=0.4)
    return tournament.model(entry)


def mix(**changes):
    return pd.DataFrame([{"binder_pct": 8.0, "solids_pct": 71.0, "age_days": 28.0} | changes])


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
