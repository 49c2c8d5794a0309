"""Large contents (files, snapshots, models, signed pages), each stored once under its SHA-256."""

import hashlib
import zlib
from collections.abc import Iterable

from stopewatch.domain.errors import StopewatchError
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.frames import as_table
from stopewatch.warehouse.storage.rows import insert, next_id, scalar

_PIECE_BYTES = 64


def add(db: Db, content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    if _blob_id(db, sha256) is None:
        blob_id = next_id(db, "blobs", "blob_id")
        insert(db, "blobs", blob_id=blob_id, sha256=sha256)
        _add_pieces(db, blob_id, zlib.compress(content, 3))
    return sha256


def get(db: Db, sha256: str) -> bytes:
    sql = "SELECT piece FROM blob_pieces WHERE blob_id = ? ORDER BY position"
    pieces = db.execute(sql, [_blob_id(db, sha256)]).fetchall()
    return _unpacked(piece for (piece,) in pieces)


def get_several(db: Db, sha256s: list[str]) -> list[bytes]:
    """As `get` for each, in one query."""
    sql = """
        SELECT sha256, list(piece ORDER BY position) FROM blob_pieces JOIN blobs USING (blob_id)
        WHERE list_contains(?, sha256) GROUP BY sha256
    """
    pieces = dict(db.execute(sql, [sha256s]).fetchall()) if sha256s else {}
    return [_unpacked(pieces.get(sha256, ())) for sha256 in sha256s]


def _unpacked(pieces: Iterable[bytes]) -> bytes:
    try:
        return zlib.decompress(b"".join(pieces))
    except zlib.error:
        raise StopewatchError("Its stored bytes are damaged.") from None


def _blob_id(db: Db, sha256: str) -> int | None:
    blob_id: int | None = scalar(db, "SELECT blob_id FROM blobs WHERE sha256 = ?", [sha256])
    return blob_id


def _add_pieces(db: Db, blob_id: int, packed: bytes) -> None:
    import pandas as pd

    starts = range(0, len(packed), _PIECE_BYTES)
    pieces = {"start": starts, "piece": [packed[start : start + _PIECE_BYTES] for start in starts]}
    with as_table(db, "pieces", pd.DataFrame(pieces)):
        db.execute("INSERT INTO blob_pieces SELECT ?, start, piece FROM pieces", [blob_id])
