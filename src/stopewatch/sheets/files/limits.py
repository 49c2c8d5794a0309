"""How large a file may be."""

from pathlib import Path

from stopewatch.domain.errors import StopewatchError

MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 10 * MAX_BYTES
MAX_ROWS = 500_000
MAX_CELLS = 25_000_000
# The header does not count against the limit.
_SPARE_ROWS = 1


def file_bytes(path: Path) -> bytes:
    """Return a file's content, or refuse it before reading it."""
    if path.is_dir():
        raise StopewatchError(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        raise StopewatchError(f"There is no file {path}. Check its name and folder.")
    check_size(path.stat().st_size, path.name)
    with path.open("rb") as file:
        # A pipe has no size to check beforehand.
        content = file.read(MAX_BYTES + 1)
    check_size(len(content), path.name)
    return content


def check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MAX_BYTES:
        raise StopewatchError(f"{name} is over 50 MB. Split it into smaller files.")


def check_extent(name: str, n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS + _SPARE_ROWS:
        raise StopewatchError(
            f"{name} has over {MAX_ROWS:,} rows. Split it into smaller files, or delete any "
            "stray cells far below the table."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise StopewatchError(
            f"{name} spans {n_rows:,} rows by {n_columns:,} columns, which is over {MAX_CELLS:,} "
            "cells. Split it into smaller files, or delete any stray cells far from the table."
        )
