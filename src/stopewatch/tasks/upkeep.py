"""Tasks that follow any change to results or the champion."""

from stopewatch.actions import advice
from stopewatch.actions.operate import backup, report_files
from stopewatch.tasks.step import step

refresh_forecast = step(advice.refresh_forecast, "refresh-forecast")
prune_reports = step(report_files.prune, "prune-reports")
rotate_backups = step(backup.rotate, "back-up")
