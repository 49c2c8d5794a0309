"""The gate on simulated plants: does it hold still, promote what is better, and stop what is bad?

python benchmarks/gate.py [--recipes curve,gb,blend] [--nights 40] [--plants 10]
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
from accuracy import rms, show

from stopewatch.domain.settings.training import Training
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import simulate

CURVE = Training(recipes=("curve",))
FIRST_SEED = 100


def stable(training, nights):
    rows = []
    for seed, first_day in ((FIRST_SEED, 20), (FIRST_SEED + 1, 170)):
        plant, champion, decisions = simulate(seed, days=first_day + nights), None, Counter()
        for day in range(first_day, first_day + nights + 1):
            verdict = judge(hold_tournament(plant.tests(day), plant.inputs, training), champion)
            champion = verdict.model or champion
            decisions[verdict.decision] += 1
        counts = {decision: decisions[decision] for decision in ("refresh", "keep", "promote")}
        rows.append({"From day": first_day, "Nights": nights, **counts})
    show("Stable plants, retrained nightly", rows)


def blurred(tournament, name, ratio, random):
    """Return the curve plus an error of its own, of which half is shared by a sample's tests."""
    curve = tournament.candidates[0]
    noise = random.normal(size=tournament.n_samples)[tournament.sample]
    noise = (noise + random.normal(size=len(noise))) / np.sqrt(2)
    share = curve.rmse_mpa * np.sqrt(ratio**2 - 1) / rms(curve.held_out_mpa)
    return replace(curve, recipe=name, held_out_mpa=curve.held_out_mpa * (1 + share * noise))


def promoted(tournament, candidates):
    """The first candidate is the champion's recipe."""
    champion = tournament.model(candidates[0])
    ranked = sorted(candidates, key=lambda candidate: candidate.rmse_mpa)
    return judge(replace(tournament, candidates=ranked), champion).decision == "promote"


def rivals(plants, draws=10):
    better, equal = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + plants):
        plant, random = simulate(seed, days=100), np.random.default_rng(seed)
        tests = plant.tests()
        tests = tests[tests["sample_key"].isin(tests["sample_key"].unique()[:100])]
        tournament = hold_tournament(tests, plant.inputs, CURVE)
        for _ in range(draws):
            field = [blurred(tournament, f"recipe {n}", 1 / 0.8, random) for n in range(5)]
            equal.append(promoted(tournament, field))
            better.append(promoted(tournament, [*field[:4], tournament.candidates[0]]))
    rows = [
        {"Rivals": name, "Trials": len(trials), "Promoted": f"{np.mean(trials):.0%}"}
        for name, trials in (
            ("Four, as good as the champion", equal),
            ("Four, of which one is 20% better", better),
        )
    ]
    show("Rivals of known worth, 100 samples", rows)


def corruptions(tests, new, inputs, random):
    def night(changed):
        return hold_tournament(changed, inputs, CURVE)

    strength, binder = tests["ucs_mpa"], tests["binder_pct"]
    yield "Strengths shuffled", night(tests.assign(ucs_mpa=random.permutation(strength)))
    yield (
        "New strengths ten times too high",
        night(tests.assign(ucs_mpa=strength.mask(new, 10 * strength))),
    )
    yield "Binder column shuffled", night(tests.assign(binder_pct=random.permutation(binder)))
    sound = night(tests)
    for factor in (0.7, 1.3):
        # Its held-out scores are sound, so only the model itself can give it away.
        broken = replace(sound.candidates[0], weights={"curve": factor})
        yield f"Fitted model off by {factor - 1:+.0%}", replace(sound, candidates=[broken])


def corrupted(plants):
    shipped = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + plants):
        plant = simulate(seed, days=70)
        before, tests = plant.tests(60), plant.tests(70)
        champion = judge(hold_tournament(before, plant.inputs, CURVE), None).model
        new = ~tests["sample_key"].isin(before["sample_key"])
        for name, tournament in corruptions(tests, new, plant.inputs, np.random.default_rng(seed)):
            shipped[name] += judge(tournament, champion).model is not None
    rows = [{"Corruption": name, "Trials": plants, "Shipped": n} for name, n in shipped.items()]
    show("Corrupted challengers", rows)


def wild(plants):
    """One new value is wrong. A model may ship only if it has barely moved."""
    outcomes = {}
    for seed in range(FIRST_SEED, FIRST_SEED + plants):
        plant = simulate(seed, days=90)
        before, tests = plant.tests(70), plant.tests(90)
        champion = judge(hold_tournament(before, plant.inputs, CURVE), None).model
        sound = judge(hold_tournament(tests, plant.inputs, CURVE), champion).challenger
        row, mixes = tests["test_date"].idxmax(), tests[list(plant.inputs)]
        for factor in (0.1, 4, 10, 145, 1000):
            spoilt = tests.assign(
                ucs_mpa=tests["ucs_mpa"] * np.where(tests.index == row, factor, 1)
            )
            verdict = judge(hold_tournament(spoilt, plant.inputs, CURVE), champion)
            listed = verdict.evidence["discounted" if verdict.model else "causes"]
            named = tests.at[row, "sample_key"] in [test["sample_key"] for test in listed]
            move = np.abs(verdict.challenger.mean_mpa(mixes) / sound.mean_mpa(mixes) - 1)
            shipped = verdict.model is not None
            outcomes.setdefault(factor, []).append(
                (shipped, named, shipped * np.quantile(move, 0.9))
            )
    rows = []
    for factor, trials in outcomes.items():
        shipped, named, moves = zip(*trials, strict=True)
        rows.append(
            {"Times": factor, "Trials": plants, "Shipped": sum(shipped), "Named": sum(named)}
            | {"Worst ninth decile of movement, if shipped": f"{max(moves):.1%}"}
        )
    show("One wild value", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--nights", type=int, default=40)
    parser.add_argument("--plants", type=int, default=10)
    options = parser.parse_args()
    stable(Training(recipes=options.recipes.split(",")), options.nights)
    rivals(options.plants)
    corrupted(options.plants)
    wild(options.plants)


if __name__ == "__main__":
    main()
