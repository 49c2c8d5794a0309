"""All SQL and migrations; the only importer of DuckDB."""

from stopewatch.warehouse.connection import Db, reading, transaction

__all__ = ["Db", "reading", "transaction"]
