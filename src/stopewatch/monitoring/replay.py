"""A dated history, rerun as the nights would have seen it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import pandas as pd

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.settings import Settings
from stopewatch.modelling.gate.decision import judge
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import tune_and_rank
from stopewatch.monitoring.alarms import Alarm
from stopewatch.monitoring.night import Decision, open_tournament, plan_training, review_alarms
from stopewatch.monitoring.scores import broken_tests, score

ANSWER_AFTER = timedelta(days=7)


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
    champion: StrengthModel | None = None
    alarms: list[Alarm] = field(default_factory=list)
    decisions: list[Decided] = field(default_factory=list)
    scored: pd.DataFrame = field(default_factory=pd.DataFrame)
    _charted_until: date = date.min
    _fingerprint: str | None = None

    @classmethod
    def of(cls, values: pd.DataFrame, settings: Settings) -> "Replay":
        """Take values with their times. Monitoring sees every specimen; training may not."""
        values = values.sort_values("test_date", kind="stable")
        tests = broken_tests(values, settings.inputs).drop(columns="on_arrival")
        training = combine_specimens(values, settings.inputs, settings.validation.combine)
        return cls(tests, training, settings)

    def run(self, every_days: int, progress: Callable[[date], None] = lambda _: None) -> None:
        first, last = self.tests["test_date"].min().date(), self.tests["test_date"].max().date()
        for night in _nights(first, last, every_days):
            progress(night)
            self.monitor_until(night)
            self.retrain(night)
        self.monitor_until(last)

    def monitor_until(self, night: date) -> None:
        """Run the nights up to this one. The chart is causal, so quiet ones go by in one step."""
        champion = self.champion
        if champion is None:
            return
        known = self.tests[_by(self.tests, night)]
        new = known[~known.index.isin(self.scored.index)]
        if len(new):
            scores = score(champion, new, self.scored)
            self.scored = pd.concat([self.scored, new.assign(**scores)])
        while not self.scored.empty:
            waiting = [_due(alarm) for alarm in self.alarms if alarm.answer is None]
            today = min([night, *waiting])
            scored = self.scored[_by(self.scored, today)]
            fresh = ~_by(scored, self._charted_until)
            count = len(self.alarms)
            unanswered = [at for at, alarm in enumerate(self.alarms) if alarm.answer is None]
            reviewed = review_alarms(
                scored, self.alarms, unanswered, fresh, champion, self.settings
            )
            for position, alarm in reviewed:
                if position >= count:
                    # Results looked at again after an answer cannot ring before it was given.
                    answered = [_due(other) for other in self.alarms if other.answer]
                    self.alarms.append(replace(alarm, date=max([alarm.date or today, *answered])))
                    break
                self.alarms[position] = alarm
            if len(self.alarms) > count:
                continue
            if not waiting:
                self._charted_until = today
            if today not in waiting:
                return
            self.alarms = [
                replace(a, answer="learn") if _due(a) <= today else a for a in self.alarms
            ]

    def retrain(self, night: date) -> None:
        made = self._decide(night)
        recipe = self.champion.recipe if self.champion else None
        self.decisions.append(Decided(night, made.decision, made.reason, recipe))

    def _decide(self, night: date) -> Decision:
        known = self.training[_by(self.training, night)]
        plan = plan_training(known, self.alarms, self.settings, self._fingerprint)
        if isinstance(plan, Decision):
            return plan
        begun = open_tournament(plan, self.champion, self.settings)
        if isinstance(begun, Decision):
            return begun
        verdict = judge(tune_and_rank(begun), self.champion)
        self.champion, self._fingerprint = verdict.model or self.champion, plan.fingerprint
        return Decision(verdict.decision, verdict.reason)


def _due(alarm: Alarm) -> date:
    return (alarm.date or date.min) + ANSWER_AFTER


def _nights(first: date, last: date, every_days: int) -> Iterator[date]:
    for days in range(every_days, (last - first).days + 1, every_days):
        yield first + timedelta(days=days)


def _by(tests: pd.DataFrame, night: date) -> pd.Series:
    return tests["test_date"] < pd.Timestamp(night + timedelta(days=1))
