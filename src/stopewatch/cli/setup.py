"""`init` and `check`: see how a lab's file is read, and make a site that reads it so."""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import FILE, F, Reply, command

if TYPE_CHECKING:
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
    """Add `--column`, and an option for each setting of `[reading]`."""
    size_mm = click.FloatRange(min=0, min_open=True)
    options: list[Callable[[F], F]] = [
        click.option(
            "--column", "columns", multiple=True, metavar="HEADER=NAME", callback=_mappings,
            help="What a header means: a canonical name, one with another unit (ucs_kpa), "
            "input or ignore. Repeat it for each header.",
        ),
        click.option(
            "--date-order", type=click.Choice(["day-first", "month-first", "year-first"]),
            help="How to read 03/04/2025.",
        ),
        click.option(
            "--decimal-mark", type=click.Choice(["point", "comma"]), help="How to read 1,250."
        ),
        click.option("--sheet", "sheets", multiple=True, metavar="NAME", help="A sheet to read."),
        click.option(
            "--encoding", "encodings", multiple=True, metavar="NAME",
            help="A text file's encoding, such as cp1251.",
        ),
        click.option("--diameter-mm", type=size_mm, help="Of cylinders that have only a load."),
        click.option("--side-mm", type=size_mm, help="Of cubes that have only a load."),
    ]  # fmt: skip
    for option in reversed(options):
        function = option(function)
    return function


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
    columns: dict[str, str],
    **reading: Any,
) -> Reply:
    """Make a site from a lab's file, or from a template with a blank workbook."""
    if (source is None) == (template is None):
        raise click.UsageError("Give either --from FILE or --template NAME.")
    from stopewatch.actions.setup import new_site
    from stopewatch.domain.site import SETTINGS_FILE, Site
    from stopewatch.sheets import file_bytes

    about = _given(name=name, timezone=timezone, target_mpa=target_mpa, simulated=simulated)
    options = {"columns": columns, "about": about, "reading": _given(**reading)}
    workbooks: list[Path] = []
    if source:
        sheet = new_site.init_from(folder, file_bytes(source), source.name, **options)
    else:
        sheet, workbooks = new_site.init_template(folder, template or "", **options)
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
def check(
    folder: Path, file: Path, out: Path | None, columns: dict[str, str], **reading: Any
) -> Reply:
    """Read and validate a file without storing it. Needs no site, but follows one if there."""
    from stopewatch.actions.ingest import intake
    from stopewatch.actions.ingest.results import write_table
    from stopewatch.actions.setup import new_site
    from stopewatch.reports.validation import summary
    from stopewatch.sheets import file_bytes

    content = file_bytes(file)
    settings, site = new_site.settings_for_check(
        folder, content, file.name, columns, _given(**reading)
    )
    preview = intake.preview(settings, content, file.name, site)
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
        lines.append("  To let the model use one, give --column 'HEADER=input' to `init`.")
    return [*(["Understood:"] if sheet.columns else []), *lines, *sheet.notes]


def _reading_data(sheet: "Sheet") -> dict[str, Any]:
    return {"columns": sheet.columns, "unused": sheet.unused, "notes": sheet.notes}
