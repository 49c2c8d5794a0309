"""Input, prediction and target drift: the latest samples against the reference period."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.scores import is_history
from stopewatch.monitoring.shift import FEWEST_RECENT, FEWEST_REFERENCE, shift_p_value
from stopewatch.monitoring.timeline import Span

Group = Literal["input", "prediction", "target"]

PROVISIONAL_SAMPLES = 120
# A smaller reference can show a gross drift, but finding none in it proves little.
SOUND_REFERENCE_SAMPLES = 20
_MOST_REFERENCE_SAMPLES = 500
_MOST_AGES = 6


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

    group: Group
    title: str
    reference: pd.Series
    recent: pd.Series
    # None where there are too few values to say.
    p_value: float | None

    @classmethod
    def compare(
        cls, group: Group, title: str, reference: pd.Series, recent: pd.Series
    ) -> "ColumnDrift":
        reference, recent = reference.dropna(), recent.dropna()
        enough = len(reference) >= FEWEST_REFERENCE and len(recent) >= FEWEST_RECENT
        p_value = shift_p_value(reference, recent) if enough else None
        return cls(group, title, reference, recent, p_value)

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


def check_drift(
    samples: pd.DataFrame,
    tests: pd.DataFrame,
    reference: Reference,
    champion: StrengthModel | None,
    settings: Settings,
) -> Drift:
    """`samples` has one row each, broken or not: a changed input need not wait for a break."""
    window = settings.monitoring.window_samples
    before, recent = reference.split(samples, window)
    columns = [
        ColumnDrift.compare("input", settings.field(name).title, before[name], recent[name])
        for name in watched_columns(samples, settings)
    ]
    if champion and len(before) and tests["age_days"].notna().any():
        # One model and one age on both sides, so that only the mixes can differ.
        counts = tests["age_days"].value_counts()
        age_days = float(counts.index[counts >= counts.max() / 2].max())
        mixes = pd.concat([before, recent]).drop(columns="cast_date").assign(age_days=age_days)
        predicted = pd.Series(champion.mean_mpa(mixes))
        title = f"Predicted strength at {age_days:g} days (MPa)"
        sides = predicted.iloc[: len(before)], predicted.iloc[len(before) :]
        columns.append(ColumnDrift.compare("prediction", title, *sides))
    columns += _strength_by_age(tests, reference, window)
    n_tested = sum(column.p_value is not None for column in columns)
    return Drift(columns, settings.monitoring.drift_significance / max(n_tested, 1), before, recent)


def watched_columns(samples: pd.DataFrame, settings: Settings) -> list[str]:
    """The inputs, and what is measured on the fresh mix. Age has strength columns of its own."""
    fresh = [name for name, field in settings.fields.items() if field.role == "fresh"]
    names = dict.fromkeys([*settings.inputs, *fresh])
    return [name for name in names if name != "age_days" and name in samples]


def _strength_by_age(tests: pd.DataFrame, reference: Reference, window: int) -> list[ColumnDrift]:
    # Only the ages still in use: an abandoned one would repeat its last verdict for ever.
    latest = tests.sort_values("value_id").tail(4 * window)["age_days"]
    columns = []
    for age_days in sorted(latest.value_counts().index[:_MOST_AGES]):
        at_age = tests.loc[tests["age_days"] == age_days, ["sample_key", "plant_time", "ucs_mpa"]]
        before, recent = reference.split(at_age.drop_duplicates("sample_key"), window)
        title = f"Measured strength at {age_days:g} days (MPa)"
        columns.append(ColumnDrift.compare("target", title, before["ucs_mpa"], recent["ucs_mpa"]))
    return columns
