"""Will each sample, pour and stope make its target? A forecast, never a release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.ages import broken_at, usual_ages
from stopewatch.advice.updating import KEY, PREDICTED, TEST, Updater
from stopewatch.domain.record.samples import Combine, combine_specimens
from stopewatch.domain.settings.design import Design
from stopewatch.domain.vocabulary import title_of
from stopewatch.modelling.model import StrengthModel

LABEL = "A forecast, not a release: only a break at the specified age shows that fill has passed."
IDENTITY = ["sample_id", "pour_id", "stope", "cast_date"]
COLUMNS = [
    "sample_id", *PREDICTED, "p_target", "target_mpa", "age_days", "at_risk", "likely_age_days",
    "likely_date", "pour_id", "stope", "cast_date", "due_date", "last_break_days", "last_break_mpa",
    "in_range", "note", KEY,
]  # fmt: skip


@dataclass(frozen=True)
class Forecast:
    model_id: int
    age_days: float
    loss_fraction: float
    # Says that the forecast is lowered, if it is.
    note: str
    samples: pd.DataFrame

    @property
    def pours(self) -> pd.DataFrame:
        return roll_up(self.samples, ["pour_id", "stope"])

    @property
    def table(self) -> pd.DataFrame:
        """The samples for a spreadsheet, which has to carry its own warning."""
        warning = f"{self.note} {LABEL}".strip()
        return self.samples.drop(columns="sample_key").assign(forecast_note=warning)

    @property
    def stopes(self) -> pd.DataFrame:
        return roll_up(self.samples, ["stope"])


def forecast_samples(
    model: StrengthModel,
    values: pd.DataFrame,
    age_days: float,
    *,
    target_mpa: float | None = None,
    usual_target_mpa: float | None = None,
    settings: Design | None = None,
    combine: Combine = "mean",
) -> pd.DataFrame:
    """Return COLUMNS and the inputs for each sample not yet broken at that age, weakest first.

    `values` holds measured, too soft and pending values. The target is `target_mpa`, else the
    sample's own, else the usual one.
    """
    settings = settings or Design()
    checks.check_age(age_days, model.held_out)
    if target_mpa is not None:
        checks.check_target(target_mpa)
    inputs = [name for name in model.inputs if name != "age_days"]
    kept = dict.fromkeys([KEY, *IDENTITY, "target_mpa", *inputs, "age_days", "state", "ucs_mpa"])
    values = _of_open_samples(values.reindex(columns=list(kept)), age_days)
    if values.empty:
        return pd.DataFrame(columns=list(dict.fromkeys([*COLUMNS, *inputs])))
    samples = values.groupby(KEY, sort=False).first().drop(columns=["state", "ucs_mpa"])
    own_target = samples["target_mpa"].where(samples["target_mpa"] > 0).astype(float)
    samples = samples.assign(
        sample_id=samples["sample_id"].astype("str").fillna(samples.index.to_series()),
        cast_date=pd.to_datetime(samples["cast_date"]),
        target_mpa=target_mpa or own_target.fillna(usual_target_mpa or np.nan),
        age_days=float(age_days),
    )
    far = checks.far_outside(samples[inputs], model.held_out)
    samples["is_far"] = far.any(axis=1)
    breaks = _breaks(values, samples, model, combine)
    # Nobody knows what to expect at such an age, so a break at it cannot be called weak or strong.
    untested_age = checks.far_outside(breaks[["age_days"]], model.held_out).any(axis=1)
    updater, unused = Updater(model, breaks[~untested_age]), breaks[untested_age]
    ages = sorted({*usual_ages(model.held_out), age_days})
    if samples["target_mpa"].isna().all():
        ages = [age_days]
    by_age = {age: _at(age, samples, updater, settings.confidence) for age in ages}
    last = breaks.sort_values("age_days").groupby(KEY).last().reindex(samples.index)
    table = samples.join(by_age[age_days]).assign(
        likely_age_days=_likely_age_days(by_age, age_days, samples["target_mpa"]),
        last_break_days=last["age_days"],
        last_break_mpa=last["ucs_mpa"].mask(last["too_soft"].eq(True)),
        in_range=model.in_range(samples),
        is_unused=samples.index.isin(unused[KEY]),
        is_suspect=samples.index.isin(_plainly_weak(unused, updater)),
    )
    table = _with_caveats(table, last["too_soft"].eq(True), far)
    table["at_risk"] |= table["p_target"] < settings.at_risk_below
    for name, days in {"likely_date": "likely_age_days", "due_date": "age_days"}.items():
        table[name] = table["cast_date"] + pd.to_timedelta(np.ceil(table[days]), unit="D")
    return _weakest_first(table.reset_index())[list(dict.fromkeys([*COLUMNS, *inputs]))]


def roll_up(samples: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Represent each group by its weakest sample. A sample with none of `by` is left out."""
    named = samples[samples[by[0]].notna()]
    groups = named.groupby(list(by), dropna=False, sort=False)
    # The target is likely for a group once it is for every sample.
    unlikely = named["likely_age_days"].isna().groupby(groups.ngroup()).transform("any")
    whole = named.assign(
        samples=groups[KEY].transform("size"),
        at_risk=groups["at_risk"].transform("any"),
        likely_age_days=groups["likely_age_days"].transform("max").mask(unlikely),
        likely_date=groups["likely_date"].transform("max").mask(unlikely),
    )
    return whole.drop_duplicates(list(by)).reset_index(drop=True)


