"""The `[retention]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.settings.section import Section


class Retention(Section):
    """How many copies of things that can be made again are kept."""

    reports: int = Field(
        30, ge=1, description="Drift and model reports kept of each kind. Signed-off ones stay."
    )
    backups: int = Field(7, ge=0, description="Nightly backups kept in `backups/`.")
