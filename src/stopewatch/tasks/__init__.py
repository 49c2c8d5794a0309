"""Prefect tasks: each runs one step of the pipeline, and logs what it did."""
