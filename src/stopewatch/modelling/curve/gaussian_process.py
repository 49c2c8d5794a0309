"""Gaussian-process algebra: choosing the parameters, conditioning, and leaving folds out."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.sparse import csr_array

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.kernel import Kernel, KernelPoints

# The last parameters: log variances of a sample's offset, of its own age curve and of one test,
# then how the first two and the third grow with strength.
SCATTER_MEAN = np.array([np.log(0.012), np.log(0.008), np.log(0.012), 0, 0])
SCATTER_SD = np.array([2, 1.5, 1.5, 0.15, 0.15])
SCATTER = slice(-len(SCATTER_MEAN), None)
NEGLIGIBLE = -10
LEAST_VARIANCE = 1e-5
CANDIDATES_PER_ANCHOR = 2


class Observed(NamedTuple):
    """Tests, those of a sample next to each other. `size` is standardised expected strength.

    `blank_sd` is the deviation that comes of a test's blank inputs.
    """

    points: KernelPoints
    sample: Ints
    response: Floats
    size: Floats
    blank_sd: Floats

    def take(self, rows: Ints) -> "Observed":
        numbers = (column[rows] for column in (self.response, self.size, self.blank_sd))
        return Observed(self.points.take(rows), self.sample[rows], *numbers)


def scatter_parts(theta: Floats, age_gap: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Return what a sample's offset, its own curve and one test add to a covariance."""
    offset, curve, test, sample_growth, test_growth = theta[SCATTER]
    size = size_a + size_b
    return np.exp(
        np.broadcast_arrays(
            offset + sample_growth * size,
            curve + sample_growth * size - np.abs(age_gap) / 2,
            test + test_growth * size,
        )
    )


def _scatter(theta: Floats, seen: Observed, i: Ints, j: Ints) -> Floats:
    age = seen.points.ages[seen.points.age_of, 0]
    parts = scatter_parts(theta, age[i] - age[j], seen.size[i], seen.size[j])
    parts[2] *= i == j
    return parts


def _fixed_scatter(seen: Observed, i: Ints, j: Ints) -> Floats:
    return np.asarray(seen.blank_sd[i] * seen.blank_sd[j] + LEAST_VARIANCE * (i == j))


def expected_scatter(power: float, *, shared: bool = True) -> Floats:
    """Return SCATTER_MEAN for that power of strength. A sample's tests may have none `shared`."""
    sample = 0 if shared else NEGLIGIBLE
    # Weak fill scatters more in proportion and less in MPa: a square root about evens it out.
    return np.asarray(np.add(SCATTER_MEAN, [sample, sample, 0, power / 2 - 0.15, power / 2 - 0.25]))


def most_probable(kernel: Kernel, seen: Observed, scatter_mean: Floats, steps: int) -> Floats:
    """Return the parameters of highest posterior density."""
    from scipy.optimize import minimize

    mean = np.concatenate([kernel.prior_mean, scatter_mean])
    sd = np.concatenate([kernel.prior_sd, SCATTER_SD])
    i, j = np.nonzero(seen.sample[:, None] == seen.sample)

    def loss(standard: Floats) -> tuple[float, Floats]:
        value, gradient = _deviance(kernel, mean + sd * standard, seen, i, j)
        return float(value + standard @ standard) / 2, sd * gradient / 2 + standard

    best = minimize(
        loss, np.zeros(len(mean)), jac=True, method="L-BFGS-B", bounds=[(-6, 6)] * len(mean),
        options={"maxiter": steps, "ftol": 0.02 / len(seen.sample)},
    )  # fmt: skip
    return np.asarray(mean + sd * best.x)


def _deviance(
    kernel: Kernel, theta: Floats, seen: Observed, i: Ints, j: Ints
) -> tuple[float, Floats]:
    """Return twice the negative log likelihood and its gradient; i, j pair a sample's tests."""
    covariance, gradient_of = kernel.with_gradient(theta, seen.points)
    parts = _scatter(theta, seen, i, j)
    covariance[i, j] += parts.sum(axis=0) + _fixed_scatter(seen, i, j)
    root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return 1e10, np.zeros(len(theta))
    alpha = cho_solve((root, True), seen.response, check_finite=False)
    value = seen.response @ alpha + 2 * np.log(root.diagonal()).sum()
    half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    weight = np.ascontiguousarray(half + half.T)
    weight.flat[:: len(alpha) + 1] /= 2
    weight -= np.outer(alpha, alpha)
    gradient = gradient_of(weight)
    parts *= weight[i, j]
    grown = parts @ (seen.size[i] + seen.size[j])
    gradient[SCATTER] = [*parts.sum(axis=1), grown[0] + grown[1], grown[2]]
    return value, gradient


