"""Results in and out: `ingest`, `export`, `materials`, `findings` and `suite`."""

import getpass
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from stopewatch.cli.app import FILE, Reply, command, open_site
from stopewatch.cli.flows import run_flow
from stopewatch.cli.lab.questions import listing, matched_in_terminal, refuse_strays
from stopewatch.cli.lab.setup import as_answers, reading_options
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import Origin


@command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--by", "who", default=getpass.getuser, help="Your name (default: login).")
@click.option(
    "--origin",
    type=click.Choice([origin.value for origin in Origin]),
    help="Whose samples these are, where no column says (default: plant).",
)
@reading_options
def ingest(
    folder: Path, paths: tuple[Path, ...], who: str, origin: str | None, **reading: Any
) -> Reply:
    """Validate and store lab files: results, or analyses of materials. Answers are kept."""
    from stopewatch import sheets
    from stopewatch.actions.ingest import intake
    from stopewatch.actions.monitor.monitoring_status import News
    from stopewatch.actions.setup.matching import keep_answers
    from stopewatch.reports.validation import needs_qa, summary

    site = open_site(folder)
    contents = [sheets.file_bytes(path) for path in paths]
    # If one cannot be read, none is stored and nobody waits for Prefect to start.
    settings, answers, matched = site.settings, as_answers(reading), []
    for path, content in zip(paths, contents, strict=True):
        matched.append(matched_in_terminal(content, path.name, settings, answers, ask_all=False))
        matched[-1].settled_sheet()
        settings = matched[-1].settings
    refuse_strays(*matched)
    questions = [question for one in matched for question in one.questions]
    for line in [*(note for one in matched for note in one.notes), *listing(questions)]:
        click.echo(line, err=True)
    for one in matched:
        site = keep_answers(site, one, who=who, is_qa=True)
    file_ids = [
        intake.receive(
            site, content, one.name, who=who, channel="cli", origin=origin, answers=one.own_answers
        )
        for one, content in zip(matched, contents, strict=True)
    ]
    before = News.of(site)
    taken = asdict(run_flow(site, "ingest", file_ids))
    news = News.of(site).since(before)
    rung = [f"Alarm {alarm['alarm_id']}: {alarm['message']}" for alarm in news.alarms]
    if refused := taken.pop("refused"):
        others = " The other files were stored." if len(refused) < len(paths) else ""
        raise StopewatchError("\n".join([" ".join(refused.values()) + others, *rung]))
    lines = [summary(taken), f"Report: {taken['report'] or 'it could not be drawn'}"]
    if needs_qa(taken):
        lines.append("See what waits for QA with `stopewatch held`.")
    asked = [question.as_data() for question in questions]
    data = taken | {"files": file_ids, "questions": asked, **asdict(news)}
    return Reply("\n".join([*lines, *rung, *news.findings]), data)


@command()
@click.option("--out", required=True, type=FILE, help="A .csv or .xlsx file to write.")
@click.option("--undeclared", is_flag=True, help="Add the columns that site.toml does not name.")
def export(folder: Path, out: Path, undeclared: bool) -> Reply:
    """Write the accepted results, one row per specimen, with those too soft to test."""
    from stopewatch.actions.ingest import results

    states = results.export(open_site(folder), out, undeclared=undeclared)["state"]
    count, soft = int((states == "measured").sum()), int((states == "too_soft").sum())
    also = f" and {soft:,} too soft to test" if soft else ""
    data = {"results": count, "too_soft": soft, "out": out}
    return Reply(f"Wrote {count:,} results{also} to {out}.", data)


@command()
@click.option("--out", type=FILE, help="Also write them to a .csv or .xlsx file.")
def materials(folder: Path, out: Path | None) -> Reply:
    """List the accepted analyses of materials. `ingest` adds more."""
    from stopewatch.actions.ingest import results

    table = results.analyses_table(open_site(folder))
    if out:
        results.write_table(table.drop(columns="value_id"), out)
    text = table.to_string(index=False, na_rep="") if len(table) else "No analyses are on record."
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return Reply(text, {"analyses": rows})


@command()
@click.argument("file_id", type=click.IntRange(1, 2**31 - 1))
@click.option("--out", required=True, type=FILE, help="A .csv or .xlsx file to write.")
def findings(folder: Path, file_id: int, out: Path) -> Reply:
    """Write every finding about one file, given its number from the validation report."""
    from stopewatch.actions.ingest import results, review

    table = review.findings_table(open_site(folder), file_id)
    results.write_table(table, out)
    return Reply(f"Wrote {len(table):,} findings to {out}.", {"findings": len(table), "out": out})


@command()
@click.option("--out", required=True, type=FILE, help="The JSON file to write.")
@click.option("--materials", is_flag=True, help="The suite for analyses, not for results.")
def suite(folder: Path, out: Path, materials: bool) -> Reply:
    """Write the site's Great Expectations suite as JSON."""
    from stopewatch.actions.ingest import review
    from stopewatch.system.files import write_whole

    write_whole(out, review.suite(open_site(folder), materials=materials).encode())
    return Reply(f"Wrote the suite to {out}.", {"out": out})
