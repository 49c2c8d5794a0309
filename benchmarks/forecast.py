"""Forecasts against later breaks: at 28 days beside the labs' rules, and at untested ages.

Usage: python benchmarks/forecast.py DATA_FOLDER [--recipes curve] [--parts files,ages,...]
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
FIRST_SEED = 200


def champion_of(values, inputs, training):
    tests = combine_specimens(values, inputs)
    return judge(hold_tournament(tests, inputs, training), None).challenger


def inputs_of(values):
    return [name for name in values if name not in ("fold", "ucs_mpa", "state", "sample_key")]


def read(path):
    values = pd.read_csv(path)
    values = values.astype(dict.fromkeys(values.select_dtypes("number"), float))
    return values.assign(state="measured", sample_key=sample_keys(values, inputs_of(values)))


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
    inputs, after, before = inputs_of(values), [], []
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
        values = read(path)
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
            levelled = model.following(combine_specimens(known, settings.inputs))
            tables.append(compared(levelled, known, known, truth.loc[keys]))
    table = pd.concat(tables)
    errors = rmse(table)
    print(f"## {path.name} in date order: RMSE in MPa on {len(table)} samples\n")
    print(f"| {' | '.join(errors.index)} | coverage of 90% intervals |\n" + "|---" * 6 + "|")
    print(f"| {' | '.join(errors.map('{:.2f}'.format))} | {table['covered'].mean():.0%} |\n")


def checked(model, known, later):
    """Forecast each of the `later` tests from the `known` values, at its own age."""
    tests = later.groupby(["sample_key", "age_days"])["ucs_mpa"].mean().reset_index()
    tests.columns = ["sample_key", "target_age_days", "measured"]
    tests["copy"] = tests["sample_key"] + " at " + tests["target_age_days"].astype("str")
    # One copy of the sample for each later test. As cores, the copies are not evidence twice over.
    copies = known.merge(tests, on="sample_key").assign(origin="core")
    made = forecast(model, pd.concat([known, copies.assign(sample_key=copies["copy"])]), None)
    return made.join(tests.set_index("copy")["measured"]).dropna(subset=["measured", "lower_mpa"])


def coverage_table(table, by):
    print(f"| {' | '.join(by)} | Tests | In the 90% interval | Below | Above | Upper / lower |")
    print("|---" * (len(by) + 5) + "|")
    for names, rows in table.groupby(by):
        below, above = rows["measured"] < rows["lower_mpa"], rows["measured"] > rows["upper_mpa"]
        print(
            f"| {' | '.join(names)} | {len(rows)} | {1 - (below | above).mean():.1%} "
            f"| {below.mean():.1%} | {above.mean():.1%} "
            f"| {(rows['upper_mpa'] / rows['lower_mpa']).median():.2f} |"
        )
    print(flush=True)


def hidden_ages(folder, training):
    """Train on 7 and 28 days alone, and forecast other ages for the held-out half of the mixes."""
    tables = []
    for path in sorted(folder.glob("*.csv")):
        values = read(path)
        inputs, age = inputs_of(values), values["age_days"]
        hidden = age.between(12, 21) | age.between(56, 112)
        if not ({EARLY, LATE} <= set(age) and hidden.any()):
            continue
        values["fold"] %= 2
        kept = values[age.isin([EARLY, LATE])]
        for fold, later in values[hidden].groupby("fold"):
            model = champion_of(kept[kept["fold"] != fold], inputs, training)
            own = kept[(kept["fold"] == fold) & kept["sample_key"].isin(by_age(kept).index)]
            for known, rows in (("7", own[own["age_days"] == EARLY]), ("7 and 28", own)):
                ahead = later[later["age_days"] > rows["age_days"].max()]
                if len(ahead):
                    tables.append(checked(model, rows, ahead).assign(File=path.stem, Known=known))
    table = pd.concat(tables)
    table["Age"] = np.where(table["age_days"] < LATE, "12 to 21", "56 to 112")
    print("## Ages that the model never saw, on held-out mixes\n")
    coverage_table(table, ["Age", "Known"])
    coverage_table(table[table["age_days"] > LATE], ["File", "Known"])


def simulated(count, training):
    """Retrain twice a year. Every 45 days, forecast the fill that is curing."""
    tables = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        plant = simulate(seed, days=640, ages_days=(EARLY, LATE, 90))
        truth = plant.values.assign(sample_key=plant.values["sample_id"])
        for number, day in enumerate(range(180, 540, 45)):
            known = plant.until(day).query("planned_age_days < 90")
            known = known.assign(sample_key=known["sample_id"])
            tests = combine_specimens(known, plant.inputs)
            if number % 4 == 0:
                trained = champion_of(known, plant.inputs, training)
            model = trained.following(tests)
            waiting = known.loc[known["state"] == "pending", "sample_key"]
            later = truth[truth["sample_key"].isin(waiting) & (truth["planned_age_days"] > EARLY)]
            # A break made off its day is scored as the break that it was planned to be.
            tables.append(checked(model, known, later.assign(age_days=later["planned_age_days"])))
    table = pd.concat(tables)
    table["Age"] = table["age_days"].map("{:g}".format)
    table["Known"] = np.where(table["last_break_days"].isna(), "No break", "7-day break")
    print(f"## {count} simulated working plants, broken at 7 and 28 days\n")
    coverage_table(table, ["Age", "Known"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--parts", default="files,ages,dated,simulated")
    parser.add_argument("--plants", type=int, default=12)
    options = parser.parse_args()
    data = options.data if (options.data / "benchmark").is_dir() else options.data.parent
    folder = data / "benchmark" if options.data == data else options.data
    training, parts = Training(recipes=options.recipes.split(",")), options.parts.split(",")
    if "files" in parts:
        files(folder, training)
    if "ages" in parts:
        hidden_ages(folder, training)
    if "dated" in parts and (path := data / "as-saved" / "site-qc-dated.csv").exists():
        dated(path, training)
    if "simulated" in parts:
        simulated(options.plants, training)


if __name__ == "__main__":
    main()
