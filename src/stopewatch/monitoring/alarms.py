"""An alarm, and what it and QA's answer mean for the level and for training."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.episode import Episode
from stopewatch.monitoring.scores import PlantRecord
from stopewatch.monitoring.timeline import Span, is_dated

# Gains no longer ring, but a site may have such alarms on record.
Kind = Literal["strength_loss", "strength_gain"]
Answer = Literal["learn", "exclude"]

# Some labs record one lot name for a whole year, which must not all be lost to training.
_LOT_LASTS_DAYS = 60
_LEAST_CHANGE_SD = 0.1


@dataclass(frozen=True)
class Alarm:
    kind: Kind
    # The youngest breaks that show it (earliest, target or late), and the test date of the result
    # on which it rang.
    breaks: str
    date: datetime.date | None
    # Times: the onset as the chart saw it, the latest sample broken by then, the end of what had
    # been answered before, and the last day of the lab's records when it was last followed.
    onset: float
    raised: float
    settled: float
    seen: float
    episode: Episode
    # The binder lot that all the affected samples share, if it came in when the loss began.
    lot: str | None = None
    # Whether it rang for a change that QA had declared.
    is_declared: bool = False
    answer: Answer | None = None
    answered_on: datetime.date | None = None

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.kind == "strength_loss"

    @property
    def loss_fraction(self) -> float:
        return max(-self.episode.change_fraction, 0.0)

    @property
    def change(self) -> Change:
        """The level's freedom to move by as much as the loss may well be."""
        episode = self.episode
        worst = episode.interval[0] if episode.interval else episode.change_fraction
        sd = max(abs(float(np.log1p(max(worst, -0.95)))), _LEAST_CHANGE_SD)
        ramp_until = (episode.latest or self.raised) if episode.gradual else None
        return Change(episode.span.since, sd, ramp_until)

    @property
    def covered_until(self) -> float:
        """The last time that an answer covers. Samples cast later are judged afresh."""
        until = self.episode.span.until or self.seen
        if self.answered_on and int(until) > self.answered_on.toordinal():
            return float(self.answered_on.toordinal())
        return until

    @property
    def covered(self) -> Span:
        return Span(self.episode.span.since, self.covered_until)


@dataclass(frozen=True)
class TrainingSet:
    tests: pd.DataFrame
    level_changes: tuple[Change, ...]
    hold_reason: str | None


def at_its_level(record: PlantRecord, alarms: Sequence[Alarm]) -> StrengthModel:
    """Return the champion at the level that the record shows."""
    tests = record.tests.assign(set_aside=set_aside(record.tests, alarms))
    changes = level_changes(tests, alarms, record.declared)
    return record.champion.at_level_of(tests, changes, record.today.toordinal())


def unlearned_loss(
    trained: StrengthModel, served: StrengthModel, alarms: Iterable[Alarm], age_days: float
) -> float:
    """Return how far new fill has been lowered, while a loss goes on that training has not seen."""
    learned = {change.since for change in trained.changes}
    going_on = [a for a in alarms if a.answer != "exclude" and a.episode.span.until is None]
    if not any(a.loss_fraction and a.episode.span.since not in learned for a in going_on):
        return 0.0
    mix = trained.curve.table.head(1).assign(age_days=age_days)
    before, now = (
        m.level.factor(m.level.at(mix)).item() if m.level else 1.0 for m in (trained, served)
    )
    return 1 - now / before if now < 0.99 * before else 0.0


def level_changes(
    tests: pd.DataFrame, alarms: Sequence[Alarm], declared: Sequence[float]
) -> tuple[Change, ...]:
    """Return where the level is free to move. An answer decides only what holds for new fill."""
    found = [
        replace(change, for_new_fill=alarm.answer != "exclude")
        for alarm in alarms
        for change in _changes_of(alarm, tests)
    ]
    return (*found, *map(Change, declared))


def set_aside(tests: pd.DataFrame, alarms: Sequence[Alarm]) -> pd.Series:
    """Return which tests an answer of "leave these out" covers, their later breaks included."""
    aside = pd.Series(False, index=tests.index)
    for alarm in alarms:
        if alarm.answer == "exclude":
            # What was cast with a later lot, and not yet broken, is not known to be at fault.
            other_lot = tests["binder_lot"].notna() & (tests["binder_lot"] != alarm.lot)
            aside |= alarm.covered.holds(tests["plant_time"]) & ~(other_lot & bool(alarm.lot))
    return aside


def for_training(
    tests: pd.DataFrame, alarms: Sequence[Alarm], declared: Sequence[float] = ()
) -> TrainingSet:
    out = set_aside(tests, alarms)
    for alarm in alarms:
        span = alarm.episode.span
        if alarm.is_open:
            out |= span.holds(tests["plant_time"])
        elif alarm.answer == "exclude" and alarm.lot:
            # Still charted, so that it rings again if the plant goes on using the lot.
            lasts = Span(span.since, alarm.covered_until + _LOT_LASTS_DAYS)
            out |= (tests["binder_lot"] == alarm.lot) & lasts.holds(tests["plant_time"])
    learned = [alarm for alarm in alarms if alarm.answer == "learn"]
    changes = [each for each in level_changes(tests, learned, declared) if is_dated(each.since)]
    waiting = sum(alarm.is_open for alarm in alarms)
    reason = None
    if waiting:
        reason = (
            f"{'An alarm awaits' if waiting == 1 else f'{waiting} alarms await'} QA's answer, so "
            "the champion stays and the results behind it are kept out of training."
        )
    return TrainingSet(tests[~out], tuple(changes), reason)


def _changes_of(alarm: Alarm, tests: pd.DataFrame) -> Iterator[Change]:
    span, sd = alarm.episode.span, alarm.change.sd
    yield alarm.change
    if span.until is not None:
        after = span.until + 1 if is_dated(span.until) else np.nextafter(span.until, np.inf)
        yield Change(float(after), sd)
    elif alarm.lot:
        # The loss may well end with its lot. The first breaks of the next one will show.
        other = tests["binder_lot"].notna() & (tests["binder_lot"] != alarm.lot)
        later = tests.loc[other & (tests["plant_time"] > alarm.raised), "plant_time"]
        if len(later):
            yield Change(float(later.min()), sd)
