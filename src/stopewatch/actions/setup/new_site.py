"""Making a site from a lab's file or from a template."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tzlocal

from stopewatch import sheets
from stopewatch.actions.setup.answers import changed
from stopewatch.actions.setup.matching import Matching, match
from stopewatch.actions.setup.site_file import site_toml
from stopewatch.actions.setup.site_templates import STARTERS
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.questions import Answers
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import DATABASE_FILE, SETTINGS_FILE, Site
from stopewatch.reports.spreadsheet import csv_bytes, xlsx_bytes
from stopewatch.system.files import write_whole

_SITE_FILES = (SETTINGS_FILE, DATABASE_FILE)


def init_from(
    folder: Path,
    content: bytes,
    name: str,
    *,
    answers: Answers | None = None,
    columns: Mapping[str, str] = {},
    about: Mapping[str, Any] = {},
) -> Matching:
    """Write the `site.toml` under which this file, and later ones like it, are read.

    `columns` is short for answers about headers alone.
    """
    refuse_to_overwrite(folder)
    matched = match(
        content, name, Settings(), (answers or Answers()) | Answers(headers={**columns})
    )
    if matched.settled_sheet().is_of_analyses:
        raise StopewatchError(
            f"{name} holds analyses of materials. Make the site from a file of strength results, "
            "and add this one afterwards."
        )
    settings = changed(matched.settings, site={"timezone": local_zone(), **about})
    # A site that would refuse its own first file is found out before it is made.
    sheets.read_results(content, name, settings)
    _write(folder, settings)
    return matched


def init_template(
    folder: Path,
    template: str,
    *,
    answers: Answers | None = None,
    about: Mapping[str, Any] = {},
) -> tuple[sheets.Sheet, list[Path]]:
    """Write a template's `site.toml` and blank workbooks; return how they read, and their paths."""
    if template not in STARTERS:
        raise StopewatchError(f"There is no template {template!r}. Choose {', '.join(STARTERS)}.")
    starter = STARTERS[template]
    refuse_to_overwrite(folder)
    # The columns are whatever the reader makes of the workbook's headers, so the two cannot part.
    specimen = csv_bytes(pd.DataFrame([starter.example_row], columns=starter.headers))
    matched = match(specimen, template, Settings(), Answers())
    reading = (answers or Answers()).given
    settings = changed(
        matched.settings,
        site={"break_ages_days": starter.break_ages_days, "timezone": local_zone(), **about},
        columns={name: {} for name in starter.derived},
        reading=reading,
    )
    # A mistyped name is found now, not at the first ingest.
    sheets.read_results(specimen, template, settings)
    paths = [folder / name for name in starter.workbooks]
    for path in paths:
        if not path.exists():
            write_whole(path, xlsx_bytes(pd.DataFrame(columns=starter.workbooks[path.name])))
    _write(folder, settings)
    return matched.sheet, paths


def local_zone() -> str:
    try:
        return Settings.model_validate(
            {"site": {"timezone": tzlocal.get_localzone_name() or "UTC"}}
        ).site.timezone
    except (LookupError, ValueError):
        # A machine may name no zone, or one like "AEST-10" that has no rules to look up.
        return "UTC"


def holds_a_site(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SITE_FILES)


def refuse_to_overwrite(folder: Path) -> None:
    for name in _SITE_FILES:
        if (folder / name).exists():
            raise StopewatchError(
                f"{folder.resolve()} already holds a site ({name}). Edit its {SETTINGS_FILE}, "
                "or name another folder with --site."
            )


def _write(folder: Path, settings: Settings) -> None:
    Site(folder, settings).inbox.mkdir(parents=True, exist_ok=True)
    write_whole(folder / SETTINGS_FILE, site_toml(settings).encode())
