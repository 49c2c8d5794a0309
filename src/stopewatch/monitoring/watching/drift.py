"""Drift of the inputs: the latest samples against the reference period.

Strength itself is not tested here. Its spread is mostly that of the recipes in use, so the control
chart, which allows for the mix, has the say on it.
"""

from dataclasses import dataclass

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.scores import is_history
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.watching.shift import FEWEST_RECENT, FEWEST_REFERENCE, shift_p_value

PROVISIONAL_SAMPLES = 120
# A smaller reference can show a gross drift, but finding none in it proves little.
SOUND_REFERENCE_SAMPLES = 20
_MOST_REFERENCE_SAMPLES = 500
# Where one reading stands for several samples, as a weekly analysis does, readings are compared.
_SAMPLES_PER_READING = 3
_RECENT_READINGS, _REFERENCE_READINGS = 6, 52
# A drift stops being news once the champion has been trained on it and it is this old.
_NEWS_DAYS = 60


@dataclass(frozen=True)
class Reference:
    span: Span
    accepted: bool

    @classmethod
    def provisional(cls, tests: pd.DataFrame) -> "Reference":
        """Until QA accepts one: what the first champion was trained on, or the first samples."""
        samples = tests.drop_duplicates("sample_key").sort_values("plant_time")
        first = samples["plant_time"].head(PROVISIONAL_SAMPLES)
        trained = samples.loc[is_history(samples), "plant_time"]
        return cls(Span(0.0, float(max([0.0, *first.tail(1), *trained.tail(1)]))), False)

    def split(self, rows: pd.DataFrame, window_samples: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the reference rows and the recent ones, in time order. None is in both."""
        # Keys made from a mix are hashes, so this shuffles a campaign that was sorted by mix.
        rows = rows.sort_values(["plant_time", "sample_key"])
        inside = self.span.holds(rows["plant_time"])
        later = ~inside & (rows["plant_time"] >= self.span.since)
        if self.accepted:
            recent = rows[later].tail(window_samples)
        else:
            recent = rows.tail(min(window_samples, len(rows) // 3))
        return rows[inside & ~rows.index.isin(recent.index)].tail(_MOST_REFERENCE_SAMPLES), recent


@dataclass(frozen=True)
class ColumnDrift:
    """One compared column, with one value per sample and no blanks."""

    title: str
    reference: pd.Series
    recent: pd.Series
    # None where there are too few values to say.
    p_value: float | None

    # Against everything from the reference on that is no longer news.
    news_p_value: float | None

    @property
    def is_number(self) -> bool:
        return bool(pd.api.types.is_numeric_dtype(self.reference))


@dataclass(frozen=True)
class Drift:
    columns: list[ColumnDrift]
    # Each column's share of the significance (Bonferroni).
    threshold: float
    reference: pd.DataFrame
    recent: pd.DataFrame

    @property
    def tested(self) -> list[ColumnDrift]:
        return [column for column in self.columns if column.p_value is not None]

    def verdict(self, column: ColumnDrift) -> str:
        if column.p_value is None:
            return "insufficient"
        return "drift" if column.p_value < self.threshold else "steady"

    @property
    def drifted(self) -> list[ColumnDrift]:
        return [column for column in self.columns if self.verdict(column) == "drift"]

    @property
    def news(self) -> list[ColumnDrift]:
        return [column for column in self.drifted if (column.news_p_value or 0) < self.threshold]


def check_drift(
    samples: pd.DataFrame, reference: Reference, champion: StrengthModel | None, settings: Settings
) -> Drift:
    """`samples` has one row each, broken or not: a changed input need not wait for a break."""
    window, time = settings.monitoring.window_samples, samples["plant_time"]
    trained = samples["sample_key"].isin(champion.tests["sample_key"] if champion else [])
    is_old = trained & time.between(reference.span.since, time.max() - _NEWS_DAYS)
    timed = samples[["plant_time", "sample_key"]].assign(is_old=is_old)
    timed = timed.sort_values(["plant_time", "sample_key"])
    columns = [
        _compared(settings.field(name).title, timed.assign(value=samples[name]), reference, window)
        for name in watched_columns(samples, settings)
    ]
    n_tested = sum(column.p_value is not None for column in columns)
    threshold = settings.monitoring.drift_significance / max(n_tested, 1)
    return Drift(columns, threshold, *reference.split(samples, window))


def watched_columns(samples: pd.DataFrame, settings: Settings) -> list[str]:
    """The inputs, and what is measured on the fresh mix. Age and shape are the lab's choice."""
    fresh = [name for name, field in settings.fields.items() if field.role == "fresh"]
    names = dict.fromkeys([*settings.inputs, *fresh])
    return [
        name for name in names if name not in ("age_days", "specimen_shape") and name in samples
    ]


def _compared(title: str, rows: pd.DataFrame, reference: Reference, window: int) -> ColumnDrift:
    before, recent = reference.split(rows, window)
    known = rows.dropna(subset="value")
    readings = known[known["value"] != known["value"].shift()]
    if pd.api.types.is_numeric_dtype(rows["value"]) and len(known) >= _SAMPLES_PER_READING * len(
        readings
    ):
        count = max(readings.index.isin(recent.index).sum(), _RECENT_READINGS)
        # The first 120 samples hold too few readings to show how far they usually wander.
        times = readings["plant_time"]
        first = times[times < times.max() - 2 * _NEWS_DAYS].head(_REFERENCE_READINGS)
        until = max([reference.span.until or 0, *first])
        longer = reference if reference.accepted else Reference(Span(0.0, until), accepted=False)
        by_reading = longer.split(readings, count)
        if len(by_reading[0]) >= FEWEST_REFERENCE and len(by_reading[1]) >= FEWEST_RECENT:
            rows, (before, recent) = readings, by_reading
    is_past = (rows["is_old"] | rows.index.isin(before.index)) & ~rows.index.isin(recent.index)
    past = rows[is_past].tail(_MOST_REFERENCE_SAMPLES)
    earlier, latest, older = (side["value"].dropna() for side in (before, recent, past))
    if len(earlier) < FEWEST_REFERENCE or len(latest) < FEWEST_RECENT:
        return ColumnDrift(title, earlier, latest, None, None)
    p_values = (
        shift_p_value(side if len(side) > 1 else earlier, latest) for side in (earlier, older)
    )
    return ColumnDrift(title, earlier, latest, *p_values)
