"""A covariance that is a sum of terms, each a product of a mix part and an age part.

Each part is worked out once per distinct mix or age, which is most of the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform

from stopewatch.modelling.arrays import Floats, Ints

# A dot product, Matérn 5/2, and a product of one exponential kernel per column.
Kind = Literal["linear", "smooth", "rough"]


class KernelPoints(NamedTuple):
    """Rows, as the distinct mixes and ages among them and which of those each row has."""

    mixes: Floats
    ages: Floats
    mix_of: Ints
    age_of: Ints

    def take(self, rows: Ints) -> "KernelPoints":
        mixes, mix_of = np.unique(self.mix_of[rows], return_inverse=True)
        ages, age_of = np.unique(self.age_of[rows], return_inverse=True)
        return KernelPoints(self.mixes[mixes], self.ages[ages], mix_of, age_of)


@dataclass(frozen=True)
class Factor:
    """A kernel on some columns. `lengths` index the parameters, one for each column."""

    kind: Kind
    columns: Ints
    lengths: Ints

    def between(self, theta: Floats, a: Floats, b: Floats) -> Floats:
        a, b = self._scaled(theta, a), self._scaled(theta, b)
        if self.kind == "linear":
            return a @ b.T
        if self.kind == "rough":
            return np.asarray(np.exp(-cdist(a, b, "cityblock")))
        r = np.sqrt(5) * cdist(a, b)
        return np.asarray(np.exp(-r) * (1 + r * (1 + r / 3)))

    def own(self, theta: Floats, rows: Floats) -> Floats:
        if self.kind == "linear":
            return np.asarray((self._scaled(theta, rows) ** 2).sum(axis=1))
        return np.ones(len(rows))

    def add_gradient(
        self, theta: Floats, rows: Floats, table: Floats, weight: Floats, gradient: Floats
    ) -> None:
        """Add the gradient of sum(weight * table), where table is between(rows, rows)."""
        x = self._scaled(theta, rows)
        if self.kind == "linear":
            by_column = -2 * (x * (weight @ x)).sum(axis=0)
        elif self.kind == "rough":
            # Both matrices are symmetric, so each pair of rows is needed once.
            pairs = squareform(weight * table, checks=False)
            by_column = [2 * pairs @ pdist(column[:, None], "cityblock") for column in x.T]
        else:
            r = np.sqrt(5) * cdist(x, x)
            weight = weight * table * (1 + r) / (1 + r * (1 + r / 3)) * (5 / 3)
            by_column = 2 * (weight.sum(axis=1) @ x**2 - (x * (weight @ x)).sum(axis=0))
        np.add.at(gradient, self.lengths, by_column)

    def _scaled(self, theta: Floats, rows: Floats) -> Floats:
        return np.asarray(rows[:, self.columns] * np.exp(-theta[self.lengths]))


@dataclass(frozen=True)
class Term:
    mix: list[str]
    age: str | None
    variance: int


@dataclass(frozen=True)
class Kernel:
    """`theta` holds the logarithms of the lengths and variances; the prior on it is normal."""

    factors: dict[str, Factor]
    terms: list[Term]
    prior_mean: Floats
    prior_sd: Floats

    def between(self, theta: Floats, a: KernelPoints, b: KernelPoints) -> Floats:
        return self._assemble(*self._tables(theta, a, b)[1:], a, b)

    def times(self, theta: Floats, a: KernelPoints, b: KernelPoints, weights: Floats) -> Floats:
        """Return between(a, b) @ weights for each of a's mixes at each of its ages."""
        _, by_mix, by_age = self._tables(theta, a, b)
        grid = csr_array((weights, (b.age_of, b.mix_of)), shape=(len(b.ages), len(b.mixes)))
        return np.asarray(sum(table @ (by_age[age] @ grid).T for age, table in by_mix.items()))

    def own(self, theta: Floats, a: KernelPoints) -> Floats:
        """Return the diagonal of between(a, a)."""
        total = np.ones(len(a.mix_of))
        for term in self.terms:
            part = np.exp(theta[term.variance])
            for name in term.mix:
                part = part * self.factors[name].own(theta, a.mixes)[a.mix_of]
            if term.age:
                part = part * self.factors[term.age].own(theta, a.ages)[a.age_of]
            total += part
        return total

    def with_gradient(
        self, theta: Floats, a: KernelPoints
    ) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return K = between(a, a), and a function from W to the gradient of sum(W * K)."""
        tables, by_mix, by_age = self._tables(theta, a, a)

        def gradient_of(weight: Floats) -> Floats:
            gradient = np.zeros(len(theta))
            on_mix: dict[str | None, Floats] = {}
            for age, table in by_mix.items():
                if age is None:
                    on_mix[age] = _totals(weight, a.mix_of)
                    continue
                on_mix[age] = _totals(weight * _spread(by_age[age], a.age_of, a.age_of), a.mix_of)
                on_age = _totals(weight * _spread(table, a.mix_of, a.mix_of), a.age_of)
                self.factors[age].add_gradient(theta, a.ages, by_age[age], on_age, gradient)
            on_factor = {name: np.zeros_like(table) for name, table in tables.items()}
            for term in self.terms:
                scaled = np.exp(theta[term.variance]) * on_mix[term.age]
                for name in term.mix:
                    on_factor[name] += _product(scaled, [tables[n] for n in term.mix if n != name])
                gradient[term.variance] = _product(scaled, [tables[n] for n in term.mix]).sum()
            for name, on_table in on_factor.items():
                self.factors[name].add_gradient(theta, a.mixes, tables[name], on_table, gradient)
            return gradient

        return self._assemble(by_mix, by_age, a, a), gradient_of

    def _tables(
        self, theta: Floats, a: KernelPoints, b: KernelPoints
    ) -> tuple[dict[str, Floats], dict[str | None, Floats], dict[str | None, Floats]]:
        """Return each mix factor's table, then the mix and age tables of each age factor."""
        used = dict.fromkeys(name for term in self.terms for name in term.mix)
        tables = {name: self.factors[name].between(theta, a.mixes, b.mixes) for name in used}
        # The constant term carries the site's average.
        by_mix: dict[str | None, Floats] = {None: np.ones((len(a.mixes), len(b.mixes)))}
        by_age: dict[str | None, Floats] = {None: np.ones((len(a.ages), len(b.ages)))}
        for term in self.terms:
            if term.age and term.age not in by_age:
                by_age[term.age] = self.factors[term.age].between(theta, a.ages, b.ages)
                by_mix[term.age] = np.zeros_like(by_mix[None])
            by_mix[term.age] += _product(
                np.exp(theta[term.variance]), [tables[n] for n in term.mix]
            )
        return tables, by_mix, by_age

    @staticmethod
    def _assemble(
        by_mix: dict[str | None, Floats],
        by_age: dict[str | None, Floats],
        a: KernelPoints,
        b: KernelPoints,
    ) -> Floats:
        total = _spread(by_mix[None], a.mix_of, b.mix_of)
        for age in by_mix:
            if age:
                part = _spread(by_mix[age], a.mix_of, b.mix_of)
                part *= _spread(by_age[age], a.age_of, b.age_of)
                total += part
        return total


def _product(first: Floats, others: list[Floats]) -> Floats:
    for other in others:
        first = first * other
    return first


def _spread(table: Floats, rows: Ints, columns: Ints) -> Floats:
    return table.take(columns, axis=1).take(rows, axis=0)


def _totals(weight: Floats, group_of: Ints) -> Floats:
    """Sum a symmetric matrix over the rows and columns of each group."""
    order = np.argsort(group_of, kind="stable")
    starts = np.searchsorted(group_of[order], np.arange(group_of.max() + 1))
    by_row = np.add.reduceat(weight.take(order, axis=0), starts, axis=0)
    return np.add.reduceat(by_row.take(order, axis=1), starts, axis=1)
