"""False alarms, delays, watches and predictions on simulated plants, beside a filter that knows.

    python benchmarks/alarms.py [CASE[=PLANTS] ...] [--first-seed N] [--cache FOLDER]

The cases are working, calmer (the same with 0.6 of its scatter), steady and compare. Each plant
runs through the code of `monitor` and `replay`, with the strength curve as its only recipe, and
each alarm is answered with "learn" after a week. The knowing filter is given the plant's true law
and the true sizes of its noise: for alarms it is the same chart, and for predictions a plain
Gaussian process that shares no code with the product.
"""

import argparse
import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
import pandas as pd
from support.streams import SETTINGS, TrueModel, timed_values, true_noise

from stopewatch.monitoring.alarms import at_its_level
from stopewatch.monitoring.effects import compare
from stopewatch.monitoring.replay import Replay
from stopewatch.monitoring.review import follow
from stopewatch.monitoring.watching.assessment import assess
from stopewatch.monitoring.watching.drift import Reference
from stopewatch.simulation.plant import Loss, Shift, Simulated, simulate

FIRST_TRAINING_DAY = 120
LAST_DAY = FIRST_TRAINING_DAY + 730
LOOK_EVERY_DAYS, RETRAIN_EVERY_DAYS = 20, 60
FAULT_DAYS = (260, 560)
CALMER_DAYS = 480
LONGEST_WAIT_DAYS = 180


class KnowingReplay(Replay):
    def _score(self, champion, night):
        """Every test has been scored already, by the law."""

    def retrain(self, night):
        """There is nothing to learn."""


@dataclass
class Run:
    plant: Simulated
    values: pd.DataFrame
    nights: Replay

    @classmethod
    def of(cls, plant, knowing=False):
        values = timed_values(plant)
        broken = values[values["state"] == "measured"]
        nights = (KnowingReplay if knowing else Replay).of(broken, SETTINGS)
        if knowing:
            tests, nights.champion = nights.tests, TrueModel(true_noise(plant))
            nights.scored = tests.assign(
                curve_mpa=plant.law.strength_mpa(tests),
                curve_sd=0.0,
                in_range=True,
                on_arrival=tests["test_date"] > plant.date_of(FIRST_TRAINING_DAY),
            )
        return cls(plant, values, nights)

    def date(self, day):
        return self.plant.date_of(day).date()

    def branch(self, plant):
        """Go on from tonight with a plant that is the same so far."""
        is_knowing = isinstance(self.nights, KnowingReplay)
        other, now = Run.of(plant, is_knowing), self.nights
        data = {"tests": other.nights.tests, "training": other.nights.training}
        data |= {"scored": other.nights.scored} if is_knowing else {}
        return replace(other, nights=replace(now, alarms=list(now.alarms), decisions=[], **data))

    def rings(self, loss, every_days):
        """Run on until the loss rings, retraining meanwhile. Return the delay and what was said."""
        weak = self.nights.tests[
            self.nights.tests["cast_date"] >= self.plant.date_of(loss.from_day)
        ]
        first = weak["test_date"].min().date()
        for waited in range(every_days, LONGEST_WAIT_DAYS + 1, every_days):
            self.nights.monitor_until(self.date(loss.from_day + waited))
            if alarm := next((each for each in self.nights.alarms if each.date >= first), None):
                tested = weak[weak["test_date"] <= pd.Timestamp(alarm.date)]
                said = follow(alarm, self.nights.record(alarm.date), self.nights.alarms).episode
                return {
                    "days": (alarm.date - self.date(loss.from_day)).days,
                    "pours": tested["pour_id"].nunique(),
                    "samples": tested["sample_key"].nunique(),
                    "loss": -said.change_fraction,
                    "held": said.interval[0] <= -loss.fraction <= said.interval[1],
                }
            self.nights.retrain(self.date(loss.from_day + waited))
        return dict.fromkeys(("days", "pours", "samples"), np.inf)

    def watches(self, day):
        today, nights = self.plant.date_of(day), self.nights
        values = self.values[self.values["cast_date"] <= today]
        values = values.assign(state=values["state"].where(values["test_date"] <= today, "pending"))
        reference = Reference.provisional(nights.scored)
        found = assess(values, nights.scored, nights.alarms, reference, nights.champion, SETTINGS)
        return [check.name for check in found.checks if check.status == "watch"]

    def predictions(self, day):
        """Predict the next three days' pours from what is known tonight."""
        tests, nights = self.nights.tests, self.nights
        due = tests[tests["cast_date"].between(*map(self.plant.date_of, (day + 1, day + 3)))]
        if due.empty:
            return []
        ours = at_its_level(nights.record(self.date(day)), nights.alarms).predict(due)
        known = tests[tests["test_date"] <= self.plant.date_of(day)]
        errors = {
            "ours": ours["predicted_mpa"] - due["ucs_mpa"],
            "knowing": knowing_mpa(self.plant, known, due) - due["ucs_mpa"],
        }
        inside = due["ucs_mpa"].between(ours["lower_mpa"], ours["upper_mpa"])
        errors = pd.DataFrame(errors) / self.plant.law.usual_mpa
        return errors.assign(inside=inside, day=day).to_dict("records")


