"""Step 5: what each column is among the others, and one row per specimen."""
