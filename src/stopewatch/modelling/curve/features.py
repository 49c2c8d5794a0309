"""The scales on which strength is nearly linear, standardised on the training tests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.mix import PROPORTIONS, amounts
from stopewatch.domain.vocabulary import AMOUNTS, BINDERS, FIELDS, FILLERS
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.curve.kernel import KernelPoints
from stopewatch.modelling.inputs import AGE, ages_days

# Far outside the tested range the answer is "unknown"; this only keeps it finite.
FARTHEST = 8.0
# A plant that holds an input steady must not have its jitter stretched into a trend.
LEAST_RELATIVE_SPREAD = 0.05
# Bell curves along one standardised input. Their sum can bend that input's effect alone.
BUMP_CENTRES = np.linspace(-2.4, 2.4, 9)
BUMP_WIDTH = 0.6
# A mix with none of a dose still has a strength. In logs it lies at this share of the mean dose.
LEAST_DOSE_SHARE = 0.3
OLDEST_DAYS = 10_000
BINDER_DENSITY_T_M3 = 3.1
# The usual k-values: how much cement one part of each binder stands for. The fit corrects them.
CEMENT_WORTH = {"cement": 1.0, "slag": 0.6, "fly_ash": 0.3}


@dataclass(frozen=True)
class Features:
    """Turns `Inputs.numbers` into points. The other lists pick from `names`.

    `material` describe the tailings rather than the mix; `laws` restate other features.
    `logged` has what is added to an input before its logarithm is taken.
    """

    names: list[str]
    logged: dict[str, float]
    material: list[str]
    laws: list[str]
    bumped: list[str]
    centre: Floats
    scale: Floats
    age_centre: Floats
    age_scale: Floats

    @classmethod
    def learn(cls, numbers: pd.DataFrame, categories: list[str]) -> Self:
        logged = _doses(numbers)
        laws = _laws(numbers)
        laws = {name: column for name, column in laws.items() if column.nunique() > 1}
        mix = pd.DataFrame(_basics(numbers, logged) | laws).dropna(axis=1, how="all")
        if mix.columns.empty:
            mix["log binder"] = 0.0  # Only the age is known, so all tests are of one mix.
        material = [
            name
            for name in mix
            if (name in FIELDS and FIELDS[name].role == "material")
            or name.startswith(tuple(f"{category} = " for category in categories))
        ]
        bumped = [name for name in mix if name not in material and mix[name].nunique() > 2]
        in_logs = mix.columns.isin(list(logged)) | mix.columns.astype(str).str.startswith("log ")
        least = LEAST_RELATIVE_SPREAD * np.where(in_logs, 2, mix.abs().max().replace(0, 1))
        # By its deviation alone, a value that few tests have would seem enormously far away.
        scale = np.max([mix.std(ddof=0), (mix.max() - mix.min()) / 5, least], axis=0)
        age = _age(tested_days(numbers))
        return cls(
            list(mix), logged, material, list(laws), bumped,
            mix.mean().to_numpy(dtype=float), np.where(mix.isin([0, 1]).all(), 1.0, scale),
            age.mean(axis=0), np.maximum(age.std(axis=0), [0.5, 0.12]),
        )  # fmt: skip

    def points(self, numbers: pd.DataFrame) -> KernelPoints:
        """Return mixes whose columns are `names`, then the bumps of each of `bumped`."""
        columns = _basics(numbers, self.logged) | _laws(numbers)
        mix = pd.DataFrame({name: columns[name] for name in self.names}, numbers.index, dtype=float)
        mix = np.nan_to_num((mix.to_numpy() - self.centre) / self.scale).clip(-FARTHEST, FARTHEST)
        age = self.ages(tested_days(numbers))
        mixes, mix_of = np.unique(mix, axis=0, return_inverse=True)
        ages, age_of = np.unique(age, axis=0, return_inverse=True)
        bumped = mixes[:, [self.names.index(name) for name in self.bumped], None]
        bumps = np.exp(-(((bumped - BUMP_CENTRES) / BUMP_WIDTH) ** 2))
        bumps = bumps.reshape(len(mixes), len(self.bumped) * len(BUMP_CENTRES))
        return KernelPoints(np.hstack([mixes, bumps]), ages, mix_of, age_of)

    def ages(self, days: Floats) -> Floats:
        return (_age(days) - self.age_centre) / self.age_scale

    def materials(self, points: KernelPoints) -> Floats:
        """Return what describes the material of each distinct mix."""
        return points.mixes[:, np.flatnonzero(np.isin(self.names, self.material))]

    def plain(self, points: KernelPoints) -> Floats:
        """Return the distinct mixes by what was recorded of them, without laws or bumps."""
        return points.mixes[:, : len(self.names) - len(self.laws)]


def tested_days(numbers: pd.DataFrame) -> Floats:
    """Return each row's age. Where the site records none, all are alike."""
    return np.nan_to_num(ages_days(numbers), nan=28).clip(0, OLDEST_DAYS)


