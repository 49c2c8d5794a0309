"""What the curve expects before any data: the terms of its covariance, and how large each is."""

from typing import Literal

import numpy as np

from stopewatch.modelling.arrays import Ints
from stopewatch.modelling.curve.features import BUMP_CENTRES, Features
from stopewatch.modelling.curve.kernel import Factor, Kernel, Kind, Term

# (mix factors, age factor): the share of the variance of strength that the term should explain.
Shares = dict[tuple[tuple[str, ...], str | None], float]

# "law" is the physical law alone, and "flat" its age curve alone: the mix makes no difference.
Shape = Literal["flat", "law", "smooth", "rough"]

_LAW: Shares = {
    # A power of the proportions, times an age curve that levels off.
    (("trend",), None): 0.2,
    ((), "age trend"): 0.3,
    # The site's own age curve, which may fall late, and how the mix changes it.
    ((), "age curve"): 0.05,
    (("trend",), "age trend"): 0.003,
    (("trend",), "age curve"): 0.003,
    # Each tailings has its own level and law, shared in part with tailings like it.
    (("material",), None): 0.1,
    (("material",), "age curve"): 0.02,
    (("material", "trend"), None): 0.01,
    (("material", "trend"), "age curve"): 0.001,
}
# A bend in one input alone. On a grid of mixes, a whole row or column shows it.
_BENDS: Shares = {
    (("bends",), None): 0.008,
    (("bends",), "age curve"): 0.0025,
    (("material", "bends"), None): 0.002,
    (("material", "bends"), "age curve"): 0.001,
}
# At some sites the rest is a smooth surface. At others it changes abruptly, input by input, as
# trees would have it.
SHAPES: dict[Shape, Shares] = {
    "smooth": {
        (("smooth",), None): 0.015,
        (("smooth",), "age curve"): 0.025,
        (("bends", "trend"), None): 0.0016,
        (("rough",), None): 0.04,
        (("rough",), "age curve"): 0.01,
    },
    "rough": {(("rough",), None): 0.07, (("rough",), "age curve"): 0.03},
}
SHARE_LOG_SD = 1.5
# How many features a mix of binder, tailings and water has.
PLAIN_MIX_FEATURES = 5


def kernel_for(features: Features, shape: Shape) -> Kernel:
    """Return the covariance of that shape, without the terms that the site has no input for."""
    means: list[float] = []
    deviations: list[float] = []

    def parameters(count: int, typical: float, log_sd: float) -> Ints:
        means.extend([np.log(typical)] * count)
        deviations.extend([log_sd] * count)
        return np.arange(len(means) - count, len(means))

    every = np.arange(len(features.names))
    of_material = np.isin(features.names, features.material)
    mix, material = every[~of_material], every[of_material]
    recorded = every[~np.isin(features.names, features.laws)]
    # With many ingredients the law explains less, and free lengths would be fitted to noise.
    crowd = max(len(mix) / PLAIN_MIX_FEATURES, 1)

    def lengths(count: int, typical: float, log_sd: float) -> Ints:
        # More inputs must not mean more variance, nor tests that lie further apart.
        return parameters(count, typical * np.sqrt(max(count / 3, 1)), log_sd / np.sqrt(crowd))

    bends = lengths(len(features.bumped), 1, 0.8).repeat(len(BUMP_CENTRES))
    age_kind: Kind = "rough" if shape == "rough" else "smooth"
    age_length = 3 if shape == "rough" else 1.1
    factors = {
        "trend": Factor("linear", mix, lengths(len(mix), 1, 0.8)),
        "bends": Factor("linear", len(every) + np.arange(len(bends)), bends),
        "smooth": Factor("smooth", every, lengths(len(every), 3 / crowd**0.3, 1.0)),
        "rough": Factor("rough", recorded, lengths(len(recorded), 11, 0.6)),
        "material": Factor("rough", material, lengths(len(material), 8, 0.8)),
        "age trend": Factor("linear", np.arange(2), parameters(2, 1.4, 0.8)),
        "age curve": Factor(age_kind, np.arange(1), parameters(1, age_length, 0.7)),
    }
    shares = {term: share for term, share in _LAW.items() if shape != "flat" or not term[0]}
    if shape in SHAPES:
        shares |= _BENDS | {term: share * crowd for term, share in SHAPES[shape].items()}
    terms = [
        Term(list(of_mix), of_age, int(parameters(1, share, SHARE_LOG_SD)[0]))
        for (of_mix, of_age), share in shares.items()
        if all(len(factors[name].columns) for name in of_mix)
    ]
    return Kernel(factors, terms, np.array(means), np.array(deviations))
