"""Two sets of errors on the same tests, compared sample by sample."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from stopewatch.modelling.arrays import Floats, Ints

DRAWS = 4000
# A rival this many standard errors behind had no chance of being picked.
HOPELESS_T = -2.0


@dataclass(frozen=True, eq=False)
class Paired:
    """Each sample's mean squared error under an incumbent and a rival, and its weight."""

    incumbent: Floats
    rival: Floats
    weight: Floats

    @classmethod
    def of(
        cls, incumbent: Floats, rival: Floats, sample: Ints, weight: Floats | None = None
    ) -> Self:
        """Take the errors, samples and weights of tests."""
        _, first, sample, counts = np.unique(
            sample, return_index=True, return_inverse=True, return_counts=True
        )
        weight = np.ones(len(first)) if weight is None else weight[first]
        incumbent, rival = (np.bincount(sample, e**2) / counts for e in (incumbent, rival))
        return cls(incumbent, rival, weight / weight.sum())

    @property
    def ratio(self) -> float:
        """The rival's root mean square error over the incumbent's."""
        rival, incumbent = self.weight @ self.rival + 1e-12, self.weight @ self.incumbent + 1e-12
        return float(np.sqrt(rival / incumbent))

    @property
    def _influence(self) -> Floats:
        gain = self.incumbent - self.rival
        return self.weight * (gain - self.weight @ gain)

    @property
    def z(self) -> float:
        """The rival's gain, as a standard normal value if there truly is none."""
        degrees = 1 / (self.weight @ self.weight) - 1
        error = np.linalg.norm(self._influence)
        if degrees < 0.5 or error < 1e-12:
            return 0.0
        t = self.weight @ (self.incumbent - self.rival) / error / np.sqrt(1 + 1 / degrees)
        return float(np.clip(special.ndtri(special.stdtr(degrees, t)), -8, 8))

    @property
    def p_worse(self) -> float:
        """How often chance alone would put an equally good rival this far behind."""
        return float(special.ndtr(self.z))

    def p_better(self, field: list["Paired"]) -> float:
        """How often chance alone would put the best of `field` as far ahead as this rival is."""
        contenders = [other for other in field if other is self or other.z > HOPELESS_T]
        shapes = np.array([pair._influence for pair in contenders])
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-300
        draws = np.random.default_rng(0).multivariate_normal(
            np.zeros(len(shapes)), shapes @ shapes.T, DRAWS, method="eigh"
        )
        return float(max(np.mean(draws.max(axis=1) >= self.z), special.ndtr(-self.z)))

    def summary(self) -> dict[str, Any]:
        return {"n_samples": len(self.weight), "error_ratio": self.ratio}
