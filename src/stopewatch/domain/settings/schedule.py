"""The `[schedule]` table of `site.toml`."""

from stopewatch.domain.settings.section import Section


class Schedule(Section):
    """When flows run."""
