"""Scored tests from a model that is right, so that the chart can be tried without fitting one."""

import numpy as np

from stopewatch.domain.settings import Settings
from stopewatch.monitoring.scores import broken_tests
from stopewatch.monitoring.timeline import with_times
from stopewatch.simulation.plant import COLUMNS, simulate

SETTINGS = Settings(columns={name: {} for name in COLUMNS}, training={"recipes": ["curve"]})
TRAINED_DAYS = 60


class TrueModel:
    def __init__(self, law):
        self.mean_mpa = law.strength_mpa


def timed_values(plant):
    """Return a simulated plant's values as the warehouse would give them."""
    values = plant.values
    return with_times(values.assign(sample_key=values["sample_id"], value_id=values.index + 1))


def stream(seed, *, days=130, bias=1.0, stated=1.0, **options):
    """Return a plant and its tests, scored by its law times `bias` and scatter times `stated`."""
    plant = simulate(seed, steady=True, days=days, **options)
    tests = broken_tests(timed_values(plant), plant.inputs)
    predicted_mpa, scatter = bias * plant.law.strength_mpa(tests), stated * plant.test_scatter
    return plant, tests.assign(
        predicted_mpa=predicted_mpa,
        lower_mpa=predicted_mpa * np.exp(-1.645 * scatter),
        upper_mpa=predicted_mpa * np.exp(1.645 * scatter),
        steady_mpa=predicted_mpa,
        in_range=True,
        scatter=scatter,
        doubt=0.02,
        n_trained=2 * TRAINED_DAYS,
        on_arrival=tests["cast_date"] >= plant.date_of(TRAINED_DAYS),
    )
