"""Once the chart has rung: when the loss began, whether it has ended, and how large it is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.level.noise import inverted
from stopewatch.modelling.level.points import Points
from stopewatch.monitoring.chart import LONGEST_LOSS_DAYS, SHAPES, SoundPlant, onset_days
from stopewatch.monitoring.timeline import Span

_POINTS_EACH_SIDE = 400
# The period that rang was picked for being the worst, so its plain mean overstates the loss. The
# estimate is instead averaged over every onset, and starts from small losses being the commonest.
_SIZES = np.geomspace(0.01, 3, 120)
_LOG_PRIOR = np.log(_SIZES * (np.exp(-_SIZES / 0.1) / 0.1 + np.exp(-_SIZES / 0.4) / 0.4))
# To say that later fill is sound, the results must favour that by 20 to 1.
_ENDED_ODDS = 20.0
_USUAL_LOSS_DAYS = 60.0
# A ramp of fewer days is a step as far as anyone can tell.
_SHORTEST_RAMP_DAYS = 21


@dataclass(frozen=True)
class Episode:
    span: Span
    gradual: bool
    # Against the level before it; -0.15 is a loss of 15%. For a ramp, where it had got to.
    change_fraction: float
    # Its 90% interval.
    interval: tuple[float, float] | None = None
    # The cast time of the latest sample behind these figures.
    latest: float | None = None


def fit_episode(
    points: Points, plant: SoundPlant, onset: float, raised: float
) -> tuple[Episode, str]:
    """Refine the chart's `onset` with every break so far. Also return the loss's likeliest shape.

    `points` are in order of casting. The loss had begun by the time `raised`.
    """
    first = int(np.searchsorted(points.time, onset))
    days = onset_days(points)
    points = points[max(first - _POINTS_EACH_SIDE, 0) : first + _POINTS_EACH_SIDE].tamed(5)
    last = float(points.time[-1])
    earliest = max(plant.settled, raised - LONGEST_LOSS_DAYS, points.time[0])
    days = days[(days.index > earliest) & (days.index <= last)]
    times, log_days = days.index.to_numpy(), np.log(days.to_numpy())
    can_start = times <= raised
    if not can_start.any():
        return Episode(Span(onset), False, 0.0), "step"

    inverse, since = inverted(plant.covariance(points)), points.time[:, None] - times
    fits = {}
    for shape, share in SHAPES.items():
        signature = (since >= 0) * plant.affects(shape, points.planned_age_days)[:, None] * 1.0
        possible = can_start & signature.any(axis=0)
        if shape == "ramp":
            signature *= (since + 1) / (last - times + 1)
            possible &= last - times >= _SHORTEST_RAMP_DAYS
        solved = inverse @ signature
        score, overlap = -points.error @ solved, signature.T @ solved
        if possible.any():
            weights = np.log(share) + log_days[possible]
            fits[shape] = (
                times[possible],
                _by_size(weights, score[possible], overlap.diagonal()[possible]),
            )
        if shape == "step":
            ended = _ended(times, log_days + np.log(share), can_start, score, overlap)
    shape = max(fits, key=lambda name: logsumexp(fits[name][1]))
    lasting = logsumexp([logsumexp(by_size, axis=0) for _, by_size in fits.values()], axis=0)
    if ended and logsumexp(ended[1]) > logsumexp(lasting) + np.log(_ENDED_ODDS):
        return Episode(ended[0], False, *_sized(ended[1]), last), "step"
    starts, by_size = fits[shape]
    span = Span(float(starts[logsumexp(by_size, axis=1).argmax()]))
    return Episode(span, shape == "ramp", *_sized(lasting), last), shape


def _ended(
    times: Floats, log_days: Floats, can_start: np.ndarray, score: Floats, overlap: Floats
) -> tuple[Span, Floats] | None:
    """Return the likeliest step that has stepped back, and the log odds of such steps by size."""
    start, end = np.nonzero(can_start[:, None] & ~can_start)
    if not len(start):
        return None
    information = overlap[start, start] - 2 * overlap[start, end] + overlap[end, end] + 1e-12
    weights = log_days[start] + log_days[end] - np.log(_USUAL_LOSS_DAYS)
    score = score[start] - score[end]
    rough = weights + np.maximum(score, 0) ** 2 / (2 * information)
    likely = np.argsort(-rough)[:500]
    span = Span(float(times[start[likely[0]]]), float(times[end[likely[0]] - 1]))
    return span, logsumexp(_by_size(weights[likely], score[likely], information[likely]), axis=0)


def _by_size(log_weights: Floats, score: Floats, information: Floats) -> Floats:
    """Return the log odds of each loss (a row) at each size (a column)."""
    likelihood = np.outer(score, _SIZES) - np.outer(information, _SIZES**2) / 2
    return np.asarray(log_weights[:, None] + likelihood + _LOG_PRIOR)


def _sized(log_odds: Floats) -> tuple[float, tuple[float, float]]:
    """Return the median change as a fraction, and its 90% interval."""
    chance = np.exp(log_odds - logsumexp(log_odds))
    sizes = np.interp([0.95, 0.5, 0.05], np.cumsum(chance) - chance / 2, _SIZES)
    lower, middle, upper = map(float, np.expm1(-sizes))
    return middle, (lower, upper)
