"""What the lab has handed in: its files, the record, and QA's queue."""
