"""HTML and figures from plain values."""
