"""Simulated plants and campaigns with a quick model, fitted once for all of advice's tests."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from stopewatch.advice.forecast.selection import ForecastBrief
from stopewatch.advice.forecast.tables import forecast_tables
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.training import Training
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.laws import OXIDES, Law
from stopewatch.simulation.plant import simulate

LAW = Law.draw(4)
MIX = {"binder_pct": 6.0, "solids_pct": 75.0} | {name: mean for name, (mean, _) in OXIDES.items()}


def fitted(tests, inputs, recipe="curve"):
    tournament = hold_tournament(tests, inputs, Training(recipes=(recipe,)))
    return tournament.model(tournament.candidates[0])


@cache
def plant():
    """A plant, its values with sample keys, and a model of what was known by day 100."""
    simulated = simulate(4, steady=True, days=200)
    values = simulated.values.assign(sample_key=simulated.values["sample_id"])
    return simulated, values, fitted(simulated.tests(100), simulated.inputs)


def mixes(**levels):
    return pd.DataFrame(product(*levels.values()), columns=list(levels), dtype=float)


def broken(table, ages=(7, 28), scatter=0.04, factor=1.0):
    """Break each mix at each age, with a sample's scatter shared by its ages."""
    rng = np.random.default_rng(0)
    samples = table.assign(
        sample_key=[f"M{number}" for number in range(len(table))],
        own=factor * np.exp(scatter * rng.normal(size=len(table))),
    )
    tests = samples.merge(pd.DataFrame({"age_days": np.array(ages, float)}), how="cross")
    noise = np.exp(scatter / 3 * rng.normal(size=len(tests)))
    return tests.assign(
        ucs_mpa=LAW.strength_mpa(tests) * tests.pop("own") * noise, state="measured"
    )


@cache
def campaign(recipe="curve"):
    tests = broken(mixes(binder_pct=[4, 6, 8, 10], solids_pct=[72, 74, 76, 78]))
    return fitted(tests, ["binder_pct", "solids_pct", "age_days"], recipe)


def sample(key, breaks, **cells):
    """`breaks` maps an age to a strength, or to 'pending' or 'too_soft'."""
    return pd.DataFrame(
        {
            **MIX,
            **cells,
            "sample_key": key,
            "age_days": float(age),
            "state": result if isinstance(result, str) else "measured",
            "ucs_mpa": np.nan if isinstance(result, str) else result,
        }
        for age, result in breaks.items()
    )


def tables(model, *samples, site=None, verdicts=None, **asked):
    values, settings = pd.concat(samples, ignore_index=True), Settings(site=site or {})
    return forecast_tables(model, values, ForecastBrief(**asked), settings, verdicts)


def forecast(model, *samples, **options):
    return tables(model, *samples, **options)["samples"].set_index("sample_key")


def expected_mpa(model, age_days):
    return model.mean_mpa(pd.DataFrame([MIX]).assign(age_days=age_days))[0]
