"""A dated history, rerun as the nights would have seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import tune_and_rank
from stopewatch.monitoring.alarms import Alarm, at_its_level
from stopewatch.monitoring.night import (
    Decision,
    open_tournament,
    plan_training,
    review_alarms,
    trainable,
)
from stopewatch.monitoring.scores import PlantRecord, against_curve, broken_tests, score

ANSWER_AFTER = timedelta(days=7)
# Tuning the rival recipes takes most of a night. A replay tunes them again only once the tests
# have grown by this factor, and in between refits the champion's own recipe.
RETUNED_AFTER_GROWTH = 1.3
# Results are predicted at the level as it stood this many days before, at most.
_MONITORED_EVERY_DAYS = 10


@dataclass(frozen=True)
class Decided:
    date: date
    decision: str
    reason: str
    recipe: str | None


@dataclass
class Replay:
    """What the warehouse would hold, kept in memory. A test exists from its test date."""

    tests: pd.DataFrame
    training: pd.DataFrame
    settings: Settings
    declared: tuple[float, ...] = ()
    champion: StrengthModel | None = None
    alarms: list[Alarm] = field(default_factory=list)
    decisions: list[Decided] = field(default_factory=list)
    scored: pd.DataFrame = field(default_factory=pd.DataFrame)
    _charted_until: date = date.min
    _fingerprint: str | None = None
    # The champion that `scored` has its curve from.
    _expected_by: StrengthModel | None = None
    _tuned_tests: int = 0

    @classmethod
    def of(cls, values: pd.DataFrame, settings: Settings, declared: Sequence[float] = ()) -> Self:
        """Take values with their times. Monitoring sees every specimen; training may not."""
        values = values.sort_values("test_date", kind="stable")
        tests = broken_tests(values, settings.inputs)
        return cls(tests, trainable(values, settings), settings, tuple(declared))

    def run(self, every_days: int, progress: Callable[[date], None] = lambda _: None) -> None:
        first, last = self.tests["test_date"].min().date(), self.tests["test_date"].max().date()
        for days in range(1, (last - first).days + 1):
            night = first + timedelta(days=days)
            if days % every_days % _MONITORED_EVERY_DAYS == 0:
                self.monitor_until(night)
            if days % every_days == 0:
                progress(night)
                self.retrain(night)
        self.monitor_until(last)

    def record(self, night: date) -> PlantRecord:
        assert self.champion is not None
        declared = tuple(time for time in self.declared if time <= night.toordinal())
        known = self.scored[_by(self.scored, night)]
        return PlantRecord(known, self.champion, declared, night, self.settings)

    def monitor_until(self, night: date) -> None:
        """Run the nights up to this one. The chart is causal, so quiet ones go by in one step."""
        if self.champion is None:
            return
        self._score(self.champion, night)
        while True:
            waiting = [_due(alarm) for alarm in self.alarms if alarm.is_open]
            today = min([night, *waiting])
            record = self.record(today)
            fresh = ~_by(record.tests, self._charted_until)
            count = len(self.alarms)
            for position, alarm in review_alarms(record, self.alarms, fresh):
                if position < count:
                    self.alarms[position] = alarm
                else:
                    # Results looked at again after an answer cannot ring before it was given.
                    answered = [_due(other) for other in self.alarms]
                    self.alarms.append(replace(alarm, date=max([alarm.date or today, *answered])))
            if len(self.alarms) > count:
                continue
            if not waiting:
                self._charted_until = today
            if today not in waiting:
                return
            self.alarms = [
                replace(a, answer="learn", answered_on=today) if a.is_open else a
                for a in self.alarms
            ]

    def retrain(self, night: date) -> None:
        made = self._decide(night)
        recipe = self.champion.recipe if self.champion else None
        self.decisions.append(Decided(night, made.decision, made.reason, recipe))

    def _score(self, champion: StrengthModel, night: date) -> None:
        if len(self.scored) and champion is not self._expected_by:
            self.scored = self.scored.assign(**champion.expected(self.scored))
        self._expected_by = champion
        known = self.tests[_by(self.tests, night)]
        new = against_curve(known[~known.index.isin(self.scored.index)], champion, night)
        if len(new) or self.scored.empty:
            model = at_its_level(self.record(night), self.alarms) if len(self.scored) else champion
            self.scored = pd.concat([self.scored, new.assign(**score(model, new))])

    def _decide(self, night: date) -> Decision:
        known, settings = self.training[_by(self.training, night)], self.settings
        declared = [time for time in self.declared if time <= night.toordinal()]
        plan = plan_training(known, self.alarms, declared, settings, self._fingerprint)
        if isinstance(plan, Decision):
            return plan
        if self.champion and len(plan.tests) < RETUNED_AFTER_GROWTH * self._tuned_tests:
            recipes = tuple(dict.fromkeys([*self.champion.weights, self.champion.recipe]))
            training = settings.training.model_copy(update={"recipes": recipes})
            settings = settings.model_copy(update={"training": training})
        begun = open_tournament(plan, self.champion, settings)
        if isinstance(begun, Decision):
            return begun
        if settings is self.settings:
            self._tuned_tests = len(plan.tests)
        verdict = judge(tune_and_rank(begun), self.champion)
        self.champion, self._fingerprint = verdict.model or self.champion, plan.fingerprint
        return Decision(verdict.decision, verdict.reason)


def _due(alarm: Alarm) -> date:
    return (alarm.date or date.min) + ANSWER_AFTER


def _by(tests: pd.DataFrame, night: date) -> pd.Series:
    return tests["test_date"] < pd.Timestamp(night + timedelta(days=1))
