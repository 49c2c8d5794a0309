"""False alarms and delays on simulated plants, with Evidently's defaults on the same streams.

    python benchmarks/alarms.py [CASE[=PLANTS] ...]

The cases are stable, rough, step, oxide, nightly and slow. Each plant casts 2 samples a day, with
10% scatter between them and 3 specimens at 7 and 28 days. It is run through the functions
that `monitor` and `replay` use, with the strength-curve model as the only recipe. The limits were
set on random noise, with no strength law and none of these seeds.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from evidently.legacy.calculations.stattests.registry import get_stattest
from evidently.legacy.core import ColumnType

from stopewatch.domain.settings import Settings
from stopewatch.monitoring.assessment import assess, samples_of
from stopewatch.monitoring.drift import Reference
from stopewatch.monitoring.replay import Replay
from stopewatch.monitoring.timeline import with_times
from stopewatch.simulation.laws import OXIDES
from stopewatch.simulation.plant import COLUMNS, INPUTS, Loss, Shift, Simulated, simulate

SETTINGS = Settings(columns={name: {} for name in COLUMNS}, training={"recipes": ["curve"]})
FIRST_SEED = 7000
FIRST_TRAINING_DAY = 120
FAULT_DAY = 200


@dataclass
class Plant:
    simulated: Simulated
    values: pd.DataFrame
    history: Replay

    @classmethod
    def of(cls, seed: int, **options) -> "Plant":
        simulated = simulate(FIRST_SEED + seed, **options)
        values = simulated.values
        values = with_times(values.assign(sample_key=values["sample_id"], value_id=values.index))
        return cls(simulated, values, Replay.of(values[values["state"] == "measured"], SETTINGS))

    def night(self, day: int) -> None:
        self.history.monitor_until(self.simulated.date_of(day).date())

    def retrain(self, day: int) -> None:
        self.history.retrain(self.simulated.date_of(day).date())

    def settle(self) -> "Plant":
        """Train twice before the fault. A false alarm so far is left to be answered as usual."""
        for day in (FIRST_TRAINING_DAY, FAULT_DAY - 10):
            self.night(day)
            self.retrain(day)
        return self

    def flags(self, day: int) -> dict[str, bool]:
        """Return whether we show a watch that night, and whether Evidently's defaults see drift."""
        today, history = self.simulated.date_of(day), self.history
        values = self.values[self.values["cast_date"] <= today]
        values = values.assign(state=values["state"].where(values["test_date"] <= today, "pending"))
        reference = Reference.provisional(history.scored)
        found = assess(
            values, history.scored, history.alarms, reference, history.champion, SETTINGS
        )
        broken = values[values["state"] == "measured"]
        before, recent = reference.split(samples_of(broken), SETTINGS.monitoring.window_samples)
        stored = (broken[broken["sample_key"].isin(s["sample_key"])] for s in (before, recent))
        return {
            "watch": found.status == "watch",
            "stored": default_drift(*stored),
            "samples": default_drift(before, recent),
        }

    def first_loss_alarm(self):
        since = self.simulated.date_of(FAULT_DAY + 7).date()
        found = [a for a in self.history.alarms if a.kind == "strength_loss" and a.date >= since]
        return found[0] if found else None


def default_drift(reference: pd.DataFrame, recent: pd.DataFrame) -> bool:
    """Return whether the tests that Evidently picks by itself flag any column."""
    for name in [*INPUTS[1:], "slump_mm", "ucs_mpa"]:
        sides = reference[name], recent[name]
        if get_stattest(*sides, ColumnType.Numerical, None)(
            *sides, ColumnType.Numerical, None
        ).drifted:
            return True
    return False


def defaults(nights: list[dict[str, bool]], when: str) -> str:
    share = pd.DataFrame(nights).mean()
    return f"drift on {share['stored']:.0%} of {when} ({share['samples']:.0%} by sample)"


def unchanged(name: str, plants: int, years: int, **options) -> list[str]:
    nights, alarms = [], []
    for seed in range(plants):
        last_day = FIRST_TRAINING_DAY + 365 * years
        plant = Plant.of(seed, days=last_day + 1, **options)
        plant.retrain(FIRST_TRAINING_DAY)
        for day in range(FIRST_TRAINING_DAY + 15, last_day, 15):
            plant.night(day)
            nights.append(plant.flags(day))
            if (day - FIRST_TRAINING_DAY) % 90 == 0:
                plant.retrain(day)
        plant.night(last_day)
        alarms += plant.history.alarms
    gains = sum(alarm.kind == "strength_gain" for alarm in alarms)
    return [
        f"{name}: {plants} plants of {years} years, retrained every 90 days",
        f"{len(alarms) / (plants * years):.2f} alarms a year ({len(alarms)}, of which {gains} "
        f"gains); watch on {np.mean([n['watch'] for n in nights]):.1%} of {len(nights)} nights",
        defaults(nights, "nights"),
    ]