def _of_open_samples(values: pd.DataFrame, age_days: float) -> pd.DataFrame:
    done = values["state"].ne("pending") & broken_at(values["age_days"], age_days)
    return values[~values[KEY].isin(values.loc[done, KEY].unique())]


def _breaks(
    values: pd.DataFrame, samples: pd.DataFrame, model: StrengthModel, combine: Combine
) -> pd.DataFrame:
    """Return the samples' tests, oldest sample first. `too_soft` marks one with such a specimen."""
    broken = values[values["state"].ne("pending") & (values["age_days"] > 0)]
    broken = broken[[*TEST, "ucs_mpa", "state"]].join(samples.drop(columns="age_days"), on=KEY)
    soft = broken["state"].eq("too_soft")
    if soft.any():
        # Weaker than anything that the lab has managed to break, but not known to be zero.
        measured = model.held_out["ucs_mpa"]
        guess_mpa = np.minimum(measured[measured > 0].min() / 2, model.mean_mpa(broken[soft]))
        broken.loc[soft, "ucs_mpa"] = guess_mpa
    broken = broken.assign(too_soft=soft.groupby([broken[name] for name in TEST]).transform("any"))
    # A test that the site's standard calls void is still the only evidence on its sample.
    tests = pd.concat([combine_specimens(broken, (), rule) for rule in (combine, "mean")])
    tests = tests.drop_duplicates(TEST).sort_values("cast_date", kind="stable")
    # Fill that was too soft but has set since is judged by the later break.
    is_last = tests["age_days"] == tests.groupby(KEY)["age_days"].transform("max")
    return tests[is_last | ~tests["too_soft"].astype(bool)].reset_index(drop=True)


def _plainly_weak(unused: pd.DataFrame, updater: Updater) -> pd.Series:
    """Return the samples whose unused break is too weak to ignore, unless a later one was used."""
    last_used = unused[KEY].map(updater.breaks.groupby(KEY)["age_days"].max())
    unused = unused[~(last_used > unused["age_days"])]
    if unused.empty:
        return unused[KEY]
    tested = updater.serving.held_out["age_days"]
    nearest = unused["age_days"].clip(tested.min(), tested.max())
    usual_mpa = updater.serving.mean_mpa(unused.assign(age_days=nearest))
    # Sound fill gains strength faster than in proportion to its age.
    least_mpa = usual_mpa * np.minimum(unused["age_days"] / nearest, 1) / 2
    return unused.loc[unused["too_soft"].astype(bool) | (unused["ucs_mpa"] < least_mpa), KEY]


