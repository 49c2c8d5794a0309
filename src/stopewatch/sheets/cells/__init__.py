"""Step 2: what a cell holds, such as a number, a date or a ratio."""
