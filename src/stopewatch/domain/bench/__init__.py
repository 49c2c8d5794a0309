"""The rules of the lab's forms."""
