"""Drift tests and control charts."""
