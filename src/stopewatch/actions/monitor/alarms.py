"""QA's say over monitoring: answers to alarms, and the reference period."""

from datetime import date
from typing import Literal

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor import monitoring
from stopewatch.actions.monitor.level import declared_times, stored_alarms, timed_values
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.monitoring.alarms import TrainingSet, for_training
from stopewatch.monitoring.night import trainable
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.watching.assessment import samples_of
from stopewatch.monitoring.watching.drift import PROVISIONAL_SAMPLES, SOUND_REFERENCE_SAMPLES
from stopewatch.warehouse import Db, Row, alarms, audit

_ACTIONS = {"learn": "learn the change", "exclude": "leave results out", "reopen": "reopen alarm"}


def trainable_tests(site: Site) -> pd.DataFrame:
    """Return the accepted tests, before alarms and their answers have had their say."""
    return trainable(timed_values(site), site.settings)


def training_set(site: Site) -> TrainingSet:
    """Return the tests that a model may learn from, given the alarms and their answers."""
    with warehouse.reading(site.database) as db:
        known, declared = list(stored_alarms(db, site).values()), declared_times(db)
    return for_training(trainable_tests(site), known, declared)


def answer(
    site: Site,
    alarm_id: int,
    answer: Literal["learn", "exclude", "reopen"],
    *,
    who: str,
    reason: str,
) -> None:
    """Answer an alarm, change the answer, or take it back. Each goes on record."""
    if answer not in _ACTIONS:
        raise StopewatchError(f"Answer with one of: {', '.join(_ACTIONS)}.")
    with warehouse.transaction(site.database) as db:
        row = _alarm(db, alarm_id)
        if (row["answer"] or "reopen") == answer:
            state = f"answered with {answer!r}" if row["answer"] else "open"
            raise StopewatchError(f"Alarm {alarm_id} is already {state}.")
        subject = f"alarm {alarm_id}"
        audit.record(db, who=who, action=_ACTIONS[answer], subject=subject, reason=reason)
        alarms.add_answer(db, alarm_id, answer, who=who, reason=reason, message=row["message"])
    monitoring.reassess(site)


def alarm_chart(site: Site, alarm_id: int) -> str:
    """Return the `src` of an `<img>` with the alarm's control chart, from its stored points."""
    from stopewatch.reports.control_chart import control_chart

    with warehouse.reading(site.database) as db:
        _alarm(db, alarm_id)
        picture = alarms.chart(db, alarm_id)
    return control_chart(picture)


def accept_reference(
    site: Site, since: date | None = None, until: date | None = None, *, who: str, reason: str
) -> int:
    """Make the samples cast between two dates the reference, and return how many there are.

    Without `until` the period ends with the latest sample; without `since` it goes back 120.
    """
    times = samples_of(timed_values(site))["plant_time"].sort_values()
    if since or until:
        # Undated samples come before day 1.
        times = times[
            Span((since or date.min).toordinal(), (until or date.max).toordinal()).holds(times)
        ]
    if len(times) < SOUND_REFERENCE_SAMPLES:
        raise StopewatchError(
            f"A reference needs {SOUND_REFERENCE_SAMPLES} samples, and that period has "
            f"{len(times)}. Choose a longer one, or wait for more results."
        )
    times = times if since else times.tail(PROVISIONAL_SAMPLES)
    with warehouse.transaction(site.database) as db:
        subject = f"reference period of {len(times)} samples"
        audit.record(db, who=who, action="accept reference", subject=subject, reason=reason)
        alarms.add_reference(db, float(times.min()), float(times.max()), who=who, reason=reason)
    monitoring.reassess(site)
    return len(times)


def _alarm(db: Db, alarm_id: int) -> Row:
    if row := alarms.alarm(db, alarm_id):
        return row
    raise StopewatchError(f"There is no alarm {alarm_id}. `stopewatch alarms` lists them.")
