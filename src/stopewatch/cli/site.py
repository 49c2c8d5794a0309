"""Commands about the site as a whole."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stopewatch.cli.app import Reply, command, on_record, open_site
from stopewatch.cli.flows import run_flow
from stopewatch.cli.qa.models import describe_model, retrain_reply
from stopewatch.cli.qa.monitoring import monitor_reply

if TYPE_CHECKING:
    from stopewatch.actions.monitor.monitoring_status import MonitoringStatus
    from stopewatch.actions.train.model_report import Retrained


def _night_reply(standing: "MonitoringStatus", retrained: "Retrained") -> Reply:
    monitor, retrain = monitor_reply(standing), retrain_reply(retrained)
    text = f"{monitor.text}\n\n{retrain.text}"
    return Reply(text, {"monitor": monitor.data, "retrain": retrain.data})


@command()
def nightly(folder: Path) -> Reply:
    """Take in pending files, then monitor, then retrain."""
    return _night_reply(*run_flow(open_site(folder), "nightly"))


@command()
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Picks the simulated plant.")
def demo(folder: Path, seed: int) -> Reply:
    """Build a simulated plant in a new site, run its nights, and say where to look."""
    from stopewatch.actions.setup.demo import make_site, plant

    simulated = plant(seed)
    site = make_site(folder, simulated)
    night = _night_reply(*run_flow(site, "demo", simulated))
    index = site.reports / "index.html"
    program = sys.argv[0] if sys.argv[0].endswith("stopewatch") else "stopewatch"
    serve = shlex.join([program, "serve", "--site", str(folder)])
    text = (
        "Simulated data: a year of one paste plant, where a weak binder lot has failed a stope.\n\n"
        f"{night.text}\n\nAll reports: {index}\nTo review it in a browser, run:\n  {serve}"
    )
    return Reply(text, {**night.data, "simulated": True, "report": index, "serve": serve})


@command()
def status(folder: Path) -> Reply:
    """Show what the site holds and what needs attention."""
    from stopewatch.actions.operate.status import SiteStatus
    from stopewatch.reports.verdicts.wording import tally

    site = open_site(folder)
    read = SiteStatus.of(site)
    found = read.data
    lines = [
        site.settings.site.name + (" (simulated data)" if found["simulated"] else ""),
        f"Results: {found['results']:,} accepted, {found['held']:,} held",
        f"Champion: {describe_model(found['champion']) if found['champion'] else 'none yet'}",
    ]
    if any(found["verdicts"].values()):
        lines.append(f"Verdicts: {tally(read.verdicts.whole)}")
    if read.verdicts.stopes:
        lines.append("Stopes: " + ", ".join(f"{n} {v}" for v, n in found["stopes"].items()))
    if read.concerns:
        lines.append("Needs attention:")
    else:
        lines.append(
            f"Nothing new. {read.shortfalls}" if read.shortfalls else "Nothing needs attention."
        )
    for concern in read.concerns:
        hint = f" (`stopewatch {concern.command}`)" if concern.command else ""
        lines.append(f"- {concern.sentence}{hint}")
    return Reply("\n".join(lines), found)


@command("sign-off")
@click.argument("report_id", type=click.IntRange(1, 2**31 - 1))
@on_record
def sign_off(folder: Path, report_id: int, who: str, reason: str) -> Reply:
    """Sign a report, by its number in reports/index.html. It is then kept for good."""
    from stopewatch.actions.operate import report_files

    report_files.sign_off(open_site(folder), report_id, who=who, reason=reason)
    return Reply(f"Report {report_id} is signed off.", {"report_id": report_id})
