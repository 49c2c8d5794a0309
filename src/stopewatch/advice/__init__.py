"""Forecasts, mix design and next trials."""
