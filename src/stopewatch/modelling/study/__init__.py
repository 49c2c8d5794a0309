"""The papers' comparison: every model and search, under two ways of holding out test rows."""
