"""Heavy tails: a test far from what all the others predict is pulled in towards that prediction."""

import numpy as np
from scipy.special import ndtri

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.curve.gaussian_process import Observed, Posterior

# A test counts in full up to this many deviations above or below the others' prediction. Weak fill
# is the danger, so a low test has to lie further off.
HIGH_Z, LOW_Z = 2.7, 3.5
# Beyond that, what is left of an error shrinks with this power of its size.
POWER = 3
# Nor is an error this small, in log strength, wild however precise the other tests are.
LEAST_LOG = 0.2
# A surprise is often real if a neighbouring mix shares it, or if it comes at the strongest or
# weakest end of what was tried, where few tests can contradict it. Then it takes this much.
GROSS_LOG = 1.2
NEIGHBOURS = 4
EDGE_TESTS = 4
SURPRISING_Z = 2.0
# A wild test makes those near it look wild too, so the worst are settled together.
MOST_SUSPECTS = 100
SWEEPS = 3


def pulls(posterior: Posterior, response: Floats, log_sd: float) -> Floats:
    """Return what to take off each response. `log_sd` is one unit of it, in log strength."""
    slope, sd = posterior.solve(response), posterior.precision_diagonal() ** -0.5
    sd_ratio = max(1, np.median(np.abs(slope * sd)) / ndtri(0.75))
    z = slope * sd / sd_ratio
    worst = np.argsort(-np.abs(z), kind="stable")[:MOST_SUSPECTS]
    suspects, pull = worst[np.abs(z[worst]) > SURPRISING_Z], np.zeros(len(z))
    if not len(suspects):
        return pull
    columns = np.zeros((len(z), len(suspects)))
    columns[suspects, np.arange(len(suspects))] = 1
    among = posterior.solve(columns)[suspects]
    shared = [_is_shared(posterior.seen, z, row) for row in suspects]
    for _ in range(SWEEPS):
        for precision, row, is_shared in zip(among, suspects, shared, strict=True):
            # The error of this test against the others, as they have been pulled in so far.
            error = (slope[row] - precision @ pull[suspects]) * sd[row] ** 2 + pull[row]
            beyond = np.sum((response - pull - (response[row] - error)) * error > 0) - 1
            least_log = GROSS_LOG if is_shared or beyond < EDGE_TESTS else LEAST_LOG
            limit = max((HIGH_Z if error > 0 else LOW_Z) * sd_ratio * sd[row], least_log / log_sd)
            pull[row] = error * (1 - (limit / max(abs(error), limit)) ** (POWER + 1))
    return pull


def _is_shared(seen: Observed, z: Floats, row: int) -> bool:
    """Whether one of the nearest other samples errs the same way at that age, and comparably."""
    points = seen.points
    others = np.flatnonzero(
        (points.age_of == points.age_of[row]) & (seen.sample != seen.sample[row])
    )
    apart = ((points.mixes - points.mixes[points.mix_of[row]]) ** 2).sum(axis=1)
    nearest = others[np.argsort(apart[points.mix_of[others]], kind="stable")[:NEIGHBOURS]]
    return bool(np.any(z[nearest] * np.sign(z[row]) > max(SURPRISING_Z, abs(z[row]) / 3)))
