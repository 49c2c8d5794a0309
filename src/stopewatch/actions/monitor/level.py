"""The plant's record as the level reads it, and the champion at that level."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC
from typing import TypeVar, cast
from zoneinfo import ZoneInfo

import pandas as pd
from pydantic import TypeAdapter

from stopewatch import warehouse
from stopewatch.actions.ingest.results import load_values
from stopewatch.domain.site import Site
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.level.points import plant_times
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.alarms import Alarm, at_its_level, for_training
from stopewatch.monitoring.scores import BROKEN, PlantRecord, against_curve, broken_tests
from stopewatch.monitoring.timeline import with_times
from stopewatch.warehouse import Db, Row, alarms, changes, predictions
from stopewatch.warehouse.lab import results

T = TypeVar("T")

ALARM = TypeAdapter(Alarm)

# The last of each, with what it was made from. Pages and the steps of a night ask again and again.
_kept: dict[str, tuple[object, object]] = {}


def stored_alarms(db: Db, site: Site) -> dict[int, Alarm]:
    found, zone = {}, ZoneInfo(site.settings.site.timezone)
    for row in reversed(alarms.history(db)):
        alarm = ALARM.validate_python(row["state"])
        day = row["answer"] and row["answered_at"].replace(tzinfo=UTC).astimezone(zone).date()
        found[row["alarm_id"]] = replace(alarm, answer=row["answer"], answered_on=day)
    return found


def declared_times(db: Db) -> tuple[float, ...]:
    return tuple(sorted({float(row["since"].toordinal()) for row in changes.in_force(db)}))


def changes_known_to(db: Db, site: Site, model: Row, tests: pd.DataFrame) -> tuple[Change, ...]:
    """Return the changes that had been learned or declared when that model was made."""
    learned = []
    for alarm_id, alarm in stored_alarms(db, site).items():
        given = [
            a for a in alarms.answers(db, alarm_id) if a["newest_model_id"] < model["model_id"]
        ]
        if given and given[-1]["answer"] == "learn":
            learned.append(replace(alarm, answer="learn"))
    before = [row for row in changes.in_force(db) if row["declared_at"] < model["made_at"]]
    declared = sorted(float(row["since"].toordinal()) for row in before)
    timed = tests.reindex(columns=["binder_lot"]).assign(plant_time=plant_times(tests))
    return for_training(timed, learned, declared).level_changes


def timed_values(site: Site) -> pd.DataFrame:
    """Return every accepted value, due breaks included, with its time. The frame is shared."""
    return _remembered(
        "values", _of_results(site), lambda: with_times(load_values(site, (*BROKEN, "pending")))
    )


def plant_record(site: Site, champion: StrengthModel) -> PlantRecord:
    def make() -> pd.DataFrame:
        tests = broken_tests(timed_values(site), site.settings.inputs)
        return against_curve(tests, champion, site.today())

    tests = _remembered("tests", (_of_results(site), champion), make)
    with warehouse.reading(site.database) as db:
        return PlantRecord(tests, champion, declared_times(db), site.today(), site.settings)


def at_level(site: Site, champion: StrengthModel) -> StrengthModel:
    """Return the champion at the level that every accepted break shows."""
    with warehouse.reading(site.database) as db:
        digest, known = alarms.level_digest(db), list(stored_alarms(db, site).values())
    key = _of_results(site), champion, digest
    return _remembered("model", key, lambda: at_its_level(plant_record(site, champion), known))


def _of_results(site: Site) -> object:
    with warehouse.reading(site.database) as db:
        stamp = results.revision(db), predictions.last_arrival(db)
    return site.database, stamp, site.settings, site.today()


def _remembered(name: str, made_from: object, make: Callable[[], T]) -> T:
    kept = _kept.get(name)
    if kept is None or kept[0] != made_from:
        _kept[name] = kept = made_from, make()
    return cast(T, kept[1])
