"""What the curve expects before any data: the terms of its covariance, and how large each is."""

import numpy as np

from stopewatch.modelling.arrays import Ints
from stopewatch.modelling.features import BUMP_CENTRES, Features
from stopewatch.modelling.kernel import Factor, Kernel, Kind, Term

# (mix factors, age factor): the share of the variance of strength that the term should explain.
Shares = dict[tuple[tuple[str, ...], str | None], float]

_COMMON: Shares = {
    # The physical law: a power of the proportions, times an age curve that levels off.
    (("trend",), None): 0.2,
    ((), "age trend"): 0.3,
    # The site's own age curve, which may fall late, and how the mix changes it.
    ((), "age curve"): 0.05,
    (("trend",), "age trend"): 0.003,
    (("trend",), "age curve"): 0.003,
    # A bend in one input alone. On a grid of mixes, a whole row or column shows it.
    (("bends",), None): 0.008,
    (("bends",), "age curve"): 0.0025,
    # Each tailings has its own level, law and bends, shared in part with tailings like it.
    (("material",), None): 0.1,
    (("material",), "age curve"): 0.02,
    (("material", "trend"), None): 0.01,
    (("material", "trend"), "age curve"): 0.001,
    (("material", "bends"), None): 0.002,
    (("material", "bends"), "age curve"): 0.001,
}
# The rest is mostly a smooth surface at some sites. At others it changes abruptly, input by
# input, as trees would have it.
SHAPES: dict[Kind, Shares] = {
    "smooth": {
        (("smooth",), None): 0.03,
        (("smooth",), "age curve"): 0.01,
        (("bends", "trend"), None): 0.0016,
        (("rough",), None): 0.04,
        (("rough",), "age curve"): 0.01,
    },
    "rough": {(("rough",), None): 0.07, (("rough",), "age curve"): 0.03},
}
SHARE_LOG_SD = 1.5


def kernel_for(features: Features, shape: Kind) -> Kernel:
    """Return the covariance of one of SHAPES, without the terms that the site has no input for."""
    means: list[float] = []
    deviations: list[float] = []

    def parameters(count: int, typical: float, log_sd: float) -> Ints:
        means.extend([np.log(typical)] * count)
        deviations.extend([log_sd] * count)
        return np.arange(len(means) - count, len(means))

    def lengths(count: int, typical: float, log_sd: float) -> Ints:
        # More inputs must not mean more variance, nor tests that lie further apart.
        return parameters(count, typical * np.sqrt(max(count / 3, 1)), log_sd)

    every = np.arange(len(features.names))
    of_material = np.isin(features.names, features.material)
    mix, material = every[~of_material], every[of_material]
    recorded = every[~np.isin(features.names, features.laws)]
    bends = lengths(len(features.bumped), 1, 0.8).repeat(len(BUMP_CENTRES))
    age_length = 1.1 if shape == "smooth" else 5.5
    factors = {
        "trend": Factor("linear", mix, lengths(len(mix), 1, 0.8)),
        "bends": Factor("linear", len(every) + np.arange(len(bends)), bends),
        "smooth": Factor("smooth", every, lengths(len(every), 3, 1.0)),
        "rough": Factor("rough", recorded, lengths(len(recorded), 11, 0.6)),
        "material": Factor("rough", material, lengths(len(material), 8, 0.8)),
        "age trend": Factor("linear", np.arange(2), lengths(2, 1.4, 0.8)),
        "age curve": Factor(shape, np.arange(1), lengths(1, age_length, 0.7)),
    }
    terms = [
        Term(list(of_mix), of_age, int(parameters(1, share, SHARE_LOG_SD)[0]))
        for (of_mix, of_age), share in (_COMMON | SHAPES[shape]).items()
        if all(len(factors[name].columns) for name in of_mix)
    ]
    return Kernel(factors, terms, np.array(means), np.array(deviations))
