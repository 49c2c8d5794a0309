"""Making a site."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from stopewatch import sheets
from stopewatch.domain.files import write_whole
from stopewatch.domain.settings import Settings
from stopewatch.domain.site import SETTINGS_FILE


def init_from(
    folder: Path,
    content: bytes,
    name: str,
    *,
    columns: Mapping[str, str] = {},
    about: Mapping[str, Any] = {},
) -> sheets.Sheet:
    sheet = sheets.read_results(content, name, Settings())
    document = {"site": dict(about), "columns": {n: {} for n in sheet.columns.values()}}
    write_whole(folder / SETTINGS_FILE, tomlkit.dumps(document).encode())
    (folder / "inbox").mkdir(exist_ok=True)
    return sheet
