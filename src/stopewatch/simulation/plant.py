"""A simulated paste plant and its lab, for the demo, the tests and the benchmarks.

One seed with and without a fault gives the same samples but for the fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.simulation.faults import Loss, Shift, deliveries
from stopewatch.simulation.laws import OXIDES, Floats, Law
from stopewatch.simulation.schedule import steady_samples, wandering, working_samples

__all__ = ["COLUMNS", "INPUTS", "Loss", "Scatter", "Shift", "Simulated", "simulate"]

INPUTS = ("age_days", "binder_pct", "solids_pct", *OXIDES)
COLUMNS = (
    *("sample_id", "specimen_id", "pour_id", "stope", "binder_lot", "operator"),
    *("cast_date", "test_date", *INPUTS, "slump_mm", "target_mpa", "ucs_mpa"),
)
WORKING_COLUMNS = (*COLUMNS, "planned_age_days", "pour_type", "volume_m3", "dry_tonnes")
STEADY_LOT_DAYS = 21
# How often a break is made so many days early or late.
DAYS_OFF = {-2: 0.02, -1: 0.06, 0: 0.76, 1: 0.1, 2: 0.06}
WILD_SHARE = 0.01


@dataclass(frozen=True)
class Scatter:
    """Standard deviations of log strength, by what shares each."""

    specimen: float
    test: float
    sample: float
    pour: float = 0.0
    lot: float = 0.0
    wander: float = 0.0
    season: float = 0.0
    memory_days: float = 30.0

    @classmethod
    def draw(cls, seed: int, roughness: float) -> Self:
        """Take from 0.6 to 1.4 times the sizes in a real site's 17 months of concrete tests.

        Those are 0.07 between tests, 0.14 between pours, and 0.08 with a memory of two months.
        The record names no lots and is too short to show seasons, so each gets a part of these.
        """
        rng = np.random.default_rng([seed, 3])
        *factors, memory = np.exp(rng.uniform(np.log(0.6), np.log(1.4), 4))
        tests, pours, slow = roughness * np.array([0.07, 0.14, 0.08]) * factors
        lot_share, season_share = rng.uniform(0.05, 0.25, 2)
        return cls(
            specimen=0.05,
            test=tests * np.sqrt(0.3),
            sample=tests * np.sqrt(0.55),
            pour=pours * np.sqrt(1 - lot_share),
            lot=pours * np.sqrt(lot_share),
            wander=slow * np.sqrt(1 - season_share),
            season=slow * np.sqrt(season_share),
            memory_days=60 * memory,
        )


STEADY = Scatter(specimen=0.05, test=np.sqrt(1 - 0.95**2) * 0.1, sample=0.95 * 0.1)


@dataclass(frozen=True)
class Simulated:
    # One row per specimen. A break after `last_day` is pending.
    values: pd.DataFrame
    # Row for row, the strengths without entry slips, those of pending breaks included.
    true_ucs_mpa: pd.Series
    law: Law
    first_day: pd.Timestamp
    last_day: pd.Timestamp
    scatter: Scatter
    # Standard deviation of the logarithm of one test about the law.
    test_scatter: float
    # By day, the log of 28-day strength over the law's: wander, season and losses.
    level: Floats
    columns: tuple[str, ...]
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
        return str(values[list(self.columns)].to_csv(index=False)).encode()


def simulate(
    seed: int,
    *,
    days: int = 365,
    samples_per_day: float = 2,
    ages_days: Sequence[int] = (7, 28),
    specimens: int = 3,
    start: date = date(2024, 1, 1),
    steady: bool = False,
    roughness: float = 1.0,
    losses: Sequence[Loss] = (),
    shifts: Sequence[Shift] = (),
    slips: int = 0,
) -> Simulated:
    """Run a working plant for some days. `roughness` multiplies its scatter.

    A `steady` plant instead pours daily and breaks on time, and its samples share no scatter.
    """
    rng = np.random.default_rng([seed, 1])
    law, first_day = Law.draw(seed), pd.Timestamp(start)
    scatter = STEADY if steady else Scatter.draw(seed, roughness)
    samples = (steady_samples if steady else working_samples)(rng, law, days, samples_per_day)
    day = samples["day"].to_numpy()
    for shift in shifts:
        unit = OXIDES[shift.column][1] if shift.column in OXIDES else 1
        samples[shift.column] += shift.by * unit * (day >= shift.from_day)
    samples = samples.round(
        {"slump_mm": 0, "solids_pct": 1, "binder_pct": 2, **dict.fromkeys(OXIDES, 2)}
    )
    samples["cast_date"] = first_day + pd.to_timedelta(day, unit="D")

    own = scatter.sample * rng.normal(size=len(samples))
    pour = scatter.pour * rng.normal(size=len(samples))[pd.factorize(samples["pour_id"])[0]]
    level = scatter.wander * wandering(rng, days, scatter.memory_days)
    for loss in losses:
        level += np.log1p(-loss.on(np.arange(float(days))))
    samples["binder_lot"], lot, season = _lots_and_seasons(seed, days, day, losses, scatter)
    samples["shared"] = own + pour + lot + level[day]

    tests = samples.merge(pd.DataFrame({"age_days": np.array(ages_days, float)}), how="cross")
    if not steady:
        off_days = rng.choice(list(DAYS_OFF), len(tests), p=list(DAYS_OFF.values()))
        tests["planned_age_days"] = tests["age_days"]
        tests["age_days"] += np.where(tests["age_days"] >= 7, off_days, 0)
    # Cold slows the early gain of strength more than the late.
    weather = season[tests["day"]] * (28 / tests["age_days"]) ** 0.2
    error = tests["shared"] + weather + scatter.test * rng.normal(size=len(tests))
    tests["ucs_mpa"] = law.strength_mpa(tests) * np.exp(error)
    tests["test_date"] = tests["cast_date"] + pd.to_timedelta(tests["age_days"], unit="D")

    columns = COLUMNS if steady else WORKING_COLUMNS
    values = _specimens(rng, tests, specimens, scatter, 0 if steady else WILD_SHARE)
    values = values[list(columns)].assign(
        source_sheet="simulated", source_row=values.index + 2, source_column="ucs_mpa"
    )
    last_day = first_day + pd.Timedelta(days=days - 1)
    recorded = _with_slips(_known_on(values, last_day), slips, np.random.default_rng([seed, 2]))
    shared = [scatter.sample, scatter.pour, scatter.lot, scatter.wander, scatter.season]
    total = float(np.linalg.norm([*shared, scatter.test, scatter.specimen / np.sqrt(specimens)]))
    truth = values["ucs_mpa"], law, first_day, last_day, scatter, total, level + season
    return Simulated(recorded, *truth, columns)


def _lots_and_seasons(
    seed: int, days: int, day: Floats, losses: Sequence[Loss], scatter: Scatter
) -> tuple[list[str], Floats, Floats]:
    """Return each sample's lot and that lot's effect, and the season's effect on each day."""
    rng = np.random.default_rng([seed, 4])
    phase, effect_by_day = rng.uniform(0, 2 * np.pi), scatter.lot * rng.normal(size=days)
    if scatter.lot:
        delivered = deliveries([0, *rng.integers(10, 36, days).cumsum()], losses, longest_days=20)
    else:
        delivered = deliveries(range(0, days, STEADY_LOT_DAYS), losses, longest_days=np.inf)
    number = np.searchsorted(delivered, day, side="right")
    season = np.sqrt(2) * scatter.season * np.sin(2 * np.pi * np.arange(days) / 365.25 + phase)
    return [f"LOT-{i:03d}" for i in number], effect_by_day[np.take(delivered, number - 1)], season


def _specimens(
    rng: np.random.Generator, tests: pd.DataFrame, count: int, scatter: Scatter, wild_share: float
) -> pd.DataFrame:
    values = tests.loc[tests.index.repeat(count)].reset_index(drop=True)
    number, n = values.groupby("sample_id").cumcount() + 1, len(values)
    error = scatter.specimen * rng.normal(size=n)
    # Most wild specimens are low: cracked in the mould, or capped askew.
    wild = rng.uniform(0.25, 0.7, n) * rng.choice([-1, 1], n, p=[0.75, 0.25])
    return values.assign(
        specimen_id=values["sample_id"] + "-" + number.astype("str"),
        ucs_mpa=(values["ucs_mpa"] * np.exp(error + wild * (rng.random(n) < wild_share))).round(3),
    )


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
