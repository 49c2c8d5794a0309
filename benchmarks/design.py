"""Mix design and suggested trials on simulated plants, whose true strength law is known.

Usage: python benchmarks/design.py [--recipes curve] [--plants N] [--campaigns N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.spatial import Delaunay
from scipy.special import ndtr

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
FIRST_MIXES, STEP, TRIALS = 6, 4, (0, 4, 8, 12)


def champion_of(tests, inputs, training):
    return judge(hold_tournament(tests, inputs, training), None).challenger


def grid(low, high, shape):
    axes = [np.linspace(*ends, count) for *ends, count in zip(low, high, shape, strict=True)]
    return pd.DataFrame(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2), columns=MIX)


def judged(made, law, scatter, choices):
    """Return the design's true chance of passing, and its binder over the true optimum's."""
    if made.mix is None:
        return {"chance": np.nan, "binder": np.nan}

    def chance(mixes):
        return ndtr(np.log(law.strength_mpa(mixes) / made.brief.target_mpa) / scatter)

    choices = choices.assign(**{n: v for n, v in made.mix.inputs.items() if n not in MIX})
    least = choices.loc[chance(choices) >= made.brief.confidence, "binder_pct"].min()
    return {"chance": chance(made.mix.row)[0], "binder": made.mix.inputs["binder_pct"] / least - 1}


def plants(count, training):
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        simulated = simulate(seed)
        tests = simulated.tests()
        model = champion_of(tests, simulated.inputs, training)
        # The true optimum is sought among all blends of the mixes that were broken at that age.
        tested = tests.loc[tests["age_days"] == AGE_DAYS, MIX].to_numpy()
        choices = grid(tested.min(axis=0), tested.max(axis=0), (800, 100))
        choices = choices[Delaunay(tested).find_simplex(choices.to_numpy()) >= 0]
        for case, most, confidence, share in (
            ("90%, solids up to 77%", 77, 0.9, 0.85),
            ("90%, solids up to 77%", 77, 0.9, 1.15),
            ("90%, no limit", 100, 0.9, 1.0),
            ("80%, solids up to 77%", 77, 0.8, 1.0),
            ("95%, solids up to 77%", 77, 0.95, 1.0),
        ):
            settings = Design(limits={"solids_pct": Limit(high=most)})
            brief = Brief(AGE_DAYS, share * simulated.law.usual_mpa, confidence)
            made = Designer(PlantState(model, tests.tail(60), settings), brief).design()
            allowed = choices[choices["solids_pct"] <= most]
            rows.append({"case": case, "asked": confidence})
            rows[-1] |= judged(made, simulated.law, simulated.test_scatter, allowed)
    print(f"## {count} simulated plants, a year of results each\n")
    print(
        "| Confidence and limit | Designs | None found | True chance, mean | Range "
        "| Within 5 points | Binder over the optimum, mean | Most |\n" + "|---" * 8 + "|"
    )
    for case, table in pd.DataFrame(rows).groupby("case"):
        chance, binder = table["chance"], table["binder"]
        print(
            f"| {case} | {len(table)} | {chance.isna().sum()} | {chance.mean():.1%} "
            f"| {chance.min():.0%} to {chance.max():.0%} "
            f"| {((chance - table['asked']).abs() <= 0.05).mean():.0%} "
            f"| {binder.mean():+.1%} | {binder.max():+.1%} |"
        )


def broken(mixes, law, rng):
    names = [f"mix-{number}" for number in rng.integers(10**9, size=len(mixes))]
    samples = mixes[MIX].assign(sample_key=names, own=rng.normal(size=len(mixes)))
    tests = samples.merge(pd.DataFrame({"age_days": [7.0, AGE_DAYS]}), how="cross")
    noise = 0.9 * tests["own"] + np.sqrt(1 - 0.9**2) * rng.normal(size=len(tests))
    return tests.assign(ucs_mpa=law.strength_mpa(tests) * np.exp(LAB_SCATTER * noise))


def campaign(seed, way, training):
    """Yield the design after each number of trials. Every way starts from the same six mixes."""
    law, rng = Law.draw(seed), np.random.default_rng(seed)
    brief = Brief(AGE_DAYS, law.usual_mpa * rng.uniform(0.9, 1.3))
    first = tests = broken(grid([4, 72], [10, 76], (3, 2)), law, rng)
    designer = None
    for trials in TRIALS:
        if trials and way == "grid":
            mixes = grid(LOW, HIGH, {4: (2, 2), 8: (4, 2), 12: (4, 3)}[trials])
            tests = pd.concat([first, broken(mixes, law, rng)], ignore_index=True)
        elif trials:
            anywhere = pd.DataFrame(rng.uniform(LOW, HIGH, (STEP, 2)), columns=MIX)
            mixes = anywhere if way == "random" else next_trials(designer, STEP)
            tests = pd.concat([tests, broken(mixes, law, rng)], ignore_index=True)
        model = champion_of(tests, [*MIX, "age_days"], training)
        designer = Designer(PlantState(model, tests, Design(limits=LAB_LIMITS)), brief)
        if trials or way == "suggested":
            scores = judged(designer.design(), law, LAB_SCATTER, grid(LOW, HIGH, (800, 2)))
            yield {"way": way if trials else "none", "trials": trials, **scores}


def campaigns(count, training):
    table = pd.DataFrame(
        row
        for seed in range(FIRST_SEED, FIRST_SEED + count)
        for way in ("suggested", "random", "grid")
        for row in campaign(seed, way, training)
    )
    print(f"\n## {count} simulated campaigns, from {FIRST_MIXES} mixes\n")
    print(
        "| Trials | Chosen | Binder over the optimum | Standard error | True chance | No design |"
    )
    print("|---" * 6 + "|")
    for (trials, way), rows in table.groupby(["trials", "way"]):
        print(
            f"| {trials} | {way} | {rows['binder'].mean():+.1%} | {rows['binder'].sem():.1%} "
            f"| {rows['chance'].mean():.1%} | {rows['chance'].isna().sum()} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="Not used: every plant here is simulated.")
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--plants", type=int, default=12)
    parser.add_argument("--campaigns", type=int, default=12)
    options = parser.parse_args()
    training = Training(recipes=options.recipes.split(","))
    if options.plants:
        plants(options.plants, training)
    if options.campaigns:
        campaigns(options.campaigns, training)


if __name__ == "__main__":
    main()