def knowing_mpa(plant, known, due):
    """Return the mean strength that the true law and noise give, from the pours' mean errors."""
    s, error = plant.scatter, np.log(known["ucs_mpa"] / plant.law.strength_mpa(known))
    pours = known.assign(error=error).groupby("pour_id")
    pours = pours.agg(
        plant_time=("plant_time", "first"), binder_lot=("binder_lot", "first"),
        error=("error", "mean"), samples=("sample_key", "nunique"), tests=("error", "size"),
    )  # fmt: skip

    def shared(a, b):
        apart = np.abs(np.subtract.outer(a["plant_time"].to_numpy(), b["plant_time"].to_numpy()))
        same_lot = np.equal.outer(a["binder_lot"].to_numpy(), b["binder_lot"].to_numpy())
        seasons = s.season**2 * np.cos(2 * np.pi * apart / 365.25)
        return s.wander**2 * np.exp(-apart / s.memory_days) + seasons + s.lot**2 * same_lot

    test = s.test**2 + s.specimen**2 / 3
    own = s.pour**2 + s.sample**2 / pours["samples"] + test / pours["tests"]
    weights = np.linalg.solve(shared(pours, pours) + np.diag(own), shared(pours, due))
    left = shared(due, due).diagonal() - (weights * shared(pours, due)).sum(axis=0)
    variance = left + s.pour**2 + s.sample**2 + test
    return plant.law.strength_mpa(due) * np.exp(pours["error"].to_numpy() @ weights + variance / 2)


def working(seed):
    def plant(*losses):
        return simulate(seed, days=LAST_DAY + 40, losses=losses)

    ours, knowing = Run.of(plant()), Run.of(plant(), knowing=True)
    found = {"watches": [], "predictions": [], "faults": []}
    for day in range(FIRST_TRAINING_DAY, LAST_DAY, LOOK_EVERY_DAYS):
        ours.nights.monitor_until(ours.date(day))
        if day > FIRST_TRAINING_DAY:
            found["watches"].append(ours.watches(day))
            found["predictions"] += ours.predictions(day)
        if (day - FIRST_TRAINING_DAY) % RETRAIN_EVERY_DAYS == 0:
            ours.nights.retrain(ours.date(day))
        if day in FAULT_DAYS:
            knowing.nights.monitor_until(ours.date(day))
            with_lot = (seed + FAULT_DAYS.index(day)) % 2 == 0
            losses = {"step": Loss(0.2, day + 1, new_lot=with_lot), "ramp": Loss(0.25, day + 1, 90)}
            for shape, loss in losses.items():
                faulty = plant(loss)
                for name, run in (("ours", ours), ("knowing", knowing)):
                    rang = run.branch(faulty).rings(loss, 20 if shape == "step" else 30)
                    found["faults"].append({"shape": shape, "by": name, **rang})
    for name, run in (("ours", ours), ("knowing", knowing)):
        run.nights.monitor_until(run.date(LAST_DAY))
        found[name] = len(run.nights.alarms)
    return found


def working_rows(plants):
    years = len(plants) * (LAST_DAY - FIRST_TRAINING_DAY) / 365
    rates = (sum(plant[name] for plant in plants) / years for name in ("ours", "knowing"))
    yield f"Alarms a year with no fault, over {years:.0f} plant-years", *(f"{r:.2f}" for r in rates)
    nights = [night for plant in plants for night in plant["watches"]]
    why = pd.Series([name for night in nights for name in night]).value_counts().to_dict()
    yield (
        f"Nights with a watch, of {len(nights)}",
        f"{np.mean(list(map(bool, nights))):.1%} {why}",
        "",
    )

    faults = pd.DataFrame([fault for plant in plants for fault in plant["faults"]])
    for shape, unit, title in (
        ("step", "pours", "Pours tested before a 20% loss rings"),
        ("ramp", "days", "Days before a 25% loss over 90 days rings"),
    ):
        sides = [
            faults[(faults["shape"] == shape) & (faults["by"] == by)] for by in ("ours", "knowing")
        ]
        cells = (f"{s[unit].median():g} ({np.isinf(s[unit]).sum()} missed)" for s in sides)
        yield f"{title}, median of {len(sides[0])}", *cells
    said = faults.query("shape == 'step' and by == 'ours'").dropna()
    held = f"{said['loss'].mean():.0%}; its interval holds in {said['held'].mean():.0%}"
    yield "The 20% loss as stated on the day, mean", held, ""

    tests = pd.DataFrame([test for plant in plants for test in plant["predictions"]])
    for title, part in (("", tests), (", first year", tests[tests["day"] < 365])):
        ratio = np.sqrt((part["ours"] ** 2).sum() / (part["knowing"] ** 2).sum())
        yield f"Error on the cast date, {len(part)} tests{title}", f"{ratio:.3f}", "1"
    yield "Inside the 90% interval", f"{tests['inside'].mean():.1%}", ""