def choose_anchors(kernel: Kernel, theta: Floats, seen: Observed, rank: int) -> Ints:
    """Return the rows that carry the function: each next one is the least well known so far."""
    points, most = seen.points, CANDIDATES_PER_ANCHOR * rank
    distinct = np.sort(
        np.unique(points.mix_of * len(points.ages) + points.age_of, return_index=True)[1]
    )
    if len(distinct) > most:
        # The rarest points come first, so that a lone trial mix or age is not passed over.
        oddity = kernel.own(theta, points.take(distinct))
        chance = np.random.default_rng(0).random(len(distinct))
        distinct = distinct[np.argsort(chance / oddity**4)[:most]]
    candidates = points.take(distinct)
    negligible = 0.003 * np.exp(theta[SCATTER][:3]).sum()
    covariance = kernel.between(theta, candidates, candidates)
    _, order, found, _ = lapack.dpstrf(covariance.T, tol=negligible, lower=True, overwrite_a=True)
    return np.asarray(distinct[order[: max(1, min(found, rank))] - 1])


class Posterior:
    """The process given its tests, as a linear model on the anchors' basis (PITC)."""

    def __init__(self, kernel: Kernel, theta: Floats, seen: Observed, anchors: Ints) -> None:
        self.kernel, self.theta, self.seen = kernel, theta, seen
        self.anchors = seen.points.take(anchors)
        cross = kernel.between(theta, seen.points, self.anchors)
        self._anchor_root = _root(cross[anchors] + 1e-9 * np.eye(len(anchors)))
        self.basis = _solve(self._anchor_root, cross.T).T
        self.left_out = self._left_out(seen.points, self.basis)
        self.whiten = _whitener(theta, seen, self.left_out)
        self.white = self.whiten @ self.basis
        self._precision = self.white.T @ self.white + np.eye(len(anchors))
        self._precision_root = _root(self._precision)

    def _coefficients(self, response: Floats) -> Floats:
        pull = self.white.T @ (self.whiten @ response)
        return np.asarray(cho_solve((self._precision_root, True), pull))

    def weights(self) -> Floats:
        """Return w, such that kernel.times(points, anchors, w) is the mean."""
        coefficients = self._coefficients(self.seen.response)
        return np.asarray(solve_triangular(self._anchor_root, coefficients, lower=True, trans="T"))

    def solve(self, columns: Floats) -> Floats:
        """Return the tests' inverse covariance times `columns`."""
        unexplained = self.whiten @ columns - self.white @ self._coefficients(columns)
        return np.asarray(self.whiten.T @ unexplained)

    def precision_diagonal(self) -> Floats:
        """Return one over each test's variance, given all the others."""
        explained = _solve(self._precision_root, (self.whiten.T @ self.white).T)
        return np.asarray((self.whiten**2).sum(axis=0) - (explained**2).sum(axis=0))

    def variance(self, points: KernelPoints) -> Floats:
        basis = self._basis(points)
        unsettled = (_solve(self._precision_root, basis.T) ** 2).sum(axis=0)
        return np.asarray(self._left_out(points, basis) + unsettled)

    def covariance(self, a: KernelPoints, b: KernelPoints) -> Floats:
        left, right = self._basis(a), self._basis(b)
        unsettled = _solve(self._precision_root, left.T).T @ _solve(self._precision_root, right.T)
        return self.kernel.between(self.theta, a, b) - left @ right.T + unsettled

    def held_out(self, fold_of: Ints) -> tuple[Floats, Floats]:
        """Return each test's mean and variance, given the other folds only."""
        mean, variance = np.empty(len(fold_of)), self.left_out.copy()
        response = self.whiten @ self.seen.response
        for fold in np.unique(fold_of):
            out = fold_of == fold
            white = self.white[out]
            root = _root(self._precision - white.T @ white)
            mean[out] = self.basis[out] @ cho_solve((root, True), (response * ~out) @ self.white)
            variance[out] += (_solve(root, self.basis[out].T) ** 2).sum(axis=0)
        return mean, variance

    def _basis(self, points: KernelPoints) -> Floats:
        return _solve(self._anchor_root, self.kernel.between(self.theta, points, self.anchors).T).T

    def _left_out(self, points: KernelPoints, basis: Floats) -> Floats:
        return np.asarray(self.kernel.own(self.theta, points) - (basis**2).sum(axis=1)).clip(0)


def _whitener(theta: Floats, seen: Observed, left_out: Floats) -> csr_array:
    """Return the block-diagonal matrix that makes the scatter independent, of variance 1."""
    _, starts, counts = np.unique(seen.sample, return_index=True, return_counts=True)
    entries = []
    for count in np.unique(counts):
        rows = starts[counts == count, None] + np.arange(count)
        i, j = np.broadcast_arrays(rows[:, :, None], rows[:, None, :])
        blocks = _scatter(theta, seen, i, j).sum(axis=0) + _fixed_scatter(seen, i, j)
        blocks += (i == j) * left_out[i]
        entries.append((np.linalg.inv(np.linalg.cholesky(blocks)).ravel(), i.ravel(), j.ravel()))
    values, i, j = map(np.concatenate, zip(*entries, strict=True))
    return csr_array((values, (i, j)))


def _root(matrix: Floats) -> Floats:
    return np.asarray(cholesky(matrix, lower=True, check_finite=False))


def _solve(root: Floats, columns: Floats) -> Floats:
    return np.asarray(solve_triangular(root, columns, lower=True, check_finite=False))
