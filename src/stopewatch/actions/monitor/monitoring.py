"""One round of monitoring: chart the new results, keep the alarms current, and report."""

import hashlib

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.alarms import ALARM, stored_alarms
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, silence, standing
from stopewatch.actions.monitor.scoring import score_new_results, scored_values
from stopewatch.actions.operate import report_files
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring import watches
from stopewatch.monitoring.alarms import Alarm, charted, follow, raise_alarm
from stopewatch.monitoring.assessment import Assessment, assess, samples_of
from stopewatch.monitoring.chart import BREAKS
from stopewatch.monitoring.drift import Reference
from stopewatch.monitoring.picture import chart_picture
from stopewatch.monitoring.scores import broken_tests
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.wording import describe
from stopewatch.system.locks import locked
from stopewatch.warehouse import Row, alarms, models, notices, predictions, results

__all__ = ["MonitoringStatus", "monitor"]


def monitor(run: Run) -> MonitoringStatus:
    """Return the standing status, having done only the work that is due."""
    site = run.site
    with locked(site.state / "monitor.lock"):
        score_new_results(site)
        inputs = _inputs_now(site)
        if report_files.latest(site, "drift", _basis(site, inputs)) is None:
            _look(run, inputs)
    found = standing(site)
    titles = [f"{alarm['title']}." for alarm in found.alarms]
    run.note(" ".join([f"Status: {found.status}.", *titles]))
    return found


def _inputs_now(site: Site) -> str:
    """Read before the work, so that a result or answer that comes meanwhile makes more due."""
    with warehouse.reading(site.database) as db:
        counts = results.revision(db), predictions.newest_batch(db), alarms.count_decisions(db)
    return f"{counts} {site.settings.model_dump_json(include={'site', 'columns', 'monitoring'})}"


def _basis(site: Site, inputs: str) -> str:
    """A refresh alone changes nothing here, unless a loss is being measured against the model."""
    with warehouse.reading(site.database) as db:
        serving, last = models.champion(db), alarms.last_standing(db)
        in_force = any(row["in_force"] for row in alarms.history(db))
        silent = last and silence(db, last["silent_days"])
    model = serving and (serving["model_id"] if in_force else True)
    return hashlib.sha256(f"{inputs} {model} {silent}".encode()).hexdigest()


def _look(run: Run, inputs: str) -> None:
    site, settings = run.site, run.site.settings
    serving = champion.current(site)
    model = serving[1] if serving else None
    values = scored_values(site)
    if model:
        # One that has come since scoring waits for the round that its own arrival starts.
        values = values[values["batch_id"].notna() | (values["state"] == "pending")]
    tests = broken_tests(values, settings.inputs)
    with warehouse.reading(site.database) as db:
        last, accepted = alarms.last_standing(db), alarms.reference(db)
    charted_batch_id = last["charted_batch_id"] if last else 0

    known: list[Alarm] = []
    if model:
        newest = values.groupby(["sample_key", "age_days"], dropna=False)["batch_id"].max()
        batch_id = tests.join(newest, on=["sample_key", "age_days"], rsuffix="_newest")
        fresh = batch_id["batch_id_newest"] > charted_batch_id
        known = _keep_alarms(site, samples_of(values), tests, fresh, model)
        # Behind an open alarm results wait, to be charted again in the light of its answer.
        if len(tests) and all(alarm.answer for alarm in known):
            charted_batch_id = int(values["batch_id"].max())

    reference = Reference.provisional(tests)
    if accepted:
        reference = Reference(Span(accepted["since"], accepted["until"]), accepted=True)
    found = assess(values, tests, known, reference, model, settings)
    with warehouse.transaction(site.database) as db:
        alarms.add_standing(
            db,
            status=found.status,
            reasons=found.reasons,
            charted_batch_id=charted_batch_id,
            silent_days=watches.silent_days(tests, settings),
        )
    _publish(run, found, tests if model else tests.iloc[:0], known, reference, accepted, inputs)


def _keep_alarms(
    site: Site, samples: pd.DataFrame, tests: pd.DataFrame, fresh: pd.Series, model: StrengthModel
) -> list[Alarm]:
    """Raise what is new and update what is in force. Return every alarm."""
    settings = site.settings
    with warehouse.reading(site.database) as db:
        known = stored_alarms(db)
        in_force = [row["alarm_id"] for row in alarms.history(db) if row["in_force"]]

    def followed(alarm: Alarm) -> tuple[Alarm, Row]:
        alarm = follow(alarm, tests, list(known.values()), model, settings)
        cells: Row = {
            "state": ALARM.dump_python(alarm, mode="json"),
            "loss_fraction": alarm.loss_fraction,
        }
        if alarm.answer is None:
            cells |= vars(describe(alarm, samples, tests, settings))
            cells["chart"] = chart_picture(tests, list(known.values()), settings, alarm)
        return alarm, cells

    for alarm_id in in_force:
        known[alarm_id], cells = followed(known[alarm_id])
        with warehouse.transaction(site.database) as db:
            alarms.update(db, alarm_id, **cells)
    while raised := raise_alarm(tests, list(known.values()), fresh, settings):
        alarm, cells = followed(raised)
        with warehouse.transaction(site.database) as db:
            known[alarms.add(db, kind=alarm.kind, date=alarm.date, **cells)] = alarm
            notices.queue(db, "alarm", cells["title"], cells["message"])
    return list(known.values())


def _publish(
    run: Run,
    found: Assessment,
    scored: pd.DataFrame,
    known: list[Alarm],
    reference: Reference,
    accepted: Row | None,
    inputs: str,
) -> None:
    from stopewatch.reports.drift import drift_page, framed_evidently

    site, settings = run.site, run.site.settings
    points = charted(scored, known, BREAKS[0], settings)
    sides = reference.split(points, settings.monitoring.window_samples)
    if found.drift.tested:
        from stopewatch.monitoring.evidently_page import evidently_report

        html = evidently_report(found.drift, *sides).get_html_str(as_iframe=False)
        run.publish("evidently", framed_evidently(site, html, found.drift.drifted))
    with warehouse.reading(site.database) as db:
        history, loss_fraction = alarms.history(db), alarms.open_loss(db)
        charts = {
            row["alarm_id"]: alarms.chart(db, row["alarm_id"]) for row in history if row["is_open"]
        }
    if len(points) and not charts:
        charts[0] = chart_picture(scored, known, settings)
    now = standing(site)
    page = drift_page(
        site,
        found,
        status=now.status,
        reasons=now.reasons,
        alarms=history,
        loss_fraction=loss_fraction,
        charts=charts,
        scored=sides,
        accepted=accepted,
    )
    run.publish("drift", page, basis=_basis(site, inputs))
