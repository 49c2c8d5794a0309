"""A simulated year of one plant, kept as a register: a row per sample, and two header rows."""

from datetime import date, timedelta

import numpy as np

HEADERS = (
    "Sample,Date cast,Stope,Pour type,Binder type,Binder (% of solids),Solids (%),Dry tonnes,"
    "Design UCS (kPa),Design age (days),7 day,,,28 day,,,56 day,,\n"
    + "," * 9
    + ",Date tested,UCS A (kPa),UCS B (kPa)" * 3
    + "\n"
)


def strength_kpa(binder_pct, solids_pct, age_days, binder_type):
    half_days = 8 if binder_type == "GP" else 20
    return 210 * binder_pct * np.exp(0.06 * (solids_pct - 74)) * age_days / (age_days + half_days)


def register(samples=120):
    """Return the file, and how many strengths it holds."""
    random, today, lines, count = np.random.default_rng(0), date.today(), [], 0
    for number in range(samples):
        cast = today - timedelta(days=365 - 3 * number)
        is_plug, kind = number % 6 < 2, ("GP", "Slag blend")[number // 6 % 2]
        binder_pct = round(random.normal(7 if is_plug else 4.5, 0.4), 1)
        solids_pct, target_days = round(random.normal(74, 1), 1), 28 if kind == "GP" else 56
        cells = [f"R{number + 1}", cast, f"{400 + number // 6}-1", "Plug" if is_plug else "Main"]
        cells += [kind, binder_pct, solids_pct, 800, 800 if is_plug else 450, target_days]
        for planned_days in (7, 28, 56):
            age_days = planned_days + int(random.integers(-2, 3))
            tested = cast + timedelta(days=age_days)
            if planned_days > target_days or tested >= today:
                cells += [""] * 3
                continue
            mean_kpa = strength_kpa(binder_pct, solids_pct, age_days, kind)
            cells += [tested, *np.round(mean_kpa * random.lognormal(0, 0.05, 2))]
            count += 2
        lines.append(",".join(map(str, cells)))
    return (HEADERS + "\n".join(lines)).encode(), count
