"""Verdicts in words, tables and charts."""