def stable(plants: int = 8) -> list[str]:
    return unchanged("Stable", plants, years=3)


def rough(plants: int = 4) -> list[str]:
    name = "Pours share 6%, the level wanders by 4%, weekly XRF"
    options = {"scatter": 0.07, "pour_scatter": 0.06, "wander": 0.04, "analysis_days": 7}
    return unchanged(name, plants, years=2, **options)


def step(plants: int = 48) -> list[str]:
    delays, named, sizes, nights = [], [], [], []
    for seed in range(100, 100 + plants):
        plant = Plant.of(seed, days=FAULT_DAY + 40, losses=[Loss(0.15, FAULT_DAY)]).settle()
        plant.night(FAULT_DAY + 11)
        nights.append(plant.flags(FAULT_DAY + 11))
        plant.night(FAULT_DAY + 39)
        alarm = plant.first_loss_alarm()
        # Both samples of the night on which it rang count as tested.
        since = plant.simulated.date_of(FAULT_DAY + 7).date()
        delays.append(2 * ((alarm.date - since).days + 1) if alarm else np.inf)
        named.append(bool(alarm) and alarm.lot == plant.values["binder_lot"].iloc[-1])
        sizes += [alarm.loss_fraction] if alarm else []
    return [
        f"15% loss: {plants} plants, last retrained 10 days before it",
        f"alarm after a median of {np.median(delays):g} tested samples (9 in 10 by "
        f"{np.quantile(delays, 0.9, method='higher'):g}); a week on, the lot is named in "
        f"{np.mean(named):.0%} and the loss put at {np.mean(sizes):.1%} ± {np.std(sizes):.1%}",
        defaults(nights, "plants after 10 samples"),
    ]


def oxide(plants: int = 20) -> list[str]:
    delays, alarms, nights = [], 0, []
    for seed in range(200, 200 + plants):
        shift = Shift(list(OXIDES)[seed % len(OXIDES)], 2 * (-1) ** seed, FAULT_DAY)
        plant = Plant.of(seed, days=FAULT_DAY + 40, shifts=[shift]).settle()
        for day in range(FAULT_DAY, FAULT_DAY + 20):
            plant.night(day)
            if (night := plant.flags(day))["watch"]:
                break
        delays.append(2 * (day - FAULT_DAY + 1) if night["watch"] else np.inf)
        plant.night(FAULT_DAY + 16)
        nights.append(plant.flags(FAULT_DAY + 16))
        plant.night(FAULT_DAY + 39)
        alarms += bool(plant.first_loss_alarm())
    return [
        f"An oxide shifts by 2 standard deviations: {plants} plants",
        f"watch after a median of {np.median(delays):g} samples (at most {max(delays):g}); "
        f"{alarms} loss alarms in 40 days",
        defaults(nights, "plants after 20 tested samples"),
    ]


def slow_loss(seeds: range, every_days: int) -> list[str]:
    loss, reached, nights = Loss(0.15, FAULT_DAY, ramp_days=90), [], []
    for seed in seeds:
        plant = Plant.of(seed, days=FAULT_DAY + 100, losses=[loss]).settle()
        # Until the first weak sample is broken, retraining has nothing to absorb.
        for day in range(FAULT_DAY + 7, FAULT_DAY + 100, every_days):
            plant.night(day)
            if alarm := plant.first_loss_alarm():
                break
            plant.retrain(day)
        # The loss in the fill being poured on that day, a week ahead of the one being tested.
        rang = (alarm.date - plant.simulated.first_day.date()).days if alarm else np.inf
        reached.append(float(loss.on(np.array([min(rang, 10**6)]))[0]))
        nights.append(plant.flags(day))
    every = "nightly" if every_days == 1 else f"every {every_days} days"
    return [
        f"15% loss over 90 days: {len(seeds)} plants, retrained {every}",
        f"alarm at a median loss of {np.median(reached):.1%} (at most {max(reached):.1%}; "
        f"under 12% in {sum(r < 0.12 for r in reached)})",
        defaults(nights, "plants by then"),
    ]


def nightly(plants: int = 8) -> list[str]:
    return slow_loss(range(300, 300 + plants), every_days=1)


def slow(plants: int = 16) -> list[str]:
    return slow_loss(range(400, 400 + plants), every_days=10)


CASES = {case.__name__: case for case in (stable, rough, step, oxide, nightly, slow)}

if __name__ == "__main__":
    print("| Simulated case | Stopewatch | Evidently's defaults, any column |\n|---|---|---|")
    asked = [word.split("=") for word in sys.argv[1:] if word.split("=")[0] in CASES]
    for name, *plants in asked or [[name] for name in CASES]:
        print(f"| {' | '.join(CASES[name](*map(int, plants)))} |", flush=True)
