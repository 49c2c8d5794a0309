"""An alarm's life: raised once, kept up to date, answered, and what the answer does to training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.chart import BREAKS, chart_points, run_chart, tamed
from stopewatch.monitoring.episode import Episode, fit_episode, latest_level
from stopewatch.monitoring.scores import is_history, log_error
from stopewatch.monitoring.timeline import Span, date_at, is_dated

Kind = Literal["strength_loss", "strength_gain"]
Answer = Literal["learn", "exclude"]

# The charts of later breaks repeat most of the first one's evidence, so they must show more.
_LATER_LIMIT = 1.12
_MOST_LOSS = 0.95
# Some labs record one lot name for a whole year, which must not all be lost to training.
_LOT_LASTS_DAYS = 60


@dataclass(frozen=True)
class Alarm:
    kind: Kind
    # Which of chart.BREAKS rang, and the test date of the result on which it did.
    breaks: str
    date: date | None
    # Times: the onset as the chart saw it, that result's sample, the end of what had been
    # answered before, and the latest day that the lab's records had reached when last followed.
    onset: float
    raised: float
    settled: float
    seen: float
    episode: Episode
    # The binder lot that all the affected samples share, if it came in when the change began.
    lot: str | None = None
    # How far the champion now overstates the affected samples' strength.
    loss_fraction: float = 0.0
    answer: Answer | None = None

    @property
    def covered_until(self) -> float:
        """How far an answer reaches. Samples cast later are judged afresh."""
        return self.episode.span.until or self.seen

    @property
    def covered(self) -> Span:
        return Span(self.episode.span.since, self.covered_until)


@dataclass(frozen=True)
class TrainingSet:
    tests: pd.DataFrame
    level_changes: tuple[date, ...]
    hold_reason: str | None


def raise_alarm(
    scored: pd.DataFrame, alarms: Sequence[Alarm], fresh: pd.Series, settings: Settings
) -> Alarm | None:
    """Return the first alarm that the `fresh` tests raise. It has yet to be followed."""
    waiting = [alarm for alarm in alarms if alarm.answer is None]
    if any(alarm.kind == "strength_loss" for alarm in waiting):
        return None
    # Where a gain is still going on, a fall may be only its end.
    rising = {alarm.breaks for alarm in waiting if alarm.episode.span.until is None}
    alarms, found = background(alarms, "strength_loss"), []
    for breaks in (name for name in BREAKS if name not in rising):
        points = charted(scored.assign(fresh=fresh), alarms, breaks, settings)
        # The last point always counts: rejecting an earlier value can be what tips it over.
        due = points["on_arrival"] & (points["fresh"] | (points.index == len(points) - 1))
        if not due.any():
            continue
        signals = signals_of(points, alarms, breaks, int(due.argmax()), settings)
        if waiting:
            signals = signals.assign(gain=0)
        rung = signals[signals[["loss", "gain"]].max(axis=1) >= 1]
        rung = rung[points.loc[rung.index, "on_arrival"]]
        if len(rung):
            found.append(
                (points.loc[rung.index[0]], rung.iloc[0], breaks, _settled(alarms, points))
            )
    if not found:
        return None
    point, signal, breaks, settled = min(found, key=lambda ring: ring[0]["broken"])
    is_loss = signal["loss"] >= 1
    onset = float(signal["loss_onset" if is_loss else "gain_onset"])
    raised = max(float(point["plant_time"]), onset)
    day = None if pd.isna(point["test_date"]) else point["test_date"].date()
    kind: Kind = "strength_loss" if is_loss else "strength_gain"
    return Alarm(kind, breaks, day, onset, raised, settled, raised, Episode(Span(onset), False, 0))


def follow(
    alarm: Alarm,
    scored: pd.DataFrame,
    others: Sequence[Alarm],
    champion: StrengthModel,
    settings: Settings,
) -> Alarm:
    """Bring an alarm up to date. Once it is answered, only its loss is."""
    if alarm.answer is None:
        others = background(others, alarm.kind)
        points = charted(scored, others, alarm.breaks, settings)
        period = _periods(points["plant_time"], others)
        points = points[period >= _periods(pd.Series([alarm.onset]), others)[0]]
        sign = -1 if alarm.kind == "strength_loss" else 1
        episode = fit_episode(
            points, sign=sign, onset=alarm.onset, raised=alarm.raised, settled=alarm.settled
        )
        seen = float(np.nanmax([alarm.raised, scored["plant_time"].max(), _last_break(scored)]))
        alarm = replace(alarm, episode=episode, seen=seen, lot=_new_lot(points, episode.span))
    if alarm.kind == "strength_gain":
        return alarm
    span = alarm.episode.span
    is_over = span.until is not None
    # A second, deeper loss can raise no alarm while this one is open, so it must show here.
    spans = [span, Span(alarm.covered_until)] if is_over else [span]
    loss = max(
        _shortfall(scored[each.holds(scored["plant_time"])], alarm.breaks, champion, settings)
        for each in spans
    )
    is_small = loss < settings.monitoring.smallest_change_pct / 100
    return replace(alarm, loss_fraction=0.0 if alarm.answer and (is_over or is_small) else loss)


def background(alarms: Sequence[Alarm], kind: Kind) -> list[Alarm]:
    """Return the alarms as the chart for `kind` heeds them.

    A loss is measured from the level that the model knows, so it skips a gain that has come and
    gone unanswered.
    """
    return [
        replace(alarm, answer="exclude", lot=None)
        if kind != alarm.kind == "strength_gain"
        and alarm.answer is None
        and alarm.episode.span.until is not None
        else alarm
        for alarm in alarms
    ]


def charted(
    scored: pd.DataFrame, alarms: Sequence[Alarm], breaks: str, settings: Settings
) -> pd.DataFrame:
    """Return one chart's points, without the samples that QA has set aside."""
    kept = scored[~set_aside(scored, alarms)]
    return chart_points(kept, breaks, settings.site.target_age_days)


