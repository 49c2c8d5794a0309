"""The `[alerts]` table of `site.toml`."""

from stopewatch.domain.settings.section import Section


class Alerts(Section):
    """What is sent to people who are not looking at the web app."""
