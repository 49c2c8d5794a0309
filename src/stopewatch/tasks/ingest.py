"""Tasks that bring results in."""

from collections import Counter
from pathlib import Path

from stopewatch.actions.ingest import inbox, intake
from stopewatch.actions.ingest.import_plan import ImportPlan
from stopewatch.actions.ingest.intake import ReadFile
from stopewatch.actions.operate.runs import Run
from stopewatch.domain.site import Site
from stopewatch.reports.validation import summary
from stopewatch.tasks.step import log, step


@step("collect-inbox", "Collecting the inbox")
def collect_inbox(site: Site) -> None:
    log(f"Files collected from the inbox: {len(inbox.collect(site))}.")


@step("read-sheet", "Reading a file")
def read_sheet(site: Site, file_id: int) -> ReadFile | None:
    given = intake.read_pending(site, file_id)
    if given is None:
        _log_refusal(site, file_id)
    else:
        log(f"Read {len(given.rows):,} rows from {given.file['name']}.")
    return given


@step("validate-with-great-expectations", "Validating with Great Expectations")
def validate(site: Site, given: ReadFile) -> ImportPlan | None:
    plan = intake.validate(site, given)
    if plan is None:
        _log_refusal(site, given.file["file_id"])
    else:
        found = Counter(finding.severity for finding in plan.findings)
        log(f"Findings that hold a row: {found['hold']:,}. Warnings: {found['warn']:,}.")
    return plan


@step("store-in-duckdb", "Storing results")
def store(site: Site, given: ReadFile, plan: ImportPlan) -> None:
    intake.store(site, given, plan)
    log(f"{given.file['name']}: {summary(plan.counts)}")


@step("publish-validation-report")
def publish_validation_report(run: Run, file_ids: list[int]) -> Path:
    report = intake.publish_report(run, file_ids)
    log(f"Wrote {report}.")
    return report


def _log_refusal(site: Site, file_id: int) -> None:
    file = intake.file_state(site, file_id)
    log(f"Refused: {file['reason']}" if file["reason"] else f"{file['name']} is already stored.")
