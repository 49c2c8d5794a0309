"""Mix design and suggested trials on simulated plants, whose true strength law is known.

Usage: python benchmarks/design.py [--recipes curve] [--plants N] [--kinds K] [--campaigns N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stopewatch.advice.design import Brief, Designer
from stopewatch.advice.space import PlantState
from stopewatch.advice.trials import next_trials
from stopewatch.domain.settings.design import Design, Limit
from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.laws import Law
from stopewatch.simulation.plant import simulate

FIRST_SEED = 300
AGE_DAYS = 28
MIX = ["binder_pct", "solids_pct"]
# A lab campaign's limits, and the scatter of log strength from one test to another.
LOW, HIGH = np.array([3.0, 71.0]), np.array([11.0, 78.0])
LAB_LIMITS = {name: Limit(low=LOW[i], high=HIGH[i]) for i, name in enumerate(MIX)}
LAB_SCATTER = 0.1
# For each number of trials, a grid's levels of binder and of solids.
GRIDS = {2: (2, 1), 4: (2, 2), 8: (4, 2), 12: (4, 3), 24: (6, 4)}
CONFIDENCES = (0.9, 0.8, 0.9, 0.95)


def champion_of(tests, inputs, training):
    return judge(hold_tournament(tests, inputs, training), None).challenger


def grid(low, high, shape):
    axes = [np.linspace(*ends, count) for *ends, count in zip(low, high, shape, strict=True)]
    return pd.DataFrame(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2), columns=MIX)


def judged(made, law, scatter, choices, level=0.0):
    """Return the design's true chance of passing, and its binder over the true optimum's."""
    if made.mix is None:
        return {"chance": np.nan, "binder": np.nan}

    def chance(mixes):
        return ndtr((np.log(law.strength_mpa(mixes) / made.brief.target_mpa) + level) / scatter)

    choices = choices.assign(**{n: v for n, v in made.mix.inputs.items() if n not in choices})
    least = choices.loc[chance(choices) >= made.brief.confidence, "binder_pct"].min()
    return {"chance": chance(made.mix.row)[0], "binder": made.mix.inputs["binder_pct"] / least - 1}


def knowing_level(plant, day):
    """Estimate that day's level from the breaks, knowing the true law and every scatter."""
    tests, sd = plant.tests(day).tail(500), plant.scatter
    cast = (tests["cast_date"] - plant.first_day).dt.days.to_numpy()

    def slow(days):
        wander = sd.wander**2 * np.exp(-np.abs(days) / sd.memory_days)
        return wander + sd.season**2 * np.cos(2 * np.pi * days / 365.25)

    covariance = slow(cast[:, None] - cast) + (sd.test**2 + sd.specimen**2 / 3) * np.eye(len(cast))
    for name, shared in (("sample_id", sd.sample), ("pour_id", sd.pour), ("binder_lot", sd.lot)):
        labels = pd.factorize(tests[name])[0]
        covariance += shared**2 * (labels[:, None] == labels)
    weights = np.linalg.solve(covariance, slow(day - cast))
    errors = np.log(tests["ucs_mpa"] / plant.law.strength_mpa(tests))
    return weights @ errors, slow(0) - weights @ slow(day - cast)


def plant_designs(seed, steady, training):
    """After a year of results, retrain and design for the main pour in each quarter of the next."""
    plant = simulate(seed, days=730, steady=steady)
    sd = plant.scatter
    # What a new pour, made with a new lot, scatters by on a day whose level is known.
    scatter = np.sqrt(plant.test_scatter**2 - sd.wander**2 - sd.season**2)
    for day, confidence in zip(range(365, 700, 91), CONFIDENCES, strict=True):
        model = champion_of(plant.tests(day), plant.inputs, training)
        samples = plant.until(day).drop_duplicates("sample_id").tail(300)
        brief = Brief(AGE_DAYS, 0.8 * plant.law.usual_mpa, confidence)
        made = Designer(PlantState(model, samples), brief).design()
        doses = pd.DataFrame({"binder_pct": np.arange(2, 14, 0.01)})
        estimate, variance = knowing_level(plant, day)
        margin = ndtri(confidence) * np.sqrt(scatter**2 + variance)
        yield {
            "seed": seed,
            "asked": confidence,
            "knowing": ndtr((margin + plant.level[day] - estimate) / scatter),
            **judged(made, plant.law, scatter, doses, plant.level[day]),
        }


