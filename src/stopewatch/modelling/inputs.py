"""A model's inputs: read from any frame, with blanks filled and proportions derived."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import PROPORTIONS, proportions
from stopewatch.domain.vocabulary import AMOUNTS, FIELDS
from stopewatch.modelling.arrays import Floats

AGE = "age_days"
# Every mix has these, so a blank one was not recorded. Other materials may have been left out.
ESSENTIAL = ("cement", "water", "tailings", "fine_aggregate", "coarse_aggregate")
# Rarer categories share the model's guess for one it has never seen.
MOST_CATEGORIES = 30
# Keeps an absurd input finite, in single precision too.
LARGEST = 1e30


@dataclass(frozen=True)
class Inputs:
    """What training recorded of each input. One that was always blank is no input."""

    names: list[str]
    typical: dict[str, float]
    categories: dict[str, list[str]]
    constant: list[str]
    gappy: list[str]

    @classmethod
    def learn(cls, tests: pd.DataFrame, names: Sequence[str]) -> Self:
        names = [name for name in names if name in tests and tests[name].notna().any()]
        typical, categories = {}, {}
        for name in names:
            if _is_category(tests[name]):
                counts = _labels(tests[name]).value_counts().sort_index()
                categories[name] = sorted(counts.nlargest(MOST_CATEGORIES).index)
            else:
                numbers = _numbers(tests[name])
                optional = name in AMOUNTS and AMOUNTS[name] not in ESSENTIAL
                blank_is_none = optional and numbers.isna().any() and numbers.min() > 0
                typical[name] = 0.0 if blank_is_none else float(numbers.median())
        constant = [name for name in names if tests[name].nunique(dropna=False) == 1]
        gappy = [name for name in names if tests[name].isna().any()]
        return cls(names, typical, categories, constant, gappy)

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the inputs as numbers and labels, blanks kept, indexed by position."""
        frame = frame.reset_index(drop=True)
        columns = {name: frame[name] for name in self.names if name in frame}
        wanted = [name for name in self.names if name in PROPORTIONS]
        if any(name not in frame or frame[name].isna().any() for name in wanted):
            mix = [name for name in frame if name in PROPORTIONS or name in AMOUNTS]
            derived = proportions(frame[mix].apply(_numbers))
            columns |= {name: derived[name] for name in wanted if derived[name].notna().any()}
        for name in set(self.constant) - set(columns):
            only = self.typical[name] if name in self.typical else self.categories[name][0]
            columns[name] = pd.Series(only, index=frame.index)
        if absent := [name for name in self.names if name not in columns]:
            raise StopewatchError(
                f"The model needs {', '.join(absent)}, which these rows do not have. "
                "Add each as a column."
            )
        return pd.DataFrame(
            {
                name: (_labels if name in self.categories else _numbers)(columns[name])
                for name in self.names
            },
            index=frame.index,
        )

    def numbers(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return what `read` gave as floats: filled, with proportions, one column per category."""
        filled = table[list(self.typical)].fillna(self.typical)
        extra = dict(
            proportions(filled)[["binder_pct", "solids_pct", "water_binder_ratio"]].items()
        )
        for name in self.gappy:
            if name in self.typical:
                extra[f"{name} blank"] = table[name].isna()
        for name, labels in self.categories.items():
            extra |= {f"{name} = {label}": table[name] == label for label in labels}
        return pd.DataFrame(extra | dict(filled.items()), dtype=float).clip(-LARGEST, LARGEST)


def as_dates(column: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(column, format="ISO8601", cache=False).dt.tz_localize(None)
    except ValueError:
        raise StopewatchError(f"Column {column.name} must hold dates such as 2025-03-31.") from None


def cast_days(frame: pd.DataFrame) -> Floats:
    """Return each row's cast date in days since 1970, NaN where there is none."""
    if "cast_date" not in frame:
        return np.full(len(frame), np.nan)
    cast = as_dates(frame["cast_date"])
    return np.asarray(np.floor((cast - pd.Timestamp(0)) / pd.Timedelta(days=1)), dtype=float)


def ages_days(table: pd.DataFrame) -> Floats:
    return np.asarray(table[AGE], dtype=float) if AGE in table else np.full(len(table), np.nan)


def some_rows(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return at most `count` rows, in order. Every k-th row could be of one age alone."""
    return table.iloc[np.sort(np.random.default_rng(0).permutation(len(table))[:count])]


def _is_category(column: pd.Series) -> bool:
    if column.name in FIELDS:
        return FIELDS[column.name].kind == "category"
    return not pd.api.types.is_numeric_dtype(column.infer_objects())


def _labels(column: pd.Series) -> pd.Series:
    # A blank turns a column of whole numbers into floats, and source 1 into source 1.0.
    labels = column.astype("str")
    return labels.str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else labels


def _numbers(column: pd.Series) -> pd.Series:
    try:
        numbers = column.astype(float)
    except (TypeError, ValueError) as error:
        raise StopewatchError(f"Column {column.name} must hold numbers ({error}).") from None
    if np.isinf(numbers).any():
        raise StopewatchError(f"Column {column.name} holds an infinite value. Correct that row.")
    return numbers
