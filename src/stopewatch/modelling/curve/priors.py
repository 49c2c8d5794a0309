"""What the curve expects before any data: the terms of its covariance, and how large each is."""

from typing import Literal

import numpy as np

from stopewatch.modelling.arrays import Ints
from stopewatch.modelling.curve.features import BUMP_CENTRES, Features
from stopewatch.modelling.curve.kernel import Factor, Kernel, Term

# (mix factors, age factor): the share of the variance of strength that the term should explain.
Shares = dict[tuple[tuple[str, ...], str | None], float]
Shape = Literal["smooth", "rough", "free"]

# A power of the proportions, times an age curve that levels off, and how the mix tilts that.
_LAW: Shares = {(("trend",), None): 0.2, ((), "age trend"): 0.3, (("trend",), "age trend"): 0.003}
# At some sites the rest is a smooth surface. At others it changes abruptly, input by input, as
# trees would have it. The free shape assumes least: one surface that may bend sharply.
SHAPES: dict[Shape, Shares] = {
    "smooth": {
        (("smooth",), "slow age"): 0.1,
        (("rough",), "slow age"): 0.03,
        # A bend in one input alone. On a grid of mixes, a whole row or column shows it.
        (("bends",), "smooth age"): 0.0025,
        (("bends", "trend"), None): 0.0016,
        # Each tailings has its own law, shared in part with tailings like it.
        (("material", "trend"), None): 0.01,
    },
    "rough": {
        (("smooth",), "slow age"): 0.2,
        (("rough",), None): 0.07,
        (("rough",), "rough age"): 0.04,
    },
    "free": {(("free",), "slow age"): 1.0},
}
SHARE_LOG_SD = 1.5
LENGTH_LOG_SD = 0.7


def kernel_for(features: Features, shape: Shape) -> Kernel:
    """Return the covariance of that shape, without the terms that the site has no input for."""
    means: list[float] = []
    deviations: list[float] = []

    def parameters(count: int, typical: float, log_sd: float = LENGTH_LOG_SD) -> Ints:
        means.extend([np.log(typical)] * count)
        deviations.extend([log_sd] * count)
        return np.arange(len(means) - count, len(means))

    def lengths(count: int, typical: float) -> Ints:
        # More inputs must not mean more variance, nor tests that lie further apart.
        return parameters(count, typical * np.sqrt(max(count / 3, 1)))

    every = np.arange(len(features.names))
    of_material = np.isin(features.names, features.material)
    mix, material = every[~of_material], every[of_material]
    recorded = every[~np.isin(features.names, features.laws)]
    bends = lengths(len(features.bumped), 1).repeat(len(BUMP_CENTRES))
    factors = {
        "trend": Factor("linear", mix, lengths(len(mix), 1)),
        "bends": Factor("linear", len(every) + np.arange(len(bends)), bends),
        "smooth": Factor("smooth", every, lengths(len(every), 4)),
        "rough": Factor("rough", recorded, lengths(len(recorded), 11)),
        "free": Factor("smooth", recorded, parameters(len(recorded), 2.5, 1.2)),
        "material": Factor("rough", material, lengths(len(material), 8)),
        "age trend": Factor("linear", np.arange(2), parameters(2, 1.4)),
        "slow age": Factor("smooth", np.arange(1), parameters(1, 4)),
        "smooth age": Factor("smooth", np.arange(1), parameters(1, 1.5)),
        "rough age": Factor("rough", np.arange(1), parameters(1, 5)),
    }
    terms = [
        Term(list(of_mix), of_age, int(parameters(1, share, SHARE_LOG_SD)[0]))
        for (of_mix, of_age), share in (_LAW | SHAPES[shape]).items()
        if all(len(factors[name].columns) for name in of_mix)
    ]
    return Kernel(factors, terms, np.array(means), np.array(deviations))
