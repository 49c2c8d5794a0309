"""Records scored by a model that is right, so that the chart can be tried without fitting one."""

from dataclasses import dataclass, replace

import numpy as np

from stopewatch.domain.settings import Settings
from stopewatch.modelling.level.estimate import PlantLevel
from stopewatch.modelling.level.noise import Noise
from stopewatch.monitoring.scores import PlantRecord, broken_tests
from stopewatch.monitoring.timeline import with_times
from stopewatch.simulation.plant import COLUMNS, simulate

SETTINGS = Settings(columns={name: {} for name in COLUMNS}, training={"recipes": ["curve"]})
TRAINED_DAYS = 60


@dataclass(frozen=True)
class TrueModel:
    noise: Noise
    level: PlantLevel | None = None

    def at_level_of(self, tests, changes, today):
        return replace(self, level=PlantLevel.of(tests, self.noise, changes, today))


def true_noise(plant, times=1.0):
    s = plant.scatter
    test = np.hypot(s.test, s.specimen / np.sqrt(3))
    sizes = times * np.array([test, s.sample, s.pour, 0, s.lot, 0, s.wander, 0, s.season])
    return Noise(*sizes, s.memory_days)


def timed_values(plant):
    """Return a simulated plant's values as the warehouse would give them."""
    values = plant.values
    return with_times(values.assign(sample_key=values["sample_id"], value_id=values.index + 1))


def stream(seed, *, days=130, steady=True, bias=1.0, stated=1.0, **options):
    """Return a plant and its record, scored by its law times `bias` and scatter times `stated`."""
    plant = simulate(seed, steady=steady, days=days, **options)
    tests = broken_tests(timed_values(plant), plant.inputs)
    predicted_mpa, scatter = bias * plant.law.strength_mpa(tests), stated * plant.test_scatter
    tests = tests.assign(
        predicted_mpa=predicted_mpa,
        lower_mpa=predicted_mpa * np.exp(-1.645 * scatter),
        upper_mpa=predicted_mpa * np.exp(1.645 * scatter),
        curve_mpa=predicted_mpa,
        curve_sd=0.0,
        in_range=True,
        on_arrival=tests["cast_date"] >= plant.date_of(TRAINED_DAYS),
    )
    model = TrueModel(true_noise(plant, stated))
    return plant, PlantRecord(tests, model, (), plant.last_day.date(), SETTINGS)


def by(record, plant, day):
    """Return the record as it stood on the evening of that day."""
    tests = record.tests[record.tests["test_date"] <= plant.date_of(day)]
    return replace(record, tests=tests, today=plant.date_of(day).date())
