"""Time the reader on many sheets, and on files that it must refuse quickly. All are made up.

python benchmarks/reading_limits.py
"""

import io
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xlsxwriter

HEADER = ["Sample", "Binder (% of solids)", "Solids (%)", "Age (days)", "UCS (MPa)"]


def workbook(n_sheets, stray=""):
    draw = random.Random(1)
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        for day in range(n_sheets):
            sheet = book.add_worksheet(f"Day sheet {day}")
            sheet.write_row(0, 0, HEADER)
            for row in (1, 2, 3):
                sheet.write_row(
                    row, 0, [f"S{day}-{row}", 5, 74, 28, round(draw.uniform(0.5, 2), 3)]
                )
            if stray:
                sheet.write(stray, 1)
    return out.getvalue()


def wide(n_rows=300_000):
    names = [f"UCS {age}d #{n} (kPa)" for age in (3, 7, 14, 28, 56) for n in range(1, 7)]
    draw = random.Random(1)
    rows = [",".join(str(draw.randint(100, 999)) for _ in names) for _ in range(1000)]
    lines = [f"S{n},{rows[n % 1000]}" for n in range(n_rows)]
    return "\n".join([",".join(["Sample", *names]), *lines]).encode()


def read(path):
    """Run in a process of its own, so that the peak memory is this file's."""
    from stopewatch import sheets
    from stopewatch.domain.errors import StopewatchError
    from stopewatch.domain.settings import Settings

    start = time.process_time()
    try:
        result = f"{len(sheets.read_file(path.read_bytes(), 'It', Settings()).values):,} values"
    except StopewatchError as error:
        result = str(error).partition(". ")[0]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{result} | {time.process_time() - start:.2f} | {peak_mb:.0f} |")


FILES = {
    **{f"{n} sheets of three rows": lambda n=n: workbook(n) for n in (20, 60, 180, 365)},
    "A stray cell at XFD1500 on four sheets": lambda: workbook(4, "XFD1500"),
    "A stray cell at XFD1500 on one sheet": lambda: workbook(1, "XFD1500"),
    "A wide file with 9 million values": wide,
}

if __name__ == "__main__":
    if sys.argv[1:]:
        read(Path(sys.argv[1]))
        sys.exit()
    print("| File | Result | CPU s | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in FILES.items():
            (path := Path(folder) / "file").write_bytes(make())
            print(f"| {name} | ", end="", flush=True)
            subprocess.run([sys.executable, __file__, path], check=True)
