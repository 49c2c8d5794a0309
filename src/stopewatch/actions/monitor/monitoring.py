"""One round of monitoring, in the steps that its flow runs: chart, test drift, report."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.alarms import ALARM, stored_alarms
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, silence, standing
from stopewatch.actions.monitor.scoring import scored_values
from stopewatch.actions.operate import report_files
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring import watches
from stopewatch.monitoring.alarms import Alarm, charted
from stopewatch.monitoring.assessment import Assessment, assess, samples_of
from stopewatch.monitoring.chart import BREAKS
from stopewatch.monitoring.drift import Reference
from stopewatch.monitoring.night import review_alarms
from stopewatch.monitoring.picture import chart_picture
from stopewatch.monitoring.scores import broken_tests
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.wording import describe
from stopewatch.system.locks import locked
from stopewatch.warehouse import Row, alarms, models, notices, predictions, results


@dataclass(frozen=True, eq=False)
class Charted:
    """The record as the control chart saw it. `inputs` names that state of the record."""

    inputs: str
    model: StrengthModel | None
    values: pd.DataFrame
    tests: pd.DataFrame
    alarms: list[Alarm]
    charted_batch_id: int

    @property
    def scored(self) -> pd.DataFrame:
        return self.tests if self.model else self.tests.iloc[:0]


@dataclass(frozen=True, eq=False)
class DriftTested:
    chart: Charted
    found: Assessment
    accepted_reference: Row | None
    # The chart's points in the reference period, and the recent ones.
    sides: tuple[pd.DataFrame, pd.DataFrame]


@contextmanager
def sole_monitor(site: Site) -> Iterator[None]:
    with locked(site.state / "monitor.lock"):
        yield


def is_due(site: Site) -> bool:
    """Say whether anything has changed since the last report."""
    return report_files.latest(site, "drift", _basis(site, _inputs_now(site))) is None


def run_control_chart(site: Site) -> Charted:
    """Chart the scored results, raise what is new, and update the alarms in force."""
    inputs, serving = _inputs_now(site), champion.current(site)
    model = serving[1] if serving else None
    values = scored_values(site)
    if model:
        # One that has come since scoring waits for the round that its own arrival starts.
        values = values[values["batch_id"].notna() | (values["state"] == "pending")]
    tests = broken_tests(values, site.settings.inputs)
    with warehouse.reading(site.database) as db:
        last = alarms.last_standing(db)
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
    return Charted(inputs, model, values, tests, known, charted_batch_id)


def assess_drift(site: Site, chart: Charted) -> DriftTested:
    """Test drift and the other watches, and store the status that follows."""
    settings = site.settings
    with warehouse.reading(site.database) as db:
        accepted = alarms.reference(db)
    reference = Reference.provisional(chart.tests)
    if accepted:
        reference = Reference(Span(accepted["since"], accepted["until"]), accepted=True)
    found = assess(chart.values, chart.tests, chart.alarms, reference, chart.model, settings)
    with warehouse.transaction(site.database) as db:
        alarms.add_standing(
            db,
            status=found.status,
            reasons=found.reasons,
            charted_batch_id=chart.charted_batch_id,
            silent_days=watches.silent_days(chart.tests, settings),
        )
    points = charted(chart.scored, chart.alarms, BREAKS[0], settings)
    sides = reference.split(points, settings.monitoring.window_samples)
    return DriftTested(chart, found, accepted, sides)


def publish_evidently(run: Run, tested: DriftTested) -> Path | None:
    """Write Evidently's page, unless nothing could be tested or the last one still holds."""
    site, drift = run.site, tested.found.drift
    basis = _basis(site, tested.chart.inputs)
    if not drift.tested or report_files.latest(site, "evidently", basis):
        return None
    from stopewatch.monitoring.evidently_page import evidently_report
    from stopewatch.reports.drift import framed_evidently

    html = evidently_report(drift, *tested.sides).get_html_str(as_iframe=False)
    return run.publish("evidently", framed_evidently(site, html, drift.drifted), basis)


def publish_drift_report(run: Run, tested: DriftTested) -> Path:
    """Write our own page, unless the last one still holds and has no new page to link to."""
    site, chart = run.site, tested.chart
    basis, has_evidently = _basis(site, chart.inputs), (run.folder / "evidently.html").exists()
    if not has_evidently and (current := report_files.latest(site, "drift", basis)):
        return current
    from stopewatch.reports.drift import drift_page

    with warehouse.reading(site.database) as db:
        history, loss_fraction = alarms.history(db), alarms.open_loss(db)
        charts = {
            row["alarm_id"]: alarms.chart(db, row["alarm_id"]) for row in history if row["is_open"]
        }
    if not charts and any(len(side) for side in tested.sides):
        charts[0] = chart_picture(chart.scored, chart.alarms, site.settings)
    now = standing(site)
    page = drift_page(
        site,
        tested.found,
        status=now.status,
        reasons=now.reasons,
        alarms=history,
        loss_fraction=loss_fraction,
        charts=charts,
        scored=tested.sides,
        accepted=tested.accepted_reference,
        has_evidently=has_evidently,
    )
    return run.publish("drift", page, basis)


def conclude(run: Run) -> MonitoringStatus:
    found = standing(run.site)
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


def _keep_alarms(
    site: Site, samples: pd.DataFrame, tests: pd.DataFrame, fresh: pd.Series, model: StrengthModel
) -> list[Alarm]:
    """Store each alarm that tonight's review raises or changes. Return every alarm."""
    settings = site.settings
    with warehouse.reading(site.database) as db:
        known = stored_alarms(db)
        alarm_ids = list(known)
        in_force = [
            alarm_ids.index(row["alarm_id"]) for row in alarms.history(db) if row["in_force"]
        ]
    reviewed = review_alarms(tests, list(known.values()), in_force, fresh, model, settings)
    for position, alarm in reviewed:
        cells: Row = {
            "state": ALARM.dump_python(alarm, mode="json"),
            "loss_fraction": alarm.loss_fraction,
        }
        if alarm.answer is None:
            cells |= vars(describe(alarm, samples, tests, settings))
            cells["chart"] = chart_picture(tests, list(known.values()), settings, alarm)
        with warehouse.transaction(site.database) as db:
            if position < len(alarm_ids):
                alarms.update(db, alarm_ids[position], **cells)
            else:
                alarm_ids.append(alarms.add(db, kind=alarm.kind, date=alarm.date, **cells))
                notices.queue(db, "alarm", cells["title"], cells["message"])
        known[alarm_ids[position]] = alarm
    return list(known.values())
