"""Commands that say whether the fill passed."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import FILE, Reply, command, on_record, open_site

if TYPE_CHECKING:
    from stopewatch.domain.site import Site

_DAY = click.DateTime(["%Y-%m-%d"])
_MOST_LISTED = 20


def _reply(site: "Site", lines: list[str], data: dict[str, Any]) -> Reply:
    simulated = site.settings.site.simulated
    return Reply(
        "\n".join(["Simulated data."] * simulated + lines), data | {"simulated": simulated}
    )


@command()
@click.option("--from", "since", type=_DAY, help="First cast date.")
@click.option("--to", "until", type=_DAY, help="Last cast date.")
@click.option("--stope", default="", help="Only this stope.")
@click.option("--out", type=FILE, help="Write a row for each sample to a .csv or .xlsx file.")
def compliance(
    folder: Path, since: datetime | None, until: datetime | None, stope: str, out: Path | None
) -> Reply:
    """Judge each sample against its target: pass, fail, pending, missed or unclear."""
    from stopewatch.actions.verdicts import samples
    from stopewatch.reports.verdicts import rows, wording

    site = open_site(folder)
    fill = samples.compliance(site, since and since.date(), until and until.date(), stope)
    lines = [wording.fill_summary(fill), site.settings.compliance.rule]
    short = [each for each in fill.counted if each.verdict in ("fail", "unclear", "missed")]
    lines += [wording.line(each) for each in short[-_MOST_LISTED:]]
    if short[_MOST_LISTED:]:
        lines.append(f"Those are the last {_MOST_LISTED} of {len(short):,}; --out has them all.")
    if out:
        from stopewatch.actions.ingest.results import write_table

        write_table(rows.table(each for each in fill.samples if each.target), out)
        lines.append(f"Wrote {out}.")
    return _reply(site, lines, rows.of_samples(fill) | {"out": out})


@command()
@click.argument("name")
@click.option("--on", type=_DAY, help="A past day as it stood, or one to come (default: today).")
def stope(folder: Path, name: str, on: datetime | None) -> Reply:
    """Write a stope's strength record, for an engineer to read and sign."""
    from stopewatch.actions.verdicts import stope_record
    from stopewatch.actions.verdicts.signed import signed_records

    site = open_site(folder)
    record = stope_record.stope_record(site, name, on and on.date())
    made = stope_record.publish(site, record)
    signed = signed_records(site, "stope", record.name)
    stale = [f"{last.warning}. {last.detail}" for last in signed if last.needs_signing_again]
    where = f"Record: {made.path}\nTo sign it: stopewatch sign-off {made.report_id} --reason TEXT"
    about = {"report": made.path, "report_id": made.report_id, "signed": [s.data for s in signed]}
    return _reply(site, [*record.lines, *stale, where], record.data | about)


@command()
@click.option("--month", required=True, metavar="YYYY-MM", help="The month in which fill was cast.")
def report(folder: Path, month: str) -> Reply:
    """Write a month's report: pass rate, scatter, failures, alarms and binder."""
    from stopewatch.actions.verdicts import month_report
    from stopewatch.domain.months import Month
    from stopewatch.reports.verdicts.wording import fill_summary

    site = open_site(folder)
    found = month_report.month_report(site, Month.parse(month))
    made = month_report.publish(site, found)
    text = f"{found.month.name}. {fill_summary(found.fill)}\nReport: {made.path}"
    about = {"report": made.path, "report_id": made.report_id}
    return _reply(site, [text], found.data | about)


@command("answer-failure")
@click.option("--stope", help="Leave it out for the samples that name no stope.")
@on_record
def answer_failure(folder: Path, stope: str | None, who: str, reason: str) -> Reply:
    """Say what is being done about a stope's recent failures. The stope stays failed."""
    from stopewatch.actions.verdicts import statements

    keys = [s.key for s in statements.answer(open_site(folder), stope, who=who, reason=reason)]
    return Reply(f"Answered: {', '.join(keys)}. The fill stays failed.", {"samples": keys})


@command("accept-failure")
@click.argument("samples", nargs=-1, required=True)
@click.option("--stope", help="Their stope, where an id has been used more than once.")
@click.option("--withdraw", is_flag=True, help="Take back their acceptance instead.")
@on_record
def accept_failure(
    folder: Path, samples: tuple[str, ...], stope: str | None, withdraw: bool, who: str, reason: str
) -> Reply:
    """Accept failed or missed samples as an engineer, so that their stope can pass."""
    from stopewatch.actions.verdicts import statements

    act = statements.withdraw if withdraw else statements.accept
    site = open_site(folder)
    chosen = act(site, statements.keys_of(site, samples, stope), who=who, reason=reason)
    done = "No longer accepted" if withdraw else "Accepted"
    text = "\n".join(f"{done}: {each.name}, with {each.shortfall}." for each in chosen)
    return Reply(text, {"samples": [each.key for each in chosen]})
