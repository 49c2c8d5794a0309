"""The 28-day forecast from a 7-day break, beside the labs' rules and the model alone.

Usage: python benchmarks/forecast.py DATA_FOLDER [--recipes curve]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from stopewatch import sheets
from stopewatch.actions.setup.new_site import init_from
from stopewatch.advice.forecast.selection import ForecastBrief
from stopewatch.advice.forecast.tables import forecast_tables
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.training import Training
from stopewatch.domain.site import Site
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import simulate

EARLY, LATE = 7, 28
RULES = ["ratio of means", "median ratio", "line"]
QC_COLUMNS = {
    "age": "age_days",
    "cement": "cement_kg_m3",
    "fly_ash": "fly_ash_kg_m3",
    "water": "water_kg_m3",
    "superplasticizer": "superplasticizer_kg_m3",
    "coarse_agg": "coarse_aggregate_kg_m3",
    "fine_agg": "fine_aggregate_kg_m3",
    "measured_slump": "slump_mm",
    "strength": "ignore",
    **{f"cube{n}": "ucs_mpa" for n in (1, 2, 3)},
}
PLANT_SEEDS = range(200, 208)


def champion_of(values, inputs, training):
    tests = combine_specimens(values, inputs)
    return judge(hold_tournament(tests, inputs, training), None).challenger


def forecast(model, values, age_days=LATE):
    tables = forecast_tables(model, values, ForecastBrief(age_days), Settings())
    return tables["samples"].set_index("sample_key")


def by_age(values):
    """Return the samples that were broken at both ages."""
    table = values.pivot_table("ucs_mpa", "sample_key", "age_days")
    return table.reindex(columns=[EARLY, LATE]).dropna()


def compared(model, history, early, truth):
    """Forecast the samples of `truth` from their `early` values, in every way."""
    past, early_mpa = by_age(history), truth[EARLY]
    made = forecast(model, early).loc[truth.index]
    return pd.DataFrame(
        {
            "measured": truth[LATE],
            "ratio of means": early_mpa * past[LATE].mean() / past[EARLY].mean(),
            "median ratio": early_mpa * (past[LATE] / past[EARLY]).median(),
            "line": np.polyval(np.polyfit(past[EARLY], past[LATE], 1), early_mpa),
            "model alone": model.mean_mpa(made),
            "forecast": made["predicted_mpa"],
            "covered": truth[LATE].between(made["lower_mpa"], made["upper_mpa"]),
        }
    )


def rmse(table):
    errors = table.drop(columns=["measured", "covered"]).sub(table["measured"], axis=0)
    return np.sqrt((errors**2).mean(skipna=False))


def on_folds(values, training, champion_of=champion_of):
    """Return the comparison where the early breaks came after the last retrain, and before it."""
    inputs = [name for name in values if name not in ("fold", "ucs_mpa")]
    values = values.astype(float).assign(state="measured")
    values["sample_key"] = sample_keys(values, inputs)
    after, before = [], []
    for _, held in values.groupby("fold"):
        history, truth = values.drop(held.index), by_age(held)
        early = held[held["sample_key"].isin(truth.index) & (held["age_days"] == EARLY)]
        for tables, known in ((after, history), (before, pd.concat([history, early]))):
            if len(truth):
                tables.append(compared(champion_of(known, inputs, training), history, early, truth))
    return pd.concat(after), pd.concat(before)


def files(folder, training):
    print("## Held-out mixes: RMSE at 28 days in MPa, given the 7-day result\n")
    print(
        "| File | Samples | Fixed ratio | Line | Model alone | Forecast | Over better rule "
        "| Coverage | Trained on the breaks | Over better rule | Coverage |"
    )
    print("|---" * 11 + "|")
    ratios = []
    for path in sorted(folder.glob("*.csv")):
        values = pd.read_csv(path)
        if not {EARLY, LATE} <= set(values["age_days"]):
            continue
        after, before = on_folds(values, training)
        new, seen = rmse(after), rmse(before)
        rule, both = new[RULES].min(), np.array([new["forecast"], seen["forecast"]])
        ratios.append([*both / rule, *both / new["model alone"]])
        print(
            f"| {path.stem} | {len(after)} | {new[RULES[:2]].min():.3g} | {new['line']:.3g} "
            f"| {new['model alone']:.3g} | {both[0]:.3g} | {both[0] / rule:.2f} "
            f"| {after['covered'].mean():.0%} | {both[1]:.3g} | {both[1] / rule:.2f} "
            f"| {before['covered'].mean():.0%} |",
            flush=True,
        )
    means = np.exp(np.log(ratios).mean(axis=0))
    print(
        f"\nGeometric mean over the better rule: {means[0]:.3f}, and {means[1]:.3f} when the "
        f"champion was trained on the breaks. Over the model alone: {means[2]:.3f} and "
        f"{means[3]:.3f}. The fixed ratio is the ratio of means or the median, if better.\n"
    )


def dated(path, training):
    """Retrain every four weeks; forecast each sample in the week of its 7-day break."""
    with tempfile.TemporaryDirectory() as folder:
        init_from(Path(folder), path.read_bytes(), path.name, columns=QC_COLUMNS)
        settings = Site.open(folder).settings
    values = sheets.read_results(path.read_bytes(), path.name, settings).values
    values = values[values["state"] == "measured"]
    values["sample_key"] = sample_keys(values, settings.inputs)
    truth, tables, model = by_age(values), [], None
    weeks = pd.date_range(values["test_date"].min(), values["test_date"].max(), freq="7D")
    for number, today in enumerate(weeks):
        known = values[values["test_date"] <= today]
        if number % 4 == 0 and len(by_age(known)) >= 15:
            model = champion_of(known, settings.inputs, training)
        fresh = known[known["test_date"] > today - pd.Timedelta(days=7)]
        keys = truth.index.intersection(fresh.loc[fresh["age_days"] == EARLY, "sample_key"])
        if model and len(keys):
            tables.append(compared(model, known, known, truth.loc[keys]))
    table = pd.concat(tables)
    errors = rmse(table)
    print(f"## {path.name} in date order: RMSE in MPa on {len(table)} samples\n")
    print(f"| {' | '.join(errors.index)} | coverage of 90% intervals |\n" + "|---" * 6 + "|")
    print(f"| {' | '.join(errors.map('{:.2f}'.format))} | {table['covered'].mean():.0%} |\n")


def simulated(training):
    """Train on 150 days, then forecast 500 more samples against targets of every difficulty."""
    tables = []
    for seed in PLANT_SEEDS:
        plant, rng = simulate(seed, days=405), np.random.default_rng(seed)
        values = plant.values.assign(sample_key=plant.values["sample_id"])
        model = champion_of(
            values[values["test_date"] <= plant.date_of(150)], plant.inputs, training
        )
        truth = by_age(values[values["cast_date"].between(*map(plant.date_of, (123, 374)))])
        late = values[values["age_days"] == LATE].groupby("sample_key").first().loc[truth.index]
        target = plant.law.strength_mpa(late) * rng.uniform(0.75, 1, len(late))
        early = values[values["sample_key"].isin(truth.index) & (values["age_days"] == EARLY)]
        early = early.assign(target_mpa=early["sample_key"].map(pd.Series(target, late.index)))
        for case, given in (("7-day break", early), ("No break", early.assign(state="pending"))):
            made = forecast(model, given)
            tables.append(made.assign(case=case, measured=truth[LATE]))
    table = pd.concat(tables)
    table["passed"] = table["measured"] >= table["target_mpa"]
    table["covered"] = table["measured"].between(table["lower_mpa"], table["upper_mpa"])
    print(f"## {len(PLANT_SEEDS)} simulated plants\n")
    print("| Known | Samples | Coverage | Given 85 to 95% | Their mean chance | Passed |")
    print("|---" * 6 + "|")
    for case, rows in table.groupby("case"):
        about = rows[rows["p_target"].between(0.85, 0.95)]
        print(
            f"| {case} | {len(rows)} | {rows['covered'].mean():.1%} | {len(about)} "
            f"| {about['p_target'].mean():.1%} | {about['passed'].mean():.1%} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--parts", default="files,dated,simulated")
    options = parser.parse_args()
    data = options.data if (options.data / "benchmark").is_dir() else options.data.parent
    training, parts = Training(recipes=options.recipes.split(",")), options.parts.split(",")
    if "files" in parts:
        files(data / "benchmark" if options.data == data else options.data, training)
    if "dated" in parts and (path := data / "as-saved" / "site-qc-dated.csv").exists():
        dated(path, training)
    if "simulated" in parts:
        simulated(training)


if __name__ == "__main__":
    main()
