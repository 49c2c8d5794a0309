"""QA's pages: the overview, held rows, alarms, models and records."""
