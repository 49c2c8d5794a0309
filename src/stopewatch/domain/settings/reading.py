"""The `[reading]` table of `site.toml`."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from stopewatch.domain.settings.section import Section

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]


class Layout(Section):
    """A header row that a person pointed out, or under which all specimens have one age."""

    headers: tuple[str, ...]
    age_days: float | None = Field(None, gt=0, le=3650)


class ReadingOptions(Section):
    """What can be said of one file, or of all of a site's files."""

    date_order: DateOrder | None = Field(
        None, description="How to read a date such as 03/04/2025 where the file does not show it."
    )
    decimal_mark: DecimalMark | None = Field(
        None, description="How to read a number such as 1,250 where the file does not show it."
    )
    encodings: tuple[str, ...] = Field(
        ("cp1252", "gb18030"), description="What a text file may be in, besides UTF-8 and UTF-16."
    )
    sheets: tuple[str, ...] = Field(
        (), description="The sheets of a workbook to read. Empty means all that hold results."
    )
    use_sheets: dict[str, bool] = Field(
        default_factory=dict,
        description="Sheets to leave out (`false`), or to read though they are hidden or look like "
        "a summary or a copy (`true`). Other sheets are read if they hold results.",
    )
    header_row: int | None = Field(
        None, ge=1, le=500_000, description="The row of the headers in every file. See `layouts`."
    )
    age_days: float | None = Field(
        None, gt=0, le=3650, description="The age in every file that gives none. See `layouts`."
    )
    lookalikes: Literal["same", "different"] | None = Field(
        None, description="Whether names that differ only in their alphabet are one name."
    )
    diameter_mm: float | None = Field(
        None, gt=0, description="The diameter of cylinders whose peak load comes with no size."
    )
    side_mm: float | None = Field(
        None, gt=0, description="The side of cubes whose peak load comes with no size."
    )
    headers: dict[str, str] = Field(
        default_factory=dict,
        description="What a header means: a column name, one with another unit (`ucs_kpa`), "
        "`unused` or `ignore`. `--column` and the upload page write these.",
    )

    @field_validator("encodings")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            try:
                codecs.lookup(name)
            except LookupError:
                raise ValueError(f"{name!r} is not an encoding such as 'cp1251'") from None
        return names


class Reading(ReadingOptions):
    """How to read the lab's files where they are ambiguous."""

    layouts: tuple[Layout, ...] = Field(
        (),
        description="The `headers` of a row that is the header wherever it stands, and any "
        "`age_days` of all specimens under it. An answered header row or age is kept here.",
    )

    @field_validator("headers")
    @classmethod
    def _name_columns(cls, headers: dict[str, str]) -> dict[str, str]:
        if {"input", "own_input"} & set(headers.values()):
            raise ValueError(
                "to make a header an input, give it a name here and declare that name under "
                "[columns] with input = true"
            )
        return headers
