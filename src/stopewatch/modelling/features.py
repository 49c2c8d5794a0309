"""The scales on which strength is nearly linear, and the covariance that is built on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.mix import amounts
from stopewatch.domain.vocabulary import BINDERS, FIELDS
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.inputs import AGE
from stopewatch.modelling.kernel import Factor, Kernel, Points, Term

# Far outside the tested range the answer is "unknown"; this only keeps it finite.
FARTHEST = 8.0
# A plant that holds an input steady must not have its jitter stretched into a trend.
LEAST_SPREAD = 0.1
BUMP_CENTRES = np.linspace(-2.4, 2.4, 9)
BUMP_WIDTH = 0.6
CORE = ("log binder", "log water/binder", "log water/solids")

# The share of the variance that each term is expected to explain, before any data.
TERMS = {
    ((), "age trend"): 0.3,
    ((), "age curve"): 0.05,
    (("trend",), None): 0.2,
    (("trend",), "age trend"): 0.003,
    (("trend",), "age curve"): 0.003,
    (("each",), None): 0.005,
    (("each",), "age curve"): 0.002,
    (("joint",), None): 0.05,
    (("joint",), "age curve"): 0.02,
    (("material",), None): 0.1,
    (("material",), "age curve"): 0.02,
    (("material", "trend"), None): 0.01,
    (("material", "trend"), "age curve"): 0.001,
    (("material", "each"), None): 0.002,
    (("material", "each"), "age curve"): 0.001,
}
PRIOR = dict(
    term_sd=1.5,
    joint=3.0,
    joint_sd=0.8,
    material=2.0,
    material_sd=0.8,
    age=1.5,
    age_sd=0.5,
    trend_sd=0.5,
    each_sd=0.5,
)


@dataclass(frozen=True)
class Features:
    """Turns `Inputs.numbers` into standardised points."""

    names: list[str]
    logged: list[str]
    material: list[str]
    bumped: list[str]
    centre: Floats
    scale: Floats
    age_centre: Floats
    age_scale: Floats

    @classmethod
    def learn(cls, numbers: pd.DataFrame, categories: list[str]) -> Self:
        own = numbers.drop(
            columns=[n for n in numbers if n in FIELDS and FIELDS[n].role in ("mix", "time")]
        )
        logged = [name for name, column in own.items() if 0 < 10 * column.min() < column.max()]
        mix = _mix(numbers, logged).dropna(axis=1, how="all")
        if mix.columns.empty:
            mix = mix.assign(**{CORE[0]: 0.0})
        material = [
            name
            for name in mix
            if (name in FIELDS and FIELDS[name].role == "material")
            or name.startswith(tuple(f"{category} = " for category in categories))
        ]
        bumped = [name for name in mix if name not in material and mix[name].nunique() > 2]
        relative = mix.columns.isin([*CORE, *logged])
        least = LEAST_SPREAD * np.where(relative, 1, mix.abs().max().replace(0, 1) / 2)
        scale = np.maximum(mix.std(ddof=0).to_numpy(), least)
        flags = mix.isin([0, 1]).all().to_numpy()
        age = _age(numbers)
        return cls(
            list(mix), logged, material, bumped, mix.mean().to_numpy(), np.where(flags, 1, scale),
            age.mean(axis=0), np.maximum(age.std(axis=0), [0.5, 0.12]),
        )  # fmt: skip

    def points(self, numbers: pd.DataFrame) -> Points:
        mix = (_mix(numbers, self.logged)[self.names].to_numpy() - self.centre) / self.scale
        mixes, mix_of = _distinct(np.nan_to_num(mix).clip(-FARTHEST, FARTHEST))
        ages, age_of = _distinct((_age(numbers) - self.age_centre) / self.age_scale)
        bumped = mixes[:, [self.names.index(name) for name in self.bumped], None]
        bumps = np.exp(-(((bumped - BUMP_CENTRES) / BUMP_WIDTH) ** 2)) / 1.1
        bumps = bumps.reshape(len(mixes), len(self.bumped) * len(BUMP_CENTRES))
        return Points(np.hstack([mixes, bumps]), ages, mix_of, age_of)

    def plain(self, points: Points) -> Floats:
        """Return the distinct mixes, one standardised column per name."""
        return points.mixes[:, : len(self.names)]

    def kernel(self) -> Kernel:
        """Return the covariance with its prior: each log parameter has a mean and a deviation."""
        means: list[float] = []
        deviations: list[float] = []

        def parameters(count: int, typical: float, deviation: float) -> np.ndarray:
            means.extend([np.log(typical)] * count)
            deviations.extend([deviation] * count)
            return np.arange(len(means) - count, len(means))

        def factor(smooth: bool, columns: np.ndarray, length: float, deviation: float) -> Factor:
            return Factor(smooth, columns, parameters(len(columns), length, deviation))

        every = np.arange(len(self.names))
        of_material = np.isin(self.names, self.material)
        material, mix = every[of_material], every[~of_material]
        each = parameters(
            len(self.bumped), max(len(self.bumped) / 3, 1) ** 0.5, PRIOR["each_sd"]
        ).repeat(len(BUMP_CENTRES))
        factors = {
            "trend": factor(False, mix, max(len(mix) / 3, 1) ** 0.5, PRIOR["trend_sd"]),
            "each": Factor(False, len(every) + np.arange(len(each)), each),
            "joint": factor(
                True, every, PRIOR["joint"] * max(len(every) / 3, 1) ** 0.5, PRIOR["joint_sd"]
            ),
            "material": factor(
                True,
                material,
                PRIOR["material"] * max(len(material), 1) ** 0.5,
                PRIOR["material_sd"],
            ),
            "age trend": factor(False, np.arange(2), 1.4, PRIOR["trend_sd"]),
            "age curve": factor(True, np.arange(1), PRIOR["age"], PRIOR["age_sd"]),
        }
        factors = {name: made for name, made in factors.items() if len(made.columns)}
        terms = [
            Term(list(mix_factors), age_factor, int(parameters(1, share, PRIOR["term_sd"])[0]))
            for (mix_factors, age_factor), share in TERMS.items()
            if set(mix_factors) <= set(factors)
        ]
        return Kernel(factors, terms, np.array(means), np.array(deviations))


def _mix(numbers: pd.DataFrame, logged: list[str]) -> pd.DataFrame:
    columns = {name: column.to_numpy() for name, column in numbers.items()}
    columns.pop(AGE, None)
    columns.pop("binder_tailings_ratio", None)
    binder = columns.pop("binder_pct", np.nan)
    solids = np.clip(columns.pop("solids_pct", np.nan), 1, 99.9)
    water_binder = columns.pop("water_binder_ratio", np.nan)
    for name in logged:
        columns[name] = np.log(np.maximum(columns[name], 1e-9))
    core = np.maximum(binder, 0.1), np.maximum(water_binder, 0.05), 100 / solids - 1
    columns |= {name: np.log(column) for name, column in zip(CORE, core, strict=True)}
    mass = amounts(numbers)
    binders = [material for material in mass if material in BINDERS]
    if len(binders) > 1:
        total = mass[binders].sum(axis=1)
        columns |= {
            f"{name} share": (mass[name] / total.where(total > 0)).to_numpy() for name in binders
        }
    return pd.DataFrame(columns, index=numbers.index)


def _age(numbers: pd.DataFrame) -> Floats:
    """Return log age, and a share of the final strength that levels off as hydration does."""
    days = numbers[AGE].to_numpy().clip(0, 1e4) if AGE in numbers else np.full(len(numbers), 28.0)
    return np.column_stack([np.log(days + 0.25), 1 / np.sqrt(days + 1)])


def _distinct(rows: Floats) -> tuple[Floats, np.ndarray]:
    return np.unique(rows, axis=0, return_inverse=True)
