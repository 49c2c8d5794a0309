"""The `[design]` table of `site.toml`."""

from stopewatch.domain.settings.section import Section


class Design(Section):
    """Prices and limits for mix design."""
