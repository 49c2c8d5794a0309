"""What a simulated plant pours and when: a row per sample, with its mix and its target."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.simulation.laws import OXIDES, USUAL_BINDER_PCT, USUAL_SOLIDS_PCT, Floats, Law

# Bulk fill, the usual mix, and plugs.
DOSES_PCT = (USUAL_BINDER_PCT - 1.5, USUAL_BINDER_PCT, USUAL_BINDER_PCT + 2)
OPERATORS = ("Shift A", "Shift B", "Shift C", "Shift D")
POURS_PER_STOPE = 6
SOLIDS_DENSITY_T_M3 = 2.9
# One XRF analysis stands for a week of samples, and the ore changes over a few weeks.
ANALYSIS_DAYS = 7
ORE_MEMORY_WEEKS = 2


def steady_samples(rng: np.random.Generator, law: Law, days: int, per_day: float) -> pd.DataFrame:
    """One pour a day, each with any of the three doses, and an analysis for every sample."""
    n = int(days * per_day)
    day = (np.arange(n) / per_day).astype(int)
    pour = pd.factorize(day)[0]
    dose_pct = rng.choice(DOSES_PCT, size=n, p=(0.35, 0.45, 0.2))[pour]
    solids_pct = USUAL_SOLIDS_PCT + rng.normal(0, 1.3, n)
    return pd.DataFrame(
        {
            "day": day,
            "sample_id": [f"S{i + 1:05d}" for i in range(n)],
            "pour_id": [f"P{i + 1:04d}" for i in pour],
            "stope": [f"ST-{101 + i // POURS_PER_STOPE}" for i in pour],
            "operator": rng.choice(OPERATORS, size=n),
            "binder_pct": dose_pct + rng.normal(0, 0.3, n),
            "solids_pct": solids_pct,
            **{name: rng.normal(mean, sd, max(n, days))[:n] for name, (mean, sd) in OXIDES.items()},
            "slump_mm": _slump_mm(rng, solids_pct),
            "target_mpa": (0.75 * _planned_mpa(law, dose_pct)).round(2),
        }
    )


def working_samples(rng: np.random.Generator, law: Law, days: int, per_day: float) -> pd.DataFrame:
    """Stopes filled one after another, with `per_day` samples on average from each day's pour."""
    pours = pd.DataFrame(_campaigns(rng, days))
    pours["pour_id"] = [f"P{i + 1:04d}" for i in pours.index]
    pours["solids_pct"] = USUAL_SOLIDS_PCT + rng.normal(0, 1.0, len(pours))
    share = pours["solids_pct"] / 100
    pours["dry_tonnes"] = (
        pours["volume_m3"] * share / (share / SOLIDS_DENSITY_T_M3 + 1 - share)
    ).round()
    pours["target_mpa"] = (20 * 0.62 * _planned_mpa(law, pours["binder_pct"])).round() / 20

    counts = 1 + rng.binomial(round(2 * max(per_day - 1, 0)), 0.5, len(pours))
    samples = pours.loc[pours.index.repeat(counts)].reset_index(drop=True)
    n, week = len(samples), samples["day"].to_numpy() // ANALYSIS_DAYS
    solids_pct = samples["solids_pct"].to_numpy() + rng.normal(0, 0.8, n)
    return samples.assign(
        sample_id=[f"S{i + 1:05d}" for i in range(n)],
        operator=rng.choice(OPERATORS, size=n),
        binder_pct=samples["binder_pct"] + rng.normal(0, 0.2, n),
        solids_pct=solids_pct,
        **{
            name: mean + sd * wandering(rng, week.max() + 1, ORE_MEMORY_WEEKS)[week]
            for name, (mean, sd) in OXIDES.items()
        },
        slump_mm=_slump_mm(rng, solids_pct),
    )


def wandering(rng: np.random.Generator, steps: int, memory_steps: float) -> Floats:
    """Return a series with standard deviation 1 that forgets itself over `memory_steps`."""
    memory = np.exp(-1 / memory_steps)
    level = rng.normal(size=steps)
    for i in range(1, steps):
        level[i] = memory * level[i - 1] + np.sqrt(1 - memory**2) * level[i]
    return level


def _campaigns(rng: np.random.Generator, days: int) -> Iterator[dict[str, Any]]:
    """A plug, a wait while it sets, the main pour over several days, and a gap."""
    day, number = 0, 101
    while True:
        main_pct = rng.choice(DOSES_PCT[:2])
        for pour_type, dose_pct, pour_days, wait_days in (
            ("plug", DOSES_PCT[2], rng.integers(1, 3), rng.integers(1, 4)),
            ("main", main_pct, rng.integers(4, 11), rng.integers(0, 6)),
        ):
            for _ in range(pour_days):
                if day >= days:
                    return
                yield {
                    "day": day,
                    "stope": f"ST-{number}",
                    "pour_type": pour_type,
                    "binder_pct": dose_pct,
                    "volume_m3": 10.0 * rng.integers(60, 150),
                }
                day += 1
            day += int(wait_days)
        # Now and then the mill is shut down, or no stope is ready.
        day += int(rng.integers(7, 21) * (rng.random() < 0.08))
        number += 1


def _planned_mpa(law: Law, dose_pct: Floats) -> Floats:
    planned = {"binder_pct": dose_pct, "solids_pct": USUAL_SOLIDS_PCT, "age_days": 28}
    return law.strength_mpa(pd.DataFrame(planned))


def _slump_mm(rng: np.random.Generator, solids_pct: Floats) -> Floats:
    return 200 - 12 * (solids_pct - USUAL_SOLIDS_PCT) + rng.normal(0, 8, len(solids_pct))
