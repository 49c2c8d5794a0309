"""Which samples a forecast covers, and the age and target that each is forecast for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.record.states import BROKEN, Origin, State, Status
from stopewatch.domain.settings import Settings

KEY = "sample_key"
OF_SAMPLE = [
    "sample_id", "pour_id", "stope", "pour_type", "binder_lot", "origin", "cast_date",
    "target_mpa", "target_age_days",
]  # fmt: skip
OF_SPECIMEN = ["age_days", "planned_age_days", "test_date", "state", "status", "ucs_mpa"]


@dataclass(frozen=True)
class ForecastBrief:
    """What is asked. With no age and no date, each sample is forecast at its own target age."""

    age_days: float | None = None
    on: date | None = None
    stope: str | None = None
    # Replaces every sample's own target.
    target_mpa: float | None = None

    def __post_init__(self) -> None:
        if self.age_days is not None and self.on is not None:
            raise StopewatchError("Give an age or a date, not both.")
        if self.target_mpa is not None:
            checks.check_target(self.target_mpa)


def tidied(values: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
    """Give the values every column that a forecast reads, with the accepted ones first."""
    values = values.reindex(columns=list(dict.fromkeys([KEY, *OF_SAMPLE, *inputs, *OF_SPECIMEN])))
    values = values.assign(
        is_held=values["status"].eq(Status.HELD),
        is_broken=values["state"].isin(BROKEN),
        planned_age_days=values["planned_age_days"].fillna(values["age_days"]),
        cast_date=pd.to_datetime(values["cast_date"]),
        test_date=pd.to_datetime(values["test_date"]),
    )
    return values.sort_values("is_held", kind="stable").reset_index(drop=True)


def cells_by_sample(values: pd.DataFrame) -> pd.DataFrame:
    return (
        values.drop(columns=[*OF_SPECIMEN, "is_held", "is_broken"]).groupby(KEY, sort=False).first()
    )


def selected(
    values: pd.DataFrame,
    brief: ForecastBrief,
    settings: Settings,
    failed_keys: Collection[str],
    today: date,
) -> pd.DataFrame:
    """Return the samples to list, and with them the rest of their pours and stopes.

    `is_listed` marks the first. `is_open` marks one that still lacks the break at its target age,
    and `is_curing` one whose forecast age has not yet gone by.
    """
    samples = cells_by_sample(values)
    own_target = samples["target_mpa"].where(samples["target_mpa"] > 0).astype(float)
    target_age = samples["target_age_days"].astype(float).fillna(settings.site.target_age_days)
    age_days = target_age if brief.age_days is None else pd.Series(brief.age_days, samples.index)
    in_use = values[values["is_broken"] & ~values["is_held"]]
    last_planned = in_use.groupby(KEY)["planned_age_days"].max().reindex(samples.index)

    def awaits(age: pd.Series) -> pd.Series:
        return ~((last_planned > age) | takes(age, last_planned))

    # Age is counted to the newest date on record, so a record that has not been brought up to
    # date does not hide its newest fill.
    dates = pd.concat([samples["cast_date"], in_use["test_date"]])
    now_days = (dates[dates <= pd.Timestamp(today)].max() - samples["cast_date"]).dt.days
    is_open, horizon = awaits(target_age), np.maximum(age_days, target_age)
    has_due = samples.index.isin(values.loc[values["state"].eq(State.PENDING), KEY])
    is_curing = ~(now_days > horizon) | (takes(horizon, now_days) & (is_open | has_due))
    # An overdue sample stays in at its target age: the forecast is all there is to say of it.
    is_overdue = is_open & (takes(target_age, age_days) | (brief.stope is not None))
    is_listed = awaits(age_days) & (is_curing | is_overdue)
    if brief.on is not None:
        if samples["cast_date"].isna().all():
            raise StopewatchError("No sample has a cast date, so give an age in place of a date.")
        age_days = (pd.Timestamp(brief.on) - samples["cast_date"]).dt.days
        is_listed = is_open & (is_curing | (brief.stope is not None))
    samples = samples.assign(
        sample_id=samples["sample_id"].astype("str").fillna(samples.index.to_series()),
        origin=samples["origin"].astype("str").fillna(Origin.PLANT.value),
        target_mpa=brief.target_mpa or own_target.fillna(settings.site.target_mpa or np.nan),
        target_age_days=target_age,
        age_days=age_days.astype(float),
        is_listed=is_listed,
        is_open=is_open,
        is_curing=is_curing,
    )
    if brief.stope is not None:
        return samples[samples["stope"] == brief.stope]
    has_just_failed = samples.index.isin(failed_keys) & takes(target_age, now_days)
    current = samples[(is_listed & is_curing) | has_just_failed]
    beside = [samples[name].isin(current[name].dropna()) for name in ("stope", "pour_id")]
    return samples[is_listed | has_just_failed | beside[0] | beside[1]]
