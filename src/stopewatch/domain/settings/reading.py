"""The `[reading]` table of `site.toml`."""

from stopewatch.domain.settings.section import Section


class Reading(Section):
    """How to read the lab's files where they are ambiguous."""
