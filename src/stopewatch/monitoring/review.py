"""Raising alarms, and keeping an open one up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stopewatch.modelling.level.estimate import Level
from stopewatch.modelling.level.points import Points
from stopewatch.monitoring.alarms import Alarm, level_changes, set_aside
from stopewatch.monitoring.chart import LONGEST_LOSS_DAYS, SoundPlant, run_chart
from stopewatch.monitoring.effects import FOLLOWED_DAYS, Effect, effect_of_change
from stopewatch.monitoring.episode import Episode, fit_episode
from stopewatch.monitoring.scores import PlantRecord, is_history
from stopewatch.monitoring.timeline import Span

# The date of a declared change was not picked for looking bad, so it needs less evidence.
_DECLARED_LIMIT_Z = 2.33
# A loss that began in so many last samples before the first champion is still news.
_STILL_NEWS_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class ControlChart:
    """The record as the chart sees it, given QA's answers so far."""

    record: PlantRecord
    answered: Sequence[Alarm]
    tests: pd.DataFrame
    points: Points
    point_of: np.ndarray

    @classmethod
    def of(cls, record: PlantRecord, alarms: Sequence[Alarm]) -> Self | None:
        answered, tests = [alarm for alarm in alarms if alarm.answer], record.tests
        # Without dates, an untried mix that breaks low shows a gap in the model, not a fault.
        untried = tests["cast_date"].isna() & tests["on_arrival"] & ~tests["in_range"]
        tests = tests[~untried & ~set_aside(tests, answered)]
        return cls(record, answered, tests, *Points.of(tests)) if len(tests) else None

    @cached_property
    def by_point(self) -> pd.DataFrame:
        """What is known of each point besides its error, in order of breaking."""
        tests = self.tests
        broken = tests["plant_time"] + tests["age_days"].where(tests["cast_date"].notna(), 0)
        known = tests[["on_arrival", "test_date"]].assign(broken=broken)
        return known.groupby(self.point_of).max().sort_values("broken", kind="stable")

    @cached_property
    def sound_plant(self) -> SoundPlant:
        tests, noise = self.tests, self.record.champion.noise
        older = tests[is_history(tests)].drop_duplicates("sample_key")["plant_time"].sort_values()
        covered = (alarm.covered_until for alarm in self.answered)
        settled = float(max([0, *older.iloc[:-_STILL_NEWS_SAMPLES].tail(1), *covered]))
        learned = [alarm for alarm in self.answered if alarm.answer == "learn"]
        known = [alarm.change for alarm in learned]
        # Designs follow a gain, so a loss is measured from it. A declared loss is no excuse.
        level = Level(self.points, noise, level_changes(tests, learned, self.record.declared))
        gains = level.gains(self.points.time[-1] - LONGEST_LOSS_DAYS)
        return SoundPlant(
            noise, tuple(dict.fromkeys([*known, *gains])), settled, self.record.settings
        )

    def signals(self, first: int) -> pd.DataFrame:
        """Return `by_point` from that position on, with the chart's evidence at each."""
        order = self.by_point.index.to_numpy()
        signals = run_chart(self.points[order], self.sound_plant, first)
        signals["latest"] = np.maximum.accumulate(self.points.time[order])[first:]
        return self.by_point.iloc[first:].join(signals.set_axis(order[first:]))

    def declared_effect(self, since: float) -> Effect | None:
        record = replace(self.record, tests=self.tests)
        return effect_of_change(record, since, self.sound_plant.changes)


def raise_alarm(record: PlantRecord, alarms: Sequence[Alarm], fresh: pd.Series) -> Alarm | None:
    """Return the first alarm that the `fresh` tests raise. None rings while another is open."""
    if any(alarm.is_open for alarm in alarms) or not (chart := ControlChart.of(record, alarms)):
        return None
    is_fresh = fresh[chart.tests.index].groupby(chart.point_of).any()[chart.by_point.index]
    due = (chart.by_point["on_arrival"] & is_fresh).to_numpy()
    # The last point always counts: rejecting an earlier value can be what tips it over.
    signals = chart.signals(int(due.argmax()) if due.any() else len(due) - 1)
    rung = signals[(signals["evidence"] >= 1) & signals["on_arrival"]]
    since = None if len(rung) else _declared_loss(chart)
    if rung.empty and since is None:
        return None
    point = rung.iloc[0] if len(rung) else signals.iloc[-1]
    onset, latest = since or float(point["onset"]), float(point["latest"])
    day = None if pd.isna(point["test_date"]) else point["test_date"].date()
    times = onset, latest, chart.sound_plant.settled, latest
    unsized = Episode(Span(onset), False, 0)
    return _followed(
        Alarm("strength_loss", "earliest", day, *times, unsized, None, bool(since)), chart
    )


def follow(alarm: Alarm, record: PlantRecord, alarms: Sequence[Alarm]) -> Alarm:
    """Bring an open alarm up to date. Alarms answered since it rang have no say in it."""
    chart = ControlChart.of(record, [other for other in alarms if other.onset < alarm.onset])
    return _followed(alarm, chart) if chart else alarm


def _followed(alarm: Alarm, chart: ControlChart) -> Alarm:
    tests, shape = chart.tests, "step"
    if alarm.is_declared and (effect := chart.declared_effect(alarm.onset)):
        episode = Episode(Span(alarm.onset), False, effect.fraction, effect.interval)
    else:
        # A gain since it rang may be its own end, which is for the episode to find.
        before = tuple(each for each in chart.sound_plant.changes if each.since <= alarm.raised)
        plant = replace(chart.sound_plant, changes=before, settled=alarm.settled)
        episode, shape = fit_episode(chart.points, plant, alarm.onset, alarm.raised)
    last_break = chart.by_point["broken"].max()
    seen = max(alarm.raised, tests["plant_time"].max(), np.floor(last_break))
    return replace(
        alarm,
        breaks=shape if shape in ("target", "late") else "earliest",
        episode=episode,
        seen=float(seen),
        lot=_new_lot(tests.drop_duplicates("sample_key"), episode.span),
    )


def _declared_loss(chart: ControlChart) -> float | None:
    """Return the time of a declared change that has clearly weakened the fill."""
    monitoring, latest = chart.record.settings.monitoring, chart.points.time[-1]
    for since in chart.record.declared:
        is_followed = chart.sound_plant.settled < since <= latest < since + FOLLOWED_DAYS
        if is_followed and (effect := chart.declared_effect(since)) and effect.pours >= 2:
            is_clear = effect.size < -monitoring.limit_scale * _DECLARED_LIMIT_Z * effect.error
            if is_clear and -100 * effect.fraction >= monitoring.smallest_change_pct:
                return since
    return None


def _new_lot(samples: pd.DataFrame, span: Span) -> str | None:
    lots = samples.loc[span.holds(samples["plant_time"]), "binder_lot"].dropna().unique()
    earlier = samples.loc[samples["plant_time"] < span.since, "binder_lot"].dropna()
    is_new = len(lots) == 1 and len(earlier) and (earlier == lots[0]).sum() <= 2
    return str(lots[0]) if is_new else None
