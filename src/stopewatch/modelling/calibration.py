"""The distribution of a held-out error, in units of the curve's own spread at that point."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from stopewatch.modelling.arrays import Floats

LEVEL = 0.9
DEGREES = np.array([3, 4, 6, 9, 15, 40.0])
# The curve's own spread counts for this many samples, so that a few lucky ones cannot
# make the intervals narrow.
PRIOR_SAMPLES = 6
MOST_Z = 8.0


@dataclass(frozen=True)
class Calibration:
    """A Student t distribution whose central 90% holds 90% of the held-out errors."""

    shift: float
    scale: float
    degrees: float

    @classmethod
    def learn(cls, errors: Floats, n_samples: int) -> Self:
        trust = n_samples / (n_samples + PRIOR_SAMPLES)
        # Skew puts the median below the mean. Only many samples can tell that from chance.
        shift = float(np.median(errors)) * n_samples / (n_samples + 50)
        sizes = np.abs(errors - shift)
        rank = min(1, LEVEL * (1 + 1 / len(sizes)))
        half_width = np.hypot(
            np.sqrt(trust) * np.quantile(sizes, rank),
            np.sqrt(1 - trust) * special.ndtri((1 + LEVEL) / 2),
        )
        # An estimated scale widens an interval as an estimated variance does.
        half_width *= special.stdtrit(2 * n_samples, (1 + LEVEL) / 2) / special.ndtri(
            (1 + LEVEL) / 2
        )
        degrees = DEGREES[max(n_samples, DEGREES[0]) >= DEGREES]
        scales = half_width / special.stdtrit(degrees, (1 + LEVEL) / 2)
        tails = np.log1p((sizes[:, None] / scales) ** 2 / degrees).mean(axis=0) * (degrees + 1) / 2
        best = np.argmin(tails + np.log(scales * np.sqrt(degrees) * special.beta(0.5, degrees / 2)))
        return cls(shift, float(scales[best]), float(degrees[best]))

    def quantile(self, p: float | Floats) -> Floats:
        return np.asarray(self.shift + self.scale * special.stdtrit(self.degrees, p))

    def z(self, errors: Floats) -> Floats:
        """Return the standard normal values that have the same probabilities."""
        t = (errors - self.shift) / self.scale
        z = -np.sign(t) * special.ndtri(special.stdtr(self.degrees, -np.abs(t)))
        return np.asarray(np.clip(z, -MOST_Z, MOST_Z))
