"""A lab's file to a canonical table."""
