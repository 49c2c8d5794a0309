"""Prefect flows and deployments: order, schedules and triggers."""
