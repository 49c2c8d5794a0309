"""The lab's record, and the rules by which results join it."""