def _doses(numbers: pd.DataFrame) -> dict[str, float]:
    """Return the inputs, whatever their names, that strength is likely to follow a power of."""
    has_proportions = numbers[["binder_pct", "water_binder_ratio"]].notna().any(axis=None)
    others = (AGE, "curing_temp_c", *PROPORTIONS, *(AMOUNTS if has_proportions else ()))
    return {
        str(name): max(0.0, float(LEAST_DOSE_SHARE * column.mean() - column.min()))
        for name, column in numbers.items()
        if name not in others and 0 <= 2 * column.min() < column.max() and column.nunique() > 2
    }


def _basics(numbers: pd.DataFrame, logged: dict[str, float]) -> dict[str, pd.Series]:
    """Return the inputs, with the proportions in logs: strength is near a power of each."""
    columns = {
        "log binder": np.log(numbers["binder_pct"].clip(lower=0.1)),
        "log water/binder": np.log(_water_binder(numbers)),
        "log water/solids": np.log(100 / numbers["solids_pct"].clip(1, 99.9) - 1),
    }
    for name, column in numbers.items():
        if name in logged:
            columns[name] = np.log((column + logged[name]).clip(lower=1e-9))
        elif name not in (AGE, *PROPORTIONS):
            columns[name] = column
    mass = amounts(numbers)
    if "water" in mass and mass.columns.isin(BINDERS).any() and mass.columns.isin(FILLERS).any():
        for name in numbers.columns.intersection(list(AMOUNTS)):
            if len(mass.columns) == 3:
                del columns[name]  # The proportions say it all.
            elif not name.endswith("_kg_m3"):
                columns[name] = columns[name] / _positive(mass.sum(axis=1))  # Any size of batch.
    if "curing_temp_c" in numbers:
        # Below zero, ice binds the fill. Frozen ground gains strength as the root of the frost.
        columns["root of the frost"] = np.sqrt((-numbers["curing_temp_c"]).clip(lower=0))
    return columns


def _laws(numbers: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the ratios that concrete practice has found strength to follow."""
    mass = amounts(numbers)
    binders = mass[mass.columns.intersection(BINDERS)]
    if len(binders.columns) < 2:
        # Féret's law: strength follows the binder's share of the paste, by volume.
        paste_share = 1 / (1 + BINDER_DENSITY_T_M3 * _water_binder(numbers))
        return {
            "log binder in paste": np.log(paste_share),
            "binder, not in logs": numbers["binder_pct"],
        }
    binder = _positive(binders.sum(axis=1))
    laws = {f"{name} in binder": column / binder for name, column in binders.items()}
    if "cement" in mass:
        # Slag and ash add little early on, but without any cement the fill still sets.
        cement_share = laws["cement in binder"].clip(lower=0) + 0.04
        worth = sum(CEMENT_WORTH.get(name, 0.5) * laws[f"{name} in binder"] for name in binders)
        laws["log cement in binder"] = np.log(cement_share)
        laws["log water/cement"] = np.log(_water_binder(numbers) / cement_share)
        laws["log water/equivalent"] = np.log(_water_binder(numbers) / np.maximum(worth, 0.1))
    if "cement_kg_m3" in numbers:
        laws["mass of a cubic metre"] = mass.sum(axis=1)
    return laws


def _water_binder(numbers: pd.DataFrame) -> pd.Series:
    # A mix with no binder has no such ratio, and is weaker than any mix that has one.
    return numbers["water_binder_ratio"].mask(numbers["binder_pct"] <= 0, 200).clip(0.05, 200)


def _age(days: Floats) -> Floats:
    """Return log age, and what is still to be gained, which dies away as hydration slows."""
    return np.column_stack([np.log(days + 0.25), 1 / np.sqrt(days + 1)])


def _positive(column: pd.Series) -> pd.Series:
    return column.where(column > 0)
