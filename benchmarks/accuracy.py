"""Error on unseen mixes, the intervals, and whether the reported scores can be believed.

python benchmarks/accuracy.py DATA_FOLDER [--recipes curve,blend] [--parts files,random,...]

DATA_FOLDER holds benchmark/, as-saved/ and peers.csv. Settings are the defaults unless given.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from forecast import QC_COLUMNS
from scipy.stats import gmean

from stopewatch import StrengthRegressor, sheets
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.settings.training import Training
from stopewatch.domain.site import Site
from stopewatch.modelling.curve import fitting
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.tournament import hold_tournament
from stopewatch.simulation.plant import simulate

SITES = "Sites together"
LARGE = ("backfill-pooled", "concrete-yeh", "concrete-boxcrete")
# This one is measured by left_out.py alone.
LEFT_OUT = "concrete-recycled"


def show(title, rows):
    print(f"### {title}\n\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def read(path):
    x = pd.read_csv(path)
    return x, x.pop("ucs_mpa"), x.pop("fold")


def chosen_on(folder):
    return [path for path in sorted(folder.glob("*.csv")) if path.stem != LEFT_OUT]


def scored(model, frame, ucs_mpa):
    """Return predictions beside the truth, and beside an interval of one width for all rows."""
    errors = (model.held_out["predicted_mpa"] - model.held_out["ucs_mpa"]).abs()
    reach_mpa = errors.quantile(min(1, 0.9 * (1 + 1 / len(errors))), "higher")
    table = model.predict(frame)
    predicted = table["predicted_mpa"]
    return table.assign(
        error_mpa=predicted - ucs_mpa,
        covered=(table["lower_mpa"] <= ucs_mpa) & (ucs_mpa <= table["upper_mpa"]),
        width_mpa=table["upper_mpa"] - table["lower_mpa"],
        conformal_covered=(predicted - ucs_mpa).abs() <= reach_mpa,
        conformal_mpa=predicted + reach_mpa - (predicted - reach_mpa).clip(lower=0),
        reported_mpa=model.rmse_mpa,
        recipe=model.recipe,
    )


def out_of_fold(x, ucs_mpa, fold, recipes):
    parts = []
    for out in (fold == k for k in sorted(set(fold))):
        model = StrengthRegressor(recipes).fit(x[~out], ucs_mpa[~out]).model_
        parts.append(scored(model, x[out], ucs_mpa[out]))
    return pd.concat(parts)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def files(folder, recipes):
    results = {path.stem: out_of_fold(*read(path), recipes) for path in chosen_on(folder)}
    peers_path = folder.parent / "peers.csv"
    peers = pd.read_csv(peers_path, index_col="data") if peers_path.exists() else pd.DataFrame()
    peers = peers.reindex(
        list(results), columns=["woa_xgboost", "rfe_gwo_gb", "boxcrete_v1", "plain_gp"]
    )
    rows = [
        {
            "Data": name,
            "RMSE (MPa)": (rmse_mpa := rms(table["error_mpa"])),
            "Over the better paper recipe": rmse_mpa / peers.loc[name].iloc[:2].min(),
            "Over BOxCrete": rmse_mpa / peers.loc[name, "boxcrete_v1"],
            "Over a plain process": rmse_mpa / peers.loc[name, "plain_gp"],
            "Reported over true": rms(table["reported_mpa"]) / rmse_mpa,
            "Served": ", ".join(sorted(set(table["recipe"]))),
        }
        for name, table in results.items()
    ]
    show("Error on held-out mixes", rows)
    sites = [row for row in rows if "-site-" in row["Data"]]
    names = [name for name in rows[0] if name.startswith("Over")]
    show("Sites, geometric mean", [{name: gmean([row[name] for row in sites]) for name in names}])

    groups = {SITES: pd.concat(results.pop(row["Data"]) for row in sites)} if sites else {}
    rows = [{"Data": name, **intervals(table)} for name, table in (groups | results).items()]
    show("90% intervals, beside conformal ones of one width", rows)


def intervals(table):
    return {
        "Coverage": f"{table['covered'].mean():.1%}",
        "Mean width (MPa)": table["width_mpa"].mean(),
        "Conformal coverage": f"{table['conformal_covered'].mean():.1%}",
        "Conformal width (MPa)": table["conformal_mpa"].mean(),
        "In range": f"{table['in_range'].mean():.0%}",
    }


def random(folder, recipes):
    rows = []
    for path in chosen_on(folder):
        x, _, _ = read(path)
        mix = pd.factorize(sample_keys(x, list(x)))[0]
        draws = np.random.default_rng(0).uniform(0.5, 5, (5 if len(x) < 200 else 1, mix.max() + 1))
        r2 = [StrengthRegressor(recipes).fit(x, ucs_mpa[mix]).r2_ for ucs_mpa in draws]
        rows.append({"Data": path.stem, "Draws": len(r2), "Mean": np.mean(r2), "Highest": max(r2)})
    show("Reported R² where each mix has a random strength", rows)


def tailings(folder, recipes):
    x, ucs_mpa, _ = read(folder / "backfill-pooled.csv")
    table = out_of_fold(x, ucs_mpa, x.groupby(["cu", "cc", "d10_um"]).ngroup(), recipes)
    row = {"RMSE (MPa)": rms(table["error_mpa"]), **intervals(table)}
    show("backfill-pooled, leaving one tailings out at a time", [row])


def dips(folder, recipes):
    """Follow each mix whose results only rise, from its first tested age to its last."""
    x, ucs_mpa, _ = read(folder / "backfill-pooled.csv")
    model, falls = StrengthRegressor(recipes).fit(x, ucs_mpa), []
    for _, mix in x.groupby([name for name in x if name != "age_days"]):
        by_age = ucs_mpa[mix.index].groupby(mix["age_days"]).mean()
        if len(by_age) > 1 and by_age.is_monotonic_increasing:
            ages = np.union1d(np.linspace(*by_age.index[[0, -1]], 100), by_age.index)
            curve_mpa = model.predict(mix.iloc[[0] * len(ages)].assign(age_days=ages))
            falls.append(np.max(1 - curve_mpa / np.maximum.accumulate(curve_mpa + 1e-9)))
    counts = {f"Dip by over {share:.0%}": sum(f > share for f in falls) for share in (0.03, 0.1)}
    show("backfill-pooled: mixes whose results only rise", [{"Mixes": len(falls), **counts}])


def wild(folder, recipes, draws=7):
    """Multiply one middling test by four, and see how far a tenth of the predictions move."""
    rows = []
    for path in chosen_on(folder):
        x, ucs_mpa, _ = read(path)
        if len(x) > 150:
            continue
        before, moves = StrengthRegressor(recipes).fit(x, ucs_mpa).predict(x), []
        for row in (ucs_mpa - ucs_mpa.median()).abs().nsmallest(draws).index:
            spoilt = ucs_mpa.mask(ucs_mpa.index == row, 4 * ucs_mpa)
            after = StrengthRegressor(recipes).fit(x, spoilt).predict(x)
            moves.append(100 * np.quantile(np.abs(after / before - 1), 0.9))
        rows.append({"Data": path.stem, "Median (%)": np.median(moves), "Worst (%)": max(moves)})
    show(f"Ninth decile of movement, for each of the {draws} tests nearest the median", rows)


def dated(folder, recipes):
    """Retrain every four weeks, and predict the samples cast in the next four."""
    path = folder.parent / "as-saved" / "site-qc-dated.csv"
    with tempfile.TemporaryDirectory() as site:
        init_from(Path(site), path.read_bytes(), path.name, columns=QC_COLUMNS)
        settings = Site.open(site).settings
    values = sheets.read_results(path.read_bytes(), path.name, settings).values
    values["sample_key"] = sample_keys(values, settings.inputs)
    tests = combine_specimens(values, settings.inputs)
    champion, parts, decisions = None, [], []
    for today in pd.date_range(tests["cast_date"].min(), tests["cast_date"].max(), freq="28D"):
        known = tests[tests["test_date"] <= today]
        if known["sample_key"].nunique() >= 15:
            verdict = judge(
                hold_tournament(known, settings.inputs, Training(recipes=recipes)), champion
            )
            champion = verdict.model or champion
            decisions.append(verdict.decision)
        coming = tests[(tests["cast_date"] - today).dt.days.between(1, 28)]
        if champion and len(coming):
            parts.append(scored(champion, coming, coming["ucs_mpa"]))
    table = pd.concat(parts)
    row = {"Tests": len(table), "RMSE (MPa)": rms(table["error_mpa"])}
    row |= {"Reported (MPa)": rms(table["reported_mpa"]), **intervals(table)}
    row["Decisions"] = ", ".join(f"{decisions.count(d)} {d}" for d in dict.fromkeys(decisions))
    show("site-qc-dated in date order", [row])


def scale(folder, recipes):
    rows = []
    for days in (250, 2500):
        plant = simulate(11, days=days)
        tests, start = plant.tests(), time.process_time()
        model = judge(hold_tournament(tests, plant.inputs, Training(recipes=recipes)), None).model
        rows.append(
            {
                "Results": int(tests["n_specimens"].sum()),
                "CPU (s)": time.process_time() - start,
                "Peak memory of this process (MB)": resource.getrusage(0).ru_maxrss // 1024,
                "Model (kB)": len(model.to_bytes()) // 1024,
            }
        )
    show("Tournament and gate on a simulated plant", rows)


def sparse(folder, recipes):
    """Compare the curve with one whose parameters and anchors come from all the tests."""

    def plants(rows):
        errors = []
        with mock.patch.multiple(fitting, PILOT_ROWS=rows, MOST_ROWS=rows):
            for seed in (12, 13):
                plant = simulate(seed, days=450)
                tests, past = plant.tests(), plant.tests(250)
                model = judge(
                    hold_tournament(past, plant.inputs, Training(recipes=["curve"])), None
                ).model
                coming = tests[~tests["sample_key"].isin(past["sample_key"])]
                errors.append(rms(model.mean_mpa(coming) - coming["ucs_mpa"]))
        return float(gmean(errors))

    def campaign(name, rows):
        with mock.patch.multiple(fitting, PILOT_ROWS=rows, MOST_ROWS=rows):
            return rms(out_of_fold(*read(folder / f"{name}.csv"), ("curve",))["error_mpa"])

    few, every = fitting.PILOT_ROWS, fitting.MOST_ROWS
    pairs = {"Two simulated plants, 950 tests each": (plants(few), plants(every))}
    pairs |= {f"{n}, forced": (campaign(n, few), campaign(n, every)) for n in LARGE}
    rows = [
        {"Data": name, f"{few} anchors": cut, "Exact": exact, "Ratio": cut / exact}
        for name, (cut, exact) in pairs.items()
    ]
    show("RMSE (MPa) of the sparse curve", rows)


def main():
    parts = {
        part.__name__: part for part in (scale, files, random, tailings, dips, wild, dated, sparse)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", default=",".join(Training().recipes))
    parser.add_argument("--parts", default=",".join(parts))
    options = parser.parse_args()
    inner = options.data / "benchmark"
    for name in options.parts.split(","):
        parts[name](
            (inner if inner.is_dir() else options.data).resolve(), tuple(options.recipes.split(","))
        )


if __name__ == "__main__":
    main()
