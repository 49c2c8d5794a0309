"""The time as the warehouse keeps it."""

from datetime import UTC, datetime


def utc_now() -> datetime:
    """Return the time in UTC without a zone, as every TIMESTAMP column holds it."""
    return datetime.now(UTC).replace(tzinfo=None)
