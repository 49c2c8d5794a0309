"""All SQL and migrations; the only importer of DuckDB."""

from stopewatch.warehouse.storage.connection import Db, reading, transaction
from stopewatch.warehouse.storage.rows import Row

__all__ = ["Db", "Row", "reading", "transaction"]
