"""How large a file may be."""

from dataclasses import dataclass
from pathlib import Path

from stopewatch.domain.errors import StopewatchError

MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 10 * MAX_BYTES
MAX_ROWS = 500_000
MAX_CELLS = 25_000_000
MAX_VALUES = 500_000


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


def check_values(n_values: int, name: str) -> None:
    if n_values > MAX_VALUES:
        raise StopewatchError(
            f"{name} has over {MAX_VALUES:,} strength values. Split it into smaller files."
        )


@dataclass
class Extent:
    """The rows and cells that a file's sheets span between them, filled or not."""

    name: str
    rows: int = 0
    cells: int = 0

    def add(self, n_rows: int, n_columns: int) -> None:
        self.check(n_rows, n_columns)
        # A header does not count against the limit.
        self.rows += max(n_rows - 1, 0)
        self.cells += n_rows * n_columns

    def check(self, n_rows: int, n_columns: int) -> None:
        """Refuse the file if one more sheet of this size would be too much."""
        if self.rows + n_rows - 1 > MAX_ROWS:
            raise StopewatchError(
                f"{self.name} has over {MAX_ROWS:,} rows. Split it into smaller files, or delete "
                "any stray cells far below the table."
            )
        if self.cells + n_rows * n_columns > MAX_CELLS:
            raise StopewatchError(
                f"{self.name} spans over {MAX_CELLS:,} cells, with a sheet of {n_rows:,} rows by "
                f"{n_columns:,} columns. Split it into smaller files, or delete any stray cells "
                "far from the table."
            )
