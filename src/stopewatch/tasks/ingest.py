"""Tasks that bring results in."""

from stopewatch.actions.ingest import inbox, intake
from stopewatch.tasks.step import step

collect_inbox = step(inbox.collect, "collect-inbox")
file_away_inbox = step(inbox.file_away, "file-away-inbox")
validate_and_store = step(intake.take_in, "validate-and-store")
