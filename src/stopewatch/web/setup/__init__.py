"""Setting up a new site, and changing its settings."""
