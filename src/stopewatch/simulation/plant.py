"""A simulated paste plant and its lab, for the demo, the tests and the benchmarks.

Faults draw no random numbers from the plant's own stream, so one seed with and without a fault
gives the same samples but for the fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.simulation.laws import OXIDES, USUAL_BINDER_PCT, USUAL_SOLIDS_PCT, Floats, Law

INPUTS = ("age_days", "binder_pct", "solids_pct", *OXIDES)
COLUMNS = (
    *("sample_id", "specimen_id", "pour_id", "stope", "binder_lot", "operator"),
    *("cast_date", "test_date", *INPUTS, "slump_mm", "target_mpa", "ucs_mpa"),
)
# Bulk fill, the usual mix, and plugs or sill mats.
DOSES_PCT = (USUAL_BINDER_PCT - 1.5, USUAL_BINDER_PCT, USUAL_BINDER_PCT + 2)
OPERATORS = ("Shift A", "Shift B", "Shift C", "Shift D")
LOT_DAYS = 21
POURS_PER_STOPE = 6
WANDER_DAYS = 30


@dataclass(frozen=True)
class Loss:
    """Samples cast from `from_day` are weaker by `fraction`; a negative one is a gain.

    A step comes with a new binder lot, which lasts as long as the loss.
    """

    fraction: float
    from_day: int
    ramp_days: int = 0
    until_day: int | None = None

    def on(self, day: Floats) -> Floats:
        reached = np.clip((day - self.from_day) / self.ramp_days, 0, 1) if self.ramp_days else 1
        ended = day >= (np.inf if self.until_day is None else self.until_day)
        return np.where((day >= self.from_day) & ~ended, self.fraction * reached, 0.0)


@dataclass(frozen=True)
class Shift:
    """From `from_day` an input moves: an oxide by standard deviations, others in their own unit."""

    column: str
    by: float
    from_day: int


@dataclass(frozen=True)
class Simulated:
    # One row per specimen. A break after `last_day` is pending.
    values: pd.DataFrame
    # Row for row, the strengths without entry slips, those of pending breaks included.
    true_ucs_mpa: pd.Series
    law: Law
    first_day: pd.Timestamp
    last_day: pd.Timestamp
    # Standard deviation of the logarithm of one test about the law.
    test_scatter: float
    inputs: tuple[str, ...] = INPUTS

    def date_of(self, day: int) -> pd.Timestamp:
        return self.first_day + pd.Timedelta(days=day)

    def until(self, day: int) -> pd.DataFrame:
        """Return the lab's records as they stood on the evening of that day, counted from 0."""
        return _known_on(self.values, self.date_of(day))

    def tests(self, day: int | None = None) -> pd.DataFrame:
        """Return one row per measured test, by the evening of `day` if given."""
        values = self.values if day is None else self.until(day)
        return combine_specimens(values.assign(sample_key=values["sample_id"]), self.inputs)

    def csv(self, day: int | None = None) -> bytes:
        """Return the records as a file with canonical headers, by the evening of `day` if given."""
        values = self.values if day is None else self.until(day)
        return str(values[list(COLUMNS)].to_csv(index=False)).encode()


def simulate(
    seed: int,
    *,
    days: int = 365,
    samples_per_day: float = 2,
    ages_days: Sequence[int] = (7, 28),
    specimens: int = 3,
    start: date = date(2024, 1, 1),
    scatter: float = 0.10,
    specimen_scatter: float = 0.05,
    pour_scatter: float = 0.0,
    wander: float = 0.0,
    analysis_days: int = 0,
    losses: Sequence[Loss] = (),
    shifts: Sequence[Shift] = (),
    slips: int = 0,
) -> Simulated:
    """Run a plant for some days.

    Scatters are standard deviations of log strength: between samples (mostly shared by a sample's
    ages), between specimens, between pours, and of a level that wanders over about a month. With
    `analysis_days`, one XRF analysis stands for all the samples of so many days.
    """
    rng = np.random.default_rng([seed, 1])
    law, first_day = Law.draw(seed), pd.Timestamp(start)
    samples = _samples(rng, law, days, samples_per_day, analysis_days)
    day = samples["day"].to_numpy()
    for shift in shifts:
        unit = OXIDES[shift.column][1] if shift.column in OXIDES else 1
        samples[shift.column] += shift.by * unit * (day >= shift.from_day)
    samples = samples.round({"slump_mm": 0, "solids_pct": 1, **dict.fromkeys(OXIDES, 2)})
    samples["binder_pct"] = samples["binder_pct"].round(2)
    samples["binder_lot"] = _lots(day, losses)
    samples["cast_date"] = first_day + pd.to_timedelta(day, unit="D")

    pour = pd.factorize(samples["pour_id"])[0]
    shared = (
        0.95 * scatter * rng.normal(size=len(samples))
        + pour_scatter * rng.normal(size=len(samples))[pour]
        + wander * _wandering(rng, days)[day]
    )
    samples["factor"] = np.exp(shared) * np.prod([1 - loss.on(day) for loss in losses], axis=0)

    tests = samples.merge(pd.DataFrame({"age_days": np.array(ages_days, float)}), how="cross")
    own = np.sqrt(1 - 0.95**2) * scatter * rng.normal(size=len(tests))
    tests["ucs_mpa"] = law.strength_mpa(tests) * tests["factor"] * np.exp(own)
    tests["test_date"] = tests["cast_date"] + pd.to_timedelta(tests["age_days"], unit="D")

    values = tests.loc[tests.index.repeat(specimens)].reset_index(drop=True)
    number = values.groupby("sample_id").cumcount() + 1
    values["specimen_id"] = values["sample_id"] + "-" + number.astype("str")
    strength = values["ucs_mpa"] * np.exp(specimen_scatter * rng.normal(size=len(values)))
    values = values[list(COLUMNS)].assign(
        ucs_mpa=strength.round(3),
        source_sheet="simulated",
        source_row=values.index + 2,
        source_column="ucs_mpa",
    )
    last_day = first_day + pd.Timedelta(days=days - 1)
    recorded = _with_slips(_known_on(values, last_day), slips, np.random.default_rng([seed, 2]))
    parts = [scatter, pour_scatter, wander, specimen_scatter / np.sqrt(specimens)]
    test_scatter = float(np.linalg.norm(parts))
    return Simulated(recorded, values["ucs_mpa"], law, first_day, last_day, test_scatter)


