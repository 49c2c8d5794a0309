"""`init` and `check`: see how a lab's file is read, and make a site that reads it so."""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import FILE, F, Reply, command
from stopewatch.cli.lab.questions import as_options, listing, matched_in_terminal, refuse_strays

if TYPE_CHECKING:
    from stopewatch.domain.questions import Answers
    from stopewatch.sheets import Sheet

_MOST_FINDINGS_SHOWN = 20


def _mappings(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    mappings: dict[str, str] = {}
    for text in given:
        header, _equals, name = (part.strip() for part in text.rpartition("="))
        if not header or not name:
            raise click.BadParameter(f"{text!r} is not HEADER=NAME, such as 'Strength=ucs_kpa'.")
        if mappings.setdefault(header, name) != name:
            raise click.BadParameter(f"{header!r} is given two names.")
    return mappings


def reading_options(function: F) -> F:
    """Add the options that answer the reader's questions. `as_answers` gathers them."""
    above_zero = click.FloatRange(min=0, min_open=True)

    def repeated(option: str, name: str, metavar: str, meaning: str) -> Callable[[F], F]:
        return click.option(option, name, multiple=True, metavar=metavar, help=meaning)

    options: list[Callable[[F], F]] = [
        click.option(
            "--column", "headers", multiple=True, metavar="HEADER=NAME", callback=_mappings,
            help="What a header means: a canonical name, one with another unit (ucs_kpa), "
            "input, unused or ignore. Repeat it for each header.",
        ),
        repeated("--input", "input", "HEADER", "A known column that the model is to use."),
        repeated("--no-input", "no_input", "HEADER", "A known column that is only to be recorded."),
        click.option(
            "--date-order", type=click.Choice(["day-first", "month-first", "year-first"]),
            help="How to read 03/04/2025.",
        ),
        click.option(
            "--decimal-mark", type=click.Choice(["point", "comma"]), help="How to read 1,250."
        ),
        repeated("--sheet", "sheets", "NAME", "A sheet to read, to the exclusion of others."),
        repeated("--skip-sheet", "skip_sheet", "NAME", "A sheet to leave out."),
        repeated("--also-sheet", "also_sheet", "NAME", "A hidden, summary or like sheet to read."),
        click.option("--header-row", type=click.IntRange(min=1), help="The row of the headers."),
        click.option("--age-days", type=above_zero, help="Of all specimens, if none is given."),
        click.option(
            "--lookalikes", type=click.Choice(["same", "different"]),
            help="Whether names that differ only in their alphabet are one name.",
        ),
        repeated("--encoding", "encodings", "NAME", "A text file's encoding, such as cp1251."),
        click.option("--diameter-mm", type=above_zero, help="Of cylinders that have only a load."),
        click.option("--side-mm", type=above_zero, help="Of cubes that have only a load."),
    ]  # fmt: skip
    for option in reversed(options):
        function = option(function)
    return function


def as_answers(options: dict[str, Any]) -> "Answers":
    from stopewatch.domain.questions import Answers

    def either(yes: str, no: str) -> dict[str, bool]:
        return dict.fromkeys(options.pop(yes), True) | dict.fromkeys(options.pop(no), False)

    pairs = {
        "inputs": either("input", "no_input"),
        "use_sheets": either("also_sheet", "skip_sheet"),
    }
    return Answers.of(_given(**options, **pairs))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


@command()
@click.option("--from", "source", type=FILE, metavar="FILE", help="A file of the lab's results.")
@click.option("--template", metavar="NAME", help="paste-plant, woa-xgboost or rfe-gwo-gb.")
@click.option("--name", help="The plant's name, shown on every page.")
@click.option("--timezone", help="Such as Australia/Perth (default: this machine's).")
@click.option("--target-mpa", type=float, help="The strength that the fill must reach.")
@click.option("--simulated", is_flag=True, help="Label every page as simulated data.")
@reading_options
def init(
    folder: Path,
    source: Path | None,
    template: str | None,
    name: str | None,
    timezone: str | None,
    target_mpa: float | None,
    simulated: bool,
    **reading: Any,
) -> Reply:
    """Make a site from a lab's file, or from a template with a blank workbook."""
    if (source is None) == (template is None):
        raise click.UsageError("Give either --from FILE or --template NAME.")
    from stopewatch.actions.setup import new_site
    from stopewatch.domain.settings import Settings
    from stopewatch.domain.site import SETTINGS_FILE, Site
    from stopewatch.sheets import file_bytes

    about = _given(name=name, timezone=timezone, target_mpa=target_mpa, simulated=simulated)
    answers = as_answers(reading)
    workbooks: list[Path] = []
    if source:
        new_site.refuse_to_overwrite(folder)
        content = file_bytes(source)
        matched = matched_in_terminal(content, source.name, Settings(), answers)
        refuse_strays(matched)
        matched.settled_sheet()
        answers = matched.answers
        sheet = new_site.init_from(folder, content, source.name, answers=answers, about=about).sheet
    else:
        sheet, workbooks = new_site.init_template(
            folder, template or "", answers=answers, about=about
        )
    settings = Site.open(folder).settings
    site_option = [] if folder == Path() else ["--site", str(folder)]
    ingest = shlex.join(["stopewatch", "ingest", str(source or workbooks[0]), *site_option])
    lines = [
        *_understood(sheet),
        f"Model inputs: {', '.join(settings.inputs)}.",
        f"Wrote {folder / SETTINGS_FILE}, with the time zone {settings.site.timezone}.",
        *(f"Fill in {path}." for path in workbooks),
        f"Next: {ingest}",
    ]
    data = {"inputs": settings.inputs, "site": folder.resolve(), "workbooks": workbooks}
    return Reply("\n".join(lines), _reading_data(sheet) | data)


@command()
@click.argument("file", type=FILE)
@click.option("--out", type=FILE, metavar="CSV", help="Write every value, with its finding, here.")
@reading_options
def check(folder: Path, file: Path, out: Path | None, **reading: Any) -> Reply:
    """Read and validate a file without storing it. Needs no site, but follows one if there."""
    from stopewatch.actions.ingest import intake
    from stopewatch.actions.ingest.results import write_table
    from stopewatch.domain.settings import Settings
    from stopewatch.domain.site import SETTINGS_FILE, Site
    from stopewatch.reports.validation import summary
    from stopewatch.sheets import file_bytes

    content = file_bytes(file)
    site = Site.open(folder) if (folder / SETTINGS_FILE).exists() else None
    given = as_answers(reading)
    matched = matched_in_terminal(content, file.name, site.settings if site else Settings(), given)
    refuse_strays(matched)
    preview = intake.preview(matched.settings, content, file.name, site, matched.sheet)
    if out:
        write_table(preview.table, out)

    places = preview.sheet.values[["source_sheet", "source_row"]].to_numpy()
    findings = [
        {"sheet": places[found.position][0], "row": places[found.position][1]} | asdict(found)
        for found in sorted(preview.findings, key=lambda f: (f.severity != "hold", f.position))
    ]
    shown = list(dict.fromkeys(map(_finding_line, findings)))
    if (hidden := len(shown) - _MOST_FINDINGS_SHOWN) > 0:
        shown[-hidden:] = [f"  and {hidden:,} more: --out lists them all."]
    lines = [*_understood(preview.sheet), *shown, f"{summary(preview.counts)} Nothing was stored."]
    if matched.answers.given != given.given:
        lines.append(f"The same answers, as options: {as_options(matched.answers)}")
    data = preview.counts | _reading_data(preview.sheet) | {"findings": findings}
    return Reply("\n".join(lines), data)


def _finding_line(found: dict[str, Any]) -> str:
    where = f"{found['sheet']} row {found['row']}".strip()
    cell = f"{found['column']} {found['value']}".strip()
    severity = "Held" if found["severity"] == "hold" else "Warning"
    return f"  {severity}, {where}, {cell}: {found['rule']}. {found['message']}"


def _understood(sheet: "Sheet") -> list[str]:
    width = max(map(len, sheet.columns), default=0)
    lines = [f"  {header:<{width}}  ->  {name}" for header, name in sheet.columns.items()]
    if sheet.unused:
        lines.append(f"Left unused: {', '.join(sheet.unused)}.")
        lines.append(
            "  To let the model use one, give --column 'HEADER=input' to `init` or `ingest`."
        )
    return [
        *(["Understood:"] if sheet.columns else []),
        *lines,
        *sheet.notes,
        *listing(sheet.questions),
    ]


def _reading_data(sheet: "Sheet") -> dict[str, Any]:
    questions = [question.as_data() for question in sheet.questions]
    return {
        "columns": sheet.columns,
        "unused": sheet.unused,
        "notes": sheet.notes,
        "questions": questions,
    }
