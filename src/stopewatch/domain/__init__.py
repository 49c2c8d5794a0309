"""Vocabulary, units, site settings and records."""
