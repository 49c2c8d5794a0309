"""What a model must pass before it may serve, whoever it has beaten."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from stopewatch.domain.vocabulary import AMOUNTS, BINDERS
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.calibration import LEVEL
from stopewatch.modelling.gate.comparison import Paired
from stopewatch.modelling.inputs import AGE, some_rows
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import Tournament

REGRESSION = "Simple regression"
# A check blocks only for a shortfall that is both beyond chance and large enough to matter.
CHANCE = 0.01
BASELINE_MARGIN = 1.1
LEAST_COVERAGE = 0.8
LEAST_Z_SD = 0.3
PROBE_ROWS = 300
MORE_BINDER = 1.25
MOST_FALLING_SHARE = 0.1


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"passed": bool(self.passed)}


def fitness(tournament: Tournament, model: StrengthModel) -> list[Check]:
    return [_beats_regression(tournament, model), _calibrated(model), _binder_helps(model)]


def probe_rows(model: StrengthModel) -> pd.DataFrame:
    """Return a fair selection of the model's own tests."""
    # The inputs go on top, since a site may have one of its own called z.
    return some_rows(model.held_out.assign(**model.curve.table), PROBE_ROWS)


def _beats_regression(tournament: Tournament, model: StrengthModel) -> Check:
    held_out = model.held_out
    factor, fold_of = tournament.level_factor, tournament.fold_of
    design, ucs_mpa = _simple_design(model, held_out), tournament.ucs_mpa
    offset_mpa = model.curve.scale.offset_mpa
    response, simple_mpa = np.log(ucs_mpa / factor + offset_mpa), np.empty(len(ucs_mpa))
    for fold in np.unique(fold_of):
        out = fold_of == fold
        slopes = np.linalg.lstsq(design[~out], response[~out], rcond=1e-6)[0]
        simple_mpa[out] = np.exp(np.minimum(design[out] @ slopes, response.max() + 2)) - offset_mpa
    simple, own = simple_mpa * factor - ucs_mpa, held_out["predicted_mpa"].to_numpy() - ucs_mpa
    pair = Paired.of(simple, own, tournament.sample)
    return Check(
        REGRESSION,
        pair.ratio <= BASELINE_MARGIN or pair.p_worse > CHANCE,
        f"Its held-out error is {pair.ratio:.2f} times that of a regression on water/binder "
        "and age.",
    )


def _simple_design(model: StrengthModel, rows: pd.DataFrame) -> Floats:
    """Return a constant, log water/binder (or log binder, failing that) and log age."""
    numbers = model.curve.inputs.numbers(model.curve.inputs.read(rows))
    dose = numbers["water_binder_ratio"].fillna(1 / numbers["binder_pct"])
    logs = np.log(pd.DataFrame({"dose": dose, "age": numbers.get(AGE, 0) + 1}).clip(1e-3, 1e4))
    return np.column_stack([np.ones(len(rows)), (logs - logs.mean()).fillna(0)])


def _calibrated(model: StrengthModel) -> Check:
    """Check the intervals as served, and those made for held-out samples."""
    rows = probe_rows(model)
    served_z = model.z_scores(rows, rows["ucs_mpa"])
    held_out_z = model.held_out["z"].to_numpy()
    half_width = special.ndtri((1 + LEVEL) / 2)
    served, held_out = (float(np.mean(np.abs(z) <= half_width)) for z in (served_z, held_out_z))
    coverage, count = min(served, held_out), rows["sample_key"].nunique()
    narrow = coverage < LEAST_COVERAGE and special.bdtr(coverage * count, count, LEVEL) < CHANCE
    # Where every test is predicted exactly, no interval can be narrow enough.
    wide = count >= 30 and held_out_z.std() < LEAST_Z_SD and 0 < model.r2 < 0.999
    return Check(
        "Intervals",
        not (narrow or wide),
        f"Its 90% intervals hold {held_out:.0%} of held-out tests and {served:.0%} of the tests it "
        f"was fitted on{', and are far wider than its errors' if wide else ''}.",
    )


def _binder_helps(model: StrengthModel) -> Check:
    name, rows = "More binder", probe_rows(model)
    richer = _with_more_binder(rows[list(model.inputs)])
    if richer.equals(rows[list(model.inputs)]):
        return Check(name, True, "The binder dose is not an input.")
    # Trees step down here and there. A fall matters once it is larger than the usual error.
    change_mpa = model.mean_mpa(richer) - model.mean_mpa(rows[list(model.inputs)])
    usual_mpa = np.quantile(np.abs(rows["predicted_mpa"] - rows["ucs_mpa"]), 2 / 3)
    falls = change_mpa < -np.maximum(usual_mpa, 0.03 * rows["predicted_mpa"].to_numpy())
    detail = f"A quarter more binder lowers its prediction for {falls.mean():.0%} of tests"
    if falls.mean() <= MOST_FALLING_SHARE:
        return Check(name, True, f"{detail}.")
    shown = _data_fall(model, rows[falls], richer[falls])
    return Check(name, shown, f"{detail}, and the results {'do' if shown else 'do not'} show that.")


def _with_more_binder(rows: pd.DataFrame) -> pd.DataFrame:
    doses = [name for name in rows if AMOUNTS.get(name) in BINDERS or name == "binder_pct"]
    richer = rows.assign(**{name: rows[name] * MORE_BINDER for name in doses})
    if "binder_tailings_ratio" in rows:
        richer["binder_tailings_ratio"] *= MORE_BINDER
    if "water_binder_ratio" in rows:
        richer["water_binder_ratio"] /= MORE_BINDER
    return richer


def _data_fall(model: StrengthModel, rows: pd.DataFrame, richer: pd.DataFrame) -> bool:
    """Return whether measured strength falls with binder among the mixes around these."""
    around = pd.concat(model.nearest(pd.concat([rows[list(richer)], richer]), 3))
    around = around[~around.index.duplicated()]
    response = np.log(around["ucs_mpa"] + model.curve.scale.offset_mpa)
    # Allowing for the water, so that only the binder is judged.
    water = model.curve.inputs.numbers(model.curve.inputs.read(around))["solids_pct"]
    design = np.column_stack([_simple_design(model, around), (water - water.mean()).fillna(0)])
    return bool(np.linalg.lstsq(design, response, rcond=1e-6)[0][1] > 0)
