"""Stored results as the site's columns describe them today, and their export."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from stopewatch import sheets, warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.materials import ANALYSED, blend
from stopewatch.domain.record.cells import typed
from stopewatch.domain.record.inheritance import spelled_as_on_record
from stopewatch.domain.record.states import BROKEN, Origin
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.reports import spreadsheet
from stopewatch.system.files import write_whole
from stopewatch.warehouse.lab import files, results

# The site's usual range is that of its latest values, so that it follows the plant.
HISTORY_VALUES = 1500
_INTERNAL = ["lineage_id", "query", "absent", "sample_ref", "workbook_id", "worked_out"]
_TRACE = ["value_id", "source_file", "source_sheet", "source_row", "source_column"]


def load_values(
    site: Site, states: tuple[str, ...] = ("measured",), statuses: tuple[str, ...] = ("accepted",)
) -> pd.DataFrame:
    """Return the values in these states, of every origin, with their materials blended."""
    with warehouse.reading(site.database) as db:
        stored, analyses = results.having(db, states, statuses), results.accepted(db, "analysis")
    return _completed(site, stored, analyses)


def _completed(site: Site, stored: pd.DataFrame, analyses: pd.DataFrame) -> pd.DataFrame:
    values = with_extras(as_declared(stored, site.settings)).drop(columns=_INTERNAL)
    return blended(values, analyses)


def with_materials(site: Site, frame: pd.DataFrame) -> pd.DataFrame:
    """Fill in what the amounts and analyses give, and spell categories as the record does."""
    settings = site.settings
    with warehouse.reading(site.database) as db:
        analyses = results.accepted(db, "analysis")
        if any(settings.field(name).kind == "category" for name in settings.inputs):
            known = as_declared(results.latest(db, HISTORY_VALUES), settings)
            frame = spelled_as_on_record(frame, known, settings)
    return blended(frame, analyses)


def blended(frame: pd.DataFrame, analyses: pd.DataFrame) -> pd.DataFrame:
    missing = [name for name in ("material", "analysed_on") if name not in analyses]
    return blend(frame, analyses.reindex(columns=[*analyses, *missing]))


def as_declared(stored: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Type stored rows, and read the columns that were declared after they arrived."""
    values = typed(stored, settings)
    extras = results.unpacked(values["extras"])
    for name, cells in sheets.read_undeclared(extras, settings).items():
        field = settings.field(name)
        if field.kind == "number":
            # These cells were only text when they arrived, so no rule has seen them.
            cells = cells.where(cells == cells.clip(field.low, field.high))
        values[name] = values[name].fillna(cells)
    return values


def with_extras(values: pd.DataFrame) -> pd.DataFrame:
    """Spread the undeclared cells into columns under their own headers."""
    extras = results.unpacked(values["extras"])
    return values.drop(columns="extras").join(extras[[n for n in extras if n not in values]])


def analyses_table(site: Site) -> pd.DataFrame:
    """Return the accepted analyses by material and date, as a materials file gives them."""
    with warehouse.reading(site.database) as db:
        stored = as_declared(results.accepted(db, "analysis"), site.settings)
    figures = [name for name in ANALYSED if name in stored and stored[name].notna().any()]
    table = stored.reindex(columns=["value_id", "material", "analysed_on", *figures])
    return table.sort_values(["material", "analysed_on"], na_position="first")


def export(site: Site, path: Path, *, undeclared: bool = False) -> pd.DataFrame:
    """Write the accepted results as CSV or xlsx, and return the table that was written."""
    table = export_table(site, undeclared=undeclared)
    write_table(table, path)
    return table


def export_table(
    site: Site, value_ids: Sequence[int] | None = None, *, undeclared: bool = False
) -> pd.DataFrame:
    """Return these values, or all in use. Leaving out the too soft would flatter the fill."""
    with warehouse.reading(site.database) as db:
        stored = (
            results.accepted(db, *BROKEN) if value_ids is None else results.by_id(db, value_ids)
        )
        analyses, names = results.accepted(db, "analysis"), files.names(db)
    values = _completed(site, stored, analyses)
    table = as_table(values.assign(source_file=values["file_id"].map(names)), site.settings)
    table["state"] = values["state"]
    if (values["status"] != "accepted").any():
        table["status"] = values["status"]
    if not undeclared:
        return table
    return table.join(values.drop(columns=[*table, *FIELDS, *results.BOOKKEEPING], errors="ignore"))


def as_table(values: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return the canonical columns in the vocabulary's order, then where each value came from."""
    recorded = values.notna().any()
    # Neither says anything where all is the plant's own, and was broken on the planned day.
    given = values.reindex(columns=["origin", "planned_age_days", "age_days"])
    recorded["origin"] = given["origin"].dropna().ne(Origin.PLANT).any()
    recorded["planned_age_days"] = (given["planned_age_days"] - given["age_days"]).abs().max() > 0
    known = [
        name
        for name in dict.fromkeys([*FIELDS, *settings.fields])
        if name in values and (recorded[name] or name in ("age_days", "ucs_mpa", *settings.fields))
    ]
    analysis = [name for name in ("material", "analysed_on") if name in values]
    return values[analysis + known + [name for name in _TRACE if name in values]]


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write xlsx if the name says so, and otherwise CSV."""
    suffix = path.suffix.lower()
    # The last two would be the site's own files.
    if suffix in (".xls", ".ods", ".duckdb", ".toml"):
        raise StopewatchError(f"A table cannot be written as {suffix}. Name a .csv or .xlsx file.")
    write = spreadsheet.xlsx_bytes if suffix == ".xlsx" else spreadsheet.csv_bytes
    write_whole(path, write(table))