def _at(
    age_days: float, samples: pd.DataFrame, updater: Updater, confidence: float
) -> pd.DataFrame:
    """Forecast one age. Where a sample was broken at it, `assured_mpa` is what was measured."""
    model, breaks, target_mpa = updater.serving, updater.breaks, samples["target_mpa"]
    measured = breaks[broken_at(breaks["age_days"], age_days)].groupby(KEY)["ucs_mpa"].min()
    parts = [measured.to_frame("assured_mpa")]
    if len(waiting := breaks[KEY][~breaks[KEY].isin(measured.index)].unique()):
        parts.append(updater.at(age_days, target_mpa[waiting], confidence))
    unbroken = samples[~samples.index.isin(breaks[KEY]) & ~samples["is_far"]]
    unbroken = unbroken.assign(age_days=age_days)
    if len(unbroken):
        parts.append(
            model.predict(unbroken)[PREDICTED].assign(
                p_target=model.p_at_least(unbroken, unbroken["target_mpa"].to_numpy()),
                assured_mpa=model.quantile_mpa(unbroken, 1 - confidence),
            )
        )
    columns = [*PREDICTED, "p_target", "assured_mpa"]
    return pd.concat(parts).reindex(index=samples.index, columns=columns)


def _likely_age_days(
    by_age: dict[float, pd.DataFrame], age_days: float, target_mpa: pd.Series
) -> pd.Series:
    """Return the first day on which the assured strength meets the target, within tested ages."""
    ages = np.array(list(by_age))
    over = np.column_stack([table["assured_mpa"] - target_mpa for table in by_age.values()])
    # An early break that passed promises nothing while the specified one may still fail.
    holds = (over >= 0) & ((ages >= age_days) | (over[:, ages == age_days] >= 0))
    after, rows = holds.argmax(axis=1), np.arange(len(over))
    before = np.maximum(after - 1, 0)
    rise = over[rows, after] - over[rows, before]
    share = np.divide(-over[rows, before], rise, out=np.ones(len(over)), where=rise > 0)
    days = ages[before] * (ages[after] / ages[before]) ** np.clip(share, 0, 1)
    return pd.Series(np.ceil(days.round(6)), target_mpa.index).where(holds.any(axis=1))


def _with_caveats(table: pd.DataFrame, too_soft: pd.Series, far: pd.DataFrame) -> pd.DataFrame:
    table.loc[table["is_suspect"], [*PREDICTED, "p_target", "likely_age_days"]] = np.nan
    unknown = table["predicted_mpa"].isna()
    table["note"] = ""
    table.loc[~table["in_range"], "note"] = "The mix is not quite like any that was tested."
    table.loc[table["is_unused"], "note"] = "A break at an age new to the model was not used."
    table.loc[table["is_suspect"], "note"] = "Very weak at an age new to the model: no forecast."
    for key in table.index[table["is_far"]]:
        names = ", ".join(map(title_of, far.columns[far.loc[key]]))
        outcome = "no forecast" if unknown[key] else "a rough forecast from its own break alone"
        table.loc[key, "note"] = f"{names} far outside the tested range: {outcome}."
    table.loc[too_soft, "note"] = "Too soft to test at its last break; any figure is a guess."
    table.loc[too_soft & ~unknown, "lower_mpa"] = 0.0
    table.loc[too_soft, "likely_age_days"] = np.nan
    # What cannot be forecast cannot be called safe.
    return table.assign(at_risk=too_soft | unknown)


def _weakest_first(table: pd.DataFrame) -> pd.DataFrame:
    # Chances near 0 or 1 tie, so the margin over the target settles those.
    order = table.assign(
        safe=~table["at_risk"],
        chance=table["p_target"].round(3).mask(table["predicted_mpa"].isna(), -1),
        margin=table["predicted_mpa"] / table["target_mpa"],
    ).sort_values(["safe", "chance", "margin", "predicted_mpa"], kind="stable")
    return table.loc[order.index].reset_index(drop=True)
