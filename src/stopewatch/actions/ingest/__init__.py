"""Bringing results in, reviewing them, and reading them back."""
