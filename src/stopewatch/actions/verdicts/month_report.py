"""Gathering a month's report. A sample belongs to the month in which it was cast."""

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.verdicts import publishing
from stopewatch.actions.verdicts.binder import binder_account
from stopewatch.actions.verdicts.failures import loss_alarms, touching
from stopewatch.actions.verdicts.samples import judged
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.months import Month
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.evidence import evidence_of
from stopewatch.domain.verdicts.fill import JudgedFill
from stopewatch.reports.verdicts.month import MonthReport
from stopewatch.warehouse import verdicts


def months(site: Site) -> list[Month]:
    """Return the months in which the plant cast samples, the latest first."""
    return sorted(set(map(Month.of, judged(site).whole.cast_dates)), reverse=True)


def month_report(site: Site, month: Month) -> MonthReport:
    known = months(site)
    if not known:
        raise StopewatchError("A month's report needs cast dates, and no plant sample has one.")
    if not known[-1] <= month <= Month.of(site.today()):
        raise StopewatchError(
            f"There is nothing to report for {month}. Samples were cast from {known[-1]} to "
            f"{known[0]}."
        )
    found = judged(site)
    fill, before = (
        JudgedFill(found.cast_between(each.first_day, each.last_day))
        for each in (month, month.before)
    )
    earlier = JudgedFill(found.cast_between(None, month.before.last_day)).counted
    failed_from_earlier = [
        each for each in earlier if any(t.made.test_date in month for t in each.measured.failing)
    ]
    with warehouse.reading(site.database) as db:
        answers = verdicts.in_force(db, "answer")
    losses = loss_alarms(site)
    raised = [a for a in losses if a["date"] in month or touching([a], fill.samples)]
    binder = advice.remembered(
        site, month, lambda: binder_account(site, fill.counted, found.whole.counted)
    )
    return MonthReport(
        month, site.today(), fill, before, failed_from_earlier, answers, raised, binder
    )


def publish(site: Site, report: MonthReport) -> publishing.Published:
    evidence = evidence_of(report.fill.samples)
    return publishing.publish(site, "month", str(report.month), report.page(site), evidence)
