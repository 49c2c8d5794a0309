"""How the errors of a plant that has not changed hang together, learned from its own history.

Four things make neighbouring errors alike without anything being wrong: samples of one pour, a
level that wanders, a model's own error on similar mixes, and a level that QA has accepted. Each
is a term of one covariance matrix.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stopewatch.modelling.arrays import Floats

WANDER_DAYS = 30.0
# Mixes this far apart in log strength no longer share a model's error.
_MIX_LENGTH = 0.3
# Candidate values with their prior weights. Wander is its variance over that between samples.
_POUR_SHARES = {0.0: 0.5, 0.35: 0.3, 0.7: 0.2}
_WANDERS = {0.0: 0.55, 0.04: 0.2, 0.15: 0.13, 0.5: 0.08, 1.5: 0.04}
# The model's own statement of its scatter counts as this many samples.
_PRIOR_SAMPLES = 8
_FREE_LEVEL_VARIANCE = 4.0


@dataclass(frozen=True)
class Errors:
    """One entry per sample, in the order of breaking."""

    error: Floats
    scatter: Floats
    doubt: Floats
    n_trained: Floats
    log_strength: Floats
    time: Floats
    day: Floats
    pour: Floats
    # Samples of one period share a level, of which nothing is assumed.
    period: Floats

    def __getitem__(self, rows: slice) -> "Errors":
        return Errors(*(getattr(self, field.name)[rows] for field in fields(self)))

    def covariance(self, pour_share: float, wander: float) -> Floats:
        always, by_pour, by_wander = self._terms
        return np.asarray(always + pour_share * by_pour + wander * by_wander)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats]:
        def apart(column: Floats) -> Floats:
            return np.abs(column[:, None] - column)

        # A model shares its error with a later one as far as they share their training samples.
        alike = (apart(self.log_strength) / _MIX_LENGTH) ** 2 + apart(np.log(self.n_trained))
        own = np.diag(self.scatter**2)
        return (
            own
            + np.outer(self.doubt, self.doubt) * np.exp(-alike / 2)
            + _FREE_LEVEL_VARIANCE * (apart(self.period) == 0),
            np.outer(self.scatter, self.scatter) * (apart(self.pour) == 0) - own,
            # The first entries alone, so that later results do not change an earlier verdict.
            np.median(self.scatter[:20]) ** 2 * np.exp(-apart(self.day) / WANDER_DAYS),
        )


@dataclass(frozen=True)
class Noise:
    pour_share: float
    wander: float
    # Real variance over the model's statement of it.
    inflation: float
    degrees_of_freedom: int

    @classmethod
    def of(cls, history: Errors) -> "Noise":
        """Average the candidates, as standard deviations, by how well each fits the history."""
        freedom = len(history.error) - len(np.unique(history.period)) + _PRIOR_SAMPLES
        found, log_weights = [], []
        for pour_share, wander in product(_POUR_SHARES, _WANDERS):
            root = lower_root(history.covariance(pour_share, wander))
            prior_sum = _PRIOR_SAMPLES / (1 + wander)
            total = (whiten(root, history.error) ** 2).sum() + prior_sum
            found.append((pour_share, wander, total / freedom))
            log_weights.append(
                np.log(_POUR_SHARES[pour_share] * _WANDERS[wander])
                - np.log(np.diag(root)).sum()
                + (_PRIOR_SAMPLES * np.log(prior_sum) - freedom * np.log(total)) / 2
            )
        weights = np.exp(np.array(log_weights) - max(log_weights))
        pour_share, wander, inflation = np.average(np.sqrt(found), axis=0, weights=weights) ** 2
        return cls(pour_share, wander, inflation, freedom)


def lower_root(covariance: Floats) -> Floats:
    return np.asarray(cholesky(covariance, lower=True, check_finite=False))


def whiten(root: Floats, columns: Floats) -> Floats:
    """Return what is new in each row, given the rows before it, in standard deviations."""
    return np.asarray(solve_triangular(root, columns, lower=True, check_finite=False))