def _samples(
    rng: np.random.Generator, law: Law, days: int, per_day: float, analysis_days: int
) -> pd.DataFrame:
    """One pour a day, each with one of the plant's three doses, batched imperfectly."""
    n = int(days * per_day)
    day = (np.arange(n) / per_day).astype(int)
    pour = pd.factorize(day)[0]
    dose_pct = rng.choice(DOSES_PCT, size=n, p=(0.35, 0.45, 0.2))[pour]
    solids_pct = USUAL_SOLIDS_PCT + rng.normal(0, 1.3, n)
    analysis = day // analysis_days if analysis_days else np.arange(n)
    planned = {"binder_pct": dose_pct, "solids_pct": USUAL_SOLIDS_PCT, "age_days": 28}
    return pd.DataFrame(
        {
            "day": day,
            "sample_id": [f"S{i + 1:05d}" for i in range(n)],
            "pour_id": [f"P{i + 1:04d}" for i in pour],
            "stope": [f"ST-{101 + i // POURS_PER_STOPE}" for i in pour],
            "operator": rng.choice(OPERATORS, size=n),
            "binder_pct": dose_pct + rng.normal(0, 0.3, n),
            "solids_pct": solids_pct,
            **{
                name: rng.normal(mean, sd, max(n, days))[analysis]
                for name, (mean, sd) in OXIDES.items()
            },
            "slump_mm": 200 - 12 * (solids_pct - USUAL_SOLIDS_PCT) + rng.normal(0, 8, n),
            "target_mpa": (0.75 * law.strength_mpa(pd.DataFrame(planned))).round(2),
        }
    )


def _lots(day: Floats, losses: Sequence[Loss]) -> list[str]:
    deliveries = set(range(0, int(day.max(initial=0)) + 1, LOT_DAYS))
    for loss in losses:
        if not loss.ramp_days:
            end = np.inf if loss.until_day is None else loss.until_day
            deliveries = {d for d in deliveries if not loss.from_day < d < end}
            deliveries |= {loss.from_day, loss.until_day or 0}
    return [f"LOT-{i:03d}" for i in np.searchsorted(sorted(deliveries), day, side="right")]


def _wandering(rng: np.random.Generator, days: int) -> Floats:
    """A level with standard deviation 1 that forgets itself over WANDER_DAYS."""
    memory = np.exp(-1 / WANDER_DAYS)
    level = rng.normal(size=days)
    for i in range(1, days):
        level[i] = memory * level[i - 1] + np.sqrt(1 - memory**2) * level[i]
    return level


def _known_on(values: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    cast = values[values["cast_date"] <= today]
    broken = cast["test_date"] <= today
    return cast.assign(
        ucs_mpa=cast["ucs_mpa"].where(broken), state=np.where(broken, "measured", "pending")
    )


def _with_slips(values: pd.DataFrame, slips: int, rng: np.random.Generator) -> pd.DataFrame:
    """Mistype some measured rows, in ways that validation should hold."""
    typos = (("ucs_mpa", 1000), ("solids_pct", 10), ("ucs_mpa", -1), ("solids_pct", 0.01))
    rows = rng.choice(values.index[values["state"] == "measured"], size=slips, replace=False)
    for i, row in enumerate(rows):
        column, factor = typos[i % len(typos)]
        values.loc[row, column] = round(factor * values.loc[row, column], 3)
    return values
