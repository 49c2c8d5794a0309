"""A lab's file, as the lab keeps it, read into a canonical table."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS

MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class Sheet:
    values: pd.DataFrame
    columns: dict[str, str]
    unused: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Mixes:
    table: pd.DataFrame
    frame: pd.DataFrame


def file_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise StopewatchError(f"There is no file {path}. Check its name and folder.")
    if path.stat().st_size > MAX_BYTES:
        raise StopewatchError(f"{path.name} is over 50 MB. Split it into smaller files.")
    return path.read_bytes()


def read_mixes(content: bytes, name: str, settings: Settings) -> Mixes:
    try:
        table = pd.read_csv(io.BytesIO(content), dtype="str")
        frame = table.copy()
        for column in frame:
            kind = settings.field(column).kind
            if kind == "number":
                frame[column] = frame[column].astype(float)
            elif kind == "date" or column == "analysed_on":
                frame[column] = pd.to_datetime(frame[column])
    except ValueError as error:
        raise StopewatchError(f"{name} cannot be read: {error}") from None
    if "cast_date" in frame or "test_date" in frame:
        cast, test = (
            pd.to_datetime(frame.reindex(columns=[n])[n]) for n in ("cast_date", "test_date")
        )
        age = frame.reindex(columns=["age_days"])["age_days"].fillna((test - cast).dt.days)
        span = pd.to_timedelta(age, unit="D")
        frame = frame.assign(
            age_days=age, cast_date=cast.fillna(test - span), test_date=test.fillna(cast + span)
        )
    return Mixes(table, frame)


def read_results(content: bytes, name: str, settings: Settings) -> Sheet:
    mixes = read_mixes(content, name, settings)
    frame = mixes.frame
    for needed in ("ucs_mpa", "age_days"):
        if needed not in frame:
            raise StopewatchError(f"{name} has no {needed} column. Add it.")
    known = {n: n for n in mixes.table if n in FIELDS or n in settings.fields}
    values = frame.assign(
        state=frame["ucs_mpa"].isna().map({True: "pending", False: "measured"}).astype("str"),
        source_sheet="",
        source_row=frame.index + 2,
        source_column="ucs_mpa",
    )
    return Sheet(values, known, tuple(n for n in mixes.table if n not in known), ())


def is_materials(content: bytes, name: str, settings: Settings) -> bool:
    return content.startswith(b"material,")


def read_materials(content: bytes, name: str, settings: Settings) -> pd.DataFrame:
    return read_mixes(content, name, settings).frame
