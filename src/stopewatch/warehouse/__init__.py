"""All SQL and migrations; the only importer of DuckDB."""

from stopewatch.domain.row import Row
from stopewatch.warehouse.storage.connection import Db, reading, transaction

__all__ = ["Db", "Row", "reading", "transaction"]
