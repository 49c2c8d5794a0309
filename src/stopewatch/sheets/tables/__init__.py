"""Step 4: where the tables are on a sheet, and which rows are data."""