def signals_of(
    points: pd.DataFrame, alarms: Sequence[Alarm], breaks: str, first: int, settings: Settings
) -> pd.DataFrame:
    period, settled = _periods(points["plant_time"], alarms), _settled(alarms, points)
    signals = run_chart(points, period, first=first, settled=settled, settings=settings.monitoring)
    signals[["loss", "gain"]] /= 1 if breaks == BREAKS[0] else _LATER_LIMIT
    # A gain wastes binder only in production, with known mixes, and until the champion has
    # learned it. A loss must ring regardless.
    counts = points["cast_date"].notna() & points["in_range"].eq(True)
    served = log_error(points["ucs_mpa"], points["predicted_mpa"]).rolling(7).median()
    surplus = (100 * served / settings.monitoring.smallest_change_pct).where(
        counts & (served > 0), 0
    )
    return signals.assign(gain=signals["gain"].clip(upper=surplus))


def set_aside(tests: pd.DataFrame, alarms: Sequence[Alarm]) -> pd.Series:
    """Return which tests an answer of "leave these out" covers, their later breaks included."""
    aside = pd.Series(False, index=tests.index)
    for alarm in alarms:
        if alarm.answer == "exclude":
            # What was cast with a later lot, and not yet broken, is not known to be at fault.
            other_lot = tests["binder_lot"].notna() & (tests["binder_lot"] != alarm.lot)
            aside |= alarm.covered.holds(tests["plant_time"]) & ~(other_lot & bool(alarm.lot))
    return aside


def for_training(tests: pd.DataFrame, alarms: Sequence[Alarm]) -> TrainingSet:
    out = set_aside(tests, alarms)
    changes: set[date | None] = set()
    for alarm in alarms:
        span = alarm.episode.span
        if alarm.answer is None:
            out |= span.holds(tests["plant_time"])
        elif alarm.answer == "exclude" and alarm.lot:
            # Still charted, so that it rings again if the plant goes on using the lot.
            lasts = Span(span.since, alarm.covered_until + _LOT_LASTS_DAYS)
            out |= (tests["binder_lot"] == alarm.lot) & lasts.holds(tests["plant_time"])
        elif alarm.answer == "learn":
            changes |= {date_at(time) for time in _level_starts(alarm)}
    waiting = sum(alarm.answer is None for alarm in alarms)
    reason = None
    if waiting:
        reason = (
            f"{'An alarm awaits' if waiting == 1 else f'{waiting} alarms await'} QA's answer, so "
            "the champion stays and the results behind it are kept out of training."
        )
    return TrainingSet(tests[~out], tuple(sorted(filter(None, changes))), reason)


def _settled(alarms: Sequence[Alarm], points: pd.DataFrame) -> float:
    """Return the time up to which QA's answers, or the first training, have settled the level."""
    # A change that began in the last samples before the first champion is still news.
    older = points.loc[is_history(points), "plant_time"].sort_values().iloc[:-20]
    return float(max([0, *older.tail(1), *(a.covered_until for a in alarms if a.answer)]))


def _level_starts(alarm: Alarm) -> list[float]:
    span = alarm.episode.span
    if span.until is not None:
        after = span.until + 1 if is_dated(span.until) else np.nextafter(span.until, np.inf)
        return [span.since, after]
    # A ramp's mean is above where it ends, so its last part gets a level of its own.
    late = [span.since + np.floor(2 / 3 * (alarm.raised - span.since))]
    return [span.since, *(late if alarm.episode.gradual else [])]


def _periods(times: pd.Series, alarms: Sequence[Alarm]) -> np.ndarray:
    starts = [time for a in alarms if a.answer == "learn" for time in _level_starts(a)]
    return np.asarray(np.searchsorted(np.sort(starts), times, side="right"))


def _last_break(scored: pd.DataFrame) -> float:
    dated = scored[scored["cast_date"].notna()]
    return float(np.floor((dated["plant_time"] + dated["age_days"]).max()))


def _new_lot(points: pd.DataFrame, span: Span) -> str | None:
    lots = points.loc[span.holds(points["plant_time"]), "binder_lot"].dropna().unique()
    earlier = points.loc[points["plant_time"] < span.since, "binder_lot"].dropna()
    is_new = len(lots) == 1 and len(earlier) and (earlier == lots[0]).sum() <= 2
    return str(lots[0]) if is_new else None


def _shortfall(
    affected: pd.DataFrame, rang: str, champion: StrengthModel, settings: Settings
) -> float:
    """Return the loss against today's predictions, at whichever age has clearly lost most."""
    levels = [0.0]
    for breaks in BREAKS:
        points = chart_points(affected, breaks, settings.site.target_age_days).tail(60)
        if len(points) < (1 if breaks == rang else 5):
            continue
        error = log_error(points["ucs_mpa"], champion.mean_mpa(points.drop(columns="cast_date")))
        local = error.rolling(5, center=True, min_periods=1).median()
        scatter = float(points["scatter"].median())
        level = latest_level(tamed(error, local, points["scatter"]), scatter)
        # Taking the lowest of several noisy levels would overstate the loss.
        levels.append(level + (breaks != rang) * scatter / np.sqrt(min(len(points), 30)))
    return min(float(-np.expm1(min(levels))), _MOST_LOSS)
