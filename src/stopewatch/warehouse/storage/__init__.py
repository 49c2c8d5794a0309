"""The database file itself: connections, rows, large contents and backups."""
