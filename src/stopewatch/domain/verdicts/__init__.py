"""Whether the fill passed: measured strength against its target, and nothing predicted."""
