"""Prefect tasks: each calls one action."""
