"""One round of monitoring, in the steps that its flow runs: chart, test drift, report."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor import notes
from stopewatch.actions.monitor.level import ALARM, stored_alarms, timed_values
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, silence, standing
from stopewatch.actions.monitor.scoring import score_new_results, scored_record, scored_values
from stopewatch.actions.operate import report_files
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.modelling.level.points import is_plant
from stopewatch.monitoring.alarms import Alarm, set_aside
from stopewatch.monitoring.night import review_alarms
from stopewatch.monitoring.picture import chart_picture
from stopewatch.monitoring.scores import PlantRecord, broken_tests, earliest_breaks
from stopewatch.monitoring.timeline import Span
from stopewatch.monitoring.watching import watches
from stopewatch.monitoring.watching.assessment import Assessment, assess, samples_of
from stopewatch.monitoring.watching.drift import Reference
from stopewatch.monitoring.wording import describe
from stopewatch.system.locks import locked
from stopewatch.warehouse import Row, alarms, models, notices, predictions
from stopewatch.warehouse.lab import results


@dataclass(frozen=True, eq=False)
class Charted:
    """The record as the control chart saw it. `inputs` names that state of the record."""

    inputs: str
    # None where there is no champion.
    record: PlantRecord | None
    values: pd.DataFrame
    tests: pd.DataFrame
    alarms: dict[int, Alarm]
    charted_batch_id: int

    @property
    def scored(self) -> pd.DataFrame:
        return self.tests if self.record else self.tests.iloc[:0]


@dataclass(frozen=True, eq=False)
class DriftTested:
    chart: Charted
    found: Assessment
    accepted_reference: Row | None
    # The earliest break of each sample in the reference period, and of the recent ones.
    sides: tuple[pd.DataFrame, pd.DataFrame]


@contextmanager
def sole_monitor(site: Site) -> Iterator[None]:
    with locked(site.state / "monitor.lock"):
        yield


def is_due(site: Site) -> bool:
    """Say whether anything has changed since the last report."""
    return report_files.latest(site, "drift", _basis(site, _inputs_now(site))) is None


def run_control_chart(site: Site) -> Charted:
    """Chart the scored results, raise what is new, and update the open alarms."""
    chart = _as_it_stands(site)
    if chart.record is None or chart.tests.empty:
        return chart
    test = ["sample_key", "age_days"]
    newest = scored_values(site).groupby(test, dropna=False)["batch_id"].max().rename("newest")
    batch_id = chart.tests[test].join(newest, on=test)["newest"]
    known = _keep_alarms(site, chart, chart.record, batch_id > chart.charted_batch_id)
    # Behind an open alarm results wait, to be charted again in the light of its answer.
    if any(alarm.is_open for alarm in known.values()):
        return replace(chart, alarms=known)
    return replace(chart, alarms=known, charted_batch_id=int(batch_id.max()))


def assess_drift(site: Site, chart: Charted) -> DriftTested:
    """Test drift and the other watches, and store the status that follows."""
    settings, record, known = site.settings, chart.record, list(chart.alarms.values())
    with warehouse.reading(site.database) as db:
        accepted = alarms.reference(db)
    reference = Reference.provisional(chart.tests)
    if accepted:
        reference = Reference(Span(accepted["since"], accepted["until"]), accepted=True)
    model = record.champion if record else None
    found = assess(chart.values, chart.tests, known, reference, model, settings)
    told = (
        [notes.level_note(site, record, known), *notes.follow_changes(site, record, known)]
        if record
        else []
    )
    with warehouse.transaction(site.database) as db:
        alarms.add_standing(
            db,
            status=found.status,
            reasons=found.reasons,
            notes=list(filter(None, told)),
            charted_batch_id=chart.charted_batch_id,
            silent_days=watches.silent_days(chart.tests, settings),
        )
    kept = earliest_breaks(chart.scored[~set_aside(chart.scored, known)])
    return DriftTested(
        chart, found, accepted, reference.split(kept, settings.monitoring.window_samples)
    )


def reassess(site: Site) -> None:
    """Bring the status up to date with a decision of QA's, without waiting for the next round."""
    with sole_monitor(site), suppress(champion.DamagedModel):
        score_new_results(site)
        assess_drift(site, _as_it_stands(site))


def publish_evidently(run: Run, tested: DriftTested) -> Path | None:
    """Write Evidently's page, unless nothing could be tested or the last one still holds."""
    site, drift = run.site, tested.found.drift
    basis = _basis(site, tested.chart.inputs)
    if not drift.tested or report_files.latest(site, "evidently", basis):
        return None
    from stopewatch.monitoring.watching.evidently_page import evidently_report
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
        history = alarms.history(db)
        charts = {
            row["alarm_id"]: alarms.chart(db, row["alarm_id"]) for row in history if row["is_open"]
        }
    if not charts and chart.record and len(chart.tests):
        charts[0] = chart_picture(chart.record, chart.alarms)
    now = standing(site)
    page = drift_page(
        site,
        tested.found,
        status=now.status,
        reasons=now.reasons,
        alarms=history,
        notes=now.notes,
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


def _as_it_stands(site: Site) -> Charted:
    inputs, serving, values = _inputs_now(site), champion.current(site), timed_values(site)
    record = scored_record(site, serving[1]) if serving else None
    if record:
        tests = record.tests
    else:
        tests = broken_tests(values[is_plant(values)], site.settings.inputs).assign(
            on_arrival=False
        )
    with warehouse.reading(site.database) as db:
        last, known = alarms.last_standing(db), stored_alarms(db, site)
    return Charted(inputs, record, values, tests, known, last["charted_batch_id"] if last else 0)


def _inputs_now(site: Site) -> str:
    """Read before the work, so that a result or answer that comes meanwhile makes more due."""
    with warehouse.reading(site.database) as db:
        counts = results.revision(db), predictions.newest_batch(db), alarms.count_decisions(db)
    return f"{counts} {site.settings.model_dump_json(include={'site', 'columns', 'monitoring'})}"


def _basis(site: Site, inputs: str) -> str:
    """A refresh alone changes nothing here, unless a loss is being measured against the model."""
    with warehouse.reading(site.database) as db:
        serving, last = models.champion(db), alarms.last_standing(db)
        is_ringing = bool(alarms.open_alarms(db))
        silent = last and silence(db, last["silent_days"])
    model = serving and (serving["model_id"] if is_ringing else True)
    return hashlib.sha256(f"{inputs} {model} {silent}".encode()).hexdigest()


def _keep_alarms(
    site: Site, chart: Charted, record: PlantRecord, fresh: pd.Series
) -> dict[int, Alarm]:
    """Store each alarm that tonight's review raises or changes. Return every alarm."""
    known = dict(chart.alarms)
    alarm_ids = [*known, max(known, default=0) + 1]
    for position, alarm in review_alarms(record, list(known.values()), fresh):
        alarm_id = alarm_ids[position]
        known[alarm_id] = alarm
        cells: Row = {
            "state": ALARM.dump_python(alarm, mode="json"),
            "loss_fraction": alarm.loss_fraction,
            "chart": chart_picture(record, known, alarm),
            **vars(describe(alarm, samples_of(chart.values), record.tests, site.settings)),
        }
        with warehouse.transaction(site.database) as db:
            if alarm_id in chart.alarms:
                alarms.update(db, alarm_id, **cells)
            else:
                alarms.add(db, kind=alarm.kind, date=alarm.date, **cells)
                notices.queue(db, "alarm", cells["title"], cells["message"])
    return known