def calmer(seed):
    """False alarms and 20% losses alone, on a working plant with 0.6 of the scatter."""

    def plant(*losses):
        return simulate(seed, days=CALMER_DAYS + LONGEST_WAIT_DAYS, losses=losses, roughness=0.6)

    found = {}
    for name in ("ours", "knowing"):
        run, delays = Run.of(plant(), knowing=name == "knowing"), []
        for day in range(FIRST_TRAINING_DAY, CALMER_DAYS + 1, 90):
            run.nights.monitor_until(run.date(day))
            run.nights.retrain(run.date(day))
            if day in (300, CALMER_DAYS):
                loss = Loss(0.2, day + 1, new_lot=(seed + len(delays)) % 2 == 0)
                delays.append(run.branch(plant(loss)).rings(loss, 30)["pours"])
        found[name] = {"alarms": len(run.nights.alarms), "pours": delays}
    return found


def calmer_rows(plants):
    years = len(plants) * (CALMER_DAYS - FIRST_TRAINING_DAY) / 365
    sides = [pd.DataFrame([plant[name] for plant in plants]) for name in ("ours", "knowing")]
    rates = (f"{side['alarms'].sum() / years:.2f}" for side in sides)
    yield f"Alarms a year with no fault, over {years:.0f} plant-years", *rates
    delays = (f"{np.median(side['pours'].tolist()):g}" for side in sides)
    yield f"Pours tested before a 20% loss rings, median of {2 * len(plants)}", *delays


def steady(seed):
    """A 15% loss, and an oxide that shifts by 2 standard deviations, from day 200."""
    loss = Loss(0.15, 200)
    run = Run.of(simulate(seed, steady=True, days=300))
    for day in (FIRST_TRAINING_DAY, 199):
        run.nights.monitor_until(run.date(day))
        run.nights.retrain(run.date(day))
    found = run.branch(simulate(seed, steady=True, days=300, losses=[loss])).rings(loss, 30)
    shifted = simulate(
        seed, steady=True, days=300, shifts=[Shift("so3_pct", 2 * (-1) ** seed, 200)]
    )
    drifting = replace(run, values=timed_values(shifted))
    seen = next((day for day in range(202, 216) if "Drift" in drifting.watches(day)), np.inf)
    run.nights.monitor_until(run.date(299))
    return {
        "samples": found["samples"],
        "drift": 2 * (seen - 199),
        "alarms": len(run.nights.alarms),
    }


def steady_rows(plants):
    found, years = pd.DataFrame(plants), len(plants) * (299 - FIRST_TRAINING_DAY) / 365
    yield (
        f"Alarms a year with no fault, over {years:.0f} plant-years",
        f"{found['alarms'].sum() / years:.2f}",
        "",
    )
    yield (
        f"Samples tested before a 15% loss rings, median of {len(found)}",
        f"{found['samples'].median():g}",
        "",
    )
    yield (
        "Samples cast before a shifted oxide is a watch, median",
        f"{found['drift'].median():g}",
        "",
    )


def compared(seed):
    """Give three crews known effects, a crew lasting a sample, a stope or a binder lot."""
    tests, random, held = simulate(seed).tests(), np.random.default_rng(seed), {}
    for unit in ("sample_key", "stope", "binder_lot"):
        code = pd.factorize(tests[unit])[0]
        crew, effects = random.integers(0, 3, code.max() + 1)[code], random.normal(0, 0.1, 3)
        changed = tests.assign(operator=crew, ucs_mpa=tests["ucs_mpa"] * np.exp(effects[crew]))
        truth = np.expm1(
            effects - effects[changed.drop_duplicates("sample_key")["operator"]].mean()
        )
        found = compare(changed, "operator", SETTINGS)
        held[unit] = [e.interval[0] <= truth[int(n)] <= e.interval[1] for n, e in found.items()]
    return held


def compared_rows(plants):
    for unit in plants[0]:
        held = [inside for plant in plants for inside in plant[unit]]
        yield (
            f"90% intervals that hold, of {len(held)}, groups by {unit}",
            f"{np.mean(held):.1%}",
            "",
        )


CASES = {
    "working": (working, working_rows, 20),
    "calmer": (calmer, calmer_rows, 20),
    "steady": (steady, steady_rows, 40),
    "compare": (compared, compared_rows, 60),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--cache", type=Path, help="Keep each plant's result, to run in pieces.")
    options = parser.parse_args()
    print("| Simulated plant | Measure | Stopewatch | Knowing filter |\n|---|---|---|---|")
    for name, *count in (case.split("=") for case in options.cases):
        measure, rows, usual_count = CASES[name]
        plants = []
        for seed in range(options.first_seed, options.first_seed + int(*count or [usual_count])):
            path = options.cache and options.cache / f"{name}-{seed}.json"
            is_kept = path and path.exists()
            plants.append(json.loads(path.read_text()) if is_kept else measure(seed))
            if path:
                path.write_text(json.dumps(plants[-1], default=float))
        for row in rows(plants):
            print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
