"""Heavy tails: a test far from what all the others predict is pulled in towards that prediction."""

import numpy as np
from scipy.special import ndtri

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.curve.gaussian_process import Posterior

# A test counts in full up to this many deviations above or below the others' prediction. Weak fill
# is the danger, so a low test gets more benefit of the doubt.
HIGH_Z, LOW_Z = 2.7, 3.5
# Nor is an error this small, in log strength, wild however precise the other tests are.
LEAST_LOG = 0.2
# Beyond that, what is left of an error shrinks with this power of its size.
POWER = 3
# Tests of one material and age that err this far the same way show something real.
AGREEING_Z = 1.5
# A wild test makes its neighbours look wild too, so the worst are settled together.
SUSPECT_Z = 2.0
MOST_SUSPECTS = 100
SWEEPS = 3


def pulls(posterior: Posterior, response: Floats, log_sd: float, group: Ints) -> Floats:
    """Return what to take off each response. `log_sd` is one unit of it, in log strength.

    `group` numbers the tests of each material and age.
    """
    slope, sd = posterior.solve(response), posterior.precision_diagonal() ** -0.5
    sd_ratio = max(1, np.median(np.abs(slope * sd)) / ndtri(0.75))
    z = slope * sd / sd_ratio
    worst = np.argsort(-np.abs(z), kind="stable")[:MOST_SUSPECTS]
    suspects = [i for i in worst if abs(z[i]) > SUSPECT_Z and not _others_agree(z, group, i)]
    pull = np.zeros(len(z))
    if not suspects:
        return pull
    columns = np.zeros((len(z), len(suspects)))
    columns[suspects, np.arange(len(suspects))] = 1
    among = posterior.solve(columns)[suspects]
    for _ in range(SWEEPS):
        for precision, i in zip(among, suspects, strict=True):
            # The error of this test against the others, as they have been pulled in so far.
            error = (slope[i] - precision @ pull[suspects]) * sd[i] ** 2 + pull[i]
            limit = max((HIGH_Z if error > 0 else LOW_Z) * sd_ratio * sd[i], LEAST_LOG / log_sd)
            pull[i] = error * (1 - (limit / max(abs(error), limit)) ** (POWER + 1))
    return pull


def _others_agree(z: Floats, group: Ints, row: int) -> bool:
    others = z[(group == group[row]) & (np.arange(len(z)) != row)]
    return bool(len(others) and np.median(others) * np.sign(z[row]) > AGREEING_Z)
