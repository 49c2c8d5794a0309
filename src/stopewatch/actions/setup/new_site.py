"""Making a site from a lab's file or from a template, and the settings for checking a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tzlocal
from pydantic import ValidationError

from stopewatch import sheets
from stopewatch.actions.setup.site_file import site_toml
from stopewatch.actions.setup.site_templates import STARTERS
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import proportions
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.columns import Column
from stopewatch.domain.site import DATABASE_FILE, SETTINGS_FILE, Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.reports.spreadsheet import csv_bytes, xlsx_bytes
from stopewatch.sheets.headers.lexicon import INPUT, header_key
from stopewatch.system.files import write_whole

# An age that fewer of the samples are broken at is an exception, not the lab's routine.
_ROUTINE_SHARE = 0.1


def init_from(
    folder: Path,
    content: bytes,
    name: str,
    *,
    columns: Mapping[str, str] = {},
    about: Mapping[str, Any] = {},
    reading: Mapping[str, Any] = {},
) -> sheets.Sheet:
    """Write the `site.toml` under which this file, and later ones like it, are read."""
    _refuse_to_overwrite(folder)
    if sheets.is_materials(content, name, Settings()):
        raise StopewatchError(
            f"{name} holds analyses of materials. Make the site from a file of strength results, "
            "then ingest this one."
        )
    settings, sheet = settings_for(content, name, Settings(), columns, reading)
    if sheet.questions:
        raise StopewatchError(f"{name}: " + "\n".join(sheet.questions))
    settings = _changed(settings, site=_ages(sheet.values) | {"timezone": _zone(), **about})
    # A site that would refuse its own first file is found out before it is made.
    sheets.read_results(content, name, settings)
    _write(folder, settings)
    return sheet


def init_template(
    folder: Path,
    template: str,
    *,
    columns: Mapping[str, str] = {},
    about: Mapping[str, Any] = {},
    reading: Mapping[str, Any] = {},
) -> tuple[sheets.Sheet, list[Path]]:
    """Write a template's `site.toml` and blank workbooks; return how they read, and their paths."""
    if template not in STARTERS:
        raise StopewatchError(f"There is no template {template!r}. Choose {', '.join(STARTERS)}.")
    starter = STARTERS[template]
    _refuse_to_overwrite(folder)
    # The columns are whatever the reader makes of the workbook's headers, so the two cannot part.
    specimen = csv_bytes(pd.DataFrame([starter.example_row], columns=starter.headers))
    settings, sheet = settings_for(specimen, template, Settings(), {}, {})
    settings = _changed(
        settings,
        site={"break_ages_days": starter.break_ages_days, "timezone": _zone(), **about},
        columns={name: {} for name in starter.derived},
        reading={**reading, "headers": dict(columns)},
    )
    # A mistyped name is found now, not at the first ingest.
    sheets.read_results(specimen, template, settings)
    paths = [folder / name for name in starter.workbooks]
    for path in paths:
        if not path.exists():
            write_whole(path, xlsx_bytes(pd.DataFrame(columns=starter.workbooks[path.name])))
    _write(folder, settings)
    return sheet, paths


def settings_for_check(
    folder: Path, content: bytes, name: str, columns: Mapping[str, str], reading: Mapping[str, Any]
) -> tuple[Settings, Site | None]:
    """Return the site's settings with these options, or with no site, those that `init` gives."""
    site = Site.open(folder) if (folder / SETTINGS_FILE).exists() else None
    base = _changed(site.settings if site else Settings(), reading=reading)
    if (site and not columns) or sheets.is_materials(content, name, base):
        return _with_mappings(base, columns), site
    return settings_for(content, name, base, columns, reading)[0], site


