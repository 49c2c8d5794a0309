"""Scoring new results, raising alarms, and answering them."""
