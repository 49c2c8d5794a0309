"""Dataclasses to and from a zip of JSON and arrays. Loading one never runs code from it."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError

# Raise this whenever a stored model would load or predict differently: it is then refitted.
FORMAT = 5


class NewerFormat(StopewatchError):
    """Made by a later release."""


def pack(root: object) -> bytes:
    """Return the same bytes for the same contents."""
    members: dict[str, bytes] = {}

    def attach(content: bytes) -> str:
        name = f"part-{len(members)}"
        members[name] = content
        return name

    def describe(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return {"$record": type(value).__name__, "fields": fields}
        if isinstance(value, pd.DataFrame):
            return {"$table": dict(value.items())}
        if isinstance(value, pd.Series):
            if value.dtype == "str":
                return {"$text": value.to_numpy(dtype=object, na_value=None).tolist()}
            return value.to_numpy()
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"$array": attach(buffer.getvalue())}
        if isinstance(value, bytes):
            return {"$bytes": attach(value)}
        return value.item()

    members["model.json"] = json.dumps({"format": FORMAT, "root": root}, default=describe).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def format_of(content: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        found = int(json.loads(archive.read("model.json"))["format"])
    if found > FORMAT:
        raise NewerFormat(
            f"It was made by a newer Stopewatch, in format {found}, and this one reads up to "
            f"{FORMAT}. Upgrade Stopewatch; the model is unchanged."
        )
    return found


def unpack(content: bytes, records: Iterable[type] = ()) -> Any:
    """Rebuild what was packed, making no class but those in `records`.

    With no `records`, each comes back as a dict of its fields, whatever has become of its class.
    """
    classes = {record.__name__: record for record in records}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:

        def rebuild(entry: dict[str, Any]) -> Any:
            match entry:
                case {"$record": name, "fields": fields}:
                    return classes[name](**fields) if classes else fields
                case {"$table": columns}:
                    return pd.DataFrame(columns)
                case {"$text": cells}:
                    return pd.Series(cells, dtype="str")
                case {"$array": name}:
                    return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                case {"$bytes": name}:
                    return archive.read(name)
            return entry

        return json.loads(archive.read("model.json"), object_hook=rebuild)["root"]
