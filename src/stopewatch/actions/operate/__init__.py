"""Running a site: accounts, backups, alerts, runs and reports."""
