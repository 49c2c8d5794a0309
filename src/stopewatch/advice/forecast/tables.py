"""A forecast's rows: one for each sample, and for each pour and stope."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.ages import usual_ages
from stopewatch.advice.forecast.evidence import weigh
from stopewatch.advice.forecast.groups import roll_up, weakest_first, with_record
from stopewatch.advice.forecast.selection import KEY, ForecastBrief, selected, tidied
from stopewatch.advice.forecast.trajectory import FURTHEST, Trajectories
from stopewatch.advice.forecast.updating import PREDICTED
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.record.states import Origin
from stopewatch.domain.settings import Settings
from stopewatch.modelling.model import StrengthModel

LABEL = "A forecast, not a release: only a break at the specified age shows that fill has passed."
COLUMNS = [
    "sample_id", *PREDICTED, "p_target", "target_mpa", "age_days", "at_risk", "likely_age_days",
    "likely_date", "pour_id", "stope", "cast_date", "due_date", "last_break_days", "last_break_mpa",
    "in_range", "note", "likely_note", "target_age_days", "origin", "curing", "failed", "held", KEY,
]  # fmt: skip
TABLES = ("samples", "pours", "stopes")


@dataclass(frozen=True)
class Forecast:
    model_id: int
    # As asked, or else the site's target age. Each row has the age that it was forecast for.
    age_days: float
    loss_fraction: float
    # Says that the plant has lost strength, if it has.
    note: str
    samples: pd.DataFrame
    pours: pd.DataFrame
    stopes: pd.DataFrame
    brief: ForecastBrief

    @property
    def about(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("model_id", "age_days", "loss_fraction", "note")}

    @property
    def table(self) -> pd.DataFrame:
        """The samples for a spreadsheet, which has to carry its own warning."""
        warning = f"{self.note} {LABEL}".strip()
        return self.samples.drop(columns=KEY).assign(forecast_note=warning)

    @property
    def at_risk(self) -> pd.DataFrame:
        """The curing pours that may miss their target. A sample with no pour stands for its own."""
        samples = self.samples[self.samples["origin"] == Origin.PLANT]
        lone = samples[samples["pour_id"].isna() & samples["curing"].astype(bool)].assign(samples=1)
        pours = pd.concat([table for table in (self.pours, lone) if len(table)] or [self.pours])
        return weakest_first(pours[pours["at_risk"].astype(bool) & pours["curing"].astype(bool)])


def forecast_tables(
    model: StrengthModel,
    values: pd.DataFrame,
    brief: ForecastBrief,
    settings: Settings,
    verdicts: pd.DataFrame | None = None,
    today: date = date.max,
) -> dict[str, pd.DataFrame]:
    """Return `samples`, `pours` and `stopes`, each with COLUMNS and the inputs, weakest first.

    `values` holds the site's accepted and held values. `verdicts` has, by `sample_key`, the
    `verdict` and the `ucs_mpa` and `age_days` of the break that decided it.
    """
    inputs = [name for name in model.inputs if name != "age_days"]
    columns = list(dict.fromkeys([*COLUMNS, *inputs]))
    _check_age(brief.age_days, model)
    values = tidied(values, inputs)
    decided = pd.DataFrame() if verdicts is None else verdicts.set_index(KEY)
    decided = decided.reindex(columns=["verdict", "ucs_mpa", "age_days"])
    samples = selected(values, brief, settings, decided.index[decided["verdict"].eq("fail")], today)
    if samples.empty:
        return {name: pd.DataFrame(columns=columns) for name in TABLES}
    trajectories, flags, tests = weigh(model, samples, values, settings.validation.combine)
    table = samples.join(flags)
    is_past = table["is_open"] & ~table["is_curing"]
    table["is_missed"] = is_past | decided["verdict"].reindex(table.index).eq("missed")
    if brief.target_mpa is None:
        table["target_mpa"] = np.fmax(table["target_mpa"], table["held_target_mpa"].astype(float))
    table = table.join(
        trajectories.at(table["age_days"].to_numpy(), table["target_mpa"].to_numpy())
    )
    last = tests.sort_values("age_days").groupby(KEY).last().reindex(table.index)
    is_untested_age = ~(table["age_days"] <= trajectories.ages_days[-1]) & ~takes(
        trajectories.ages_days[-1], table["age_days"]
    )
    table = table.assign(
        last_break_days=last["age_days"],
        last_break_mpa=last["ucs_mpa"].mask(last["too_soft"].eq(True)),
        is_like_tested=model.in_range(table.assign(age_days=trajectories.ages_days[-1])),
        is_untested_age=is_untested_age,
        is_covered=trajectories.covers(table["age_days"].to_numpy()),
        held=table["held_note"].ne("").astype(int),
        curing=table["is_curing"],
    )
    table["in_range"] = table["is_like_tested"] & table["is_covered"] & ~is_untested_age
    table.loc[table["is_suspect"], [*PREDICTED, "p_target"]] = np.nan
    table.loc[table["is_soft"] & table["predicted_mpa"].notna(), "lower_mpa"] = 0.0
    # What cannot be forecast cannot be called safe.
    is_weak = table["p_target"] < settings.design.at_risk_below
    table["at_risk"] = is_weak | table["is_soft"] | table["predicted_mpa"].isna()
    table["note"] = _notes(table, trajectories)
    table = _with_likely_age(table, trajectories, tests, settings.design.confidence)
    for name, days in {"likely_date": "likely_age_days", "due_date": "age_days"}.items():
        table[name] = table["cast_date"] + pd.to_timedelta(np.ceil(table[days]), unit="D")

    table = weakest_first(with_record(table, decided.reindex(table.index)).reset_index())
    whole_stope = brief.stope is not None
    pours, stopes = (roll_up(table, by, whole_stope) for by in (["pour_id", "stope"], ["stope"]))
    return {
        "samples": table.loc[table["is_listed"], columns].reset_index(drop=True),
        "pours": pours[[*columns, "samples"]],
        "stopes": stopes[[*columns, "samples"]],
    }


def _check_age(age_days: float | None, model: StrengthModel) -> None:
    tested = model.held_out.filter(["age_days"])
    is_later = "age_days" in tested and len(ages := usual_ages(tested)) > 1
    if is_later and age_days is not None and ages[-1] <= age_days <= FURTHEST * ages[-1]:
        return
    if age_days is not None or "age_days" not in tested:
        checks.check_age(1 if age_days is None else age_days, tested)


def _with_likely_age(
    table: pd.DataFrame, trajectories: Trajectories, tests: pd.DataFrame, confidence: float
) -> pd.DataFrame:
    """Add the day from which each sample is likely to have its target, or why there is none."""
    is_short = tests["too_soft"] | (tests["ucs_mpa"] < tests[KEY].map(table["target_mpa"]))
    last_short = tests[is_short].groupby(KEY)["age_days"].max().reindex(table.index)
    figures = (table["target_mpa"], last_short, table["target_age_days"])
    target_mpa, after_days, until_days = (column.to_numpy(dtype=float) for column in figures)
    days = trajectories.likely_age_days(target_mpa, confidence, after_days, until_days)
    # Once the specified break is made, a break that met the target needs no forecast.
    since = tests[~is_short & ~(tests["age_days"] <= tests[KEY].map(last_short))]
    met_days = since.groupby(KEY)["age_days"].min().reindex(table.index)
    is_settled = ~table["is_open"] & table["held"].eq(0) & table["target_mpa"].notna()
    days = np.fmin(days, met_days.where(is_settled).to_numpy(dtype=float))
    days[table["is_soft"] | table["is_suspect"]] = np.nan

    last_days, furthest_days = trajectories.ages_days[-1], trajectories.furthest_days
    reasons = {
        "There is no target.": table["target_mpa"].isna(),
        "Too soft at its last break.": table["is_soft"],
        "It cannot be forecast.": table["is_suspect"] | np.isnan(trajectories.mean_mpa).all(axis=1),
        f"Not likely by day {furthest_days:g}, where forecasts end.": np.isnan(days),
        f"Beyond the {last_days:g} days tested.": (days > last_days) & ~(met_days <= days),
    }
    note = np.select(list(reasons.values()), list(reasons), "")
    return table.assign(likely_age_days=days, likely_note=note)


def _notes(table: pd.DataFrame, trajectories: Trajectories) -> pd.Series:
    is_far, has_number = table["far_inputs"].ne(""), table["predicted_mpa"].notna()
    outcome = np.where(has_number, "a rough forecast from its own break alone.", "no forecast.")
    first_days, last_days = trajectories.ages_days[0], trajectories.ages_days[-1]
    target_age = table["target_age_days"].map("Its target applies at {:g} days.".format)
    is_elsewhere = table["origin"].ne(Origin.PLANT)
    notes: Sequence[tuple[pd.Series, str | pd.Series]] = (
        (table["is_soft"], "Too soft to test at its last break; any figure is a guess."),
        (table["held"].gt(0), table["held_note"]),
        (table["is_missed"], "Its break was missed."),
        (is_far, table["far_inputs"] + " far outside the tested range: " + outcome),
        (table["is_suspect"], "Very weak at an age new to the model: no forecast."),
        (
            table["is_unused"] & ~table["is_suspect"],
            "A break at an age new to the model was not used.",
        ),
        (~table["is_like_tested"] & ~is_far, "The mix is not quite like any that was tested."),
        (table["age_days"].isna(), "It has no cast date: no forecast."),
        (table["age_days"] < 0, "Not yet cast on that date."),
        (
            ~table["is_covered"] & (table["age_days"] >= 0),
            f"Too far from the ages tested, {first_days:g} to {last_days:g} days: no forecast.",
        ),
        (
            table["is_untested_age"] & has_number,
            f"Beyond the {last_days:g} days tested, so the interval is wider.",
        ),
        (
            ~takes(table["target_age_days"], table["age_days"]) & table["target_mpa"].notna(),
            target_age,
        ),
        (is_elsewhere, "Not the plant's own fill (" + table["origin"] + ")."),
    )
    note = pd.Series("", table.index, dtype="str")
    for applies, sentence in notes:
        note = note.mask(applies, note + " " + sentence)
    return note.str.strip()