def plants(count, kinds, training):
    print(f"## Designs with no limits set, on {count} simulated plants of each kind\n")
    print(
        "| Plant | Confidence | Designs | None found | True chance, mean | Within 5 points "
        "| Knowing the law | Binder over the optimum, mean | Most |\n" + "|---" * 9 + "|"
    )
    for kind in kinds:
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        table = pd.DataFrame(
            row for seed in seeds for row in plant_designs(seed, kind == "steady", training)
        )
        misses = table[["chance", "knowing"]].sub(table["asked"], axis=0)
        for asked, rows in [*table.groupby(table["asked"].map("{:.0%}".format)), ("All", table)]:
            within = (misses.loc[rows.index].abs() <= 0.05).mean()
            print(
                f"| {kind} | {asked} | {len(rows)} | {rows['chance'].isna().sum()} "
                f"| {rows['chance'].mean():.1%} | {within['chance']:.0%} | {within['knowing']:.0%} "
                f"| {rows['binder'].mean():+.1%} | {rows['binder'].max():+.1%} |"
            )
        within = (misses.groupby(table["seed"]).mean().abs() <= 0.05).mean()
        print(
            f"| {kind} | A plant's year, averaged | {count} | | | {within['chance']:.0%} "
            f"| {within['knowing']:.0%} | | |",
            flush=True,
        )


def broken(mixes, law, rng):
    names = [f"mix-{number}" for number in rng.integers(10**9, size=len(mixes))]
    samples = mixes[MIX].assign(sample_key=names, own=rng.normal(size=len(mixes)))
    tests = samples.merge(pd.DataFrame({"age_days": [7.0, AGE_DAYS]}), how="cross")
    noise = 0.9 * tests["own"] + np.sqrt(1 - 0.9**2) * rng.normal(size=len(tests))
    return tests.assign(ucs_mpa=law.strength_mpa(tests) * np.exp(LAB_SCATTER * noise))


def campaign(seed, training):
    """Yield the design after one sheet of each size. Every sheet follows the same six mixes."""
    law, rng = Law.draw(seed), np.random.default_rng(seed)
    brief = Brief(AGE_DAYS, law.usual_mpa * rng.uniform(0.7, 1.3))
    first = broken(grid([4, 72], [10, 76], (3, 2)), law, rng)

    def designer(tests):
        model = champion_of(tests, [*MIX, "age_days"], training)
        return Designer(PlantState(model, tests, Design(limits=LAB_LIMITS)), brief)

    def scores(after):
        return judged(after.design(), law, LAB_SCATTER, grid(LOW, HIGH, (800, 2)))

    before = designer(first)
    yield {"way": "none", "trials": 0, **scores(before)}
    for count, shape in GRIDS.items():
        # With one level of solids, the grid is given the best one: the highest.
        ways = {"suggested": next_trials(before, count), "grid": grid(HIGH, LOW, shape)}
        for way, mixes in ways.items():
            new = broken(mixes, law, np.random.default_rng([seed, count]))
            after = designer(pd.concat([first, new], ignore_index=True))
            yield {"way": way, "trials": count, **scores(after)}


def campaigns(seeds, training):
    table = pd.DataFrame(row for seed in seeds for row in campaign(seed, training))
    print(f"\n## {len(seeds)} simulated campaigns, from 6 mixes\n")
    print(
        "| Trials | Chosen | Binder over the optimum | Standard error | Mean distance from it "
        "| True chance | No design |\n" + "|---" * 7 + "|"
    )
    for (trials, way), rows in table.groupby(["trials", "way"]):
        print(
            f"| {trials} | {way} | {rows['binder'].mean():+.1%} | {rows['binder'].sem():.1%} "
            f"| {rows['binder'].abs().mean():.1%} | {rows['chance'].mean():.1%} "
            f"| {rows['chance'].isna().sum()} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="Not used: every plant here is simulated.")
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--plants", type=int, default=12)
    parser.add_argument("--kinds", default="working,steady")
    parser.add_argument("--campaigns", type=int, default=12)
    options = parser.parse_args()
    training = Training(recipes=options.recipes.split(","))
    if options.plants:
        plants(options.plants, options.kinds.split(","), training)
    if options.campaigns:
        campaigns(range(FIRST_SEED, FIRST_SEED + options.campaigns), training)


if __name__ == "__main__":
    main()
