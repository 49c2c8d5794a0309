"""How many sets typed ten times too high are held on a first import, and how many sound results.

python benchmarks/slips.py DATA_FOLDER

Each file is checked as it is, and then ROUNDS times with one test in forty multiplied by ten.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.record.samples import sample_keys
from stopewatch.domain.settings import parse_settings
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.expectations import strength
from stopewatch.simulation.plant import simulate

ROUNDS = 5


def real(path):
    """Every column that the file has is an input."""
    values = pd.read_csv(path).drop(columns="fold", errors="ignore")
    kinds = {n: "number" if values[n].dtype.kind in "fi" else "category" for n in values}
    own = {n: f'input = true\nkind = "{kind}"\n' for n, kind in kinds.items() if n not in FIELDS}
    settings = parse_settings("".join(f"[columns.{n}]\n{own.get(n, '')}" for n in values))
    return values.assign(state="measured"), settings


def simulated(seed, days):
    content = simulate(seed, days=days).csv()
    with tempfile.TemporaryDirectory() as folder:
        init_from(Path(folder), content, "plant.csv")
        settings = Site.open(folder).settings
    values = intake.read(settings, content, "plant.csv").values
    return values[values["state"] == "measured"].reset_index(drop=True), settings


def held_as_too_high(values, settings):
    """Read the two columns that the suite checks, without waiting for Great Expectations."""
    checked = strength.columns(values, values.iloc[:0], settings)
    return ((checked["tenfold"] > 0) | (checked["ucs_over_ceiling"] > 1)).to_numpy()


def counts(values, settings, rng):
    """Return the results, those held as they are, the slips made, and the slips held."""
    test = values.groupby([sample_keys(values, settings.inputs), "age_days"]).ngroup()
    made = caught = 0
    for _ in range(ROUNDS):
        chosen = rng.choice(test.max() + 1, max(1, test.nunique() // 40), replace=False)
        slip = (test.isin(chosen) & (values["ucs_mpa"] > 0)).to_numpy()
        mistyped = values.assign(ucs_mpa=values["ucs_mpa"] * np.where(slip, 10, 1))
        made, caught = made + slip.sum(), caught + held_as_too_high(mistyped, settings)[slip].sum()
    return np.array([len(values), held_as_too_high(values, settings).sum(), made, caught])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    paths = [*sorted((data / "benchmark").glob("*.csv")), data / "dated" / "ready-mix-plant.csv"]
    groups = {path.stem: [real(path)] for path in paths} | {
        "Ten simulated plants, 40 days each": [simulated(seed, 40) for seed in range(10)],
        "Two simulated plants, a year each": [simulated(seed, 365) for seed in range(2)],
    }
    print("| File | Results | Held as they are | Slips held |\n|---|--:|--:|--:|")
    for name, files in groups.items():
        results, needless, made, caught = sum(counts(*file, rng) for file in files)
        print(f"| {name} | {results:,} | {needless} | {caught:,} of {made:,} |", flush=True)


if __name__ == "__main__":
    main()
