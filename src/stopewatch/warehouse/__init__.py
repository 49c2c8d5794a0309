"""All SQL and migrations; the only importer of DuckDB."""

from stopewatch.warehouse.connection import Db, reading, transaction
from stopewatch.warehouse.rows import Row

__all__ = ["Db", "Row", "reading", "transaction"]