def settings_for(
    content: bytes,
    name: str,
    base: Settings,
    columns: Mapping[str, str],
    reading: Mapping[str, Any],
) -> tuple[Settings, sheets.Sheet]:
    """Read a file with these options, and declare what it holds."""
    trial = _with_mappings(_changed(base, reading=reading), columns)
    sheet = sheets.read_results(content, name, trial)
    _refuse_unknown_headers(name, columns, sheet)
    names = {header_key(header): column for header, column in sheet.columns.items()}
    headers = dict(trial.reading.headers)
    inputs = set()
    for header in (header for header, target in columns.items() if target == INPUT):
        if header_key(header) not in names:
            raise StopewatchError(
                f"Column {header!r} of {name} cannot be an input. Map it to a name."
            )
        inputs.add(names[header_key(header)])
        headers[header] = names[header_key(header)]
        if headers[header] in FIELDS:
            # It was recognised, and its header may give another unit than its name.
            del headers[header]
    declared = _declared(sheet, inputs)
    if base.columns:
        declared = {name: column for name, column in declared.items() if name in inputs}
    learned: dict[str, Any] = {"headers": sheet.learned_headers | headers}
    if sheet.date_order and not trial.reading.date_order:
        learned["date_order"] = sheet.date_order
    return _changed(base, columns=declared, reading={**reading, **learned}), sheet


def _with_mappings(settings: Settings, columns: Mapping[str, str]) -> Settings:
    # Not validated, since `input` stands for a column that cannot be declared until it is read.
    reading = settings.reading.model_copy(
        update={"headers": settings.reading.headers | dict(columns)}
    )
    return settings.model_copy(update={"reading": reading})


def _changed(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    given = settings.model_dump(exclude_unset=True)
    try:
        return Settings.model_validate(
            given | {name: given.get(name, {}) | dict(new) for name, new in sections.items()}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        raise StopewatchError(f"The {problem['loc'][-1]} cannot be used: {message}.") from None


def _refuse_unknown_headers(name: str, columns: Mapping[str, str], sheet: sheets.Sheet) -> None:
    for header in columns:
        # A header of two rows, such as UCS over 7d, may be named by either.
        if not any(
            header_key(label) == header_key(header) or f" {header.lower()} " in f" {label.lower()} "
            for label in sheet.headers
        ):
            raise StopewatchError(
                f"--column names {header!r}, but {name} has no such column. It has "
                f"{', '.join(map(repr, sheet.headers))}."
            )


def _declared(sheet: sheets.Sheet, inputs: set[str]) -> dict[str, dict[str, Any]]:
    fields = {name: field for name, field in FIELDS.items() if name in sheet.values} | sheet.fields
    redundant = _redundant(sheet.values)
    declared = {}
    for name, field in fields.items():
        is_input = name in inputs or (field.is_input and name not in redundant)
        if name in FIELDS:
            column = Column(input=None if is_input == field.is_input else is_input)
        else:
            column = Column(label=field.label, kind=field.kind, input=is_input)
        declared[name] = column.model_dump(exclude_none=True)
    return declared


def _redundant(values: pd.DataFrame) -> list[str]:
    """Return the proportions that follow from other columns, which a design could contradict."""
    redundant: list[str] = []
    for name in ("water_binder_ratio", "binder_tailings_ratio", "binder_pct"):
        if name in values:
            derived = proportions(values.drop(columns=[*redundant, name]))[name]
            if derived.notna().any() and derived[values[name].notna()].notna().all():
                redundant.append(name)
    return redundant


def _ages(values: pd.DataFrame) -> dict[str, Any]:
    counts = values["age_days"][values["age_days"] > 0].value_counts()
    routine = sorted(counts.index[counts >= _ROUTINE_SHARE * counts.max()][:6])
    ages = [int(age) if age % 1 == 0 else age for age in routine] or [7, 28]
    return {"break_ages_days": ages, "target_age_days": min(ages, key=lambda age: abs(age - 28))}


def _zone() -> str:
    try:
        return Settings.model_validate(
            {"site": {"timezone": tzlocal.get_localzone_name() or "UTC"}}
        ).site.timezone
    except (LookupError, ValueError):
        # A machine may name no zone, or one like "AEST-10" that has no rules to look up.
        return "UTC"


def _refuse_to_overwrite(folder: Path) -> None:
    for name in (SETTINGS_FILE, DATABASE_FILE):
        if (folder / name).exists():
            raise StopewatchError(
                f"{folder.resolve()} already holds a site ({name}). Edit its {SETTINGS_FILE}, "
                "or name another folder with --site."
            )


def _write(folder: Path, settings: Settings) -> None:
    Site(folder, settings).inbox.mkdir(parents=True, exist_ok=True)
    write_whole(folder / SETTINGS_FILE, site_toml(settings).encode())
