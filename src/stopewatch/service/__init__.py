"""Supervises what `stopewatch serve` starts."""
