"""The ingest flow."""

from collections import Counter
from dataclasses import replace

from prefect import flow

from stopewatch.actions.ingest import inbox, intake, set_aside
from stopewatch.actions.ingest.intake import Intake
from stopewatch.actions.ingest.storing import sole_editor
from stopewatch.actions.operate.runs import Run
from stopewatch.actions.train.champion import DamagedModel
from stopewatch.flows.monitor import monitor
from stopewatch.flows.run_record import leave_summary, site_run
from stopewatch.reports.validation import summary
from stopewatch.tasks import ingest as tasks


@flow(persist_result=False)
def ingest(
    site: str,
    file_ids: list[int] | None = None,
    collect_inbox: bool = False,
    then_monitor: bool = True,
) -> Intake:
    """Read, validate and store the given files, or all pending ones."""
    with site_run(site, "ingest") as run:
        if collect_inbox:
            tasks.collect_inbox(run.site)
        wanted = intake.pending_files(run.site) if file_ids is None else file_ids
        taken = _take_in(run, list(dict.fromkeys(wanted)))
        if collect_inbox:
            inbox.file_away(run.site)
        if then_monitor:
            try:
                monitor(site, with_evidently=False)
            except DamagedModel as error:
                # The results are stored, and the lab must not be told otherwise.
                run.note(f"Not monitored. {error}")
        return taken


def _take_in(run: Run, file_ids: list[int]) -> Intake:
    site = run.site
    for file_id in file_ids:
        with sole_editor(site), set_aside.attempt(site, file_id):
            if (given := tasks.read_sheet(site, file_id)) and (plan := tasks.validate(site, given)):
                tasks.store(site, given, plan)
    taken = intake.conclude(run, file_ids)
    if file_ids:
        with run.drawing("The validation report"):
            taken = replace(taken, report=tasks.publish_validation_report(run, file_ids))

    findings = intake.findings_by_file(site, file_ids).values()
    rules = Counter(f"{row['severity']}: {row['rule']}" for rows in findings for row in rows)
    leave_summary(
        "ingest",
        "Counts and findings",
        [
            ("Files", len(file_ids)),
            ("Results", summary(vars(taken))),
            *(("Refused", reason) for reason in taken.refused.values()),
            *sorted(rules.items()),
        ],
    )
    return taken
