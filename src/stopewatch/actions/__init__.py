"""What the form, the CLI and the tasks share."""
