"""Rerunning the stored history, which changes nothing but adds a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.level import declared_times, timed_values
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.modelling.model import CURVE
from stopewatch.modelling.tournament import BLEND
from stopewatch.modelling.tuning.recipes import parse
from stopewatch.monitoring.replay import Replay
from stopewatch.monitoring.watching.assessment import samples_of
from stopewatch.monitoring.wording import describe
from stopewatch.reports.replay import replay_page
from stopewatch.system.files import write_whole
from stopewatch.system.progress import progress
from stopewatch.warehouse import Row


@dataclass(frozen=True)
class Replayed:
    alarms: list[Row]
    decisions: list[Row]
    report: Path


def replay(site: Site, retrain_every_days: int, recipes: Sequence[str] = ()) -> Replayed:
    """`recipes` stand in for the site's own, to make a long history quick."""
    settings = site.settings
    if recipes:
        for name in set(recipes) - {CURVE, BLEND}:
            parse(name)
        training = settings.training.model_copy(update={"recipes": tuple(recipes)})
        settings = settings.model_copy(update={"training": training})
    values = timed_values(site)
    broken = values[values["state"] != "pending"]
    is_dated = broken[["cast_date", "test_date"]].notna().all(axis=1)
    if not is_dated.any():
        raise StopewatchError(
            "A replay needs results with a cast date or a test date, and this site has none. "
            "Take in dated results with `stopewatch ingest`."
        )
    with warehouse.reading(site.database) as db:
        declared = declared_times(db)
    history = Replay.of(broken[is_dated], settings, declared)
    history.run(retrain_every_days, _show)
    samples = samples_of(broken[is_dated])
    alarms = [
        {
            "date": alarm.date,
            "kind": alarm.kind,
            **vars(describe(alarm, samples, history.scored, settings)),
        }
        for alarm in history.alarms
    ]
    decisions = [vars(decided) for decided in history.decisions]
    scored = history.scored if history.champion else pd.DataFrame()
    page = replay_page(site, scored, alarms, decisions, retrain_every_days, int((~is_dated).sum()))
    report = site.reports / "replay.html"
    write_whole(report, page.encode())
    return Replayed(alarms, decisions, report)


def _show(night: date) -> None:
    progress.info("Replaying %s", night)
