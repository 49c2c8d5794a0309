"""The `[monitoring]` table of `site.toml`."""

from stopewatch.domain.settings.section import Section


class Monitoring(Section):
    """When to watch and when to raise an alarm."""
