"""Verdicts for a site: its samples and stopes, their failures, and the signed records."""
