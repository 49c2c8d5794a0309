"""What needs attention in the verdicts: failures, unclear samples and signed records."""

from collections.abc import Iterator

from stopewatch.actions.attention.concern import Concern
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.actions.verdicts.samples import judged
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.domain.site import Site
from stopewatch.domain.words import counted, listed
from stopewatch.reports.verdicts import wording


def concerns(site: Site) -> Iterator[Concern]:
    for stope, samples in unanswered(site).items():
        title, detail = wording.failures_title(stope, samples), wording.worst_of(samples)
        yield Concern("alarm", title, detail, "/failures", "See failures", "answer-failure")
    for record in signed_records(site):
        if record.needs_signing_again:
            detail = f"{record.detail} Make it again, and sign that."
            address = f"/reports/{record.report_id}"
            if record.kind == "stope":
                yield Concern("alarm", record.warning, detail, address, "See record", "stope")
            else:
                yield Concern("watch", record.warning, detail, address, "See report", "report")
    plant = judged(site).whole.counted
    if unclear := [each.name for each in plant if each.verdict == "unclear"]:
        title = counted(len(unclear), "sample has", "samples have") + " no verdict yet"
        detail = f"It depends on rows that await QA: {listed(unclear)}."
        yield Concern("watch", title, detail, "/compliance?verdict=unclear", "See which", "held")
