"""Tasks that compare results with the champion."""

from stopewatch.actions.monitor import monitoring, scoring
from stopewatch.tasks.step import step

score_new_results = step(scoring.score_new_results, "score-new-results")
check_drift = step(monitoring.monitor, "check-drift-and-control-chart")
